"""Scores one season under one policy by the pond's true DO."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import NDArray

from simulator.study.policies import Alert
from simulator.study.seasons import FIRST_ROW, STEP_HOURS, STEP_SECONDS, Season
from simulator.weather import DAY, Series

NIGHT_ROWS = round(12 / STEP_HOURS)
HOUR_ROWS = round(1 / STEP_HOURS)
BEDTIME, RISING_TIME = 22, 6


@dataclass(frozen=True)
class Score:
    nights: float = 0
    kwh: float = 0
    starts: float = 0
    warning_hours: float = 0
    critical_hours: float = 0
    notice_minutes: tuple[float, ...] = ()  # one for each critical night: how long an alarm had stood when it began
    needless_calls: float = 0  # at night, with no critical DO from an hour before to 12 hours after
    needless_warnings: float = 0  # at any hour, with no DO under the warning limit in that span
    ponds: int = 0
    kw: float = 0  # at the start
    bought_kw: float = 0
    buyers: int = 0  # ponds that got more aerators

    def __add__(self, other: "Score") -> "Score":
        return Score(*(own + others for own, others in zip(astuple(self), astuple(other), strict=True)))


def score(
    season: Season, oxygen: Series, running: NDArray[np.bool_], alerts: NDArray[np.int_], bought: Sequence[float] = ()
) -> Score:
    """`running` is (row, aerator): the season's own aerators, and then one for each power in `bought`."""
    limits, first, motors = season.settings.limits, FIRST_ROW, running.astype(int)
    own = [aerator.kw or 0.0 for aerator in season.settings.aerators]
    low, critical = oxygen < limits.do_warn, oxygen < limits.do_critical

    def onsets(condition: NDArray[np.bool_]) -> list[int]:
        return [first + int(row) for row in np.flatnonzero(condition[first:] & ~condition[first - 1 : -1])]

    def around(row: int) -> slice:
        return slice(row - HOUR_ROWS, row + NIGHT_ROWS)

    def notice(row: int) -> float:
        standing = np.cumprod(alerts[row - NIGHT_ROWS : row][::-1] > Alert.QUIET).sum()
        return float(standing * STEP_SECONDS / 60)

    night_calls = [row for row in onsets(alerts == Alert.CALL) if not RISING_TIME <= season.hour[row] < BEDTIME]
    return Score(
        nights=(len(oxygen) - first) * STEP_SECONDS / DAY,
        kwh=float(motors[first:].sum(0) @ [*own, *bought]) * STEP_HOURS,
        starts=int((np.diff(motors[first - 1 :], axis=0) > 0).sum()),
        warning_hours=float(low[first:].sum() * STEP_HOURS),
        critical_hours=float(critical[first:].sum() * STEP_HOURS),
        notice_minutes=tuple(notice(row) for row in onsets(critical) if not critical[row - NIGHT_ROWS : row].any()),
        needless_calls=sum(not critical[around(row)].any() for row in night_calls),
        needless_warnings=sum(not low[around(row)].any() for row in onsets(alerts > Alert.QUIET)),
        ponds=1,
        kw=sum(own),
        bought_kw=sum(bought),
        buyers=int(bool(bought)),
    )
