"""A pond's readings, reduced to figures. The report and the export's hourly and daily rows both come from here."""

import operator
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from itertools import compress, repeat
from typing import Any, NamedTuple

from msgspec import Struct

from gateway.core import chemistry
from gateway.outputs.report import spans
from gateway.outputs.report.period import day_span
from gateway.outputs.report.source import Source, Stretch
from gateway.store.history import Hour
from gateway.store.ledger import Span
from gateway.system.cores import on_all_cores

REPORTED = ("do", "temp", "ph", "ammonia")
FOR_NH3 = ("ammonia", "temp", "ph", "salinity")
WORTH_SHARING = 64  # days of one pond; fewer are read before more processes could start
MISSED_READINGS = 3  # as for a lost probe
SHORTEST_HOLD, LONGEST_HOLD = 90, 3600
# Each limit's quantity, and the test of a value against it, which is the controller's.
LIMITS: dict[str, tuple[str, Callable[[float, float], bool]]] = {
    "do_aerate": ("do", operator.le),
    "do_warn": ("do", operator.le),
    "do_critical": ("do", operator.le),
    "temp_low": ("temp", operator.lt),
    "temp_high": ("temp", operator.gt),
    "ph_low": ("ph", operator.lt),
    "ph_high": ("ph", operator.gt),
    "nh3_warn": ("nh3", operator.ge),
    "nh3_critical": ("nh3", operator.ge),
}


class Range(NamedTuple):
    low: float | None
    mean: float
    high: float | None
    low_at: float | None = None


class Water(Struct):
    """The figures of a day or an hour. What is not known is absent."""

    span: Span
    ranges: dict[str, Range]
    beyond: dict[str, float]  # seconds, by limit
    measured: list[Span] | None  # when DO was known; None if the readings are gone and only their summaries are left


