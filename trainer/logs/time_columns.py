"""Chooses the column, or columns, that hold the time, and reads them."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from trainer.logs.import_report import NoReadingsError, listing, quoted
from trainer.logs.labels import describe, is_nameless
from trainer.logs.layout import Layout
from trainer.logs.numbers import numbers_in
from trainer.logs.timestamps import HALF_OF_DAY, MISSING, Timestamps, blank_times, clock_seconds, parse_times
from trainer.logs.zones import NO_OFFSET, stated_offset

_Parser = Callable[[list[str]], Timestamps]
_DOTTED_CLOCK = re.compile(r"^(\d\d?)[.,]([0-5]\d)$")
_DECIMAL_HOUR = re.compile(r"\s*(?:[01]?\d|2[0-4])(?:\.\d+)?\s*")
_AS_ABOVE = ("", "〃", "同上", "''", "-do-")
_WHEN_MEASURED = re.compile(r"reading|sampl|collect|measur|监测|采样|采集", re.IGNORECASE)
_SIX_DIGIT_DATE = re.compile(r"\b(?:mmddyy|ddmmyy|yymmdd)\b", re.IGNORECASE)


@dataclass
class TimeColumns:
    date: list[int]  # one column, year and day of the year, or year, month and day
    clock: list[int]  # none where the date has its time, one column, or hour and minute
    half_column: int | None  # AM or PM
    zone_column: int | None
    header_offset: int
    clock_digits: int  # 2, 4 or 6 where the time of day is a bare number such as 1430
    six_digit_dates: bool
    zone: tzinfo | None
    written_once: bool  # on the first of the rows that share a time
    _above: dict[str, Timestamps] = field(default_factory=dict)  # from the end of the block before

    @property
    def columns(self) -> list[int]:
        return [*self.date, *self.clock, *(at for at in (self.half_column, self.zone_column) if at is not None)]

    def read(self, block: pd.DataFrame, keys: list[int]) -> Timestamps:
        """`keys` are the columns that name a row's pond or quantity. Without a name, a row borrows no time."""
        half = [] if self.half_column is None else [self.half_column]
        times = _parsed(block, self.date, "-", [] if self.clock else half, self._dates)
        if self.clock:
            clock = _parsed(block, self.clock, ":", half, self._clocks)
            dates = self._carried("date", times, block[self.date[-1]].isin(_AS_ABOVE).to_numpy())["date"]
            clock["date"] = np.where(clock["second"] == MISSING, MISSING, dates)
            times = clock
        if self.written_once and keys:
            blank = block[self.date + self.clock].isin(_AS_ABOVE).all(axis=1).to_numpy()
            times = self._carried("time", times, blank)
            nameless = block.loc[blank, keys].sum(axis=1).map(is_nameless).to_numpy(bool)
            times["date"][np.flatnonzero(blank)[nameless]] = MISSING
        if self.zone_column is not None:
            codes, names = pd.factorize(block[self.zone_column])
            offsets = np.array([stated_offset(name, self.zone) for name in names], np.int16)[codes]
            times["offset"] = np.where(times["offset"] == NO_OFFSET, offsets, times["offset"])
        times["offset"][times["offset"] == NO_OFFSET] = self.header_offset
        times["second"][times["second"] == MISSING] = 0  # spreadsheets leave out the time at midnight
        return times

    def _carried(self, part: str, times: Timestamps, blank: NDArray[np.bool_]) -> Timestamps:
        """A log kept by hand gives a date, or a time, on its first row only."""
        if blank.any():
            rows = np.maximum.accumulate(np.where(blank, -1, np.arange(len(times))))
            times = times[rows]
            times[rows < 0] = self._above.get(part, blank_times(1))
        self._above[part] = times[-1:].copy()
        return times

    def _dates(self, cells: list[str]) -> Timestamps:
        if len(self.date) == 2:
            cells = pd.to_datetime(cells, format="%Y-%j", errors="coerce").strftime("%Y-%m-%d").fillna("").tolist()
        return parse_times(_marked(cells) if self.six_digit_dates else cells, self.zone)

    def _clocks(self, cells: list[str]) -> Timestamps:
        if not self.clock_digits or self.half_column is not None:
            return parse_times(cells, self.zone)
        times = blank_times(len(cells))
        if self.clock_digits == 2:
            times["second"] = [round(float(at) * 60) * 60 if _DECIMAL_HOUR.fullmatch(at) else MISSING for at in cells]
            return times
        cells = [_DOTTED_CLOCK.sub(r"\1\2", cell) for cell in cells]
        numbers = np.array([int(cell) if cell.strip().isdecimal() and len(cell) < 9 else -1 for cell in cells])
        times["second"][:] = clock_seconds(numbers * 10 ** (6 - self.clock_digits))
        return times


