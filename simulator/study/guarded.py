"""Runs a pond under the real `step` and forecaster, wired as the daemon wires them, with relays that never fail."""

from collections import deque
from copy import copy
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from gateway.control import demand
from gateway.control.aeration import capacity
from gateway.control.assessment import farm_status
from gateway.control.rehearsal import Rehearsal
from gateway.control.snapshot import restored, take_snapshot
from gateway.core.actions import Reforecast, Sample
from gateway.core.alarms import AlarmKind
from gateway.core.events import Reading, RelayReport
from gateway.core.time import Now
from gateway.devices.probes import probe_traits
from gateway.forecast.bundle import load_bundle
from gateway.forecast.forecaster import Forecaster
from gateway.forecast.inputs.slots import HISTORY_SECONDS
from simulator.pond import advance
from simulator.study.policies import Alert
from simulator.study.score import Score, score
from simulator.study.seasons import DELIVERY_ROWS, FIRST_ROW, PROBE, STEP_HOURS, STEP_SECONDS, Season

ALERTS = {"notice": Alert.QUIET, "warning": Alert.WARNING, "critical": Alert.CALL}
loaded_bundle = cache(load_bundle)


def run_guarded(season: Season, bundle: Path | None, forecast_seconds: float) -> tuple[Score, Score]:
    """The score of a farm that ignores all advice, and of one that follows it. They part at the first purchase."""
    with TemporaryDirectory(prefix="pondcast-") as state_dir:
        farm = GuardedPond(season, bundle, forecast_seconds, Path(state_dir))
        kw = farm.run_until_delivery()
        advised = farm.with_aerator(kw) if kw else None
        farm.run(len(season.time))
        while advised and (kw := advised.run_until_delivery()):
            advised = advised.with_aerator(kw)
        return farm.score(), (advised or farm).score()


class GuardedPond:
    def __init__(self, season: Season, bundle: Path | None, forecast_seconds: float, state_dir: Path) -> None:
        self.season, self._bundle, self._forecast_seconds, self._state_dir = season, bundle, forecast_seconds, state_dir
        self._first_season = season
        self._name, self._water = season.settings.name, season.first_water
        self._oxygen: list[float] = []
        self._running: list[tuple[bool, ...]] = []
        self._alerts: list[Alert] = []
        self._bought: tuple[float, ...] = ()
        self._history: deque[Sample] = deque(maxlen=HISTORY_SECONDS // STEP_SECONDS)
        self.gateway = Rehearsal(season.config, probe_traits(season.config), self._now(), STEP_SECONDS)
        self._forecaster = self._start_forecaster()

    def run(self, until_row: int) -> None:
        season, shares = self.season, self.season.settings.shares.values()
        for row in range(len(self._oxygen), min(until_row, len(season.time))):
            self._decide(season.probe.read(self._water, row))
            running = tuple(self.gateway.running.values())
            alarms = (slot.alarm for slot in self.gateway.state.alarm_slots() if slot.alarm)
            alerts = (ALERTS[alarm.severity] for alarm in alarms if alarm.kind is not AlarmKind.TEMPERATURE)
            self._oxygen.append(self._water.do)
            self._running.append(running)
            self._alerts.append(max(alerts, default=Alert.QUIET))
            share = sum(share for share, on in zip(shares, running, strict=True) if on)
            self._water = advance(season.pond, self._water, season.conditions[row], share, STEP_HOURS)

    def run_until_delivery(self) -> float | None:
        """Returns the kW that arrive a day after they were advised, or None at the end of the season."""
        rows = len(self.season.time)
        for row in range(max(FIRST_ROW, len(self._oxygen)), rows - DELIVERY_ROWS):
            if self.season.hour[row] == 13.5:
                self.run(row + 1)
                if kw := self.advised_kw():
                    self.run(row + DELIVERY_ROWS)
                    return kw
        self.run(rows)
        return None

    def advised_kw(self) -> float:
        """The most that the afternoon's message and the notice ask for."""
        state, now = self.gateway.state, self._now()
        shortfall = farm_status(state, now).ponds[0].shortfall
        more = demand.lacking(state, state.ponds[self._name], now.wall)
        return max(shortfall.kw or 0 if shortfall else 0, more.kw or 0 if more else 0)

    def with_aerator(self, kw: float) -> "GuardedPond":
        """A copy with one more aerator in the pond and in the configuration, and its gateway reloaded."""
        twin, now = copy(self), self._now()
        twin.season, twin._bought = self.season.with_aerator(kw), (*self._bought, kw)
        twin._oxygen, twin._alerts, twin._history = self._oxygen.copy(), self._alerts.copy(), self._history.copy()
        twin._running = [(*running, False) for running in self._running]
        config = twin.season.config
        twin.gateway = gateway = Rehearsal(config, probe_traits(config), now, STEP_SECONDS)
        gateway.state = restored(gateway.state, take_snapshot(self.gateway.state, now), now)
        gateway.running |= self.gateway.running
        gateway.waiting = [RelayReport(*aerator, on, True) for aerator, on in gateway.running.items()]
        if self._forecaster:
            self._forecaster.save()
        twin._forecaster = twin._start_forecaster()
        return twin

    def score(self) -> Score:
        oxygen, running, alerts = map(np.array, (self._oxygen, self._running, self._alerts))
        return score(self._first_season, oxygen, running, alerts, self._bought)

    def _now(self) -> Now:
        seconds = len(self._oxygen) * STEP_SECONDS
        return Now(seconds, self.season.time[0] + seconds)

    def _start_forecaster(self) -> Forecaster | None:
        if not self._bundle:
            return None
        state = self.gateway.state
        site = state.config.site(self.season.settings, capacity.earlier_power(state.ponds[self._name]))
        forecaster = Forecaster(loaded_bundle(self._bundle), {self._name: site}, self._state_dir)
        for sample in self._history:
            forecaster.observe(sample)
        return forecaster

    def _decide(self, do: float) -> None:
        now, values = self._now(), {"do": do, "temp": self._water.temp}
        reading = Reading(self._name, PROBE.label, values, now.monotonic, do >= self.season.probe.ceiling)
        actions = self.gateway.send([reading], now)
        if not self._forecaster:
            return
        is_due = now.monotonic % self._forecast_seconds == 0
        for action in actions:
            if isinstance(action, Sample):
                self._history.append(action)
                self._forecaster.observe(action)
            is_due |= isinstance(action, Reforecast)
        if is_due and (forecast := self._forecaster.forecast(self._name, now.wall)):
            self.gateway.send([forecast], now)
