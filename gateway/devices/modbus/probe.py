"""Reading a probe by its profile."""

import math
import time
from collections.abc import Callable

from gateway.config.devices import Probe
from gateway.core.events import Event, ProbeFailed, Reading
from gateway.devices.modbus.bus import Unit
from gateway.devices.modbus.port import BusError, Cause, Port, Station
from gateway.devices.oxygen import Water, corrected
from gateway.devices.profiles.schema import Profile
from gateway.system.clock import Clock

LONGEST_MEASUREMENT_SECONDS = 2  # a relay command may be waiting
SATURATION_CEILING = 2.0  # optical probes read up to 200 %


def measure(port: Port, station: Station, profile: Profile) -> dict[str, float]:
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


class ProbeUnit(Unit):
    def __init__(
        self,
        pond: str | None,
        probe: Probe,
        profile: Profile,
        water: Water,
        clock: Clock,
        emit: Callable[[Event], None],
    ) -> None:
        self.name = f"probe {probe.label} of pond {pond}" if pond else f"weather sensor {probe.label}"
        self.station = profile.station(probe.address).configured(probe)
        self._pond, self._label, self._clock = pond, probe.label, clock
        self._profile, self._water, self._emit = profile, water, emit
        named = {quantity for block in profile.blocks for quantity in block.values}
        self._oxygen = next((quantity for quantity in ("do", "saturation") if quantity in named), None)
        self._ceiling = SATURATION_CEILING if self._oxygen == "saturation" else profile.do_ceiling or math.inf
        self._last_oxygen = math.nan, math.nan  # as measured, and as corrected

    def serve(self, port: Port) -> None:
        measured = measure(port, self.station, self._profile)
        values = corrected(measured, self._water)
        if not values or (self._oxygen and (self._oxygen not in measured or "do" not in values)):
            raise BusError("garbled")
        at_ceiling = False
        if self._oxygen:
            raw = measured[self._oxygen]
            at_ceiling = math.isclose(raw, self._ceiling, rel_tol=0.005)
            if raw == self._last_oxygen[0]:
                # The correction moves with temperature, which would make a frozen probe look alive.
                values["do"] = self._last_oxygen[1]
            self._last_oxygen = raw, values["do"]
        self._emit(Reading(self._pond, self._label, values, self._clock.now().monotonic, at_ceiling))

    def failed(self, cause: Cause) -> None:
        self._emit(ProbeFailed(self._pond, self._label, cause))
