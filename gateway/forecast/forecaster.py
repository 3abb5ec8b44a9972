"""The forecaster that the gateway's child process, `backtest` and the simulator all run."""

import logging
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from gateway.core.forecast import HORIZON_HOURS, Band, Curve, Forecast, Outlook, Scenario, Site
from gateway.forecast import balance
from gateway.forecast.bundle import Bundle
from gateway.forecast.history import HISTORY_SECONDS
from gateway.forecast.memory import read_learned, write_learned
from gateway.forecast.pond import HOUR, Pond
from gateway.forecast.series import Array
from gateway.forecast.soft_sensor import SoftSensor
from gateway.forecast.tutor import Tutor
from gateway.forecast.windows import Windows

__all__ = ["HISTORY_SECONDS", "Forecaster"]
log = logging.getLogger(__name__)


class Forecaster:
    """`learned` is the file that keeps what was learnt of each pond across restarts.

    Forecasts end once a pond has been silent for `patience_hours`.
    """

    def __init__(
        self, bundle: Bundle, sites: Mapping[str, Site], learned: Path | None = None, patience_hours: int = 1
    ) -> None:
        self._bundle, self._learned = bundle, learned
        self._ponds = {name: Pond(name, site, patience_hours) for name, site in sites.items()}
        model = bundle.models.get("do")
        self._tutors = {name: Tutor(model, pond) for name, pond in self._ponds.items()} if model else {}
        sensor = bundle.models.get("estimate")
        self._sensors = {name: SoftSensor(sensor, pond) for name, pond in self._ponds.items()} if sensor else {}
        if learned:
            read_learned(learned, bundle.name, {name: tutor.learner for name, tutor in self._tutors.items()})

    def observe(self, pond: str, time: float, values: Mapping[str, float]) -> None:
        if pond in self._ponds:
            self._ponds[pond].history.add(time, values)

    def forecast(self, pond: str, time: float) -> Forecast | None:
        """None while the pond's readings are too few or too old for every model in the bundle."""
        if pond not in self._ponds:
            return None
        tutor = self._tutors.get(pond)
        made = tutor.forecast(time) if tutor else None
        ammonia, (estimate, drift) = self._ammonia(self._ponds[pond], time), self._estimate(pond, time)
        if not (made or ammonia or estimate):
            return None
        return Forecast(
            pond,
            time,
            self._bundle.name,
            cluster=made.cluster if made else None,
            scenarios=_scenarios(made.windows, made.lesson.issued, time) if made else {},
            ammonia=ammonia,
            estimate=estimate,
            drift=drift,
            skill=tutor.learner.skill if tutor else None,
        )

    def save(self) -> None:
        """A disk that fails costs what was learnt, never a forecast."""
        learners = {name: tutor.learner for name, tutor in self._tutors.items()}
        try:
            if self._learned:
                write_learned(self._learned, self._bundle.name, learners)
        except OSError as error:
            log.warning("Cannot save what was learnt to %s: %s", self._learned, error.strerror)

    def _ammonia(self, pond: Pond, time: float) -> Curve | None:
        model = self._bundle.models.get("ammonia")
        found = pond.predict(model, time) if model else None
        return Curve(*_rounded(found[1].quantiles[0].T, digits=4)) if found else None

    def _estimate(self, pond: str, time: float) -> tuple[Band | None, float | None]:
        if not (sensor := self._sensors.get(pond)):
            return None, None
        drift, band = sensor.drift(time), sensor.estimate(time)
        return (None if band is None else Band(*_rounded(band[None])[0])), drift


def _scenarios(windows: Windows, quantiles: Array, origin: float) -> dict[Scenario, Outlook]:
    path, low = quantiles[:HORIZON_HOURS], quantiles[HORIZON_HOURS]
    if not windows.knows_aeration[0]:
        return {"as_logged": _outlook(path, low, origin)}
    temp = float(balance.water_temp(windows.values[:, -2 * HORIZON_HOURS :])[0, -1].clip(0, 40))
    aided = balance.with_aerators_on(path, float(windows.now[0]), temp, float(windows.rate[0]), windows.site)
    return {"off": _outlook(path, low, origin), "on": _outlook(aided, aided.min(0), origin)}


def _outlook(path: Array, low: Array, origin: float) -> Outlook:
    # The lowest of twelve values lies below each of them, and so do its quantiles.
    (lowest,) = _rounded(np.minimum(low, path.min(0))[None])
    q10, q50, q90 = _rounded(np.sort(path).T)
    return Outlook(q10, q50, q90, Band(*sorted(lowest)), origin + HOUR * (1 + int(path[:, 1].argmin())))


def _rounded(rows: Array, digits: int = 3) -> list[tuple[float, ...]]:
    return [tuple(row) for row in rows.astype(float).clip(min=0).round(digits).tolist()]
