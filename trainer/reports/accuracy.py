"""Sets the whole-hour forecasts of DO beside what followed, with the aerators' share taken out."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gateway.core.forecast import HORIZON_HOURS, Forecast
from gateway.forecast.inputs.series import Array
from trainer.cases import all_cases
from trainer.methods.parts.metrics import mae, mean
from trainer.pond_logs import pond_logs_of


@dataclass(frozen=True)
class Outcomes:
    """One row for each forecast; one column for each hour ahead, and a last for the night's low (NaN by day)."""

    pond: Array
    truth: Array
    bands: Array  # with q10, q50 and q90 on a third axis
    yesterday: Array

    def of(self, pond: str) -> "Outcomes":
        own = self.pond == pond
        return Outcomes(self.pond[own], self.truth[own], self.bands[own], self.yesterday[own])

    def error(self, columns: int | slice, yesterday: bool = False) -> float:
        """The mean absolute error of the median, or of repeating yesterday."""
        return mae(self.truth[:, columns], (self.yesterday if yesterday else self.bands[..., 1])[:, columns])

    def share_below(self, columns: int | slice, quantile: int) -> float:
        return mean(np.where(np.isnan(self.truth), np.nan, self.truth < self.bands[..., quantile])[:, columns])


HOURS, NIGHT_LOW = slice(HORIZON_HOURS), HORIZON_HOURS
EVENING_HOURS = (19, 20, 21, 22)  # as in the benchmarks: from these, the horizon reaches past dawn


def outcomes_of(table: pd.DataFrame, forecasts: Iterable[Forecast], start: float) -> Outcomes | None:
    outlooks = {(each.pond, each.origin): outlook for each in forecasts if (outlook := each.off)}
    cases = all_cases(pond_logs_of(table), "do")
    cases = cases.select((cases.time >= start) & (cases.hour % 1 == 0))
    keys = [(cases.logs[log].pond, time) for log, time in cases.origins[["log", "time"]].tolist()]
    cases = cases.select(np.array([key in outlooks for key in keys], bool))
    if not (keys := [key for key in keys if key in outlooks]):
        return None
    bands = [
        [*zip(each.q10, each.q50, each.q90, strict=True), (each.low.q10, each.low.q50, each.low.q90)]
        for each in map(outlooks.__getitem__, keys)
    ]
    truth, yesterday = (cases.truth - cases.lift).clip(min=0), cases.yesterday.clip(min=0)
    truth[~np.isin(cases.hour, EVENING_HOURS), NIGHT_LOW] = np.nan
    yesterday = np.column_stack([yesterday, yesterday.min(axis=1)])
    return Outcomes(np.array([pond for pond, _ in keys], object), truth, np.array(bands), yesterday)
