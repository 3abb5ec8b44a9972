"""Ways to run a pond's aerators. Each sees only what the probe reads, once a step."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from pathlib import Path

from gateway.control.rehearsal import Rehearsal
from gateway.core import chemistry
from gateway.core.actions import Sample
from gateway.core.events import Reading
from gateway.core.time import Now
from gateway.daemon.supervisor import FORECAST_SECONDS
from gateway.devices.probes import probe_traits
from gateway.forecast.bundle import load_bundle
from gateway.forecast.forecaster import Forecaster
from simulator.study.seasons import PROBE, STEP_SECONDS, Season


class Alert(IntEnum):
    QUIET = 0
    WARNING = 1
    CALL = 2  # wakes someone


# From the row, DO and temperature to which aerators run, and how loud the loudest alarm is.
Decide = Callable[[int, float, float], tuple[tuple[bool, ...], Alert]]
ALERTS = {"notice": Alert.QUIET, "warning": Alert.WARNING, "critical": Alert.CALL}
loaded_bundle = cache(load_bundle)


@dataclass(frozen=True)
class Timer:
    start_hour: int
    stop_hour: int

    def __str__(self) -> str:
        return f"{self.start_hour:02}-{self.stop_hour:02}"

    def begin(self, season: Season) -> Decide:
        count, hours = len(season.settings.aerators), (self.stop_hour - self.start_hour) % 24
        return lambda row, _do, _temp: (((season.hour[row] - self.start_hour) % 24 < hours,) * count, Alert.QUIET)


@dataclass(frozen=True)
class Threshold:
    """All aerators start at the pond's own level plus `offset`. It alarms on the same limits as pondcast."""

    offset: float = 0.0
    hysteresis: float = 1.0

    def begin(self, season: Season) -> Decide:
        limits, count, pond = season.settings.limits, len(season.settings.aerators), season.pond
        start_level = limits.do_aerate + self.offset
        running, before, alert = False, start_level, Alert.QUIET

        def decide(_row: int, do: float, temp: float) -> tuple[tuple[bool, ...], Alert]:
            nonlocal running, before, alert
            running = do < start_level + self.hysteresis * running
            # Even a plain controller is spared from stripping oxygen.
            running = running and do < chemistry.saturation(temp, pond.salinity, pond.pressure_atm)
            # An alarm takes two readings in a row to rise or to ease, and has a deadband.
            low, high, before = min(do, before), max(do, before), do
            met = (high <= limits.do_warn) + (high <= limits.do_critical)
            lasts = (low <= limits.do_warn + 0.5) + (low <= limits.do_critical + 0.5)
            alert = Alert(max(met, min(alert, lasts)))
            return (running,) * count, alert

        return decide


@dataclass(frozen=True)
class Pondcast:
    bundle: Path | None

    def begin(self, season: Season) -> Decide:
        return Gateway(season, self.bundle).decide


Policy = Timer | Threshold | Pondcast


class Gateway:
    """The real `step` and forecaster, wired as the daemon wires them, with relays that never fail."""

    def __init__(self, season: Season, bundle: Path | None) -> None:
        config, self._name, self._time = season.config, season.settings.name, season.time
        self._ceiling = season.probe.ceiling
        sites = {self._name: config.site(season.settings)}
        self._forecaster = Forecaster(loaded_bundle(bundle), sites) if bundle else None
        self._farm = Rehearsal(config, probe_traits(config), Now(0, season.time[0]), STEP_SECONDS)

    def decide(self, row: int, do: float, temp: float) -> tuple[tuple[bool, ...], Alert]:
        now = Now(row * STEP_SECONDS, self._time[row])
        reading = Reading(self._name, PROBE.label, {"do": do, "temp": temp}, now.monotonic, do >= self._ceiling)
        actions = self._farm.send([reading], now)
        forecast = None
        if self._forecaster:
            for sample in (action for action in actions if isinstance(action, Sample)):
                self._forecaster.observe(sample)
            if now.monotonic % FORECAST_SECONDS == 0:
                forecast = self._forecaster.forecast(self._name, now.wall)
        if forecast:
            self._farm.send([forecast], now)
        alarms = (slot.alarm for slot in self._farm.state.alarm_slots() if slot.alarm)
        alert = max((ALERTS[alarm.severity] for alarm in alarms if alarm.kind != "temperature"), default=Alert.QUIET)
        return tuple(self._farm.running.values()), alert
