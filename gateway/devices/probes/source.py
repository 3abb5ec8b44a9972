"""What every source of readings does, wherever its numbers come from."""

import math
from abc import ABC, abstractmethod

from gateway.config.devices import Probe
from gateway.config.schema import Config, Pond
from gateway.core.chemistry import pressure_at
from gateway.core.events import ProbeTraits, Reading
from gateway.devices.connections import Connections, Emit
from gateway.devices.probes.oxygen import corrected

SATURATION_CEILING = 2.0  # optical probes read up to 200 %


class Source(ABC):
    """One probe. Making it touches nothing; after `connect` it emits each `Reading` and `ProbeFailed`."""

    traits: ProbeTraits
    remark = ""  # for the installer

    def __init__(self, config: Config, pond: Pond | None, probe: Probe, named: set[str], do_ceiling: float | None):
        self.probe, self.key = probe, (pond.name if pond else None, probe.label)
        self.name = f"probe {probe.label} of pond {pond.name}" if pond else f"weather sensor {probe.label}"
        self._salinity, self._pressure_atm = pond.salinity if pond else 0, pressure_at(config.farm.altitude_m)
        self._oxygen = next((quantity for quantity in ("do", "saturation") if quantity in named), None)
        self._ceiling = SATURATION_CEILING if self._oxygen == "saturation" else do_ceiling or math.inf
        self._last_oxygen = math.nan, math.nan  # as measured, and as corrected

    @abstractmethod
    def connect(self, connections: Connections, emit: Emit) -> None: ...

    def reading(self, measured: dict[str, float], time: float) -> Reading | None:
        """None if what the probe is there for is missing."""
        as_it_is = self.traits.corrects_itself
        values = dict(measured) if as_it_is else corrected(measured, self._salinity, self._pressure_atm)
        if not self._oxygen:
            return Reading(*self.key, values, time) if values else None
        if self._oxygen not in measured or "do" not in values:
            return None
        if (raw := measured[self._oxygen]) == self._last_oxygen[0]:
            # The correction moves with temperature, which would make a frozen probe look alive.
            values["do"] = self._last_oxygen[1]
        self._last_oxygen = raw, values["do"]
        return Reading(*self.key, values, time, math.isclose(raw, self._ceiling, rel_tol=0.005))
