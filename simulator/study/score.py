"""Runs one season under one policy, and scores it by the pond's true DO."""

from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import NDArray

from simulator.pond import advance, fresh_water
from simulator.study.policies import Alert, Policy
from simulator.study.seasons import SETTLING_DAYS, STEP_HOURS, STEP_SECONDS, Season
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

    def __add__(self, other: "Score") -> "Score":
        return Score(*(own + others for own, others in zip(astuple(self), astuple(other), strict=True)))


def run_season(season: Season, policy: Policy) -> Score:
    decide, powers = policy.begin(season), [aerator.kw or 0.0 for aerator in season.settings.aerators]
    water = fresh_water(season.pond, 7.0, season.conditions[0].air_temp + 3)
    oxygen, motors, alerts = [], [], []
    for row, conditions in enumerate(season.conditions):
        running, alert = decide(row, season.probe.read(water, row), water.temp)
        oxygen.append(water.do)
        motors.append(running)
        alerts.append(alert)
        share = sum(kw for kw, on in zip(powers, running, strict=True) if on) / sum(powers) if any(running) else 0.0
        water = advance(season.pond, water, conditions, share, STEP_HOURS)
    return score(season, np.array(oxygen), np.array(motors, dtype=int), np.array(alerts))


def score(season: Season, oxygen: Series, motors: NDArray[np.int_], alerts: NDArray[np.int_]) -> Score:
    limits, first = season.settings.limits, SETTLING_DAYS * DAY // STEP_SECONDS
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
        kwh=float(motors[first:].sum(0) @ [aerator.kw or 0.0 for aerator in season.settings.aerators]) * STEP_HOURS,
        starts=int((np.diff(motors[first - 1 :], axis=0) > 0).sum()),
        warning_hours=float(low[first:].sum() * STEP_HOURS),
        critical_hours=float(critical[first:].sum() * STEP_HOURS),
        notice_minutes=tuple(notice(row) for row in onsets(critical) if not critical[row - NIGHT_ROWS : row].any()),
        needless_calls=sum(not critical[around(row)].any() for row in night_calls),
        needless_warnings=sum(not low[around(row)].any() for row in onsets(alerts > Alert.QUIET)),
    )