def _marked(cells: list[str]) -> list[str]:
    """061424, which a spreadsheet shortens to 61424, as 06/14/24."""
    return [re.sub(r"^\s*(\d\d?)(\d\d)(\d\d)\s*$", r"\1/\2/\3", cell) for cell in cells]


def _parsed(block: pd.DataFrame, columns: list[int], mark: str, half: list[int], parse: _Parser) -> Timestamps:
    """The columns joined by `mark`, with any AM or PM after them. Each distinct text is parsed once."""
    cells = block[columns[0]]
    for column in columns[1:] + half:
        cells = cells.str.strip() + (" " if column in half else mark) + block[column].str.strip()
    codes, distinct = pd.factorize(cells.to_numpy())
    return parse(distinct.tolist()).take(codes)


class _Candidate(NamedTuple):
    column: int
    has_date: bool
    has_clock: bool
    clock_digits: int
    merit: tuple[bool, ...]


def _in_minutes(cells: list[str]) -> bool:
    """6.30 is half past six; 6.50 could be that too, and 0.25 could be a quarter of a day."""
    endings = {cell[-2:] for cell in cells} - {"00"}
    return any(float(cell[:-3]) for cell in cells) and endings not in ({"50"}, {"25", "50"})


def _is_counter(header: str, cells: list[str]) -> bool:
    """Whether bare numbers count from when the logger started, however much they look like days or Unix seconds."""
    numbers = np.sort(numbers_in(cell for cell in cells if ":" not in cell))
    if 2 * len(numbers) <= len(set(cells)) or re.search(r"(?i)date|日期|1970", header):
        return False
    if numbers[-1] > 1e6:
        return numbers[-1] < 2e9 and bool(re.search(r"(?i)(?<![a-z])ms\b|milli|micro|since", header))
    within_days = (numbers % 1).any() and 2 * (np.diff(numbers) > 1).sum() < len(numbers)
    return not within_days or bool(re.search(r"(?i)(?<![a-z])(?:m?s|secs?|seconds?)\b|milli", header))


def _candidate(layout: Layout, column: int, named: bool, zone: tzinfo | None, is_date: bool = False) -> _Candidate:
    """What the first rows of a column hold. A number is a time only under a header that says so."""
    header = layout.headers[column]
    cells = [cell for cell in layout.cells(column) if cell != layout.names[column] and any(map(str.isdigit, cell))]
    if not named:
        cells = [cell for cell in cells if not cell.replace(",", "").replace(".", "").strip("+-").isdigit()]
    elif _SIX_DIGIT_DATE.search(header):
        cells = _marked(cells)
    elif all(map(_DOTTED_CLOCK.match, cells)) and _in_minutes(cells):
        cells = [_DOTTED_CLOCK.sub(r"\1\2", cell) for cell in cells]
    times = parse_times(cells, zone)
    is_date = is_date or describe(header).role == "date" or not _is_counter(header, cells)
    has_date = is_date and 2 * (times["date"] != MISSING).sum() > len(cells)
    has_clock = 2 * (times["second"] != MISSING).sum() > len(cells) and (len(cells) == 1 or bool(times["second"].any()))
    digits = 0
    if cells and not has_date and all(cell.isdecimal() and len(cell) <= 6 for cell in cells):
        digits = max(map(len, cells)) + max(map(len, cells)) % 2
        numbers = np.array([int(cell) for cell in cells]) * 10 ** (6 - digits)
        has_clock = bool((clock_seconds(numbers) != MISSING).all()) and (digits > 2 or len(set(cells)) > 1)
    elif describe(header).role == "hour" and len(set(cells)) > 1 and all(map(_DECIMAL_HOUR.fullmatch, cells)):
        has_clock, digits = True, 2
    zoned = stated_offset(header, zone) != NO_OFFSET or bool((times["offset"] != NO_OFFSET).any())
    merit = (len(set(cells)) > 1, named, zoned, not describe(header).rest)
    return _Candidate(column, bool(has_date), bool(has_clock), digits, merit)


