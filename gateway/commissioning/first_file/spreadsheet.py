"""Finds the table in a CSV file, whatever a spreadsheet program or a person has put around it."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import chardet

from gateway.commissioning.first_file.headings import Column, meaning, plain, unit_of
from gateway.config import toml_file
from gateway.core.errors import InputError

MAX_BYTES = 1 << 20
TITLE_LINES, MAX_COLUMNS, LONGEST_HEADING = 30, 100, 60
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252", "gb18030", "cp874"]
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
NOTHING = {"", "-", "--", "\u2013", "\u2014", "n/a", "na", "#n/a", "null", "?"}
DITTO_MARKS = {'"', "''", "\u201c", "\u201d", "\u201e", "\u3003", ",,", "-do-", "同上"}
DITTO_WORDS = {"do", "do.", "ditto", "same", "same as above", "idem", "ídem"}  # but a pond may be called so
TOTAL = re.compile(r"((grand|sub) ?)?(totals?|sum)\b.*|合计|总计")
EXAMPLE = "Pond, Species, Area (ha), Aerators, HP each"


class Row(NamedTuple):
    line: int
    cells: dict[str, str]  # by the kind of column, without the empty ones
    has_surplus: bool  # cells beyond the last heading


class Sheet(NamedTuple):
    columns: dict[str, Column]
    rows: list[Row]
    notes: list[str]  # on what was not used


def read_sheet(path: Path) -> Sheet:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if data.startswith(WORKBOOKS):
        raise InputError(f"{path} is a workbook: open its sheet of ponds, and save that as 'CSV UTF-8'.")
    if len(data) > MAX_BYTES:
        raise InputError(f"{path} is over 1 MB, which no list of ponds is: save only the sheet that lists them.")
    try:
        text = data.decode(chardet.detect(data, include_encodings=ENCODINGS)["encoding"] or "utf-8")
        found = [table for delimiter in ",;\t|" if (table := _table(_lines(text, delimiter)))]
        if not found:
            raise InputError(f"{path} has no row of headings with a column for the pond. Head it like this: {EXAMPLE}.")
        headings, lines = max(found, key=lambda table: sum(map(bool, map(meaning, table[0]))))
        return _sheet(path, headings, list(lines))
    except (csv.Error, UnicodeError) as error:
        raise InputError(f"{path} cannot be read as CSV ({error}): save it again as 'CSV UTF-8'.") from None


Lines = Iterator[tuple[int, list[str]]]


def _lines(text: str, delimiter: str) -> Lines:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        tidied = (" ".join(toml_file.plain(cell).split()) for cell in cells[:MAX_COLUMNS])
        yield reader.line_num, [re.sub(r"""\A(?:="(.*)"|'(\d.*))\Z""", r"\1\2", cell) for cell in tidied]


def _table(lines: Lines) -> tuple[list[str], Lines] | None:
    """The headings, and the lines below them. A title may read like the heading of a list with one column."""
    above = [line for _, line in zip(range(TITLE_LINES), lines, strict=False)]
    best, most = None, 0
    for index, (_, cells) in enumerate(above):
        kinds = {found[0] for cell in cells if len(cell) <= LONGEST_HEADING and (found := meaning(cell))}
        if "name" in kinds and len(kinds) > most:
            best, most = index, len(kinds)
    if best is None:
        return None
    return [cell[:LONGEST_HEADING] for cell in above[best][1]], chain(above[best + 1 :], lines)


def _sheet(path: Path, headings: list[str], lines: list[tuple[int, list[str]]]) -> Sheet:
    columns, unused = _columns(path, headings)
    notes = [f"These columns were not used: {', '.join(unused)}."] if unused else []
    rows: list[Row] = []
    last_full = max((number for number, cells in lines if sum(map(bool, cells)) > 1), default=0)
    for number, cells in lines:
        known = {kind: cell for kind, column in columns.items() for cell in cells[column.index_in_row :][:1]}
        known = {kind: cell for kind, cell in known.items() if plain(cell) not in NOTHING}
        first = next(filter(None, cells), "")
        if not known or all(cell == columns[kind].heading for kind, cell in known.items()):
            continue
        if not rows and "name" not in known and all(unit_of(kind, cell) for kind, cell in known.items()):
            columns |= {kind: columns[kind]._replace(unit=unit_of(kind, cell)) for kind, cell in known.items()}
        elif TOTAL.fullmatch(plain(first)) or _is_remark(
            cells, bool(rows) and number > max(last_full, rows[-1].line + 1)
        ):
            notes.append(f"Line {number} is not a pond, and was left out: {first[:40]!r}.")
        else:
            rows.append(Row(number, _without_dittos(known, rows), any(cells[len(headings) :])))
    return Sheet(columns, rows, notes)


def _without_dittos(cells: dict[str, str], rows: list[Row]) -> dict[str, str]:
    """One with nothing above it stays, and is named as a mistake."""
    above = rows[-1].cells if rows else {}
    return {
        kind: above.get(kind, cell)
        if plain(cell) in DITTO_MARKS or (kind != "name" and plain(cell) in DITTO_WORDS)
        else cell
        for kind, cell in cells.items()
    }


def _is_remark(cells: list[str], stands_apart: bool) -> bool:
    filled = list(filter(None, cells))
    return len(filled) == 1 and (stands_apart or len(filled[0].split()) > 4 or ":" in filled[0] or "```" in filled[0])


def _columns(path: Path, headings: list[str]) -> tuple[dict[str, Column], list[str]]:
    columns: dict[str, Column] = {}
    unused = []
    for index, heading in enumerate(headings):
        if not (found := meaning(heading)):
            unused += [repr(heading)] if heading else []
        elif found[0] not in columns:
            columns[found[0]] = Column(index, heading, found[1])
        else:
            twin = columns[found[0]].heading
            raise InputError(f"{path}: the columns {twin!r} and {heading!r} say the same thing. Remove one of them.")
    return columns, unused
