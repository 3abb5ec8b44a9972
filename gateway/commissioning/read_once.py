"""Reads every device of a farm once. It switches nothing and sets nothing."""

import time
from collections.abc import Callable

from gateway.config.schema import Config
from gateway.core.events import Event, ProbeFailed, Reading
from gateway.core.status import FarmStatus
from gateway.devices.hub import Devices
from gateway.devices.inventory import relays_of
from gateway.devices.modbus import port_key
from gateway.devices.modbus.bridge import Bridge
from gateway.devices.modbus.port import IN_USE
from gateway.devices.relays.driver import driver_of
from gateway.system.broker_link import MqttLink
from gateway.system.clock import Clock

BROKER_SECONDS = 10
RETAINED_SECONDS = 0.3  # for the broker to hand over what it has retained
LONGEST_SECONDS = 600
QUICK_SECONDS = 15  # a sensor on MQTT that speaks this often is always waited for
INTERVALS_WAITED = 2.2  # if a clock is wrong, it takes two messages to show that they are live


class Readout:
    """`daemon` is what a running daemon says, which stands in for the devices on the ports that it holds."""

    def __init__(self, config: Config, daemon: FarmStatus | None, wait: bool) -> None:
        self.config, self.daemon, self._wait = config, daemon, wait
        self.readings: dict[tuple[str | None, str], Reading | ProbeFailed] = {}
        self.retained_commands: set[str] = set()
        link = MqttLink(config.mqtt) if config.mqtt else None  # with no will, so the daemon's status is not disturbed
        self.devices = Devices(config, self._take, link, Clock(), read_only=True)
        self.links: dict[str | None, MqttLink] = {None: link} if link else {}
        self.links.update(self.devices.connections.other_brokers.items())

    def read(self, announce: Callable[[float], None]) -> None:
        """`announce` is told of a long wait, in seconds."""
        for bus in self.devices.connections.buses.values() if self.daemon else ():
            if isinstance(bus.port, Bridge):
                bus.port.leave_alone()
        own, untried = self.links.get(None), {link: link.problem for link in self.links.values()}
        try:
            if own:
                for _, relay in relays_of(self.config):
                    for topic in driver_of(relay).topics(relay)[0]:
                        own.subscribe(topic, self._on_command)
                own.start()
                wait_until(lambda: own.problem != untried[own], BROKER_SECONDS)
            self.devices.start()
            self.devices.poll()
            wait_until(lambda: all(link.problem != before for link, before in untried.items()), BROKER_SECONDS)
            time.sleep(RETAINED_SECONDS if self.links else 0)
            wait_until(lambda: not self.devices.busy, LONGEST_SECONDS)
            if (seconds := INTERVALS_WAITED * self._longest_awaited()) > INTERVALS_WAITED * QUICK_SECONDS:
                announce(seconds)
            wait_until(lambda: not self._longest_awaited(), seconds)
        finally:
            self.devices.close()
            if own:
                own.close()

    def waited_for(self, every_seconds: float | None) -> bool:
        return bool(every_seconds and (self._wait or every_seconds <= QUICK_SECONDS))

    def port_problem(self, port: str | None) -> str | None:
        return self.devices.connections.buses[port_key(port)].port.problem if port else None

    def held(self, port: str | None) -> bool:
        return bool(self.daemon and IN_USE in (self.port_problem(port) or ""))

    def cut_off(self, port: str | None, broker: str | None = None) -> str | None:
        """The reason, if the way to a device is at fault. That has a row of its own."""
        if port:
            return "not read: see its port" if self.port_problem(port) else None
        return "not read: see the broker" if self.links[broker].problem else None

    def _longest_awaited(self) -> float:
        """The interval of the slowest sensor that is still to be heard."""
        readers = filter(None, (self.devices.mains, *self.devices.feedback.values()))
        unheard = [(reader.config.every_seconds, None) for reader in readers if reader.on is None] + [
            (source.probe.every_seconds, source.probe.broker)
            for key, source in self.devices.sources.items()
            if key not in self.readings
        ]
        awaited = (every for every, broker in unheard if self.waited_for(every) and not self.cut_off(None, broker))
        return max(filter(None, awaited), default=0)

    def _take(self, event: Event) -> None:
        if isinstance(event, Reading | ProbeFailed):
            self.readings[event.pond, event.probe] = event

    def _on_command(self, topic: str, payload: bytes, retained: bool) -> None:
        if retained and payload:
            self.retained_commands.add(topic)


def wait_until(condition: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
