"""The geometry of a pond's chart: one bar for each day, from its lowest DO to its highest."""

import math
from typing import NamedTuple

from gateway.core.formatting import day_and_month
from gateway.core.message import Message
from gateway.outputs.report.figures import Figures, PondFigures

WIDTH, HEIGHT = 660, 130
MOST_DATES = 16


class Chart(NamedTuple):
    bars: str
    bar_width: float
    lows: str
    limits: dict[str, str]
    values: list[tuple[float, int]]  # each label with its place
    dates: list[tuple[float, Message]]


def chart(figures: Figures, pond: PondFigures) -> Chart | None:
    start, end = pond.days[0].water.span[0], figures.period.span(figures.zone)[1]
    slot = WIDTH / len(dates := figures.period.dates())
    ranges = [(index, day.water.ranges.get("do")) for index, day in enumerate(pond.days)]
    bars = [(slot * (index + 0.5), do.low or 0, do.high or 0) for index, do in ranges if do]
    if not bars:
        return None
    limits = [(span, setup.limits) for span, setup, _ in pond.stretches if setup]
    highest = max([*(high for _, _, high in bars), *(each.do_aerate for _, each in limits)])
    step = 2 * math.ceil((highest + 0.1) / 14)
    top = step * math.ceil((highest + 0.1) / step)

    def x(time: float) -> str:
        return f"{WIDTH * (time - start) / (end - start):.1f}"

    def y(value: float) -> float:
        return round(HEIGHT * (1 - max(value, 0) / top), 1)

    def line(key: str) -> str:
        return "".join(f"M{x(first)} {y(getattr(each, key))}H{x(last)}" for (first, last), each in limits)

    every = math.ceil(len(dates) / MOST_DATES)
    return Chart(
        "".join(f"M{place:.1f} {y(low)}V{y(high)}" for place, low, high in bars),
        round(0.6 * min(slot, 40), 1),
        "".join(f"M{place:.1f} {y(low)}h0" for place, low, _ in bars),
        {key: line(key) for key in ("do_aerate", "do_warn", "do_critical") if limits},
        [(y(value), value) for value in range(0, top + 1, step)],
        [(round(slot * (index + 0.5), 1), day_and_month(day)) for index, day in list(enumerate(dates))[::every]],
    )