def find_time_columns(title: str, layout: Layout, chosen: dict[str, int | None], zone: tzinfo | None) -> TimeColumns:
    roles = [describe(header).role for header in layout.headers]
    named = [column for column, role in enumerate(roles) if role in ("time", "date", "day", "hour")]
    given = [column for role in ("date", "time") if (column := chosen.get(role)) is not None]
    others = [column for column, role in enumerate(roles) if role is None and column not in given]
    pool = [_candidate(layout, column, True, zone, column == chosen.get("date")) for column in given]
    if not any(each.has_date and each.has_clock for each in pool):
        rest = [_candidate(layout, column, column in named, zone) for column in named + others if column not in given]
        pool += [each for each in rest if not (given and each.has_date and each.has_clock)]
    pool.sort(key=lambda each: (each.column in given, each.merit), reverse=True)
    whole = next((each for each in pool if each.has_date and each.has_clock), None)
    date = next((each for each in pool if each.has_date and each.column in named + given), whole)
    clock = next((each for each in pool if each.has_clock and not each.has_date), None)
    # A form times each entry with the time when it was typed in.
    days = [each for each in pool if each.has_date and not each.has_clock and each.column in named]
    pair = (days[0], clock) if days and clock and not given else ()
    if pair and all(_WHEN_MEASURED.search(layout.headers[each.column]) for each in pair):
        whole, date = None, days[0]
    if whole and (all(whole.merit[:2]) or not (date and clock)):
        dates, clock = [whole.column], None
    elif date or (date := next((each for each in pool if each.has_date), None)):
        dates = [date.column]
    elif {"year", "day"} <= set(roles) and ("month" in roles or _counts_days_of_year(layout, roles.index("day"))):
        dates = [roles.index(role) for role in ("year", "month", "day") if role in roles]
        clock = next((each for each in pool if each.has_clock and each.column not in dates), None)
    else:
        raise NoReadingsError(_no_time(title, layout, given + named))
    clocks, digits = ([clock.column], clock.clock_digits) if clock else ([], 0)
    if (clock or not whole) and {"hour", "minute"} <= set(roles) and digits < 4 and (digits or not clock):
        clocks, digits = [roles.index("hour"), roles.index("minute")], 0
    unread = [at for at in named if roles[at] == "time" and at not in dates and len(set(layout.cells(at))) > 1]
    if unread and not (whole or clocks or "time" in chosen):
        raise NoReadingsError(
            f"{title}: {quoted(layout.headers[unread[0]])} holds {listing(layout.cells(unread[0])[:2])}, not times of "
            "day: write them like 14:30, or read the dates alone with --column time=."
        )
    offset = stated_offset(" ".join(layout.headers[column] for column in dates + clocks), zone)
    halves = re.compile(rf"(?:(?:{HALF_OF_DAY})\n)+", re.IGNORECASE)
    half = next((at for at in range(len(roles)) if halves.fullmatch("\n".join([*layout.cells(at), ""]))), None)
    if not (whole or clocks) or any(re.search(HALF_OF_DAY, cell, re.I) for cell in layout.cells((dates + clocks)[-1])):
        half = None
    zone_column = roles.index("zone") if "zone" in roles else None
    six_digits = bool(_SIX_DIGIT_DATE.search(layout.headers[dates[0]]))
    written = sum(cell not in _AS_ABOVE for cell in layout.cells((dates + clocks)[-1]))
    once = not (whole or clocks) or 3 * written <= 2 * len(layout.first_rows)  # a logger's rare blank is a fault
    return TimeColumns(dates, clocks, half, zone_column, offset, digits, six_digits, zone, once)


def _counts_days_of_year(layout: Layout, column: int) -> bool:
    past_a_month = any(cell.isdecimal() and 31 < float(cell) <= 366 for cell in layout.cells(column))
    return past_a_month or bool(re.search(r"year|doy|j", layout.headers[column], re.IGNORECASE))


def _no_time(title: str, layout: Layout, named: list[int]) -> str:
    for column in (column for column in named if layout.cells(column)):
        return (
            f"{title}: {quoted(layout.headers[column])} holds {quoted(layout.cells(column)[0])}, which is no full "
            "date: write times like 2024-01-31 14:30, or name another column with --column time=NAME."
        )
    return f"{title} has no time column among {listing(layout.headers)}. If one is the time, add --column time=NAME."
