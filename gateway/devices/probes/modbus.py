"""Reading a Modbus probe by its profile."""

import time

from gateway.config.devices import Probe
from gateway.config.schema import Config, Pond
from gateway.core.events import ProbeFailed, ProbeTraits
from gateway.devices.connections import Connections, Emit
from gateway.devices.modbus.bus import BusDevice
from gateway.devices.modbus.port import BusError, Cause, Master, Port, Station
from gateway.devices.probes.profiles.schema import Profile
from gateway.devices.probes.source import Source

LONGEST_MEASUREMENT_SECONDS = 2  # a switch may be waiting


def measure(port: Master, station: Station, profile: Profile) -> dict[str, float]:
    """What the probe itself says, in the profile's quantities."""
    if trigger := profile.trigger:
        wait = trigger.wait_seconds
        if trigger.wait_ms_register is not None:
            wait = int.from_bytes(port.registers(station, trigger.wait_ms_register, 1)) / 1000 or wait
        port.write(station, trigger.function, trigger.register, trigger.value)
        time.sleep(min(wait, LONGEST_MEASUREMENT_SECONDS))
    values: dict[str, float] = {}
    for block in profile.blocks:
        values |= block.decode(port.registers(station, block.start, block.count, block.function))
    return values


class ModbusProbe(Source, BusDevice):
    def __init__(self, config: Config, pond: Pond | None, probe: Probe, profile: Profile) -> None:
        assert probe.port and probe.address
        named: set[str] = {quantity for block in profile.blocks for quantity in block.values}
        super().__init__(config, pond, probe, named, profile.do_ceiling)
        self.traits = ProbeTraits(profile.quantities, probe.port, config.farm.poll_seconds, profile.ion_selective)
        self.station, self.profile = profile.station(probe.address).configured(probe), profile

    def connect(self, connections: Connections, emit: Emit) -> None:
        self._clock, self._emit = connections.clock, emit
        connections.bus(self.traits.source).add(self)

    def serve(self, port: Port) -> None:
        if not (reading := self.reading(measure(port, self.station, self.profile), self._clock.now().monotonic)):
            raise BusError("garbled")
        self._emit(reading)

    def failed(self, cause: Cause) -> None:
        self._emit(ProbeFailed(*self.key, cause))
