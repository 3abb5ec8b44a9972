"""Sets the whole-hour forecasts of DO beside what followed, with the aerators' share taken out.

Only an origin with a reading, and with twelve hourly values in its last day, is scored: from any other, repeating
yesterday has nothing to repeat, and beating it would flatter the forecast.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from gateway.core.forecast import Band, Forecast, Outlook
from gateway.forecast.inputs.outputs import DAWN_LOW, HALF, LOW, low_matters, path_of, with_lows
from gateway.forecast.inputs.series import Array, mean
from gateway.forecast.inputs.slots import SLOTS_PER_DAY
from trainer.cases import Cases, cases_at
from trainer.pond_logs import PondLog, pond_logs_of

Outputs = int | slice
Source = Literal["forecast", "yesterday", "no change"]
EVENING_HOURS = (19, 20, 21, 22)  # from these, twelve hours reach past dawn
LEAST_HOURS_SEEN = 12
UNKNOWN = Band(np.nan, np.nan, np.nan)


@dataclass(frozen=True)
class Outcomes:
    """One row for each forecast, and one column for each of a model's outputs. A truth that does not count is NaN."""

    pond: Array
    time: Array
    truth: Array
    bands: Array  # with q10, q50 and q90 on a third axis
    yesterday: Array
    now: Array

    @property
    def sees_day(self) -> bool:
        return bool(self.bands.shape[1] > HALF)

    def of(self, pond: str) -> "Outcomes":
        return Outcomes(*(column[self.pond == pond] for column in vars(self).values()))

    def error(self, outputs: Outputs, source: Source = "forecast") -> float:
        """The mean absolute error. Each hour ahead counts the same."""
        answers = {"forecast": self.bands[..., 1], "yesterday": self.yesterday, "no change": self.now}[source]
        return float(mean(np.atleast_1d(mean(abs(self.truth - answers)[:, outputs], axis=0))))

    def share_outside(self, outputs: Outputs, side: Literal["below", "above"]) -> float:
        outside = self.truth < self.bands[..., 0] if side == "below" else self.truth > self.bands[..., 2]
        return float(mean(np.where(np.isnan(self.truth), np.nan, outside)[:, outputs].ravel()))


def outcomes_of(table: pd.DataFrame, forecasts: Iterable[Forecast], start: float) -> Outcomes | None:
    outlooks = {(each.pond, each.origin): each.off for each in forecasts if each.off and each.origin >= start}

    def is_scored(log: PondLog, known: Array) -> Array:
        seen = known[log.row[:, None] - np.arange(0, SLOTS_PER_DAY, 2)].sum(-1)
        is_forecast = np.array([(log.pond, time) in outlooks for time in log.time.tolist()])
        return np.asarray(is_forecast & (log.hour % 1 < 0.5) & (seen >= LEAST_HOURS_SEEN))

    cases = cases_at(pond_logs_of(table), "do", is_scored, whole_day=True)
    if not len(cases):
        return None
    ponds = np.array([log.pond for log in cases.logs], object)[cases.origins["log"]]
    bands = np.array([_quantiles(outlooks[key]) for key in zip(ponds, cases.time.tolist(), strict=True)]).swapaxes(1, 2)
    yesterday, last_night = cases.yesterday.clip(min=0), _last_night(cases)
    truth = (cases.truth - cases.lift).clip(min=0).astype(float).round(4)
    truth[~np.isin(cases.hour // 1, EVENING_HOURS), LOW] = np.nan
    truth[~low_matters(cases.hour, 1) | np.isnan(last_night), DAWN_LOW] = np.nan
    yesterday[:, DAWN_LOW] = last_night
    if not np.isfinite(truth[:, 0]).any():
        return None
    outputs = bands.shape[1]
    return Outcomes(ponds, cases.time, truth[:, :outputs], bands, yesterday[:, :outputs], cases.input("now"))


def _last_night(cases: Cases) -> Array:
    """Its low, where enough of it was seen."""
    days = np.concatenate([windows.target[:, 1 - SLOTS_PER_DAY :: 2] for windows, _ in cases.batches()])
    return np.asarray(with_lows(days - path_of(cases.lift), cases.hour)[:, DAWN_LOW].clip(min=0))


def _quantiles(outlook: Outlook) -> list[tuple[float, ...]]:
    halves = [(outlook, outlook.low), *([(outlook.later, outlook.dawn_low or UNKNOWN)] if outlook.later else [])]
    return [
        sum(((*getattr(curve, name), getattr(low, name)) for curve, low in halves), ())
        for name in Band.__struct_fields__
    ]
