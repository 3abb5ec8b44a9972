"""The ways to a farm's devices, which they share."""

from collections.abc import Callable

from gateway.core.events import Event
from gateway.devices.modbus.bus import Bus
from gateway.devices.modbus.port import adapter
from gateway.devices.relays.deadlines import Deadlines
from gateway.system.broker_link import MqttLink
from gateway.system.clock import Clock

Emit = Callable[[Event], None]


class Connections:
    def __init__(self, link: MqttLink | None, clock: Clock) -> None:
        self.link, self.clock, self.deadlines = link, clock, Deadlines()
        self.buses: dict[str, Bus] = {}

    def bus(self, port: str) -> Bus:
        if (key := adapter(port)) not in self.buses:
            self.buses[key] = Bus(port, self.clock)
        return self.buses[key]

    def broker(self) -> MqttLink:
        assert self.link, "a configuration with [mqtt] comes with a link"
        return self.link
