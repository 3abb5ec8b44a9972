"""Runs the gateway's forecaster over one pond's recorded samples, which come in time order."""

import math
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from gateway.core.actions import Sample
from gateway.core.forecast import Forecast, Site
from gateway.forecast.bundle import Bundle
from gateway.forecast.clock import HOUR, hour_before, zone_of
from gateway.forecast.inputs.slots import HISTORY_SECONDS, RecentSlots
from gateway.forecast.origins import Origin
from gateway.forecast.pond import PondForecaster

LEARNING_SECONDS = 2 * HISTORY_SECONDS  # a backtest starts learning this long before its first forecast
PATIENCE_HOURS = 6  # a log's short gaps get forecasts too; a gateway aerates and alarms instead
BATCH = 64


class Schedule(NamedTuple):
    """When to forecast: at each whole hour from `start`, and until `end` if the samples stop a little before it.

    `every` adds forecasts between the hours, and `lead_in` seconds of them before `start`. Neither changes the others.
    """

    start: float
    end: float = -math.inf
    every: int = HOUR
    lead_in: float = 0


def backtest(bundle: Bundle, samples: Iterable[Sample], site: Site, schedule: Schedule) -> Iterator[Forecast]:
    """Each forecast is made from the samples up to its origin."""
    samples, (start, end, every, lead_in) = iter(samples), schedule
    if (first := next(samples, None)) is None:
        return
    pond = PondForecaster(first.pond, site, bundle, PATIENCE_HOURS)
    batch: list[Origin] = []
    for time, whole_hour in origin_times(chain([first], samples), pond.slots, site, every, end):
        if time >= start - (LEARNING_SECONDS if whole_hour else lead_in):
            batch += (each if time >= start - lead_in else each._replace(asked=False) for each in pond.origins(time))
        if len(batch) >= BATCH:
            yield from pond.forecasts(batch)
            batch = []
    yield from pond.forecasts(batch) if batch else ()


def origin_times(
    samples: Iterable[Sample], slots: RecentSlots, site: Site, every: int = HOUR, end: float = -math.inf
) -> Iterator[tuple[float, bool]]:
    """Puts the samples into `slots`, and stops at each origin on the way to say whether it is a whole hour.

    Between the hours, an origin needs a new sample. A long silence has none, so the work grows with the samples.
    """
    zone, hour, last, due = zone_of(site), -math.inf, -math.inf, math.inf

    def until(end: float) -> Iterator[tuple[float, bool]]:
        nonlocal due
        while due < end:
            if (whole_hour := (due - hour) % HOUR == 0) or last > due - every:
                yield due, whole_hour
            due = due + every if due + every < last + PATIENCE_HOURS * HOUR else math.inf

    for sample in samples:
        if due < sample.time:
            yield from until(sample.time)
        if due == math.inf:
            hour = hour_before(sample.time, zone)
            due = hour + math.ceil((sample.time - hour) / every) * every
        slots.add(last := sample.time, sample.values)
    # The last sample still serves the whole hour after it.
    if due < math.inf:
        yield from until(hour + math.ceil((max(last, end) - hour) / HOUR) * HOUR + 1)
