"""Mosquitto for a farm that has no broker: a password for each client, and relay commands from the gateway alone."""

import re
import socket
import threading
import tomllib
from collections.abc import Iterator

import msgspec

from deploy import framing
from deploy.installer.changes import Changes, ids
from deploy.installer.system import CONFIG, MOSQUITTO, SETTINGS, UNIT, apt_install, systemctl
from deploy.mosquitto import logins_file, new_password, parse_logins, password_file
from deploy.settings import BROKER_EXTRA, BROKER_LOGINS, wants_local_broker
from gateway.config.devices import Aerator
from gateway.config.schema import Config, Mqtt
from gateway.core.errors import InputError, PondcastError
from gateway.devices.inputs import availability_of
from gateway.devices.inventory import inputs_of, probes_of, relays_of
from gateway.devices.relays.driver import driver_of
from gateway.outputs.mqtt import prefix
from gateway.system.broker_link import MqttLink

LOGINS = SETTINGS / BROKER_LOGINS
EXTRA = SETTINGS / BROKER_EXTRA
SETUP = MOSQUITTO / "conf.d/pondcast.conf"
PASSWORDS = MOSQUITTO / "pondcast.passwd"
ACL = MOSQUITTO / "pondcast.acl"
CLAIM = MOSQUITTO / "pondcast.claim"
GATEWAY_LOGIN = "gateway"
MAX_MESSAGE_BYTES = 1 << 20
DROP_IN = UNIT.with_name("mosquitto.service.d") / "pondcast.conf"
UNIT_SETTINGS = """\
# Written by `pondcast install`.
[Unit]
StartLimitIntervalSec=0

[Service]
Restart=always
RestartSec=2
# At a shutdown, pondcast still has to start the aerators through it.
ExecStop=/bin/sleep 3
"""


def is_ours(config: Config) -> bool:
    """A broker that answered on this computer before we came is the farm's own, and is left alone."""
    if not config.mqtt or not wants_local_broker(config):
        return False
    if CLAIM.exists():
        return True
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", config.mqtt.port or 1883)) != 0


def set_up(config: Config, mqtt: Mqtt, changes: Changes) -> bool:
    """Whether Mosquitto has to be restarted."""
    if not CLAIM.exists():
        # Never taken back: the package starts a broker, which the next install must not take for the farm's own.
        Changes().write(CLAIM, b"While this file exists, `pondcast install` manages this broker.\n")
    if not (MOSQUITTO / "mosquitto.conf").exists():
        framing.note("Installing Mosquitto")
        apt_install("mosquitto")

    gateway = mqtt.username or GATEWAY_LOGIN
    acl = access_rules(config, gateway) + (EXTRA.read_text("utf-8-sig") if EXTRA.exists() else "")
    known = _known_logins() | ({gateway: mqtt.password} if mqtt.password else {})
    logins = {user: known.get(user) or new_password() for user in re.findall(r"(?m)^user +(.*\S)", acl)}
    if odd := [user for user, password in logins.items() if ":" in user or not (user + password).isprintable()]:
        raise InputError(f"Mosquitto cannot keep the login {odd[0]!r}: use no colon in a name, and no line break.")
    if not mqtt.password:
        missing = {"password": logins[gateway]} if mqtt.username else {"username": gateway, "password": logins[gateway]}
        changes.write_secret(CONFIG, with_mqtt_keys(CONFIG.read_bytes().decode("utf-8-sig"), missing).encode())

    before = len(changes)
    changes.write_secret(LOGINS, logins_file(known | logins))
    changes.write(PASSWORDS, password_file(logins), 0o600, ids("mosquitto"))
    changes.write(ACL, acl.encode(), 0o600, ids("mosquitto"))
    changes.write(DROP_IN, UNIT_SETTINGS.encode())
    changes.write(SETUP, _setup(mqtt).encode())
    return len(changes) > before or not _admits(mqtt, gateway, logins[gateway], seconds=3)


