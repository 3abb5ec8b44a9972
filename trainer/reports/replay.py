"""Replays a log and its forecasts through the gateway's own `step`, and notes the warnings of low DO."""

from collections.abc import Iterable
from math import inf
from typing import NamedTuple

import numpy as np
import pandas as pd

from gateway.config.schema import Farm, Pond
from gateway.control import forecast_rules
from gateway.core.alarms import Alarm, AlarmKind
from gateway.core.forecast import Forecast
from trainer.replay import PondReplay
from trainer.reports.falls import Course, Warned

SHORTEST_POLL = 60


class Stages(NamedTuple):
    early: list[Warned]  # from when the alarm was raised; people are not told the time that these expect
    timed: list[Warned]  # from when it first named a time


def gateway_warnings(pond: str, course: Course, forecasts: Iterable[Forecast], since: float) -> Stages:
    """`forecasts` are this pond's, in order. An alarm that finds DO already low warns of nothing, and is left out."""
    limit = course.limit
    # It has no aerator, since a log cannot answer to a switch.
    settings = Pond(name=pond, species="indian-carp", do_aerate=limit + 1, do_warn=limit, do_critical=limit * 2 / 3)
    kept = (course.time >= since) & (np.diff(np.ceil(course.time / SHORTEST_POLL), append=inf) > 0)
    if not kept.any():
        return Stages([], [])
    rows = pd.DataFrame({"time": pd.to_datetime(course.time[kept], unit="s"), "do": course.do[kept]})
    played = PondReplay(Farm(name="replay", timezone="UTC"), settings, rows)
    early: dict[str, tuple[float, float]] = {}  # by alarm: when it was raised, and when it expected the fall
    timed: dict[str, tuple[float, float]] = {}
    ended: dict[str, float] = {}
    for now, actions in played.play(forecasts):
        for alarm in actions:
            if not (isinstance(alarm, Alarm) and alarm.kind is AlarmKind.FORECAST_LOW_DO):
                continue
            time, watched = now.wall, played.state.ponds[pond]
            if not alarm.active:
                ended.setdefault(alarm.id, time)
            elif not alarm.easing and (seen := forecast_rules.ahead(watched, time)):
                early.setdefault(
                    alarm.id, (time, forecast_rules.crossing(watched, seen.off.q50, course.limit, time) or time)
                )
                if (trouble := watched.alarms[alarm.kind].trouble) and trouble.expected_at is not None:
                    timed.setdefault(alarm.id, (time, trouble.expected_at))

    def finished(stage: dict[str, tuple[float, float]]) -> list[Warned]:
        return [Warned(raised, named, ended.get(key, inf)) for key, (raised, named) in stage.items() if named > raised]

    return Stages(finished(early), finished(timed))
