"""Finds a sheet's separator, its header, the unit rows below it and the first row of data."""

import csv
import re
from dataclasses import dataclass
from itertools import chain, islice, tee

from gateway.core.quantities import VARIABLES
from trainer.logs.files import Sheet
from trainer.logs.headings import Row, completed, divides, spanned, stacked, unit_columns, with_given_unit, with_units
from trainer.logs.import_report import NoReadingsError, listing
from trainer.logs.labels import describe, pond_in, squash
from trainer.logs.numbers import decimal_mark
from trainer.logs.options import ReadOptions

HEADER_WITHIN_LINES = 1000
TITLE_WITHIN_LINES = 3
LINES_IN_A_CELL = 20
FIRST_ROWS = 300
LONGEST_LINE = 50_000
DELIMITERS = ",;\t|"
# Columns set apart by spaces; the last pattern keeps a date and its time in one cell.
SPACINGS = (r" {2,}", r" +", r" +(?!\d\d?:\d\d|[AP]M\b)")
_NUMBER_OR_DATE = re.compile(r"[-+<]?[\d.,]*\d(?:[eE][-+]?\d+)?|.{0,12}\d[-/.:年]\d+[-/.:月]\d.*|NAN|NaN")
_DATA_CELL = re.compile(rf"{_NUMBER_OR_DATE.pattern}|.{{0,25}}\d:\d\d.{{0,20}}")
_MOMENT = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[T ]\d\d?:\d\d[\d:.]*(?: ?[AP]M)?")


@dataclass(frozen=True)
class Layout:
    separator: str
    names: list[str]  # as the header row has them
    headers: list[str]  # with the units from the rows below
    groups: list[str]  # from the row above, as where one pond's name spans its columns
    first_rows: list[list[str]]
    data_line: int
    pond: str  # from a title just above
    unit_columns: dict[int, int]
    decimal_mark: str | None
    said_points: bool  # the user has said that the numbers have no decimal commas

    @property
    def delimiter(self) -> str:
        return self.separator if self.separator in DELIMITERS else "\t"

    def cells(self, column: int) -> list[str]:
        return [row[column] for row in self.first_rows if column < len(row) and row[column]]


def delimited(text: str, separator: str) -> str:
    """Text whose columns are set apart by spaces, with tabs in their place."""
    if separator in DELIMITERS:
        return text
    return re.sub(separator, "\t", "\n".join(line.strip() for line in text.split("\n")))


def split_line(line: str, separator: str) -> list[str]:
    delimiter = separator if separator in DELIMITERS else "\t"
    cells = next(csv.reader([delimited(line, separator)], delimiter=delimiter, skipinitialspace=True), [])
    return [" ".join(cell.split()) for cell in cells]


def is_data(row: list[str], share: float) -> bool:
    filled = [cell for cell in row if cell]
    return sum(bool(_DATA_CELL.fullmatch(cell)) for cell in filled) > share * len(filled)


def _header_score(row: list[str], options: ReadOptions) -> tuple[bool, int]:
    """Whether the row names both a time and readings, and how many roles it names in all."""
    unnamed = [cell if describe(cell).role is None else "name" for cell in row] if ":" in "".join(row) else row
    if len(row) < 2 or is_data(unnamed, share=0.34) or any(map(_MOMENT.fullmatch, row)):
        return False, 0
    cells = {squash(cell) for cell in row}
    roles = {describe(cell).role for cell in row} - {None}
    roles |= {role for role, name in options.columns if name and squash(name) in cells}
    return bool(roles & {"time", "date", "day"} and roles & {*VARIABLES, "value"}), len(roles)


def _lines(sheet: Sheet) -> list[str]:
    with sheet.from_line(sheet.first_line) as text:
        lines = list(islice(iter(lambda: text.readline(LONGEST_LINE), ""), HEADER_WITHIN_LINES + FIRST_ROWS))
    if any(len(line) == LONGEST_LINE for line in lines):
        raise NoReadingsError(f"{sheet.title} has a line of over {LONGEST_LINE:,} characters, so it is no log.")
    lines = [line.replace("\0", "").strip("\ufeff\n") for line in lines]
    for at, line in enumerate(lines):  # a cell of several lines is put on its first, and the lines keep their numbers
        if line.count('"') % 2 and re.search(rf'(?:^|[{DELIMITERS}])"[^"]*$', line):
            ends = [end for end in range(at + 1, min(at + LINES_IN_A_CELL, len(lines))) if lines[end].count('"') % 2]
            if ends and not any(_NUMBER_OR_DATE.match(inner) for inner in lines[at + 1 : ends[0]]):
                lines[at : ends[0] + 1] = [" ".join(lines[at : ends[0] + 1]), *[""] * (ends[0] - at)]
    return lines


def _best_header(lines: list[str], separator: str, options: ReadOptions) -> tuple[tuple[bool, int], int]:
    best, best_at, data_rows, has_do = (False, 0), 0, 0, False
    for at, line in enumerate(lines[:HEADER_WITHIN_LINES]):
        if separator in DELIMITERS and separator not in line:
            continue
        row = split_line(line, separator)
        score = _header_score(row, options)
        if score > best:
            best, best_at, data_rows = score, at, 0
            has_do = score[1] > 1 and any(describe(cell).role == "do" for cell in row)
        data_rows += best[0] and is_data(row, share=0.34)
        if data_rows > (0 if has_do else 50):  # this is no table in a preamble
            break
    return best, best_at


