"""Puts every sheet's times on one clock."""

import datetime
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gateway.core.errors import InputError
from gateway.system.log_format import has_daylight_saving
from trainer.logs.dates import MISDATED_NIGHT, ORDERS, SHORTEST_DAY, calendar, day_numbers, settle_order
from trainer.logs.import_report import ImportReport, quoted
from trainer.logs.options import DateOrder, ReadOptions
from trainer.logs.tables import RawTable
from trainer.logs.timestamps import DAY, MISSING, Timestamps
from trainer.logs.zones import NO_OFFSET, NO_TIME, Seconds, fixed_zone, moments, to_unix, zone_with


@dataclass(frozen=True)
class FarmClock:
    """Times are Unix seconds where there is a zone, and otherwise the seconds that the clock showed."""

    zone: datetime.tzinfo | None
    named: bool  # by the user

    def seconds(self, times: Timestamps, table: RawTable, report: ImportReport) -> Seconds:
        clock, offset = _as_written(times, table.order), times["offset"]
        if self.zone is not None:
            bare, zoned = (clock != NO_TIME) & (offset == NO_OFFSET), (clock != NO_TIME) & (offset != NO_OFFSET)
            clock[bare] = to_unix(clock[bare], self.zone, table.sheet.title, report)
            clock[zoned] -= 60 * offset[zoned].astype(np.int64)
        return clock

    def column(self, seconds: Seconds) -> pd.DatetimeIndex:
        """With the zone, unless the user named one that has no daylight saving."""
        if self.zone is None:
            return moments(seconds).as_unit("us")
        first, last = moments(np.array([seconds.min(), seconds.max()])).year
        zoned = moments(seconds).as_unit("us").tz_localize("UTC").tz_convert(self.zone)
        changes = any(has_daylight_saving(self.zone, year) for year in range(first, last + 1))
        return zoned.tz_localize(None) if self.named and not changes else zoned


def _as_written(times: Timestamps, order: DateOrder | None) -> Seconds:
    codes, dates = pd.factorize(times["date"])
    days = day_numbers(dates.astype(np.int64), order or "ymd")[codes]
    return np.where(days == MISSING, NO_TIME, days * DAY + times["second"])


def set_clock(tables: list[RawTable], options: ReadOptions, report: ImportReport) -> FarmClock:
    calendars = [calendar(np.concatenate([raw.times for raw in each.series])) for each in tables]
    offsets = set[int]()
    for each, days in zip(tables, calendars, strict=True):
        title = each.sheet.title
        siblings = [other for peer, other in zip(tables, calendars, strict=True) if peer.headers == each.headers]
        each.order = order = settle_order(title, each.time_header, days, siblings, options.date_order)
        _refuse_half_days(each, days)
        courses = [*((raw.times, False) for raw in each.series), (each.first_times, True)]
        for evening in (evening for times, mixed in courses for evening in _misdated_nights(times, order, mixed)):
            raise InputError(f"{title}, after {evening:%Y-%m-%d %H:%M}: {MISDATED_NIGHT} the rows by time.")
        own = {int(offset) for raw in each.series for offset in pd.unique(raw.times["offset"])}
        zones = [str(fixed_zone(offset)) for offset in sorted(own - {NO_OFFSET})] or ["the farm's clock"]
        details = [quoted(each.time_header, 100), *([ORDERS[order]] if order else []), " and ".join(zones)]
        report.explain(title, "time", ", ".join(details))
        offsets |= own
    return FarmClock(options.zone or _own_zone(tables, offsets, report), named=options.zone is not None)


def _runs_backwards(times: Timestamps) -> bool:
    """On most days, as where a round at 6:00 is followed by one at 4:00."""
    new_day, step = np.diff(times["date"]), np.diff(times["second"])
    onwards = (new_day > 0).sum() > (new_day < 0).sum()
    return bool(onwards and ((new_day == 0) & (step < -3600)).sum() > (new_day != 0).sum() / 2)


def _misdated_nights(times: Timestamps, order: DateOrder | None, mixed: bool) -> Iterable[pd.Timestamp]:
    """The evenings that a morning follows under the same date, in rows that are otherwise in order."""
    step, same_date = np.diff(times["second"]), np.diff(times["date"]) == 0
    if not (same_date & (abs(step) >= SHORTEST_DAY)).any():
        return []
    clock, turns = _as_written(times, order), np.sign(step[same_date & (abs(step) < SHORTEST_DAY)])
    clock = clock[clock != NO_TIME][:: -1 if turns.sum() < 0 else 1]
    step, days = np.diff(clock), np.diff(clock // DAY)
    ends, falls = np.flatnonzero(np.r_[days, 1]), np.flatnonzero((days == 0) & (step <= -SHORTEST_DAY))
    # An overlapping download also starts the day again, as may the next pond in `mixed` rows, but they run on later.
    day = np.searchsorted(ends, falls)
    falls = falls[clock[ends[day]] < clock[np.r_[0, ends + 1][day] if mixed else falls]]
    is_night = (step[falls] <= -DAY / 2).any() or (not mixed and 4 * len(falls) > len(ends))  # else a late entry
    newest_first = not turns.any() and days.sum() < 0
    disorder = sum(min((steps < 0).sum(), (steps > 0).sum()) for steps in (turns, days))
    return moments(clock[falls]) if is_night and not newest_first and len(falls) > disorder else []


def _refuse_half_days(table: RawTable, days: pd.DataFrame) -> None:
    if days["min"].min() < 3600 or days["max"].max() >= 13 * 3600:
        return
    whole = (days["min"] // 3600 == 1) & (days["max"] // 3600 == 12) & (days["size"] >= 24)
    if whole.any() or any(_runs_backwards(raw.times) for raw in table.series):
        raise InputError(f"{table.sheet.title} has a 12-hour clock without AM and PM: export it with 24-hour times.")


def _own_zone(tables: list[RawTable], offsets: set[int], report: ImportReport) -> datetime.tzinfo | None:
    """Without --timezone, the clock in the files is taken for the farm's."""
    known = offsets - {NO_OFFSET}
    if known == {0} and NO_OFFSET in offsets:
        raise InputError("Some times are in UTC and others name no zone: add --timezone with the farm's zone.")
    if known == {0}:
        report.warnings.append("The times are in UTC. Unless that is the farm's clock, add --timezone with its zone.")
        return datetime.UTC
    spelt_out = any(raw.times["is_numeric"].any() for each in tables for raw in each.series)
    if len(known) < 2:
        return fixed_zone(known.pop()) if spelt_out and known else None
    changes: set[tuple[int, int]] = set()
    for order, raw in ((each.order, raw) for each in tables for raw in each.series):
        rows = np.flatnonzero(raw.times["offset"] != NO_OFFSET)
        turns = np.flatnonzero(np.diff(raw.times["offset"][rows]))[:100]
        edges = raw.times[rows[np.r_[turns, turns + 1, 0, -1]] if len(rows) else rows]
        pairs = zip(_as_written(edges, order).tolist(), edges["offset"].tolist(), strict=True)
        changes.update((clock - 60 * offset, offset) for clock, offset in pairs if clock != NO_TIME)
    if zone := zone_with(tuple(sorted(changes))):
        return zone
    zone = fixed_zone(min(known - {0}))
    report.warnings.append(f"The times are in several zones and were all put in {zone}: --timezone names the farm's.")
    return zone
