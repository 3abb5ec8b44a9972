"""`pondcast install`."""

import sys
from pathlib import Path

import click

from deploy import install_archive
from deploy.commands.options import ssh_config_option, wheels_option
from deploy.link import Link
from deploy.settings import gather, wants_local_broker
from deploy.target import Target, survey
from deploy.wheels import fetch_wheels
from gateway.config.reader import read_config
from gateway.config.schema import Config
from gateway.core.errors import InputError
from gateway.core.formatting import printable
from gateway.devices.inventory import refuse_mistakes
from gateway.devices.probes import probe_traits


@click.command()
@click.argument("host", required=False)
@click.option("--local", is_flag=True, help="Install on this computer, in place of a HOST.")
@click.option("--config", "config_path", type=Path, metavar="FILE", help="Needed the first time; replaces the old one.")
@wheels_option
@click.option("--no-start", is_flag=True, help="Install the program alone, to scan the bus before configuring.")
@click.option("--dry-run", is_flag=True, help="Show the steps, and change nothing.")
@ssh_config_option
def install(
    host: str | None,
    local: bool,
    config_path: Path | None,
    wheels: Path | None,
    no_start: bool,
    dry_run: bool,
    ssh_config: Path | None,
) -> None:
    """Take a fresh 64-bit Raspberry Pi OS to a running gateway, or upgrade one to this version.

    An upgrade keeps the configuration and the history, and goes back if the new version does not come up.
    """
    if local == (host is not None):
        raise click.UsageError("Name one HOST, such as pi@192.168.1.20, or use --local on the Pi itself.")
    if no_start and config_path:
        raise click.UsageError("--no-start is for a gateway that has no configuration yet: leave out one of the two.")
    config, settings = None, {}
    if config_path:
        config = read_config(config_path)
        probe_traits(config)
        refuse_mistakes(config)
        settings = gather(config_path, config)

    link = Link(host, ssh_config)
    target = survey(link)
    target.require_fit(link.name)
    if no_start and target.configured:
        raise InputError(f"{link.name} has a configuration, and an upgrade must prove that it runs: drop --no-start.")
    if not (config or target.configured or no_start):
        raise InputError(
            f"{link.name} has no configuration yet: write one with `pondcast init` and pass it with --config, "
            "or add --no-start to install the program alone."
        )

    if dry_run:
        release = install_archive.release_name(install_archive.code(), target)
        click.echo(f"On {link.name} ({target.machine}, Python {target.python_version}), install would:")
        for number, step in enumerate(_steps(target, release, config, bool(wheels), no_start), 1):
            click.echo(f"  {number}. {step}")
    else:
        send_release(link, target, settings, wheels)


def send_release(
    link: Link,
    target: Target,
    settings: dict[str, bytes],
    wheels: Path | None,
    backup: Path | None = None,
    force: bool = False,
) -> None:
    password = _sudo_password(link) if target.privilege == "password" else ""
    carried = []
    if wheels and target.lacks_libraries:
        click.echo(f"Gathering the libraries for {target.machine} and Python {target.python_version} in {wheels}")
        carried = fetch_wheels(target, wheels)
    code = install_archive.code()
    contents = {"release": install_archive.release_name(code, target), "libraries": target.wanted_libraries}
    packed = install_archive.pack(code, settings, carried, backup, {**contents, "force": force})
    click.echo(f"Sending {len(packed) / 1e6:.1f} MB to {link.name}")
    outcome = install_archive.deliver(link, target, packed, password, lambda _, text: click.echo(printable(text)))
    click.echo(printable(outcome))


def _sudo_password(link: Link) -> str:
    if sys.stdin.isatty():
        return str(click.prompt(f"Password for sudo on {link.name}", hide_input=True))
    if password := sys.stdin.readline().rstrip("\r\n"):
        return password
    raise InputError(f"sudo on {link.name} wants a password: run this in a terminal, or give it on standard input.")


def _steps(target: Target, release: str, config: Config | None, carry: bool, no_start: bool) -> list[str]:
    source = "wheels sent from this computer" if carry else "the package index"
    needed = {
        "add the user pondcast, and let your login push and pull": not target.release,
        f"install the locked libraries, none for training, from {source}": target.lacks_libraries,
        f"unpack pondcast {release} in /opt/pondcast": target.release != release,
        "link /usr/local/bin/pondcast, and start nothing": no_start,
        f"{'replace' if target.configured else 'write'} /etc/pondcast/farm.toml": config,
        "keep the configuration and the history": not (config or no_start),
        "set up Mosquitto, unless the farm has a broker": wants_local_broker(config) if config else not no_start,
        "set up the bridge to the fleet's broker": config and config.fleet,
        "restart the daemon, watch its first polls, and put everything back if it fails": not no_start,
    }
    return [step for step, is_needed in needed.items() if is_needed]
