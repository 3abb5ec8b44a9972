"""The readings of a period, from a file in the log format. `pondcast import` turns any other file into one."""

import csv
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import chain, repeat
from math import inf
from pathlib import Path
from typing import IO, Any

from gateway.core.errors import InputError
from gateway.core.quantities import VARIABLES
from gateway.outputs.report.period import YEARS, Period
from gateway.store.ledger import Span
from gateway.system.log_format import field_text

BLOCK_CHARACTERS = 1 << 18
MARGIN = timedelta(2)  # the log's times may be written in another zone
DATED = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d")
LOWEST, LARGEST = -5, 900  # loggers write such numbers as -999 and 9999 for "no reading"


class OtherFormatError(InputError):
    pass


class _Memo(dict[str, Any]):
    """A log repeats its times and values, so each is read once and held in memory once."""

    def __init__(self, read: Callable[[str], Any]) -> None:
        self._read = read

    def __missing__(self, text: str) -> Any:
        self[text] = value = self._read(text)
        return value


class LogFile:
    """With no zone, the log's clock is taken as it stands."""

    def __init__(self, path: Path, period: Period, zone: tzinfo | None, names: Sequence[str]) -> None:
        self.extent: Span = inf, -inf  # of the whole file
        self._path, self._zone, self._names = path, zone, names
        self._dates = str(period.first - MARGIN), str(period.last + MARGIN)
        self._ponds: dict[str, list[list[Any]]] = {}
        try:
            with path.open(encoding="utf-8-sig") as file:
                self._read(file)
        except UnicodeError:
            raise self._refusal("it is not text in UTF-8") from None
        except csv.Error as error:
            raise self._refusal(str(error)) from None
        for columns in self._ponds.values():
            if columns[0] != sorted(columns[0]):
                order = sorted(range(len(columns[0])), key=columns[0].__getitem__)
                columns[:] = [list(map(column.__getitem__, order)) for column in columns]

    def ponds_in(self, span: Span) -> set[str]:
        return {pond for pond in self._ponds if self.columns(pond, span, ())[0]}

    def columns(self, pond: str, span: Span, names: Sequence[str]) -> list[Sequence[Any]]:
        times, *values = self._ponds.get(pond) or [[]] * (1 + len(self._names))
        part = slice(bisect_left(times, span[0]), bisect_left(times, span[1]))
        return [times[part], *(values[self._names.index(name)][part] for name in names)]

    def _read(self, file: IO[str]) -> None:
        header = next(csv.reader([file.readline(BLOCK_CHARACTERS)]), [])
        known = header[2 : 2 + len(VARIABLES)]  # a later release adds its columns after these
        if header[:2] != ["time", "pond"] or "do" not in known or len({*known} & {*VARIABLES}) < len(known):
            raise self._refusal("its first line is not that of a log")
        numbers, width = _Memo(self._number), len(header)
        for lines in self._blocks(file):
            cells, times, places = self._cells(lines, width), _Memo(self._time), defaultdict(list)
            columns = [list(map(times.__getitem__, cells[::width]))]
            for name in self._names:
                texts = cells[header.index(name) :: width] if name in header else []
                columns.append(list(map(numbers.__getitem__, texts)) if any(texts) else [None] * len(columns[0]))
            for place, pond in enumerate(cells[1::width]):
                places[pond].append(place)
            if not all(pond and pond == pond.strip() for pond in places):
                raise self._refusal("a pond's name is missing, or has spaces around it")
            for pond, own in places.items():
                kept = self._ponds.setdefault(field_text(pond), [[] for _ in columns])
                for whole, column in zip(kept, columns, strict=True):
                    whole += map(column.__getitem__, own)
            self._note_times(*times.values())

    def _cells(self, lines: list[str], width: int) -> list[str]:
        """Of all these rows, end to end."""
        text = ",".join(lines)
        if '"' not in text and {*map(str.count, lines, repeat(","))} == {width - 1} and min(lines)[0] != ",":
            return text.split(",")  # three times as fast
        rows = list(filter(any, csv.reader(lines, strict=True)))
        if odd := next((row for row in rows if len(row) != width), None):
            raise self._refusal(f"the row {','.join(odd)[:60]!r} does not have {width} columns")
        return list(chain.from_iterable(rows))

    def _blocks(self, file: IO[str]) -> Iterator[list[str]]:
        """A pulled log grows for years, so blocks of other dates are passed over unread."""
        while block := file.read(BLOCK_CHARACTERS):
            if not (end := file.readline(BLOCK_CHARACTERS)).endswith("\n") and len(end) == BLOCK_CHARACTERS:
                raise self._refusal("it has a line that is far too long")
            lines = (block + end).removesuffix("\n").split("\n")
            first, last = min(lines), max(lines)
            if DATED.match(first) and DATED.match(last) and (last < self._dates[0] or first > self._dates[1]):
                self._note_times(*(self._time(line.partition(",")[0]) for line in (first, last)))
            else:
                yield lines

    def _note_times(self, *times: int) -> None:
        self.extent = min((self.extent[0], *times)), max((self.extent[1], *times))

    def _time(self, text: str) -> int:
        try:
            moment = datetime.fromisoformat(text)
            if moment.year > YEARS[-1] or moment.year < 1970:
                raise ValueError
        except ValueError:
            raise self._refusal(f"{text[:40]!r} is not a time like 2027-01-05 06:30:00") from None
        if moment.tzinfo and not self._zone:
            raise InputError(
                f"The times in {self._path} do not tell when the farm's days begin: add --timezone or --config."
            )
        return int((moment if moment.tzinfo else moment.replace(tzinfo=self._zone or UTC)).timestamp())

    def _number(self, text: str) -> float | None:
        try:
            if not text:
                return None
            if LOWEST <= (value := float(text)) <= LARGEST:
                return value
        except ValueError:
            pass
        raise self._refusal(f"{text[:40]!r} is not a reading")

    def _refusal(self, cause: str) -> InputError:
        return OtherFormatError(f"{self._path} is not in the log format: {cause}.")
