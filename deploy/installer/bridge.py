"""The bridge to the operator's broker: a second Mosquitto, from which no relay and no daemon reads."""

import ssl
import threading
from pathlib import Path

from deploy import framing
from deploy.installer.changes import Changes, ids
from deploy.installer.system import BRIDGE, MOSQUITTO, UNIT, apt_install, last_words, packaged_unit, systemctl
from deploy.mosquitto import password_file
from gateway.config.fleet import LOCAL_LOGIN, Fleet, login_of, verdict_topic
from gateway.config.schema import Broker, Config
from gateway.core.errors import InputError, PondcastError
from gateway.system.broker_link import MqttLink
from gateway.system.mqtt_client import MAX_PAYLOAD_BYTES

BRIDGE_UNIT = UNIT.with_name(f"{BRIDGE}.service")
SETUP, PASSWORDS, AUTHORITY = (MOSQUITTO / f"{BRIDGE}.{ending}" for ending in ("conf", "passwd", "crt"))
SYSTEM_AUTHORITIES = "/etc/ssl/certs/ca-certificates.crt"
STATE_TOPIC = "bridge/connected"
KEEPALIVE_SECONDS = 120  # a dead link is found within twice this
RETRY_SECONDS = 60  # each try that is refused costs a TLS handshake of the mobile plan
PATIENCE_SECONDS = 20


def settings(farm: str, fleet: Fleet, passwords: Path, authority: Path | str) -> str:
    """At QoS 0 with a clean session nothing waits for the link, so no old verdict arrives as if it were new."""
    login = login_of(farm)
    return f"""\
# Written by `pondcast install`, from [fleet] in the farm's configuration.
listener {fleet.local_port} 127.0.0.1
allow_anonymous false
password_file {passwords}
message_size_limit {MAX_PAYLOAD_BYTES}
log_timestamp false

connection fleet
address {fleet.host}:{fleet.port}
bridge_cafile {authority}
remote_clientid {login}
remote_username {login}
remote_password {fleet.password}
topic {verdict_topic(login)} out 0
cleansession true
try_private false
bridge_attempt_unsubscribe false
notifications_local_only true
notification_topic {STATE_TOPIC}
keepalive_interval {KEEPALIVE_SECONDS}
restart_timeout {RETRY_SECONDS}
"""


def set_up(config: Config, changes: Changes) -> bool:
    """Whether anything changed. Without [fleet], an earlier bridge is removed."""
    before = len(changes)
    if not (fleet := config.fleet):
        for path in (BRIDGE_UNIT, SETUP, PASSWORDS, AUTHORITY):
            changes.remove(path)
        return len(changes) > before
    framing.note(f"Setting up the bridge to {fleet.host}")
    certificate = _certificate(Path(fleet.ca_file)) if fleet.ca_file else None
    if not (MOSQUITTO / "mosquitto.conf").exists():
        framing.note("Installing Mosquitto")
        apt_install("mosquitto")
        systemctl("disable", "--now", "mosquitto")  # the package starts a broker that this farm has not asked for
    if certificate:
        changes.write(AUTHORITY, certificate)
    text = settings(config.farm.name, fleet, PASSWORDS, AUTHORITY if certificate else SYSTEM_AUTHORITIES).encode()
    changes.write(PASSWORDS, password_file({LOCAL_LOGIN: fleet.password}), 0o600, ids("mosquitto"))
    changes.write(SETUP, text, 0o600, ids("mosquitto"))
    changes.write(BRIDGE_UNIT, packaged_unit(BRIDGE))
    return len(changes) > before


def apply() -> None:
    """Start or stop the bridge, as its files now say."""
    if BRIDGE_UNIT.exists():
        systemctl("daemon-reload")
        systemctl("enable", BRIDGE)
        try:
            systemctl("restart", BRIDGE)
        except PondcastError:
            raise PondcastError(
                f"The bridge did not start ({last_words(BRIDGE)}): if its port is taken, set `local_port` in [fleet]."
            ) from None
    else:
        systemctl("stop", BRIDGE)
        (UNIT.with_name("multi-user.target.wants") / BRIDGE_UNIT.name).unlink(missing_ok=True)
        systemctl("daemon-reload")


def report(farm: str, fleet: Fleet) -> str:
    """A farm is often installed before it has internet, so a bridge that is not connected fails nothing."""
    connected = threading.Event()
    link = MqttLink(Broker(host="127.0.0.1", port=fleet.local_port, username=LOCAL_LOGIN, password=fleet.password))
    link.subscribe(STATE_TOPIC, lambda _topic, state, _retained: connected.set() if state == b"1" else None)
    link.start()
    connected.wait(PATIENCE_SECONDS)
    link.close()
    if connected.is_set():
        return f"The bridge is connected to {fleet.host}"
    return (
        f"The bridge is NOT connected to {fleet.host} ({last_words(BRIDGE, 'error|refused')}), and tries again every "
        f"minute. Check the internet, and that [fleet] is the one that was made for {farm!r}."
    )


def _certificate(path: Path) -> bytes:
    try:
        ssl.create_default_context(cafile=path)
    except OSError as error:
        cause = "it is not a certificate in PEM form" if isinstance(error, ssl.SSLError) else error.strerror
        raise InputError(f"ca_file of [fleet] cannot be used ({cause}): put it beside the configuration.") from None
    return path.read_bytes()
