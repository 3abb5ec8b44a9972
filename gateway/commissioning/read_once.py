"""Reads every device of a farm once. It switches nothing and sets nothing."""

import secrets
import time
from collections.abc import Callable

from msgspec import Struct

from gateway.config.schema import Config
from gateway.core.events import Event
from gateway.devices.hub import Devices, RelayKey
from gateway.devices.inventory import relays_of
from gateway.devices.modbus.port import adapter
from gateway.devices.relays.driver import RelayState, driver_of
from gateway.system.broker_link import MqttLink
from gateway.system.clock import Clock

BROKER_SECONDS = 10
RETAINED_SECONDS = 0.3  # for the broker to hand over what it has retained
LONGEST_SECONDS = 600


class Readout(Struct):
    events: list[Event] = []
    relay_states: dict[RelayKey, RelayState] = {}
    port_problems: dict[str, str] = {}  # by adapter
    broker_problem: str | None = None
    retained_commands: set[str] = set()


def read_once(config: Config) -> Readout:
    seen = Readout()

    def on_command(topic: str, payload: bytes, retained: bool) -> None:
        if retained and payload:
            seen.retained_commands.add(topic)

    # Its own client id and no status topic, so that the daemon's connection is not disturbed.
    link = MqttLink(config.mqtt, f"pondcast-check-{secrets.token_hex(4)}") if config.mqtt else None
    devices = Devices(config, seen.events.append, link, Clock(), read_only=True)
    try:
        if link:
            for topic in (topic for _, relay in relays_of(config) for topic in driver_of(relay).topics(relay)[0]):
                link.subscribe(topic, on_command)
            untried = link.problem
            link.start()
            wait_until(lambda: link.problem != untried, BROKER_SECONDS)
            seen.broker_problem = link.problem
        devices.start()
        devices.poll()
        time.sleep(RETAINED_SECONDS if link else 0)
        wait_until(lambda: not devices.busy, LONGEST_SECONDS)
        seen.relay_states = dict(devices.relay_states)
        seen.port_problems = {adapter(port): problem for port, problem in devices.port_problems().items()}
    finally:
        devices.close()
        if link:
            link.close()
    return seen


def wait_until(condition: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
