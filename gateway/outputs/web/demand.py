"""The chart of a pond's oxygen demand: one bar for each night."""

from datetime import datetime, tzinfo
from typing import NamedTuple

from gateway.core.status import Demand
from gateway.outputs.web.chart import Frame

LEAST_NIGHTS = 14


class DemandPlot(NamedTuple):
    frame: Frame  # across it go days
    first: float  # Unix time
    last: float
    bars: str


def plot(demand: Demand, zone: tzinfo) -> DemandPlot:
    last = demand.nights[-1].day
    first = min(demand.nights[0].day, last - LEAST_NIGHTS + 1)
    frame = Frame(first, last + 1, 0, 1.1 * max(0.1, demand.delivered or 0, *(each.demand for each in demand.nights)))
    bars = (frame.band([(each.day + side, 0, each.demand) for side in (0.15, 0.85)]) for each in demand.nights)
    start, end = (datetime.fromordinal(day).replace(hour=12, tzinfo=zone).timestamp() for day in (first, last))
    return DemandPlot(frame, start, end, "".join(bars))