def restart(mqtt: Mqtt) -> None:
    systemctl("daemon-reload")
    systemctl("enable", "mosquitto")
    systemctl("restart", "mosquitto")
    if not _admits(mqtt, mqtt.username, mqtt.password, seconds=30):
        raise PondcastError("Mosquitto does not admit the gateway: see `journalctl -u mosquitto`.")


def access_rules(config: Config, gateway: str) -> str:
    farm = prefix(config)
    rules = {
        "home-assistant": [
            *(f"read {farm}/#", "read homeassistant/#"),
            *(f"write {farm}/command", "write homeassistant/status"),
        ],
        "viewer": [f"read {farm}/#"],
    }
    for _, relay in relays_of(config):
        if relay.topic:
            reads, writes = driver_of(relay).topics(relay)
            own = rules.setdefault("relay-" + re.sub(r"[\s:/]", "-", relay.topic), [])
            own += [*(f"read {topic}" for topic in reads), *(f"write {topic}" for topic in writes)]
            if isinstance(relay, Aerator) and relay.feedback and relay.feedback.topic:
                own.append(f"write {relay.feedback.topic}")  # the relay's own device may be the one that senses it
    for login, topic in _sensor_topics(config):
        rules.setdefault(login, []).append(f"write {topic}")
    if gateway in rules:
        raise InputError(f"The broker login {gateway!r} belongs to another client: change `username` in [mqtt].")
    return "".join(
        f"user {user}\n" + "".join(f"topic {rule}\n" for rule in dict.fromkeys(own)) + "\n"
        for user, own in {gateway: ["readwrite #"], **rules}.items()
    )


def _sensor_topics(config: Config) -> Iterator[tuple[str, str]]:
    """One login serves all sensors, since one client, such as a LoRaWAN server, often speaks for many."""
    for _, probe in probes_of(config):
        for topic in () if probe.broker else probe.topics:
            yield "home-assistant" if topic.startswith("homeassistant/") else "sensors", topic
    for _, sensor in inputs_of(config):
        for topic in filter(None, (sensor.topic, availability_of(sensor)) if sensor.topic else ()):
            yield "mains" if sensor is config.mains else "sensors", topic


def with_mqtt_keys(text: str, keys: dict[str, str]) -> str:
    """The configuration as its author wrote it, comments and all, with more keys under [mqtt]."""
    end = "\r\n" if "\r\n" in text else "\n"
    lines = "".join(f"{key} = {msgspec.json.encode(value).decode()}{end}" for key, value in keys.items())
    edited = re.sub(r"(?m)^[ \t]*\[[ \t]*mqtt[ \t]*\].*\n", lambda header: header[0] + lines, text + "\n", count=1)
    try:
        if keys.items() <= tomllib.loads(edited)["mqtt"].items():
            return edited[:-1]
    except (tomllib.TOMLDecodeError, KeyError):
        pass
    raise InputError("The gateway's broker login cannot be added to [mqtt]: give a `username` and `password` there.")


def with_known_logins(sent: bytes) -> bytes:
    """An older copy of the logins must not take the passwords from relays that were added since."""
    return logins_file(_known_logins() | parse_logins(BROKER_LOGINS, sent))


def _known_logins() -> dict[str, str]:
    return parse_logins(BROKER_LOGINS, LOGINS.read_bytes()) if LOGINS.exists() else {}


def _setup(mqtt: Mqtt) -> str:
    return (
        f"# Written by `pondcast install`, like the two files it names. Add your own clients in {EXTRA}.\n"
        f"listener {mqtt.port or 1883}\nallow_anonymous false\npassword_file {PASSWORDS}\nacl_file {ACL}\n"
        "# A power cut can zero the file that it would save, and then it does not start. Clients repeat what matters.\n"
        f"persistence false\nmessage_size_limit {MAX_MESSAGE_BYTES}\n"
    )


def _admits(mqtt: Mqtt, username: str | None, password: str | None, seconds: float) -> bool:
    connected = threading.Event()
    link = MqttLink(msgspec.structs.replace(mqtt, username=username, password=password))
    link.watch(lambda _: connected.set())
    link.start()
    try:
        return connected.wait(seconds)
    finally:
        link.close()
