"""Reads the tables of one sheet, still in the sheet's own units and clock."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gateway.core.errors import InputError
from gateway.core.quantities import VARIABLES
from gateway.system.log_format import field_text
from trainer.logs.arrangement import column_of, is_written_once, quantity_column, under_other_times
from trainer.logs.channels import Channel, choose_channels, chosen_by_user
from trainer.logs.files import Sheet
from trainer.logs.import_report import ImportReport, NoReadingsError, listing, quoted
from trainer.logs.labels import TIME_OF_DAY, describe, pond_in, tidy_name
from trainer.logs.layout import TITLE_WITHIN_LINES, find_layout, is_data
from trainer.logs.numbers import decimal_mark, read_numbers
from trainer.logs.options import ReadOptions
from trainer.logs.rows import blocks, misaligned
from trainer.logs.time_columns import find_time_columns
from trainer.logs.timestamps import MISSING, Timestamps, parse_times
from trainer.logs.units import Values

MOST_TABLES = 50
MOST_PONDS = 5000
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
    series: list[RawSeries]
    satisfied: set[str]  # the roles that --column found here
    possible_pond_columns: list[str]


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
    if not (hour := TIME_OF_DAY.search(place or "")) or times.second.any():
        return place, times
    second = parse_times([hour[0]]).second[0]
    if second == MISSING:
        return place, times
    return hour.string.replace(hour[0], "").strip(), replace(times, second=np.full_like(times.second, second))


class _TableReader:
    def __init__(self, sheet: Sheet, options: ReadOptions, report: ImportReport) -> None:
        self.sheet, self.title, self.options, self.report = sheet, sheet.title, options, report
        self.layout = layout = find_layout(sheet, options)
        self.chosen = chosen_by_user(options, layout.headers, layout.names)
        self.time_columns = find_time_columns(self.title, layout, self.chosen, options.zone)
        self.pond = self.chosen.get("pond", column_of("pond", layout))
        self.empty = [column for column in range(len(layout.names)) if not _has_readings(layout.cells(column))]
        taken = {*self.time_columns.columns, -1 if self.pond is None else self.pond}
        elsewhere = under_other_times(layout, self.time_columns.columns)
        taken |= elsewhere if "time" in self.chosen else set()
        self.channels = choose_channels(
            self.title, layout.headers, self.chosen, groups=layout.groups, empty=self.empty, taken=taken
        )
        if any(channel.index in elsewhere for channel in self.channels) and "time" not in self.chosen:
            raise InputError(
                f"{self.title} has tables side by side, each with its own times: read one at a time, by the number "
                f"of its time column, as in --column 'time=#{min(elsewhere) + 1}'."
            )
        self.value, self.unit = column_of("value", layout), column_of("unit", layout)
        self.quantity = None if self.value is None else quantity_column(layout)
        if any(channel.variable == "do" for channel in self.channels) or None in (self.quantity, self.value):
            self.quantity = self.value = self.unit = None
        if self.value is not None:
            self.channels = []
            self.pond = None if self.pond == self.quantity else self.pond
        elif not self.channels:
            raise NoReadingsError(
                f"{self.title} has no column that is named like a reading; its columns are {layout.columns_text()}. "
                "Say which is which, as in --column do=NAME --column temp=NAME."
            )
        cells = (cell for row in layout.first_rows for cell in row)
        self.mark = {"point": ".", "comma": ",", None: None}[options.decimal] or decimal_mark(cells)
        self.keys = [column for column in (self.pond, self.quantity, self.unit) if column is not None]
        self.numbers = [channel.index for channel in self.channels] if self.value is None else [self.value]
        self.next_table: int | None = None
        self.title_pond = layout.pond if self.pond is None else ""
        self.last_pond = "" if self.pond is not None and is_written_once(layout, self.pond) else None

    def read(self) -> RawTable:
        times: dict[Key, list[Timestamps]] = defaultdict(list)
        values: dict[Key, dict[int, list[Values]]] = defaultdict(lambda: defaultdict(list))
        texts = [*self.time_columns.columns, *self.keys, *([0] if self.title_pond else [])]
        for block in blocks(self.sheet, self.layout, texts, self.numbers, self.mark, self.report):
            block, block_times = self._timed_rows(block)
            if self.last_pond is not None and len(block):
                block[self.pond] = block[self.pond].replace("", None).ffill().fillna(self.last_pond)
                self.last_pond = block[self.pond].iloc[-1]
            for key, rows in self._groups(block, times):
                times[key].append(block_times.take(rows))
                for column, variable in self._variables(key):
                    cells = block[column].iloc[rows]
                    values[key][column].append(read_numbers(cells, variable, self.mark, self.title, self.report))
            if self.next_table:
                break
        if not times:
            raise NoReadingsError(f"{self.title} has no row with a readable time: write times like 2024-01-31 14:30.")
        headers, names = self.layout.headers, self.layout.names
        if self.value is not None:
            headers, names = self._choose_entities(list(times))
        series = [raw for key in list(times) for raw in self._series(key, headers, times.pop(key), values.pop(key, {}))]
        self._explain(headers)
        time_header = " + ".join(self.layout.headers[column] for column in self.time_columns.columns)
        spare = [name for column, name in enumerate(self.layout.names) if self._could_be_pond(column)]
        satisfied = set(self.chosen) | set(chosen_by_user(self.options, headers, names))
        return RawTable(self.sheet, headers, time_header, self.value is not None, series, satisfied, spare)

    def _timed_rows(self, block: pd.DataFrame) -> tuple[pd.DataFrame, Timestamps]:
        times, shifted = self.time_columns.read(block), misaligned(block, self.layout)
        timeless = times.date == MISSING
        shifted = shifted & ~timeless
        if not (timeless.any() or shifted.any()):
            self.report.rows += len(block)
            return block, times
        odd = block[timeless].astype(object).fillna("").astype(str)
        odd = odd[odd.apply(lambda cells: cells.str.strip() != "").any(axis=1)] if len(odd) else odd
        self.next_table = min(filter(None, [self._other_header(odd), self._other_title(odd)]), default=None)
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
                raise InputError(
                    f"The cells on {where} do not line up with the header, as happens with decimal commas between "
                    "commas: give every column a header, or save the file with semicolons."
                )
            self.report.drop("cells do not line up with the header", shifted.sum(), where)
        good = ~(timeless | shifted)
        return block[good], times.take(good)

    def _other_header(self, odd: pd.DataFrame) -> int | None:
        used = sorted({*self.time_columns.columns, *self.keys, *self.numbers})
        names = [self.layout.names[column] for column in used]
        for line, *cells in odd[used].drop_duplicates().head(1000).itertuples():
            roles = {describe(cell).role for cell in cells if cell}
            is_header = roles & {"time", "date"} and len(roles) > 1 and not is_data(cells, share=0)
            if is_header and [" ".join(cell.strip("\ufeff").split()) for cell in cells] != names:
                return int(line)
        return None

    def _other_title(self, odd: pd.DataFrame) -> int | None:
        """Where the same header follows the name of another pond."""
        if not self.title_pond:
            return None
        column = self.time_columns.date[0]
        for line in odd.index[odd[column] == self.layout.names[column]][:1000]:
            for above, cell in odd[0].loc[line - TITLE_WITHIN_LINES : line - 1].items():
                if pond_in(cell) not in ("", self.title_pond):
                    return int(str(above))
        return None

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

    def _entity(self, key: Key) -> tuple[str, str]:
        """A long table's quantity, with and without its unit."""
        name, *unit = (cell.strip() for cell in key[self.pond is not None :])
        return (f"{name} ({unit[0]})" if any(unit) else name), name

    def _variables(self, key: Key) -> list[tuple[int, str]]:
        if self.value is None:
            return list({channel.index: channel.variable for channel in self.channels}.items())
        header, name = self._entity(key)
        given = [role for role, at in chosen_by_user(self.options, [header], [name]).items() if at == 0]
        role = given[0] if given else describe(header).role
        return [(self.value, role)] if role in VARIABLES else []

    def _choose_entities(self, keys: list[Key]) -> tuple[list[str], list[str]]:
        entities = dict(map(self._entity, keys))
        headers, names = list(entities), list(entities.values())
        chosen = chosen_by_user(self.options, headers, names)
        self.channels = choose_channels(self.title, headers, chosen, entities=True)
        if not self.channels:
            raise NoReadingsError(
                f"{self.title} has nothing that is named like a reading among {listing(headers)}. "
                "Say which is which, as in --column do=NAME --column temp=NAME."
            )
        return headers, names

    def _series(
        self, key: Key, headers: list[str], pieces: list[Timestamps], values: dict[int, list[Values]]
    ) -> Iterator[RawSeries]:
        times, channels = Timestamps.join(pieces), self.channels
        columns = {column: np.concatenate(values.pop(column)) for column in list(values)}
        if self.value is not None:
            channels = [channel for channel in channels if headers[channel.index] == self._entity(key)[0]]
            self.report.drop("of a quantity that is not used", 0 if channels else len(times.date))
        named = tidy_name(field_text(key[0].strip())) if self.pond is not None else ""
        if self.next_table or self.sheet.first_line > 1:
            named = named or self.title_pond
        ponds = dict.fromkeys(channel.pond for channel in channels)
        for pond in ponds:
            own = {
                channel: columns[channel.index if self.value is None else self.value]
                for channel in channels
                if channel.pond == pond
            }
            several = len({channel.pond for channel in self.channels}) > 1
            place, own_times = _at_its_hour(pond, times)
            name = " ".join(filter(None, [named, place])) if several else named or place
            yield RawSeries(name or None, own_times, own)
        self.report.rows += max(0, len(ponds) - 1) * len(times.date)

    def _could_be_pond(self, column: int) -> bool:
        if column in (*self.time_columns.columns, *self.keys, *self.numbers):
            return False
        cells = self.layout.cells(column)
        return len(cells) == len(self.layout.first_rows) and len(set(cells)) <= max(2, len(cells) // 4)

    def _explain(self, headers: list[str]) -> None:
        if self.pond is not None and self.layout.cells(self.pond):
            self.report.explain(self.title, "pond", quoted(self.layout.headers[self.pond]))
        used = {channel.index for channel in self.channels}
        if self.value is None:
            used |= {*self.time_columns.columns, *self.keys}
        if unused := [header for at, header in enumerate(headers) if header and at not in used]:
            self.report.explain(self.title, "not used", listing(unused))


def _has_readings(cells: list[str]) -> bool:
    return any(cell.lower() in ("on", "off") or any(letter in "123456789" for letter in cell) for cell in cells)
