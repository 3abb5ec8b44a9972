"""A configuration together with the files beside it that it needs: what `install` sends and `pull` brings back."""

from collections.abc import Iterator
from pathlib import Path

from gateway.config.schema import Config
from gateway.devices.inventory import probes_of
from gateway.locale.languages import po_files

MAIN = "farm.toml"
REFUSED = "farm.toml.refused"  # an edit that did not work, set aside for the last good file
BROKER_LOGINS = "broker-logins.json"
BROKER_EXTRA = "broker-extra.acl"


def gather(path: Path, config: Config) -> dict[str, bytes]:
    """Contents by relative name. A file that the configuration names outside its own folder stays where it is."""
    folder = path.absolute().parent
    files = {}
    for file in (*_named_files(config), folder / BROKER_LOGINS, folder / BROKER_EXTRA):
        for base in (folder, folder.resolve()):
            if file.is_relative_to(base) and ".." not in file.relative_to(base).parts and file.is_file():
                files[file.relative_to(base).as_posix()] = file.read_bytes()
    return files | {MAIN: path.read_bytes()}


def _named_files(config: Config) -> Iterator[Path]:
    names = [config.farm.bundle, *(probe.model for _, probe in probes_of(config))]
    names += [config.fleet.ca_file] if config.fleet else []
    for broker in filter(None, (config.mqtt, *config.brokers)):
        names += [broker.ca_file, broker.cert_file, broker.key_file]
    yield from (Path(name) for name in names if name)
    yield from po_files(config.farm.language_dir)


def wants_local_broker(config: Config) -> bool:
    """With TLS it is someone's own set-up, even on this computer."""
    return bool(config.mqtt and config.mqtt.host.lower() in ("localhost", "127.0.0.1", "::1") and not config.mqtt.tls)