class Series:
    """The readings of one quantity. Each stands until the next, but for no more than three usual intervals."""

    def __init__(self, times: Sequence[int], values: Sequence[Any]) -> None:
        try:
            sum(values)
        except TypeError:
            known = [] if values.count(None) == len(values) else list(map(isinstance, values, repeat(float | int)))
            times, values = list(compress(times, known)), list(compress(values, known))
        self.times, self.values = times, values

    def range(self, span: Span) -> Range | None:
        first, last = (bisect_left(self.times, edge) for edge in span)
        if not (values := self.values[first:last]):
            return None
        low = min(values)
        return Range(low, sum(values) / len(values), max(values), self.times[first + values.index(low)])

    def known(self) -> list[Span]:
        if not (times := self.times):
            return []
        steps = list(map(operator.sub, times[1:], times))
        ordered = sorted(steps) or [0]
        usual = ordered[(len(ordered) - 1) // 2]
        hold = min(max(MISSED_READINGS * usual, SHORTEST_HOLD), LONGEST_HOLD)
        breaks = [index for index, step in enumerate(steps) if step > hold] if ordered[-1] > hold else []
        starts = [0, *(index + 1 for index in breaks)]
        return [(times[first], times[last] + hold) for first, last in zip(starts, [*breaks, -1], strict=True)]

    def where(self, test: Callable[[float, float], bool], limit: float) -> list[Span]:
        """From each reading that passes the test up to the next that does not."""
        passes = bytes(map(test, self.values, repeat(limit)))
        times, count = self.times, len(self.times)
        runs = (run.span() for run in re.finditer(b"\1+", passes))
        return [(times[first], times[end] if end < count else times[-1] + LONGEST_HOLD) for first, end in runs]


def measure_days(
    source: Source, ponds: Sequence[str], days: dict[date, list[Span]], names: Sequence[str]
) -> Iterator[list[list[Water]]]:
    """For each day, each pond's figures for each of its parts. On the disk, a day's readings lie together."""

    def measure_day(day: date) -> list[list[Water]]:
        return [_measure(source, pond, day, days[day], names) for pond in ponds]

    if len(days) * len(ponds) < WORTH_SHARING:
        return map(measure_day, days)
    source.ledger.close()  # a connection must not cross a fork; each process opens its own
    return on_all_cores(measure_day, list(days))


def _measure(source: Source, pond: str, day: date, parts: Sequence[Span], names: Sequence[str]) -> list[Water]:
    """The figures for these parts of a day. The whole day is read, so that they do not depend on how it is cut."""
    whole = day_span(day, source.zone)
    frame = whole[0] - LONGEST_HOLD, whole[1]
    times, *columns = source.readings.columns(pond, frame, names)
    if hours := _summaries_in_place_of(times, source, pond, whole):
        return [_from_summaries(hours, part) for part in parts]
    series = {name: Series(times, column) for name, column in zip(names, columns, strict=True)}
    measured = series["do"].known()
    # What was read before and after the parts can reach into them, so its extremes count for the limits.
    cuts = [(frame[0], parts[0][0]), *parts, (parts[-1][1], frame[1])]
    ranges = [{name: found for name, each in series.items() if (found := each.range(cut))} for cut in cuts]
    beyond = _beyond(source, pond, frame, series, measured, _extremes(ranges))
    figures = [Water(part, own, {}, spans.within(measured, part)) for part, own in zip(parts, ranges[1:], strict=False)]
    for water in figures:
        for key, breaches in beyond.items():
            quantity, passed = LIMITS[key][0], spans.seconds(spans.within(breaches, water.span))
            if passed or (quantity == "do" and water.measured) or water.ranges.keys() >= set(_needs(quantity)):
                water.beyond[key] = passed
    return figures


def _extremes(ranges: list[dict[str, Range]]) -> dict[str, list[float]]:
    """A limit that none of these passes needs no closer look."""
    found = {
        name: [
            value for each in ranges if name in each for value in (each[name].low, each[name].high) if value is not None
        ]
        for name in REPORTED
    }
    if all(map(found.get, _needs("nh3"))):
        found["nh3"] = [max(found["ammonia"]) * chemistry.unionised_fraction(max(found["temp"]), max(found["ph"]))]
    return found


def _needs(quantity: str) -> Sequence[str]:
    return FOR_NH3[:3] if quantity == "nh3" else (quantity,)


def _beyond(
    source: Source,
    pond: str,
    frame: Span,
    series: dict[str, Series],
    measured: list[Span],
    extremes: dict[str, list[float]],
) -> dict[str, list[Span]]:
    """When each limit was passed, by the limit of that time."""
    stretches = source.stretches(pond, frame)
    found: dict[str, list[Span]] = {}
    known, series = {"do": measured}, dict(series)
    for span, setup, _ in stretches:
        for key, (quantity, test) in LIMITS.items() if setup else ():
            breaches, limit = found.setdefault(key, []), getattr(setup and setup.limits, key)
            if not any(test(value, limit) for value in extremes.get(quantity, ())):
                continue
            if quantity not in series:
                series[quantity] = _toxic_ammonia(source, pond, stretches)
            if quantity not in known:
                known[quantity] = series[quantity].known()
            breaches += spans.within(spans.common(series[quantity].where(test, limit), known[quantity]), span)
    return found


def _toxic_ammonia(source: Source, pond: str, stretches: Iterable[Stretch]) -> Series:
    times, values = [], []
    for span, setup, _ in stretches:
        usual = setup.salinity if setup else 0
        for time, total, temp, ph, salinity in zip(*source.readings.columns(pond, span, FOR_NH3), strict=True):
            if total is not None and temp is not None and ph is not None:
                times.append(time)
                values.append(total * chemistry.unionised_fraction(temp, ph, usual if salinity is None else salinity))
    return Series(times, values)


def _summaries_in_place_of(times: Sequence[int], source: Source, pond: str, day: Span) -> list[Hour]:
    """The day's summaries, if some of the readings behind them have been dropped."""
    hours = source.ledger.summaries(pond, (day[0] - 1800, day[1] - 1800))
    inside = (hour.time for hour in hours if hour.time + 3600 <= day[1])
    return hours if any(bisect_left(times, start) == bisect_left(times, start + 3600) for start in inside) else []


def _from_summaries(hours: Iterable[Hour], part: Span) -> Water:
    """They are hours of UTC. Where the farm's hours are not, each counts where its middle lies."""
    own = [hour for hour in hours if part[0] <= hour.time + 1800 < part[1]]
    ranges = {}
    for name in ("do_mean", "temp", "ph", "ammonia", "aeration"):
        if means := [mean for hour in own if (mean := getattr(hour, name)) is not None]:
            ranges[name.removesuffix("_mean")] = Range(None, sum(means) / len(means), None)
    if "do" in ranges:
        low = min(hour.do_min for hour in own if hour.do_min is not None)
        ranges["do"] = Range(low, ranges["do"].mean, max(hour.do_max for hour in own if hour.do_max is not None))
    return Water(part, ranges, {}, None)
