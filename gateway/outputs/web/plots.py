"""What the charts show: a pond's past from the history, and its future from the forecast."""

from collections.abc import Sequence
from datetime import datetime, tzinfo
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Self

from msgspec import Struct

from gateway.core.errors import PondcastError
from gateway.core.forecast import HORIZON_HOURS
from gateway.core.formatting import mg
from gateway.core.message import Message, say
from gateway.core.status import PondStatus
from gateway.outputs.runs import aerator_runs
from gateway.outputs.web.chart import Frame, Point, Range, oxygen_frame
from gateway.store.history import History

HOUR, DAY = 3600, 86400
DETAIL_SECONDS = 5 * 60
DETAIL_DAYS = 2
MAX_DAYS_BY_HOUR = 14
MAX_GAP_SECONDS = 25 * 60  # the line breaks where readings are further apart


class Ahead(NamedTuple):
    """One hour of a forecast."""

    time: float
    q10: float
    q50: float
    q90: float


class Spot(NamedTuple):
    """What a tap on the chart tells. It speaks of the `span` around its time."""

    time: float
    do: float
    text: Message
    span: float = 0


class Plot(Struct):
    """SVG paths, each empty where there is nothing to draw."""

    frame: Frame
    past: str
    readings: Sequence[Point] = ()  # those in `past`
    legend: Message = say("measured")
    nights: str = ""
    range: str = ""
    band: str = ""
    ahead: str = ""
    aerated: str = ""
    outages: str = ""
    checks: Sequence[Point] = ()  # by a handheld meter
    runs: dict[str, str] = {}
    spots: list[Spot] = []


class ReadableHistory(History):
    """A damaged disk empties the charts, and has its own alarm; what is happening now must still be shown."""

    has_failed = False

    def __enter__(self) -> Self:
        return self

    def daily_ranges(self, pond: str, midnight: float) -> list[Range]:
        """Each day's noon with its lowest and highest DO."""
        noon = f"?2 + (CAST((time - ?2) / {DAY} AS INTEGER) + 0.5) * {DAY}"
        rows = "FROM hours WHERE pond = ?1 AND time >= ?2 AND do_min IS NOT NULL"
        return self._query(f"SELECT {noon}, min(do_min), max(do_max) {rows} GROUP BY 1 ORDER BY 1", pond, midnight)

    def _query(self, statement: str, *values: object) -> list[Any]:
        try:
            return super()._query(statement, *values)
        except PondcastError:
            self.has_failed = True
            return []


def midnight_before(time: float, zone: tzinfo) -> float:
    return datetime.fromtimestamp(time, zone).replace(hour=0, minute=0, second=0, microsecond=0).timestamp()


def hours_ahead(pond: PondStatus, now: float, aerated: bool = False) -> list[Ahead]:
    """The hours that are still to come. The lowest has the forecast's own low, which the words beside it name."""
    if not (pond.forecast and pond.ahead and (outlook := pond.ahead.on if aerated else pond.ahead.off)):
        return []
    if aerated and not pond.aerators:
        return []
    times = (pond.forecast.origin + HOUR * hour for hour in range(1, len(outlook.q50) + 1))
    low = outlook.low
    return [
        Ahead(time, low.q10, low.q50, low.q90) if abs(time - outlook.low_at) < HOUR / 2 else Ahead(time, *quantiles)
        for time, *quantiles in zip(times, outlook.q10, outlook.q50, outlook.q90, strict=False)
        if time > now
    ]


