"""What the probes of a simulated farm hang in: a living pond, or a recording of one."""

import random
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from gateway.forecast.inputs.slots import HISTORY_SECONDS
from simulator.pond import Conditions, Pond, advance, fresh_water, ph_of
from simulator.weather import DAY, HOUR, Series

PAST_STEP_SECONDS = 600
SETTLING_SECONDS = 3 * DAY
OXYGEN_NOISE = 0.02
LONGEST_BRIDGED_SECONDS = HOUR


class LivingWater:
    """A pond that answers to its aerators, beside a twin that has had none since the start.

    Before the start a plain thermostat ran them, from `past_start_level` to 1 mg/L above it.
    """

    def __init__(
        self, pond: Pond, conditions_at: Callable[[float], Conditions], start: float, past_start_level: float
    ) -> None:
        self.pond, self.columns = pond, {"do", "temp", "ph", "ammonia"}
        self._conditions_at = conditions_at
        self._wall = start - HISTORY_SECONDS - SETTLING_SECONDS
        self.water = self.unaerated = fresh_water(pond, 6.0)
        self._past, running = [], False
        while self._wall < start:
            running = self.water.do < past_start_level + running
            values = self.advance(min(start, self._wall + PAST_STEP_SECONDS), running)
            if start - HISTORY_SECONDS <= self._wall < start:
                self._past.append((self._wall, values | {"aeration": float(running)}))
        self.unaerated = self.water

    def past(self) -> list[tuple[float, dict[str, float]]]:
        return self._past

    def advance(self, wall: float, aeration: float) -> dict[str, float]:
        # Capped, so that a wall clock that is set wrong does not age the pond.
        hours, self._wall = min(max(wall - self._wall, 0), PAST_STEP_SECONDS) / HOUR, wall
        conditions = self._conditions_at(wall)
        water = self.water = advance(self.pond, self.water, conditions, aeration, hours)
        self.unaerated = advance(self.pond, self.unaerated, conditions, 0.0, hours)
        do = max(0.0, water.do + random.Random(wall + self.pond.respiration).gauss(0, OXYGEN_NOISE))
        return {"do": do, "temp": water.temp, "ph": ph_of(self.pond, water), "ammonia": water.ammonia}


class RecordedWater:
    """A log, which no aerator can change.

    Values glide from row to row, so that the probe does not seem frozen, and one row late, so that nothing is shown
    before it was recorded.
    """

    def __init__(self, time: Series, values: Mapping[str, Series], start: float) -> None:
        known = {column: np.isfinite(series) for column, series in values.items()}
        self._rows = {name: (time[rows], values[name][rows]) for name, rows in known.items() if rows.sum() > 1}
        self._steps = {name: float(np.median(np.diff(times))) for name, (times, _) in self._rows.items()}
        self._start = start
        self.columns = set(self._rows)

    def past(self) -> Iterator[tuple[float, dict[str, float]]]:
        for wall in np.arange(self._start - HISTORY_SECONDS, self._start, PAST_STEP_SECONDS).tolist():
            if values := self.advance(wall, 0.0):
                yield wall, values

    def advance(self, wall: float, aeration: float) -> dict[str, float]:
        shown = {}
        for column, (times, values) in self._rows.items():
            last, step = int(times.searchsorted(wall, "right")) - 1, self._steps[column]
            if last >= 0 and wall - times[last] <= max(2 * step, LONGEST_BRIDGED_SECONDS):
                rows = slice(max(0, last - 1), last + 1)
                shown[column] = float(np.interp(wall - step, times[rows], values[rows]))
        return shown
