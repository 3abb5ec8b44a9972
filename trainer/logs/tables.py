"""Reads the tables of one sheet, still in the sheet's own units and clock."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gateway.core.errors import InputError
from gateway.core.quantities import VARIABLES
from gateway.system.log_format import field_text
from trainer.logs.arrangement import column_of, is_written_once, long_columns, under_other_times
from trainer.logs.channels import Channel, choose_channels, chosen_by_user, find_column
from trainer.logs.dates import MISDATED_NIGHT, SHORTEST_DAY
from trainer.logs.files import Sheet
from trainer.logs.headings import with_given_unit
from trainer.logs.import_report import DoubtError, ImportReport, NoReadingsError, listing, quoted
from trainer.logs.labels import TIME_OF_DAY, as_reading, describe, is_nameless, plain, pond_in, tidy_name
from trainer.logs.layout import FIRST_ROWS, TITLE_WITHIN_LINES, find_layout, is_data
from trainer.logs.numbers import read_numbers
from trainer.logs.options import DateOrder, ReadOptions
from trainer.logs.rows import blocks
from trainer.logs.time_columns import find_time_columns
from trainer.logs.timestamps import MISSING, TIMESTAMP, Timestamps, parse_times
from trainer.logs.units import Values

MOST_TABLES = 50
MOST_PONDS = 5000
_TIMES = -1  # their place among the columns
Key = tuple[str, ...]  # a row's pond, and in a long table its quantity and unit


@dataclass
class RawSeries:
    pond: str | None
    times: Timestamps
    values: dict[Channel, Values]


@dataclass
class RawTable:
    sheet: Sheet
    headers: list[str]  # what each channel's index refers to
    time_header: str
    is_long: bool
    has_unused_do: bool
    series: list[RawSeries]
    satisfied: set[str]  # the roles that --column found here
    pond_choices: list[tuple[str, ReadOptions]]  # advice to try, should the ponds turn out to be mixed
    first_times: Timestamps  # of all ponds, in the order of the file
    order: DateOrder | None = None  # of day and month, once it is settled


def read_tables(sheet: Sheet, options: ReadOptions, report: ImportReport) -> Iterator[RawTable]:
    """One for each table: downloads that were joined into one file may order their columns differently."""
    for _ in range(MOST_TABLES):
        reader = _TableReader(sheet, options, report)
        yield reader.read()
        if reader.next_table is None:
            return
        sheet = replace(sheet, first_line=reader.next_table)
    raise InputError(f"{sheet.title}: the columns change over {MOST_TABLES} times, which is the limit: split the file.")


def _at_its_hour(place: str | None, times: Timestamps) -> tuple[str | None, Timestamps]:
    """A column headed "DO 06:00" gives the time of day to a table that has only dates."""
    if not (hour := TIME_OF_DAY.search(place or "")) or times["second"].any():
        return place, times
    times = times.copy()
    times["second"] = max(0, parse_times([hour[0]])["second"][0])
    return hour.string.replace(hour[0], "").strip(), times


class _TableReader:
    def __init__(self, sheet: Sheet, options: ReadOptions, report: ImportReport) -> None:
        self.sheet, self.title, self.given, self.report = sheet, sheet.title, options, report
        self.layout = layout = find_layout(sheet, options)
        self.chosen = chosen_by_user(options, layout.headers, layout.names)
        self.time_columns = find_time_columns(self.title, layout, self.chosen, options.zone)
        given = [find_column(name, layout.headers, layout.names) for role, name in options.columns if role == "pond"]
        ponds = dict.fromkeys(given if "pond" in self.chosen else [column_of("pond", layout)])
        self.ponds = [at for at in ponds if at is not None and at not in self.time_columns.columns]
        elsewhere = under_other_times(layout, self.time_columns.columns)
        taken = {*self.time_columns.columns, *self.ponds, *(elsewhere if "time" in self.chosen else ())}
        self.channels = choose_channels(self.title, layout.headers, self.chosen, layout, taken)
        if any(channel.index in elsewhere for channel in self.channels) and "time" not in self.chosen:
            raise InputError(
                f"{self.title} has tables side by side, each with its own times: read one at a time, by the number "
                f"of its time column, as in --column 'time=#{min(elsewhere) + 1}'."
            )
        spare = [at for at in range(len(layout.names)) if at not in {*taken, *(each.index for each in self.channels)}]
        is_wide = any(as_reading(layout.headers[each.index]).role == each.variable == "do" for each in self.channels)
        long = [] if is_wide else long_columns(self.title, layout, options, self.chosen, spare)
        if not long and not self.channels:
            raise _no_readings(self.title, layout.headers)
        # What names a column cannot also name one of a long table's quantities.
        names = [(role, name) for role, name in options.columns if self.chosen.get(role) is None and name[:1] != "#"]
        self.options = replace(options, columns=tuple(names))
        self.ponds, self.entity = [at for at in self.ponds if at not in long], long[1:]
        self.keys = [*self.ponds, *self.entity]
        self.numbers = {long[0]: "do"} if long else {each.index: each.variable for each in self.channels}
        self.units = {at: unit for at, unit in layout.unit_columns.items() if at in self.numbers and not long}
        self.used = {*self.time_columns.columns, *self.keys, *self.numbers, *self.units.values()}
        self.next_table: int | None = None
        self.spellings: dict[str, str] = {}
        self.dropped: set[Key] = set()  # the ponds of dropped rows that hold a reading
        self.title_pond = "" if self.ponds else layout.pond
        self.last_pond = "" if self.ponds and is_written_once(layout, self.ponds[0]) else None

    def read(self) -> RawTable:
        # A buffer grows in place, where a list of pieces would be in memory twice when it is joined.
        buffers: dict[Key, dict[int, bytearray]] = defaultdict(lambda: defaultdict(bytearray))
        texts = [*self.time_columns.columns, *self.keys, *self.units.values(), *([0] if self.title_pond else [])]
        first = np.empty(0, TIMESTAMP)
        for block, shifted in blocks(self.sheet, self.layout, texts, self.numbers, self.report):
            block, times = self._timed_rows(block, shifted)
            first = first if len(first) else times[:FIRST_ROWS].copy()
            self._blank_other_units(block)
            if self.last_pond is not None and len(block):
                block[self.ponds[0]] = block[self.ponds[0]].replace("", None).ffill().fillna(self.last_pond)
                self.last_pond = block[self.ponds[0]].iloc[-1]
            for key, rows in self._groups(block, buffers):
                buffers[key][_TIMES] += times.take(rows).tobytes()
                for column, variable in self._variables(key):
                    cells, mark = block[column].to_numpy()[rows], self.layout.decimal_mark
                    buffers[key][column] += read_numbers(cells, variable, mark, self.title, self.report).data
            if self.next_table:
                break
        if not buffers:
            raise NoReadingsError(f"{self.title} has no row with a readable time: write times like 2024-01-31 14:30.")
        emptied = set(map(self._pond, self.dropped)) - set(map(self._pond, buffers))
        self.report.emptied |= {name for name in emptied if not is_nameless(name)}
        headers, names = self._choose_entities(buffers) if self.entity else (self.layout.headers, self.layout.names)
        series = [raw for key, own in buffers.items() for raw in self._series(key, headers, own)]
        used = {each.index for each in self.channels} | (set() if self.entity else self.used)
        unused = [header for at, header in enumerate(headers) if header and at not in used]
        ponds = [self.layout.headers[at] for at in self.ponds if self.layout.cells(at)]
        values = [self.layout.headers[at] for at in self.numbers if self.entity]
        for role, found in (("pond", ponds), ("values", values), ("not used", unused)):
            self.report.explain(self.title, role, listing(found))
        time_header = " + ".join(self.layout.headers[column] for column in self.time_columns.columns)
        satisfied = set(self.chosen) | set(chosen_by_user(self.options, headers, names))
        more_do, choices = any(as_reading(header).role == "do" for header in unused), list(self._pond_choices())
        return RawTable(self.sheet, headers, time_header, bool(self.entity), more_do, series, satisfied, choices, first)

    def _blank_other_units(self, block: pd.DataFrame) -> None:
        for at, column in self.units.items():
            own = describe(self.layout.headers[at]).units
            others = [cell for cell in block[column].unique() if describe(f"x ({cell})").units not in (own, ())]
            if (rows := block[column].isin(others)).any():
                self.report.gap("in another unit than the rest of the column", rows.sum(), quoted(others[0]))
                block[at] = block[at].mask(rows)

    def _timed_rows(self, block: pd.DataFrame, shifted: NDArray[np.bool_]) -> tuple[pd.DataFrame, Timestamps]:
        times = self.time_columns.read(block, self.keys)
        timeless = times["date"] == MISSING
        shifted = shifted & ~timeless
        if not (timeless.any() or shifted.any()):
            self.report.rows += len(block)
            return block, times
        odd = block[timeless].astype(object).fillna("").astype(str)
        odd = odd[odd.apply(lambda cells: cells.str.strip() != "").any(axis=1)] if len(odd) else odd
        self.next_table = min(self._next_tables(odd), default=None)
        if self.next_table:
            odd, later = odd[odd.index < self.next_table], np.asarray(block.index >= self.next_table)
            timeless, shifted = timeless | later, shifted & ~later
        self.report.rows += int((~timeless).sum()) + len(odd)
        if len(odd):
            cell = quoted(odd[self.time_columns.date[0]].iloc[0])
            self.report.drop("no readable time", len(odd), f"{cell} on line {odd.index[0]} of {self.title}")
        if shifted.any():
            where = f"line {block.index[shifted][0]} of {self.title}"
            if shifted.mean() > 0.2 and shifted.sum() > 1:
                cause = f"The cells on {where} do not line up with the header, since the rows have more or fewer cells"
                remedy = "if the numbers have decimal commas, export the file with semicolons or decimal points. If not"
                trial = f"{remedy}, add --decimal point", replace(self.given, decimal="point")
                raise DoubtError(cause, f"{remedy}, give each row one cell for each header", [trial])
            self.report.drop("cells do not line up with the header", shifted.sum(), where)
        good, lost = ~(timeless | shifted), block.loc[odd.index.union(block.index[shifted])]
        has_reading = lost[list(self.numbers)].astype(str).apply(lambda cells: cells.str.match(r"<?\d")).any(axis=1)
        self.dropped.update(map(tuple, lost.loc[has_reading, self.ponds].drop_duplicates().to_numpy()))
        return block[good], times[good]

    def _next_tables(self, odd: pd.DataFrame) -> Iterator[int]:
        """The lines where another header stands, or where this one follows the name of another pond."""
        used = sorted(self.used)
        names = [self.layout.names[column] for column in used]
        for line, *cells in odd[used].drop_duplicates().head(1000).itertuples():
            roles = {describe(cell).role for cell in cells if cell}
            is_header = roles & {"time", "date"} and len(roles) > 1 and not is_data(cells, share=0)
            if is_header and [" ".join(cell.strip("\ufeff").split()) for cell in cells] != names:
                yield int(line)
        column = self.time_columns.date[0]
        for line in odd.index[odd[column] == self.layout.names[column]][:1000] if self.title_pond else []:
            above = odd[0].loc[line - TITLE_WITHIN_LINES : line - 1].items()
            yield from (int(str(at)) for at, cell in above if pond_in(cell) not in ("", self.title_pond))

    def _groups(self, block: pd.DataFrame, earlier: Iterable[Key]) -> Iterable[tuple[Key, NDArray[np.intp]]]:
        if not self.keys:
            return [((), np.arange(len(block)))] if len(block) else []
        found = block.groupby(self.keys, sort=False).indices.items()
        groups = {tuple(map(str, key if isinstance(key, tuple) else [key])): np.asarray(rows) for key, rows in found}
        if len({*groups, *earlier}) > MOST_PONDS:
            raise InputError(
                f"{self.title} names over {MOST_PONDS:,} ponds or sensors, which is the limit: "
                "name the right column with --column pond=NAME, or none with --column pond=."
            )
        return groups.items()

    def _pond(self, key: Key) -> str:
        return tidy_name(" ".join(field_text(cell.strip()) for cell in key[: len(self.ponds)]))

    def _entity(self, key: Key) -> tuple[str, str]:
        """A long table's quantity, with and without its unit, as it was first spelt."""
        cells = key[len(self.ponds) :]
        name, *unit = (self.spellings.setdefault(plain(cell).casefold().rstrip("."), cell.strip()) for cell in cells)
        return with_given_unit(self.options, f"{name} ({unit[0]})" if any(unit) else name, name), name

    def _variables(self, key: Key) -> list[tuple[int, str]]:
        if not self.entity:
            return list(self.numbers.items())
        header, name = self._entity(key)
        given = [role for role, at in chosen_by_user(self.options, [header], [name]).items() if at == 0]
        role = given[0] if given else as_reading(header).role
        return [(column, role) for column in self.numbers if role in VARIABLES]

    def _choose_entities(self, keys: Iterable[Key]) -> tuple[list[str], list[str]]:
        entities = dict(map(self._entity, keys))
        headers, names = list(entities), list(entities.values())
        chosen = chosen_by_user(self.options, headers, names)
        self.channels = choose_channels(self.title, headers, chosen, None, set())
        if not self.channels:
            raise _no_readings(self.title, headers)
        return headers, names

    def _series(self, key: Key, headers: list[str], buffers: dict[int, bytearray]) -> Iterator[RawSeries]:
        times, channels = np.frombuffer(buffers[_TIMES], TIMESTAMP), self.channels
        if self.entity:
            channels = [channel for channel in channels if headers[channel.index] == self._entity(key)[0]]
            self.report.drop("of a quantity that is not used", 0 if channels else len(times["date"]))
        named = self._pond(key) or (self.title_pond if self.next_table or self.sheet.first_line > 1 else "")
        ponds, hours = dict.fromkeys(channel.pond for channel in channels), dict[str | None, int]()
        for pond in ponds:
            columns = {each: min(self.numbers) if self.entity else each.index for each in channels if each.pond == pond}
            own = {each: np.array(np.frombuffer(buffers[at]), copy=len(ponds) > 1) for each, at in columns.items()}
            several = len({channel.pond for channel in self.channels}) > 1
            place, own_times = _at_its_hour(pond, times)
            if hours.get(place, 0) - own_times["second"][0] >= SHORTEST_DAY:
                raise InputError(f"{self.title}, in the column for {pond}: {MISDATED_NIGHT} the columns by time.")
            hours[place] = own_times["second"][0]
            name = " ".join(filter(None, [named, place])) if several else named or place
            yield RawSeries(name or None, own_times, own)
        self.report.rows += max(0, len(ponds) - 1) * len(times["date"])

    def _pond_choices(self) -> Iterator[tuple[str, ReadOptions]]:
        """Each column with few different cells, beside the columns that name the pond now; the likeliest first."""
        layout, given = self.layout, self.given
        kinds = {at: len(set(layout.cells(at))) for at, name in enumerate(layout.names) if name and at not in self.used}
        spare = [at for at in kinds if 0 < kinds[at] <= max(2, len(layout.first_rows) // 3)]
        spare.sort(key=lambda at: (describe(layout.headers[at]).role != "pond", kinds[at] == 1, kinds[at]))
        for columns in ([("pond", layout.headers[own]) for own in (*self.ponds, at)] for at in spare):
            flags = " ".join(f"--column {shlex.quote('='.join(pair))}" for pair in columns)
            yield f"tell them apart with {flags}", replace(given, pond=None, columns=(*given.columns, *columns))


def _no_readings(title: str, headers: list[str]) -> NoReadingsError:
    return NoReadingsError(
        f"{title} has nothing that is named like a reading among {listing(headers)}. "
        "Say which is which, as in --column do=NAME --column temp=NAME."
    )
