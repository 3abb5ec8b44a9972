"""The hourly and daily rows of `pondcast export`."""

from collections.abc import Iterator, Sequence
from datetime import date
from itertools import pairwise

from gateway.core.quantities import VARIABLES
from gateway.outputs.report import spans
from gateway.outputs.report.period import date_at, day_span
from gateway.outputs.report.source import Source
from gateway.outputs.report.water import LIMITS, measure_days
from gateway.store.ledger import Span
from gateway.system.log_format import text_field, time_field

HEADER = (
    *("time", "pond", "hours_measured"),
    *(f"hours_{key}" for key in LIMITS),
    *(f"{name}_{figure}" for name in VARIABLES for figure in ("min", "mean", "max")),
)


def value_field(value: float | None) -> str:
    return "" if value is None else repr(round(value, 3))


def hours_field(seconds: float | None) -> str:
    return "" if seconds is None else value_field(seconds / 3600)


def summary_lines(source: Source, ponds: Sequence[str], frame: Span, hourly: bool) -> Iterator[str]:
    """An hour or a day of which nothing is known has no row."""
    yield ",".join(HEADER) + "\n"
    zone, days = source.zone, {}
    for day in _dates(source, ponds, frame):
        start, end = day_span(day, zone)
        edges = [*range(int(start), int(end), 3600), end] if hourly else [start, end]
        days[day] = spans.within(list(pairwise(edges)), frame)
    for figures in measure_days(source, ponds, days, VARIABLES):
        for waters in zip(*figures, strict=True):
            for pond, water in zip(ponds, waters, strict=True):
                if water.ranges or water.measured:
                    measured = None if water.measured is None else spans.seconds(water.measured)
                    hours = map(hours_field, (measured, *map(water.beyond.get, LIMITS)))
                    values = (value for name in VARIABLES for value in water.ranges.get(name, (None,) * 3)[:3])
                    fields = (time_field(water.span[0], zone), text_field(pond), *hours, *map(value_field, values))
                    yield ",".join(fields) + "\n"


def _dates(source: Source, ponds: Sequence[str], frame: Span) -> Iterator[date]:
    """Only those with something in them: one row of a wrong clock can lie decades before the rest."""
    start = frame[0]
    while (time := source.ledger.next_time(ponds, start)) < frame[1]:
        yield (day := date_at(time, source.zone))
        start = day_span(day, source.zone)[1]
