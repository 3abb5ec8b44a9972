"""Replays a log and its forecasts through the gateway's own `step`, and notes the warnings of low DO."""

from collections.abc import Iterable, Iterator
from heapq import merge
from itertools import groupby
from math import inf
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from gateway.config.devices import Probe
from gateway.config.schema import Config, Farm, Pond
from gateway.control import forecast_rules
from gateway.control.step import start, step
from gateway.core.alarms import Alarm
from gateway.core.events import ProbeTraits, Reading
from gateway.core.forecast import Forecast
from gateway.core.time import Now
from trainer.reports.falls import Course, Warned

PROBE = Probe(model="log", port="log", address=1)
SHORTEST_POLL = 60


class Stages(NamedTuple):
    early: list[Warned]  # from when the alarm was raised; people are not told the time that these expect
    timed: list[Warned]  # from when it first named a time


def _config(pond: str, limit: float, poll_seconds: float) -> Config:
    """A pond with no aerator, since a log cannot answer to a switch, polled as often as it was logged."""
    watched = Pond(
        name=pond, species="indian-carp", probes=(PROBE,), do_aerate=limit + 1, do_warn=limit, do_critical=limit * 2 / 3
    )
    return Config(farm=Farm(name="replay", timezone="UTC", poll_seconds=poll_seconds), ponds=(watched,))


def _readings(pond: str, course: Course, since: float) -> Iterator[tuple[float, Reading | Forecast]]:
    kept = (course.time >= since) & (np.diff(np.ceil(course.time / SHORTEST_POLL), append=inf) > 0)
    for time, do in zip(course.time[kept].tolist(), course.do[kept].tolist(), strict=True):
        yield time, Reading(pond, PROBE.label, {"do": do}, time)


def gateway_warnings(pond: str, course: Course, forecasts: Iterable[Forecast], since: float) -> Stages:
    """`forecasts` are this pond's, in order. An alarm that finds DO already low warns of nothing, and is left out."""
    poll_seconds = max(SHORTEST_POLL, float(np.median(np.diff(course.time))) if len(course.time) > 1 else 0)
    traits = ProbeTraits(frozenset({"do"}), "log", poll_seconds)
    state = start(_config(pond, course.limit, poll_seconds), {(pond, PROBE.label): traits}, Now(since, since))
    early: dict[str, tuple[float, float]] = {}  # by alarm: when it was raised, and when it expected the fall
    timed: dict[str, tuple[float, float]] = {}
    ended: dict[str, float] = {}
    issued = ((forecast.origin, forecast) for forecast in forecasts)
    for time, events in groupby(merge(_readings(pond, course, since), issued, key=itemgetter(0)), itemgetter(0)):
        state, actions = step(state, [event for _, event in events], Now(time, time))
        for alarm in actions:
            if not (isinstance(alarm, Alarm) and alarm.kind == "forecast_low_do"):
                continue
            watched = state.ponds[pond]
            if not alarm.active:
                ended.setdefault(alarm.id, time)
            elif watched.forecast and (outlook := watched.forecast.off):
                early.setdefault(
                    alarm.id, (time, forecast_rules.crossing(watched, outlook.q50, course.limit, time) or time)
                )
                if (trouble := watched.alarms[alarm.kind].trouble) and trouble.expected_at is not None:
                    timed.setdefault(alarm.id, (time, trouble.expected_at))

    def finished(stage: dict[str, tuple[float, float]]) -> list[Warned]:
        return [Warned(raised, named, ended.get(key, inf)) for key, (raised, named) in stage.items() if named > raised]

    return Stages(finished(early), finished(timed))
