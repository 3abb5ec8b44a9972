"""What the charts show: a pond's past from the history, and its future from the forecast."""

from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from msgspec import Struct

from gateway.config.schema import Config
from gateway.core.errors import PondcastError
from gateway.core.forecast import HORIZON_HOURS
from gateway.core.status import PondStatus
from gateway.outputs.runs import aerator_runs
from gateway.outputs.web.chart import Frame, Point, Range, oxygen_frame
from gateway.store.history import History

HOUR, DAY = 3600, 86400
DETAIL_SECONDS = 5 * 60
MAX_DAYS_BY_HOUR = 14


class Plot(Struct):
    """SVG paths, each empty where there is nothing to draw."""

    frame: Frame
    past: str
    nights: str = ""
    range: str = ""
    band: str = ""
    ahead: str = ""
    aerated: str = ""
    runs: dict[str, str] = {}


class ReadableHistory(History):
    """A damaged disk empties the charts, and has its own alarm; what is happening now must still be shown."""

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
            return []


def hours_ahead(pond: PondStatus, now: float, aerated: bool = False) -> list[tuple[float, float, float, float]]:
    """Time and the three quantiles, for the hours of the forecast that are still to come."""
    if not pond.forecast or not (curve := pond.forecast.on if aerated else pond.forecast.off):
        return []
    times = (pond.forecast.origin + HOUR * hour for hour in range(1, HORIZON_HOURS + 1))
    return [row for row in zip(times, curve.q10, curve.q50, curve.q90, strict=False) if row[0] > now]


def sketch(config: Config, history: ReadableHistory, pond: PondStatus, now: float) -> Plot | None:
    """Twelve hours either side of now, for a card."""
    start = now - HORIZON_HOURS * HOUR
    hours = history.hours(pond.name, start - HOUR)
    past = [(time, hour.do_mean) for hour in hours if hour.do_mean is not None and (time := hour.time + HOUR / 2) < now]
    plot = _with_forecast(config, pond, start, now, past, 1.6 * HOUR)
    return plot if past or plot.ahead else None


def chart(config: Config, history: ReadableHistory, pond: PondStatus, now: float, days: int) -> Plot:
    start = now - days * DAY
    if days > MAX_DAYS_BY_HOUR:
        return _by_day(config, history, pond, start, now)
    if days > 2:
        past = [
            (hour.time + HOUR / 2, hour.do_min) for hour in history.hours(pond.name, start) if hour.do_min is not None
        ]
        plot = _with_forecast(config, pond, start, now, past, 1.6 * HOUR)
    else:
        recent = _recent(history.path.parent, pond.name, now // 60 * 60)
        plot = _with_forecast(config, pond, start, now, recent, 3 * max(DETAIL_SECONDS, config.farm.poll_seconds))
    for aerator in pond.aerators:
        runs = aerator_runs(history, pond.name, aerator.name, start, now)
        plot.runs[aerator.name] = plot.frame.bars((run.start, run.end) for run in runs)
    return plot


@lru_cache(maxsize=4)
def _recent(state_dir: Path, pond: str, minute: float) -> tuple[Point, ...]:
    """An open page asks every few seconds; two days of readings are read once a minute."""
    with ReadableHistory(state_dir) as history:
        samples = history.means(pond, minute - 2 * DAY, minute, DETAIL_SECONDS)
    return tuple((sample.time, sample.values["do"]) for sample in samples if "do" in sample.values)


def _with_forecast(
    config: Config, pond: PondStatus, start: float, now: float, past: Sequence[Point], max_gap: float
) -> Plot:
    present = [(now, do, do, do)] if (do := pond.values.get("do")) is not None else []
    past = [*past, *(row[:2] for row in present)]
    ahead = hours_ahead(pond, now)
    aerated = hours_ahead(pond, now, aerated=True)
    values = [
        pond.limits.do_aerate + 2,
        *(do for _, do in past),
        *(row[3] for row in ahead),
        *(row[2] for row in aerated),
    ]
    frame = oxygen_frame(start, now + HORIZON_HOURS * HOUR, values)
    plot = Plot(frame, frame.line(past, max_gap), frame.nights(config.farm.zone))
    if ahead:
        plot.band = frame.band([(time, low, high) for time, low, _, high in present + ahead])
        plot.ahead = frame.line([(time, middle) for time, _, middle, _ in present + ahead])
    if aerated and pond.aerators and any(row[2] <= pond.limits.do_aerate for row in ahead):
        plot.aerated = frame.line([(time, middle) for time, _, middle, _ in present + aerated])
    return plot


def _by_day(config: Config, history: ReadableHistory, pond: PondStatus, start: float, now: float) -> Plot:
    midnight = (
        datetime.fromtimestamp(start, config.farm.zone).replace(hour=0, minute=0, second=0, microsecond=0).timestamp()
    )
    days = history.daily_ranges(pond.name, midnight)
    start = max(start, min(days[0][0], now - MAX_DAYS_BY_HOUR * DAY)) if days else start
    frame = oxygen_frame(start, now, [pond.limits.do_aerate + 2, *(high for _, _, high in days)])
    return Plot(frame, frame.line([day[:2] for day in days], 1.5 * DAY), range=frame.band(days, 1.5 * DAY))
