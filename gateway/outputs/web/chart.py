"""The geometry of a chart. Lines are drawn in a box that stretches; labels are placed by percentage, and do not."""

import math
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta, tzinfo
from itertools import groupby
from typing import TypeVar

from gateway.core.time import DAWN_HOUR, DUSK_HOUR

WIDTH, HEIGHT = 1000, 400
MAX_POINTS = 360

Point = tuple[float, float]
Range = tuple[float, float, float]  # time, low, high
Row = TypeVar("Row", Point, Range)


class Frame:
    """Maps times and values onto the box."""

    def __init__(self, start: float, end: float, bottom: float, top: float) -> None:
        self.start, self.end, self.bottom, self.top = start, end, bottom, top

    def x(self, time: float) -> int:
        return round(WIDTH * (min(max(time, self.start), self.end) - self.start) / (self.end - self.start))

    def y(self, value: float) -> int:
        return round(HEIGHT * (self.top - min(max(value, self.bottom), self.top)) / (self.top - self.bottom))

    def across(self, time: float) -> str:
        return f"{100 * self.x(time) / WIDTH:g}%"

    def down(self, value: float) -> str:
        return f"{100 * self.y(value) / HEIGHT:g}%"

    def line(self, points: Sequence[Point], max_gap: float = math.inf) -> str:
        """An SVG path that breaks where readings are missing. A lone reading becomes a dot."""
        pieces = (self._trace(piece) for piece in _pieces(points, max_gap))
        return "".join(f"M{piece}h0" for piece in pieces)

    def band(self, ranges: Sequence[Range], max_gap: float = math.inf) -> str:
        return "".join(
            f"M{self._trace([(time, high) for time, _, high in piece])} "
            f"{self._trace([(time, low) for time, low, _ in reversed(piece)])}Z"
            for piece in _pieces(ranges, max_gap)
        )

    def bars(self, spans: Iterable[tuple[float, float]]) -> str:
        """Full-height bars, none too thin to see."""
        edges = dict.fromkeys((self.x(start), max(self.x(end), self.x(start) + 1)) for start, end in spans)
        return "".join(f"M{left} 0H{right}V{HEIGHT}H{left}Z" for left, right in edges)

    def nights(self, zone: tzinfo) -> str:
        return self.bars(
            (start, end)
            for day in self._days(zone)
            if (start := day.replace(hour=DUSK_HOUR).timestamp()) < self.end
            and (end := (day + timedelta(days=1)).replace(hour=DAWN_HOUR).timestamp()) > self.start
        )

    def value_ticks(self) -> range:
        return range(0, int(self.top) + 1, 2 if self.top <= 14 else 4)

    def time_ticks(self, zone: tzinfo) -> list[tuple[datetime, bool]]:
        """Moments to label, and whether there is room for each on a phone."""
        days = (self.end - self.start) / 86400
        if days <= 3:
            ticks = [(day.replace(hour=hour), hour % 12 == 0) for day in self._days(zone) for hour in (0, 6, 12, 18)]
        else:
            step = math.ceil(days / 10)
            ticks = [(day, index % 2 == 0) for index, day in enumerate(list(self._days(zone))[::step])]
        return [tick for tick in ticks if 0.03 * WIDTH < self.x(tick[0].timestamp()) < 0.97 * WIDTH]

    def thinned(self, points: Sequence[Point]) -> list[Point]:
        """Of readings too close to tell apart, the lowest is drawn: thinning must never hide a dip."""
        step = (self.end - self.start) / MAX_POINTS
        crowds = groupby(points, key=lambda point: point[0] // step)
        return [min(crowd, key=lambda point: point[1]) for _, crowd in crowds]

    def _days(self, zone: tzinfo) -> Iterator[datetime]:
        day = datetime.fromtimestamp(self.start - 86400, zone).replace(hour=0, minute=0, second=0, microsecond=0)
        while day.timestamp() < self.end:
            yield day
            day += timedelta(days=1)

    def _trace(self, points: Iterable[Point]) -> str:
        return " ".join(f"{self.x(time)},{self.y(value)}" for time, value in points)


def oxygen_frame(start: float, end: float, values: Iterable[float]) -> Frame:
    return Frame(start, end, 0, 2 * math.ceil(max(values) / 2 + 0.25))


def _pieces(rows: Sequence[Row], max_gap: float) -> list[list[Row]]:
    pieces: list[list[Row]] = []
    for row in rows:
        if not pieces or row[0] - pieces[-1][-1][0] > max_gap:
            pieces.append([])
        pieces[-1].append(row)
    return pieces
