"""Writes the operator's broker, the two units that run the fleet, and each farm's [fleet] table."""

import getpass
import ipaddress
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from deploy.installer.system import run
from deploy.mosquitto import logins_file, new_password, parse_logins, password_file
from fleet.config import FleetConfig
from gateway.config.fleet import verdict_topic
from gateway.config.schema import Broker
from gateway.core.errors import InputError, PondcastError
from gateway.system.files import write_whole
from gateway.system.mqtt_client import MAX_PAYLOAD_BYTES

READER = "fleet@pondcast"  # no farm's login has an @ in it
LOGINS, CERTIFICATE, KEY, SETUP = "logins.json", "fleet.crt", "fleet.key", "mosquitto.conf"
CERTIFICATE_DAYS = 30 * 365  # a certificate that ran out would silence every farm, and each would need a visit
# A farm writes one topic, which bears its login, and reads none.
ACCESS_RULES = f"pattern write {verdict_topic('%u')}\n\nuser {READER}\ntopic read {verdict_topic('+')}\n"
UNIT = """\
[Unit]
Description={description}
After=network.target
StartLimitIntervalSec=0
{tie}

[Service]
Type=notify
User={user}
ExecStart={command}
Restart=always
RestartSec=2
NoNewPrivileges=yes
ProtectSystem=full
{more}
"""


def broker_of(config: FleetConfig) -> Broker:
    """How the fleet reaches its broker."""
    if config.mqtt:
        return config.mqtt
    known = _known_logins(config.folder)
    if READER not in known:
        raise InputError("The fleet's broker has not been set up: run this command with --set-up first.")
    certificate = str(config.folder / CERTIFICATE)
    return Broker(
        host="127.0.0.1", port=config.fleet.port, username=READER, password=known[READER], tls=True, ca_file=certificate
    )


def set_up(path: Path, config: FleetConfig) -> list[str]:
    """Returns the farms that are new. Passwords and the certificate are made once, and kept."""
    if not (host := config.fleet.host):
        raise InputError(f"{path} names a broker of your own in [mqtt], so there is none to set up.")
    folder = config.folder
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    _provide_certificate(folder, host)
    known = _known_logins(folder)
    logins = {login: known.get(login) or new_password() for login in (READER, *config.logins)}
    files = {
        LOGINS: logins_file(logins),
        "passwords": password_file(logins),
        "access-rules": ACCESS_RULES.encode(),
        SETUP: _settings(folder, config.fleet.port).encode(),
        **{name: text.encode() for name, text in _units(path, folder).items()},
        **{f"farms/{name}.toml": _table(config, logins[login]).encode() for login, name in config.logins.items()},
    }
    for name, content in files.items():
        write_whole(folder / name, content, 0o600)
    for old in [file for file in folder.glob("farms/*.toml") if f"farms/{file.name}" not in files]:
        old.unlink()
    return [name for login, name in config.logins.items() if login not in known]


def _known_logins(folder: Path) -> dict[str, str]:
    file = folder / LOGINS
    return parse_logins(str(file), file.read_bytes()) if file.exists() else {}


def _provide_certificate(folder: Path, host: str) -> None:
    """It signs itself, and the farms trust it alone."""
    if not shutil.which("openssl"):
        raise PondcastError("openssl is not installed on this computer: install it and try again.")
    kind = "IP" if _is_address(host) else "DNS"
    if (folder / CERTIFICATE).exists():
        check = [
            "openssl",
            "x509",
            "-noout",
            "-in",
            str(folder / CERTIFICATE),
            "-checkip" if kind == "IP" else "-checkhost",
        ]
        if b"does match" not in subprocess.run([*check, host], capture_output=True).stdout:
            raise InputError(
                f"{folder / CERTIFICATE}, which the farms trust, is not for {host}. Put `host` back, or delete that "
                "file and then give every farm the new one."
            )
        return
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        key, certificate = Path(scratch, KEY), Path(scratch, CERTIFICATE)
        run(
            *("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"),
            *("-subj", "/CN=pondcast fleet", "-addext", f"subjectAltName={kind}:{host},IP:127.0.0.1"),
            *("-days", str(CERTIFICATE_DAYS), "-keyout", key, "-out", certificate),
            failure="openssl could not make a certificate ({}).",
        )
        write_whole(folder / KEY, key.read_bytes(), 0o600)
        write_whole(folder / CERTIFICATE, certificate.read_bytes())


def _is_address(host: str) -> bool:
    try:
        return bool(ipaddress.ip_address(host))
    except ValueError:
        return False


def _settings(folder: Path, port: int) -> str:
    return f"""\
# Written by `pondcast fleet --set-up`.
user {getpass.getuser()}
listener {port}
certfile {folder / CERTIFICATE}
keyfile {folder / KEY}
allow_anonymous false
password_file {folder / "passwords"}
acl_file {folder / "access-rules"}
# Otherwise one farm could throw another off, by taking its id.
use_username_as_clientid true
retain_available false
max_packet_size {MAX_PAYLOAD_BYTES}
log_timestamp false
"""


def _units(path: Path, folder: Path) -> dict[str, str]:
    def command(*words: str | Path) -> str:
        escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "%": "%%", "$": "$$"})
        return " ".join(f'"{str(word).translate(escapes)}"' for word in words)

    user = getpass.getuser()
    return {
        "pondcast-fleet.service": UNIT.format(
            description="pondcast, watching a fleet of farms",
            tie="Wants=pondcast-fleet-broker.service",
            user=user,
            command=command(sys.executable, "-P", "-m", "gateway", "fleet", path.absolute()),
            more="WatchdogSec=60\nSyslogIdentifier=pondcast-fleet\n\n[Install]\nWantedBy=multi-user.target",
        ),
        "pondcast-fleet-broker.service": UNIT.format(
            description="The broker of pondcast's fleet",
            tie="PartOf=pondcast-fleet.service",
            user=user,
            command=command(shutil.which("mosquitto") or "/usr/sbin/mosquitto", "-c", folder / SETUP),
            more="LimitNOFILE=8192",
        ),
    }


def _table(config: FleetConfig, password: str) -> str:
    own = config.fleet
    return (
        f'\n[fleet]\nhost = "{own.host}"\nport = {own.port}\npassword = "{password}"\n'
        f'ca_file = "{CERTIFICATE}"\nlanguage = "{own.language}"\n'
    )