def _fits(layout: Layout) -> bool:
    return 2 * sum(len(row) == len(layout.names) for row in layout.first_rows) > len(layout.first_rows)


def _spaced_layout(sheet: Sheet, lines: list[str], options: ReadOptions) -> Layout | None:
    found = [(spacing, *_best_header(lines, spacing, options)) for spacing in SPACINGS]
    layouts = [_layout(sheet, lines, at, spacing, options) for spacing, score, at in found if score[0]]
    layouts = [layout for layout in layouts if layout.first_rows and len(layout.first_rows[0]) > 1]
    if layouts and not any(map(_fits, layouts)):
        raise NoReadingsError(f"{sheet.title} has columns set apart by spaces that do not line up: save it as CSV.")
    return next(filter(_fits, layouts), None)


def find_layout(sheet: Sheet, options: ReadOptions) -> Layout:
    lines = _lines(sheet)
    if not any(line.strip() for line in lines):
        raise NoReadingsError(f"{sheet.title} is empty: export it again.")
    best = {separator: _best_header(lines, separator, options) for separator in DELIMITERS}
    separator, (score, at) = max(best.items(), key=lambda found: found[1][0])
    if not score[0] and score[1] < 2 and (layout := _spaced_layout(sheet, lines, options)):
        return layout
    if not score[1] and any(name.startswith("#") for _, name in options.columns):
        separator = max(reversed(DELIMITERS), key=lambda separator: sum(separator in line for line in lines))
        return _layout(sheet, lines, -1, separator, options)
    if not score[1]:
        first = next(line for line in lines if line.strip())
        raise NoReadingsError(
            f"{sheet.title} has no header that names a time and readings (it starts {listing([first])}): "
            "add a first row such as time,do,temp, or count the columns, as in --column 'time=#1' --column 'do=#2'."
        )
    layout = _layout(sheet, lines, at, separator, options)
    if not layout.first_rows:
        raise NoReadingsError(f"{sheet.title} has no readings below line {sheet.first_line + at}: export it again.")
    return layout


def _header_rows(tab: str, lines: list[str], at: int, separator: str, options: ReadOptions) -> tuple[Row, Row, int]:
    """The row above the header, the names, and the last line that they come from."""
    near = [lines[line] if 0 <= line < len(lines) else "" for line in (at - 1, at, at + 1)]
    above, names, below = (split_line(line, separator) for line in near)
    whole = _header_score(names, options)[0]
    roles = {describe(name).role for name in names}
    for upper in [] if whole and roles & {*VARIABLES, "quantity"} else [above, [tab]]:
        if (both := stacked(upper, names)) != names and _header_score(both, options)[0]:
            return above, both, at
    splits = divides(names, below) and not any(_NUMBER_OR_DATE.fullmatch(cell) for cell in below)
    goes_on = splits or not (whole or is_data(below, share=0))
    if goes_on and _header_score(both := stacked(names, below), options)[0]:
        return names, both, at + 1
    return above, completed(names, above), at


def _layout(sheet: Sheet, lines: list[str], at: int, separator: str, options: ReadOptions) -> Layout:
    """`at` is the line of the header, or -1 for a table whose columns the user has given by number."""
    above, names, at = _header_rows(sheet.tab or "", lines, at, separator, options) if at >= 0 else ([], [], at)
    below, again = tee(split_line(line, separator) for line in lines[at + 1 :])
    starts = (is_data(row, share=0) if names else len(row) > 1 and is_data(row, share=0.5) for row in again)
    first = next((number for number, is_start in enumerate(starts) if is_start), len(lines))
    unit_rows, first_rows = list(islice(below, first))[:3], list(islice(filter(any, below), FIRST_ROWS))
    numbers = [f"#{column + 1}" for column in range(max(map(len, [names, *first_rows])))]
    names = _with_unnamed_time(names, first_rows) or numbers
    units = unit_columns(names, first_rows)
    headers = with_units(names, unit_rows, first_rows, units)
    units = {column: unit for column, unit in units.items() if unit < len(names)}
    headers = [with_given_unit(options, *spellings) for spellings in zip(headers, names, numbers, strict=False)]
    titles = [split_line(line, separator) for line in lines[max(0, at - TITLE_WITHIN_LINES) : max(0, at)]]
    pond = next((name for row in reversed(titles) if row and (name := pond_in(row[0]))), "")
    mark = {"point": ".", "comma": ",", None: None}[options.decimal] or decimal_mark(chain(*first_rows))
    groups, line = spanned(above, len(names)), sheet.first_line + at + 1 + first
    return Layout(separator, names, headers, groups, first_rows, line, pond, units, mark, options.decimal == "point")


def _with_unnamed_time(names: list[str], rows: list[list[str]]) -> list[str]:
    """A header is one name short where R numbers the rows, or where a comma parts each date from its time of day."""
    roles = [describe(name).role for name in names]
    if rows and "time" in roles and "date" not in roles and all(len(row) == len(names) + 1 for row in rows):
        at = roles.index("time")
        if all(re.match(r"\d\d?:\d\d", row[at + 1]) for row in rows):
            return [*names[:at], "date", *names[at:]]
        if all(row[0].isdecimal() and _MOMENT.match(row[at + 1]) and not _MOMENT.match(row[at]) for row in rows):
            return ["", *names]
    return names
