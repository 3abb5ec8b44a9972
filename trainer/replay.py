"""Runs the gateway's controller over a pond's recorded log, and notes its alarms and its runs of the aerators."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from heapq import merge
from itertools import groupby
from operator import itemgetter

import numpy as np
import pandas as pd
from msgspec.structs import replace

from gateway.config.devices import Probe
from gateway.config.schema import Config, Farm, Pond
from gateway.control.rehearsal import Rehearsal
from gateway.core.actions import Action
from gateway.core.alarms import Alarm, Severity
from gateway.core.events import Event, ProbeTraits, Reading
from gateway.core.forecast import Forecast
from gateway.core.status import AeratorStatus
from gateway.core.time import Now
from trainer.pond_logs import unix_times

PROBE = Probe(model="log", port="log", address=1, name="log", clean_every_days=0)
WATER = ("do", "temp", "ph", "ammonia", "salinity")
AERATING = "aerating"
LOWEST_CEILING = 15.0  # mg/L: a log's highest DO, if it is above this, may be the top of the probe's range
PACE_QUANTILE = 0.95  # a logger's pace may change, and its slower one must not count as missed readings


@dataclass
class Episode:
    """An alarm, or a run of a pond's aerators."""

    pond: str
    kind: str
    severity: Severity | None  # the worst that it reached
    start: float
    end: float | None = None


class PondReplay(Rehearsal):
    """Each row with a DO is one reading of one probe, at the log's own pace."""

    def __init__(self, farm: Farm, pond: Pond, rows: pd.DataFrame) -> None:
        self.name, self._rows = pond.name, rows[rows["do"].notna()]
        self._times = unix_times(self._rows["time"]).astype(float)
        self._columns = [name for name in WATER if name in rows and self._rows[name].notna().any()]
        self.interval = (
            float(np.quantile(np.diff(self._times), PACE_QUANTILE, method="lower")) if len(self._times) > 1 else 60.0
        )
        traits = ProbeTraits(frozenset(self._columns), "log", self.interval)
        config = Config(farm=replace(farm, generator_kw=None), ponds=(replace(pond, probes=(PROBE,)),))
        began = float(self._times[0])
        super().__init__(config, {(pond.name, PROBE.label): traits}, Now(began, began), self.interval)

    @property
    def seconds_covered(self) -> float:
        return float(np.minimum(np.diff(self._times), 3 * self.interval).sum())

    def play(self, forecasts: Iterable[Forecast] = ()) -> Iterator[tuple[Now, list[Action]]]:
        """`forecasts` are this pond's, in order."""
        issued = (
            (forecast.origin, forecast)
            for forecast in forecasts
            if self._times[0] <= forecast.origin <= self._times[-1]
        )
        for time, events in groupby(merge(self._readings(), issued, key=itemgetter(0)), itemgetter(0)):
            yield from self.advance([event for _, event in events], Now(time, time))

    def episodes(self, forecasts: Iterable[Forecast] = ()) -> list[Episode]:
        found: list[Episode] = []
        alarms: dict[str, Episode] = {}
        run: Episode | None = None
        for now, actions in self.play(forecasts):
            for action in actions:
                if isinstance(action, Alarm):
                    if action.id not in alarms:
                        found.append(
                            alarms.setdefault(action.id, Episode(self.name, action.kind.value, None, now.wall))
                        )
                    alarms[action.id].severity, alarms[action.id].end = action.worst or action.severity, action.ended
                elif isinstance(action, AeratorStatus) and any(self.running.values()) != bool(run):
                    if run:
                        run.end, run = now.wall, None
                    else:
                        found.append(run := Episode(self.name, AERATING, None, now.wall))
        return found

    def _readings(self) -> Iterator[tuple[float, Event]]:
        top = max(LOWEST_CEILING, float(self._rows["do"].max()))
        table = self._rows[self._columns].to_numpy(float).round(4)
        for time, row in zip(self._times.tolist(), table.tolist(), strict=True):
            values = {name: value for name, value in zip(self._columns, row, strict=True) if value == value}
            yield time, Reading(self.name, "log", values, time, row[0] >= top - 1e-3)
