"""The ways to a farm's devices, which they share."""

from collections.abc import Callable

from gateway.config.schema import Config
from gateway.core.events import Event
from gateway.devices.modbus import port_key
from gateway.devices.modbus.bus import Bus
from gateway.devices.relays.deadlines import Deadlines
from gateway.system.broker_link import MqttLink
from gateway.system.clock import Clock

Emit = Callable[[Event], None]


class Connections:
    """`link` is the farm's own broker, which is the caller's to start and to close."""

    def __init__(self, config: Config, link: MqttLink | None, clock: Clock) -> None:
        self.clock, self.deadlines, self._link = clock, Deadlines(), link
        self.buses: dict[str, Bus] = {}
        self.other_brokers = {broker.name: MqttLink(broker) for broker in config.brokers}

    def bus(self, port: str) -> Bus:
        if (key := port_key(port)) not in self.buses:
            self.buses[key] = Bus(port, self.clock)
        return self.buses[key]

    def broker(self, name: str | None = None) -> MqttLink:
        link = self.other_brokers[name] if name else self._link
        assert link, "a configuration with [mqtt] comes with a link"
        return link

    def start(self) -> None:
        for bus in self.buses.values():
            bus.start()
        for link in self.other_brokers.values():
            link.start()

    def close(self) -> None:
        self.deadlines.close()
        for bus in self.buses.values():
            bus.close()
        for link in self.other_brokers.values():
            link.close()
        for bus in self.buses.values():
            bus.join()
