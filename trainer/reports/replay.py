"""Replays a log and its forecasts through the gateway's own `step`, and notes the warnings of low DO."""

from collections.abc import Iterable, Iterator
from heapq import merge
from math import inf

import numpy as np

from gateway.config.devices import Probe
from gateway.config.schema import Config, Farm, Pond
from gateway.control import foresight
from gateway.control.events import Now, ProbeTraits, Reading
from gateway.control.status import Alarm
from gateway.control.step import start, step
from gateway.forecast.messages import Forecast
from trainer.reports.falls import Course, Warned

PROBE = Probe(model="log", port="log", address=1)
TRAITS = {PROBE.model: ProbeTraits(frozenset({"do"}))}
SHORTEST_POLL = 60


def _config(pond: str, limit: float, poll_seconds: float) -> Config:
    """A pond with no aerator, since a log cannot answer to a switch, polled as often as it was logged."""
    watched = Pond(
        name=pond, species="indian-carp", probes=(PROBE,), do_aerate=limit + 1, do_warn=limit, do_critical=limit * 2 / 3
    )
    return Config(farm=Farm(name="replay", timezone="UTC", poll_seconds=poll_seconds), ponds=(watched,))


def _readings(pond: str, course: Course, since: float) -> Iterator[tuple[float, Reading | Forecast]]:
    kept = (course.time >= since) & (np.diff(np.ceil(course.time / SHORTEST_POLL), append=inf) > 0)
    for time, do in zip(course.time[kept].tolist(), course.do[kept].tolist(), strict=True):
        yield time, Reading(pond, PROBE.label, {"do": do})


def gateway_warnings(pond: str, course: Course, forecasts: Iterable[Forecast], since: float) -> list[Warned]:
    """`forecasts` are this pond's, in order. A warning that finds DO already low names no time, and is left out."""
    poll_seconds = max(SHORTEST_POLL, float(np.median(np.diff(course.time))) if len(course.time) > 1 else 0)
    state = start(_config(pond, course.limit, poll_seconds), TRAITS, Now(since, since))
    warnings: dict[str, Warned] = {}
    issued = ((forecast.origin, forecast) for forecast in forecasts)
    for time, event in merge(_readings(pond, course, since), issued, key=lambda timed: timed[0]):
        state, actions = step(state, [event], Now(time, time))
        for alarm in actions:
            if not (isinstance(alarm, Alarm) and alarm.kind == "forecast_low_do"):
                continue
            if alarm.id not in warnings:
                threat = foresight.threat(state.ponds[pond], time, working_aerators=0, warned=False)
                warnings[alarm.id] = Warned(time, threat.at if threat else time, inf)
            if not alarm.active:
                warnings[alarm.id] = warnings[alarm.id]._replace(ended=time)
    return [warning for warning in warnings.values() if warning.named > warning.raised]
