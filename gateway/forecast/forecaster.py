"""The forecaster that the gateway's child process, `backtest` and the simulator all run."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from gateway.core.actions import Sample
from gateway.core.errors import PondcastError
from gateway.core.forecast import HORIZON_HOURS, Band, Curve, Forecast, Outlook, Scenario, Site
from gateway.forecast.bundle import Bundle
from gateway.forecast.inputs import balance
from gateway.forecast.inputs.series import Array
from gateway.forecast.inputs.windows import Windows
from gateway.forecast.online import saved
from gateway.forecast.online.grading import Grading
from gateway.forecast.pond import HOUR, PondHistory
from gateway.forecast.soft_sensor import SoftSensor


class Forecaster:
    """What it learns of each pond is kept in `state_dir`. `learning_problem` says when that has failed.

    Forecasts end once a pond has been silent for `patience_hours`.
    """

    def __init__(
        self, bundle: Bundle, sites: Mapping[str, Site], state_dir: Path | None = None, patience_hours: int = 1
    ) -> None:
        self._bundle, self._state_dir = bundle, state_dir
        self._ponds = {name: PondHistory(name, site, patience_hours) for name, site in sites.items()}
        model = bundle.models.get("do")
        self._gradings = {name: Grading(model, pond) for name, pond in self._ponds.items()} if model else {}
        sensor = bundle.models.get("estimate")
        self._sensors = {name: SoftSensor(sensor, pond) for name, pond in self._ponds.items()} if sensor else {}
        self._corrections = {name: grading.correction for name, grading in self._gradings.items()}
        self.learning_problem: str | None = None
        try:
            if state_dir:
                saved.restore(state_dir, bundle.name, self._corrections)
        except (OSError, ValueError) as error:
            self.learning_problem = f"its file cannot be read ({error})"

    def observe(self, sample: Sample) -> None:
        if sample.pond in self._ponds:
            self._ponds[sample.pond].slots.add(sample.time, sample.values)

    def forecast(self, pond: str, time: float) -> Forecast | None:
        """None while the pond's readings are too few or too old for every model in the bundle."""
        if pond not in self._ponds:
            return None
        grading = self._gradings.get(pond)
        made = grading.forecast(time) if grading else None
        ammonia, (estimate, drift) = self._ammonia(self._ponds[pond], time), self._estimate(pond, time)
        if not (made or ammonia or estimate):
            return None
        return Forecast(
            pond,
            time,
            self._bundle.name,
            cluster=made.cluster if made else None,
            scenarios=_scenarios(made.windows, made.pending.issued, time) if made else {},
            ammonia=ammonia,
            estimate=estimate,
            drift=drift,
            skill=grading.correction.skill if grading else None,
        )

    def save(self) -> None:
        """A disk that fails costs what was learnt, never a forecast."""
        try:
            if self._state_dir:
                saved.save(self._state_dir, self._bundle.name, self._corrections)
            self.learning_problem = None
        except (OSError, PondcastError) as error:
            self.learning_problem = f"its file cannot be written ({error})"

    def _ammonia(self, pond: PondHistory, time: float) -> Curve | None:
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
    on = balance.with_aerators_on(path, float(windows.now[0]), temp, float(windows.rate[0]), windows.site)
    return {"off": _outlook(path, low, origin), "on": _outlook(on, on.min(0), origin)}


def _outlook(path: Array, low: Array, origin: float) -> Outlook:
    # The lowest of twelve values lies below each of them, and so do its quantiles.
    (lowest,) = _rounded(np.minimum(low, path.min(0))[None])
    q10, q50, q90 = _rounded(np.sort(path).T)
    return Outlook(q10, q50, q90, Band(*sorted(lowest)), origin + HOUR * (1 + int(path[:, 1].argmin())))


def _rounded(rows: Array, digits: int = 3) -> list[tuple[float, ...]]:
    return [tuple(row) for row in rows.astype(float).clip(min=0).round(digits).tolist()]
