"""Everything that `backtest --report` measures."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from gateway.core.forecast import HORIZON_HOURS, Forecast
from gateway.forecast.bundle import Bundle
from gateway.forecast.clock import HOUR
from gateway.system.cores import on_all_cores
from trainer.forecasts import run_over
from trainer.pond_logs import unix_times
from trainer.reports.falls import Course, Warned, WarningScore, courses_of, judge
from trainer.reports.plain_rules import at_every_dusk, best_threshold
from trainer.reports.replay import gateway_warnings

FORECAST_SECONDS = 15 * 60  # as on the gateway
LEAD_IN = HORIZON_HOURS * HOUR
GATEWAY, EARLY = "Gateway: the warning that names a time", "Gateway: the first word, which names none"


@dataclass(frozen=True)
class Study:
    start: float
    limit: float
    courses: dict[str, Course]
    forecasts: dict[str, list[Forecast]]
    warnings: dict[str, list[Warned]]  # those that name a time
    scores: dict[str, WarningScore]  # by rule, the gateway's first


def replayed(bundle: Bundle, table: pd.DataFrame, start: pd.Timestamp) -> list[Forecast]:
    """As often as a gateway forecasts, and from a horizon early, so that the first falls can have been warned of."""
    return list(run_over(bundle, table, start, FORECAST_SECONDS, LEAD_IN))


def study_warnings(made: Iterable[Forecast], table: pd.DataFrame, start: pd.Timestamp, limit: float) -> Study:
    first = float(unix_times(pd.Series([start]))[0])
    courses = courses_of(table, limit, first)
    forecasts: dict[str, list[Forecast]] = {pond: [] for pond in courses}
    for forecast in made:
        forecasts.get(forecast.pond, []).append(forecast)
    since = first - LEAD_IN
    replays = on_all_cores(lambda pond: gateway_warnings(pond, courses[pond], forecasts[pond], since), list(courses))
    stages = dict(zip(courses, replays, strict=True))
    timed = {pond: own.timed for pond, own in stages.items()}
    early = {pond: own.early for pond, own in stages.items()}
    plain = [at_every_dusk(courses, table["time"].dt.tz), best_threshold(courses, limit)]
    scores = {GATEWAY: judge(courses, timed), EARLY: judge(courses, early), **dict(plain)}
    return Study(first, limit, courses, forecasts, timed, scores)
