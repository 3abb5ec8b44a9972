"""Chooses the column, or columns, that hold the time, and reads them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import tzinfo

import numpy as np
import pandas as pd

from trainer.logs.account import NoReadingsError, quoted
from trainer.logs.labels import describe
from trainer.logs.layout import Layout
from trainer.logs.stamps import MISSING, Stamps, clock_seconds, parse_stamps
from trainer.logs.zones import NO_OFFSET, stated_offset


@dataclass
class TimeColumns:
    date: list[int]  # one column, or year, month and day
    clock: list[int]  # none where the date has its time, one column, or hour and minute
    zone_column: int | None
    header_offset: int
    clock_digits: int  # 2, 4 or 6 where the time of day is a bare number such as 1430
    zone: tzinfo | None
    _last_date: int = field(default=MISSING, init=False)

    @property
    def columns(self) -> list[int]:
        return [*self.date, *self.clock, *([] if self.zone_column is None else [self.zone_column])]

    def read(self, block: pd.DataFrame) -> Stamps:
        stamps = _distinct(_joined(block, self.date, "-"), lambda cells: parse_stamps(cells, self.zone))
        if self.clock:
            clock = _distinct(_joined(block, self.clock, ":"), self._clocks)
            # A log kept by hand gives the date on a day's first row only.
            blank = (block[self.date[-1]] == "").to_numpy()
            dates = pd.Series([self._last_date, *stamps.date] if blank.any() else [self._last_date])
            if blank.any():
                stamps.date = dates.mask(np.r_[False, blank]).ffill().to_numpy(np.int32)[1:]
            self._last_date = int(stamps.date[-1])
            stamps = Stamps(np.where(clock.second == MISSING, MISSING, stamps.date), clock.second, clock.offset)
        if self.zone_column is not None:
            codes, names = pd.factorize(block[self.zone_column])
            offsets = np.array([stated_offset(name, self.zone) for name in names], np.int16)[codes]
            stamps.offset = np.where(stamps.offset == NO_OFFSET, offsets, stamps.offset)
        stamps.offset[stamps.offset == NO_OFFSET] = self.header_offset
        stamps.second[stamps.second == MISSING] = 0  # spreadsheets leave out the time at midnight
        return stamps

    def _clocks(self, cells: list[str]) -> Stamps:
        if not self.clock_digits:
            return parse_stamps(cells, self.zone)
        stamps = Stamps.blank(len(cells))
        numbers = np.array([int(cell) if cell.strip().isdecimal() and len(cell) < 9 else -1 for cell in cells])
        stamps.second[:] = clock_seconds(numbers * 10 ** (6 - self.clock_digits))
        return stamps


def _joined(block: pd.DataFrame, columns: list[int], mark: str) -> pd.Series:
    joined = block[columns[0]]
    for column in columns[1:]:
        joined = joined.str.strip() + mark + block[column].str.strip()
    return joined


def _distinct(cells: pd.Series, parse: Callable[[list[str]], Stamps]) -> Stamps:
    codes, distinct = pd.factorize(cells.to_numpy())
    return parse(distinct.tolist()).take(codes)


@dataclass(frozen=True)
class _Candidate:
    column: int
    has_date: bool
    has_clock: bool
    clock_digits: int
    merit: tuple[bool, ...]


def _candidate(layout: Layout, column: int, named: bool, zone: tzinfo | None) -> _Candidate:
    """What the first rows of a column hold. A number is a time only under a header that says so."""
    header = layout.headers[column]
    cells = [cell for cell in layout.cells(column) if cell != layout.names[column] and any(map(str.isdigit, cell))]
    if not named:
        cells = [cell for cell in cells if not cell.replace(",", "").replace(".", "").strip("+-").isdigit()]
    stamps = parse_stamps(cells, zone)
    dated = stamps.date != MISSING
    has_date = 2 * dated.sum() > len(cells)
    has_clock = 2 * (stamps.second != MISSING).sum() > len(cells) and (len(cells) == 1 or bool(stamps.second.any()))
    digits = 0
    if cells and not has_date and all(cell.isdecimal() and len(cell) <= 6 for cell in cells):
        digits = max(map(len, cells)) + max(map(len, cells)) % 2
        numbers = np.array([int(cell) for cell in cells]) * 10 ** (6 - digits)
        has_clock = bool((clock_seconds(numbers) != MISSING).all()) and (digits > 2 or len(set(cells)) > 1)
    zoned = stated_offset(header, zone) != NO_OFFSET or bool((stamps.offset != NO_OFFSET).any())
    merit = (len(set(cells)) > 1, named, zoned, not describe(header).rest)
    return _Candidate(column, bool(has_date), bool(has_clock), digits, merit)


def find_time_columns(title: str, layout: Layout, chosen: dict[str, int | None], zone: tzinfo | None) -> TimeColumns:
    roles = [describe(header).role for header in layout.headers]
    named = [column for column, role in enumerate(roles) if role in ("time", "date", "day", "hour")]
    given = [column for role in ("date", "time") if (column := chosen.get(role)) is not None]
    others = [column for column, role in enumerate(roles) if role is None and column not in given]
    pool = [_candidate(layout, column, True, zone) for column in given]
    if not any(each.has_date and each.has_clock for each in pool):
        rest = [_candidate(layout, column, column in named, zone) for column in named + others if column not in given]
        pool += [each for each in rest if not (given and each.has_date and each.has_clock)]
    pool.sort(key=lambda each: (each.column in given, each.merit), reverse=True)
    whole = next((each for each in pool if each.has_date and each.has_clock), None)
    date = next((each for each in pool if each.has_date and each.column in named + given), whole)
    clock = next((each for each in pool if each.has_clock and not each.has_date), None)
    if whole and (whole.merit[0] or not (date and clock)) and (whole.merit[1] or not (date and clock)):
        dates, clock = [whole.column], None
    elif date or (date := next((each for each in pool if each.has_date), None)):
        dates = [date.column]
    elif {"year", "month", "day"} <= set(roles):
        dates = [roles.index(role) for role in ("year", "month", "day")]
        clock = next((each for each in pool if each.has_clock and each.column not in dates), None)
    else:
        raise NoReadingsError(_no_time(title, layout, given + named))
    clocks, digits = ([clock.column], clock.clock_digits) if clock else ([], 0)
    if (clock or not whole) and {"hour", "minute"} <= set(roles) and digits < 4 and (digits or not clock):
        clocks, digits = [roles.index("hour"), roles.index("minute")], 0
    offset = stated_offset(" ".join(layout.headers[column] for column in dates + clocks), zone)
    return TimeColumns(dates, clocks, roles.index("zone") if "zone" in roles else None, offset, digits, zone)


def _no_time(title: str, layout: Layout, named: list[int]) -> str:
    for column in named:
        if cells := layout.cells(column):
            return (
                f"{title}: {quoted(layout.headers[column])} holds {quoted(cells[0])}, which is no full date: "
                "write times like 2024-01-31 14:30, or name another column with --column time=NAME."
            )
    return (
        f"{title} has no time column; its columns are {layout.columns_text()}. "
        "If one of them holds the time, add --column time=NAME."
    )
