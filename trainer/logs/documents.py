"""Turns what is no plain table into rows: JSON, web pages, and lines that name each of their values."""

import csv
import datetime
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from html.parser import HTMLParser
from pathlib import Path
from typing import Any, TextIO

from gateway.core.quantities import VARIABLES
from trainer.logs.import_report import NoReadingsError
from trainer.logs.labels import describe

Rows = Iterable[Iterable[object]]
MOST_FIELDS = 200
_TIMESTAMP = re.compile(
    r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[T, ]+\d\d?:\d\d?(?::\d\d?(?:\.\d+|,\d{3}(?= ))?)?"
    r"(?: ?[AP]M\b)?(?:Z| UTC|[-+]\d\d:?\d\d)?",
    re.IGNORECASE,
)
_NAMED_VALUE = re.compile(
    r"(?P<name>[^\W\d][\w ./%°()]{0,40})[:=] *(?P<value>[-+]?\d+(?:[.,]\d+)?|nan)"
    r"(?: ?(?P<unit>[mµu]g/L|ppm|%|[°*]?[CF]|NTU|ppt|[mµu]S/cm|m?V)(?![\w:=]))?",
    re.IGNORECASE,
)


def row_reader(start: str) -> Callable[[TextIO, Path], Rows] | None:
    """None for a plain table."""
    if "".join(start[:200].split()).startswith(('{"', '[{"', '[[{"')):
        return _json
    if re.match(r"\s*<(?:!doctype html|html|table|meta|head)", start, re.IGNORECASE):
        return _web_page
    lines = [line for line in start.splitlines() if _TIMESTAMP.search(line)]
    return _named_values if sum(map(_names_its_readings, lines)) > max(2, len(lines) / 2) else None


def as_text(rows: Rows) -> Callable[[], TextIO]:
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(map(_cells, rows))
    content = text.getvalue().encode(errors="replace")
    return lambda: io.TextIOWrapper(io.BytesIO(content), "utf-8")


def sheet_extent(xml: bytes) -> tuple[int, int]:
    """The last row and column with a value, from the cells' references (xlsx) or the repeats before them (ods)."""
    ends = xml[:100_000] + xml[max(0, (last := xml.rfind(b"</c>")) - 10_000) : last]  # rows are stored in order
    rows = [int(row) for row in re.findall(rb' r="[A-Z]+(\d{1,9})"[^/>]*>', ends)]
    letters = {*re.findall(rb' r="([A-Z])\d+"[^/>]*>', ends), *re.findall(rb' r="([A-Z]{2,4})\d+"[^/>]*>', xml)}
    columns = [sum((letter - 64) * 26**place for place, letter in enumerate(name[::-1])) for name in letters]
    for table in (part.rpartition(b"office:value-type")[0] for part in xml.split(b"<table:table ")[1:]):
        rows.append(table.count(b"<table:table-row") + sum(map(int, re.findall(rb'rows-repeated="(\d{1,9})', table))))
        columns += map(int, re.findall(rb'columns-repeated="(\d{1,9})" ?/><table:table-cell[^/>]*(?:>|$)', table))
    return max(rows, default=1), max(columns, default=1)


def _cells(row: Iterable[object]) -> list[object]:
    return [(int(cell) if cell.is_integer() else cell) if type(cell) is float else _cell(cell) for cell in row]


def _cell(value: object) -> object:
    if type(value) is datetime.timedelta:
        return f"{(seconds := round(value.total_seconds())) // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return " ".join(value.splitlines()) if type(value) is str else value


def _table(records: list[dict[str, Any]], path: Path, names: Mapping[str, str]) -> Rows:
    keys = list(dict.fromkeys(key for record in records for key in record))
    if len(keys) > MOST_FIELDS:
        raise NoReadingsError(f"{path} names over {MOST_FIELDS} fields, which is the limit: export it as CSV.")
    return [[names.get(key, key) for key in keys], *([record.get(key) for key in keys] for record in records)]


def _json(text: TextIO, path: Path) -> Rows:
    """Records in a list, by key or one to a line; lists of them (Home Assistant); a channel's feeds (ThingSpeak)."""
    try:
        content, names = text.read().strip(), {}
        document, end = json.JSONDecoder().raw_decode(content)
        if end < len(content):
            document = [json.loads(line) for line in content.split("\n") if line.strip()]
        elif isinstance(document, dict):
            names = {key: name for key, name in document.get("channel", {}).items() if key.startswith("field")}
            document = next((value for value in document.values() if isinstance(value, list)), document.values())
        records = [row for item in document for row in (_states(item) if isinstance(item, list) else [_flat(item)])]
        return _table(records, path, names)
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise NoReadingsError(f"{path} is not a JSON list of readings: export it as CSV.") from error


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in record.items():
        flat |= _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def _states(history: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Only the first state of an entity is sure to carry its name and unit."""
    for state in history:
        entity, unit = history[0].get("entity_id"), history[0].get("attributes", {}).get("unit_of_measurement")
        yield {"entity_id": entity, "unit": unit, **{key: state.get(key) for key in ("state", "last_changed")}}


def _names_its_readings(line: str) -> bool:
    """Further numbers on the line would be a table's, with a remark beside them."""
    left_over = _NAMED_VALUE.sub("", _TIMESTAMP.sub(",", line, count=1))
    return any(describe(name).role in VARIABLES for name in _record(line)) and not re.search(r"\d", left_over)


def _record(line: str) -> dict[str, str]:
    values = _NAMED_VALUE.findall(_TIMESTAMP.sub(",", line, count=1))
    return {f"{name} {unit}".strip(): value for name, value, unit in values}


def _named_values(text: TextIO, path: Path) -> Rows:
    """A serial monitor's lines, such as "2024-01-31 14:30 DO: 6.2 mg/L, Temp: 27.1 C"."""
    timed = ((_TIMESTAMP.search(line), line) for line in text if line.strip())
    return _table([{"time": stamp[0] if stamp else line.strip()} | _record(line) for stamp, line in timed], path, {})


class _Cells(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.rows: list[list[str]] = []
        self._in_cell = False
        self._covered = 0  # further columns that the last cell spans

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "tr":
            self.rows.append([])
            self._in_cell, self._covered = False, 0
        elif tag in ("td", "th") and self.rows:
            self.rows[-1] += [""] * (1 + self._covered)
            span = re.fullmatch(r"[1-9]\d?", dict(attrs).get("colspan") or "")
            self._in_cell, self._covered = True, int(span[0]) - 1 if span else 0
        elif tag == "br":
            self.handle_data(" ")

    def handle_endtag(self, tag: str) -> None:
        self._in_cell &= tag not in ("td", "th")

    def handle_data(self, data: str) -> None:
        if self._in_cell:
            self.rows[-1][-1] += data


def _web_page(text: TextIO, path: Path) -> Rows:
    cells = _Cells()
    cells.feed(text.read())
    if not cells.rows:
        raise NoReadingsError(f"{path} is a web page without a table: download the data itself.")
    return [[cell.strip() for cell in row] for row in cells.rows]