def sketch(state_dir: Path, zone: tzinfo, pond: PondStatus, now: float) -> Plot | None:
    """The last twelve hours and the forecast, for a card."""
    start = now - HORIZON_HOURS * HOUR
    past = [point for point in _recent(state_dir, pond.name, now // 60 * 60) if point[0] >= start]
    plot = _with_forecast(zone, pond, start, now, past, MAX_GAP_SECONDS)
    return plot if past or plot.ahead else None


def chart(
    history: ReadableHistory, zone: tzinfo, pond: PondStatus, now: float, days: int, checks: Sequence[Point]
) -> Plot:
    start = now - days * DAY
    if days > MAX_DAYS_BY_HOUR:
        return _by_day(history, zone, pond, start, now)
    if days > DETAIL_DAYS:
        hours = history.hours(pond.name, start)
        lows = [(hour.time + HOUR / 2, hour.do_min) for hour in hours if hour.do_min is not None]
        plot = _with_forecast(zone, pond, start, now, [low for low in lows if low[0] < now], 2.5 * HOUR)
        plot.legend = say("lowest of each hour")
        plot.spots += [Spot(time, do, say("lowest {do} mg/L", do=mg(do)), HOUR) for time, do in plot.readings]
    else:
        recent = _recent(history.path.parent, pond.name, now // 60 * 60)
        checks = [check for check in checks if check[0] >= start]
        plot = _with_forecast(zone, pond, start, now, recent, MAX_GAP_SECONDS, checks)
        plot.spots += [Spot(time, do, say("measured {do} mg/L", do=mg(do))) for time, do in plot.readings]
        plot.spots += [Spot(time, do, say("{do} mg/L by hand", do=mg(do))) for time, do in checks]
    plot.outages = plot.frame.bars(outage for outage in history.outages(start, now) if outage.end < now)
    for aerator in pond.aerators:
        runs = aerator_runs(history, pond.name, aerator.name, start, now)
        plot.runs[aerator.name] = plot.frame.bars((run.start, run.end) for run in runs)
    return plot


@lru_cache(maxsize=6)
def _recent(state_dir: Path, pond: str, minute: float) -> list[Point]:
    """An open page asks every few seconds; two days of readings are read once a minute."""
    with ReadableHistory(state_dir) as history:
        return history.lows(pond, minute - DETAIL_DAYS * DAY, minute, DETAIL_SECONDS)


def _with_forecast(
    zone: tzinfo,
    pond: PondStatus,
    start: float,
    now: float,
    past: Sequence[Point],
    max_gap: float,
    checks: Sequence[Point] = (),
) -> Plot:
    present = [Ahead(now, do, do, do)] if (do := pond.values.get("do")) is not None else []
    ahead, aerated = hours_ahead(pond, now), hours_ahead(pond, now, aerated=True)
    values = (
        [do for _, do in (*past, *checks)] + [hour.q90 for hour in present + ahead] + [hour.q50 for hour in aerated]
    )
    end = max([now + HORIZON_HOURS * HOUR, *(hour.time for hour in ahead)])
    frame = oxygen_frame(start, end, [pond.limits.do_aerate + 2, *values])
    readings = frame.thinned(past)
    plot = Plot(
        frame, frame.line(readings + _middle(present), max_gap), readings, nights=frame.nights(zone), checks=checks
    )
    plot.spots += [Spot(now, hour.q50, say("now {do} mg/L", do=mg(hour.q50))) for hour in present]
    if ahead:
        plot.band = frame.band([(hour.time, hour.q10, hour.q90) for hour in present + ahead])
        plot.ahead = frame.line(_middle(present + ahead))
        for time, low, do, high in ahead:
            figures = {"do": mg(do), "low": mg(low), "high": mg(high)}
            text = say("forecast {do} mg/L, likely from {low} to {high}", **figures)
            if aerated:
                text = say("forecast {do} mg/L without aeration, likely from {low} to {high}", **figures)
            plot.spots.append(Spot(time, do, text))
    if aerated and any(hour.q50 <= pond.limits.do_aerate for hour in ahead):
        plot.aerated = frame.line(_middle(present + aerated))
        for time, do in _middle(aerated):
            plot.spots.append(Spot(time, do, say("forecast {do} mg/L with the working aerators on", do=mg(do))))
    return plot


def _middle(hours: Sequence[Ahead]) -> list[Point]:
    return [(hour.time, hour.q50) for hour in hours]


def _by_day(history: ReadableHistory, zone: tzinfo, pond: PondStatus, start: float, now: float) -> Plot:
    days = history.daily_ranges(pond.name, midnight_before(start, zone))
    start = max(start, min(days[0][0], now - MAX_DAYS_BY_HOUR * DAY)) if days else start
    frame = oxygen_frame(start, now, [pond.limits.do_aerate + 2, *(high for _, _, high in days)])
    return Plot(
        frame,
        frame.line([day[:2] for day in days], 1.5 * DAY),
        legend=say("daily low"),
        range=frame.band(days, 1.5 * DAY),
        spots=[
            Spot(noon, low, say("from {low} to {high} mg/L", low=mg(low), high=mg(high)), DAY)
            for noon, low, high in days
        ],
    )
