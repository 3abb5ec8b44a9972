"""Finds a sheet's separator, its header, the unit rows below it and the first row of data."""

import csv
import re
from dataclasses import dataclass
from itertools import islice

from gateway.columns import VARIABLES
from trainer.logs.account import NoReadingsError, listing
from trainer.logs.labels import describe, plain, squash
from trainer.logs.options import ReadOptions
from trainer.logs.sources import Sheet

HEADER_WITHIN_LINES = 1000
SAMPLE_ROWS = 300
LONGEST_LINE = 50_000
DELIMITERS = ",;\t|"
# Columns set apart by spaces; the last pattern keeps a date and its time in one cell.
SPACINGS = (r" {2,}", r" +", r" +(?!\d\d?:\d\d|[AP]M\b)")
_DATA_CELL = re.compile(
    r"[-+<]?[\d.,]*\d(?:[eE][-+]?\d+)?|.{0,12}\d[-/.:年]\d+[-/.:月]\d.*|.{0,25}\d:\d\d.{0,20}|NAN|NaN"
)


@dataclass(frozen=True)
class Layout:
    separator: str
    names: list[str]  # as the header row has them
    headers: list[str]  # with the units from the rows below
    groups: list[str]  # from the row above, as where one pond's name spans its columns
    sample: list[list[str]]
    data_line: int

    @property
    def delimiter(self) -> str:
        return self.separator if self.separator in DELIMITERS else "\t"

    def cells(self, column: int) -> list[str]:
        return [row[column] for row in self.sample if column < len(row) and row[column]]

    def columns_text(self) -> str:
        return listing([header for header in self.headers if header])


def delimited(text: str, separator: str) -> str:
    """Text whose columns are set apart by spaces, with tabs in their place."""
    if separator in DELIMITERS:
        return text
    return re.sub(separator, "\t", "\n".join(line.strip() for line in text.split("\n")))


def _split(line: str, separator: str) -> list[str]:
    delimiter = separator if separator in DELIMITERS else "\t"
    cells = next(csv.reader([delimited(line, separator)], delimiter=delimiter, skipinitialspace=True), [])
    return [" ".join(cell.split()) for cell in cells]


def is_data(row: list[str], share: float) -> bool:
    filled = [cell for cell in row if cell]
    return sum(bool(_DATA_CELL.fullmatch(cell)) for cell in filled) > share * len(filled)


def _header_score(row: list[str], options: ReadOptions) -> tuple[bool, int]:
    """Whether the row names both a time and readings, and how many roles it names in all."""
    if len(row) < 2 or is_data(row, share=0.34):
        return False, 0
    cells = {squash(cell) for cell in row}
    roles = {describe(cell).role for cell in row} - {None}
    roles |= {role for role, name in options.columns if name and squash(name) in cells}
    return bool(roles & {"time", "date", "day"} and roles & {*VARIABLES, "value"}), len(roles)


def _lines(sheet: Sheet) -> list[str]:
    with sheet.from_line(sheet.first_line) as text:
        lines = list(islice(iter(lambda: text.readline(LONGEST_LINE), ""), HEADER_WITHIN_LINES + SAMPLE_ROWS))
    if any(len(line) == LONGEST_LINE for line in lines):
        raise NoReadingsError(f"{sheet.title} has a line of over {LONGEST_LINE:,} characters, so it is no log.")
    return [line.replace("\0", "").strip("\ufeff\n") for line in lines]


def _best_header(lines: list[str], separator: str, options: ReadOptions) -> tuple[tuple[bool, int], int]:
    best, best_at, data_rows, has_do = (False, 0), 0, 0, False
    for at, line in enumerate(lines[:HEADER_WITHIN_LINES]):
        if separator in DELIMITERS and separator not in line:
            continue
        row = _split(line, separator)
        score = _header_score(row, options)
        if score > best:
            best, best_at, data_rows = score, at, 0
            has_do = score[1] > 1 and any(describe(cell).role == "do" for cell in row)
        data_rows += best[0] and is_data(row, share=0.34)
        if data_rows > (0 if has_do else 50):  # this is no table in a preamble
            break
    return best, best_at


def _fits(layout: Layout) -> bool:
    return 2 * sum(len(row) == len(layout.names) for row in layout.sample) > len(layout.sample)


def _spaced_layout(sheet: Sheet, lines: list[str], options: ReadOptions) -> Layout | None:
    found = [(spacing, *_best_header(lines, spacing, options)) for spacing in SPACINGS]
    layouts = [_layout(sheet, lines, at, spacing) for spacing, score, at in found if score[0]]
    layouts = [layout for layout in layouts if layout.sample and len(layout.sample[0]) > 1]
    if layouts and not any(map(_fits, layouts)):
        raise NoReadingsError(f"{sheet.title} has columns set apart by spaces that do not line up: save it as CSV.")
    return next(filter(_fits, layouts), None)


def find_layout(sheet: Sheet, options: ReadOptions) -> Layout:
    lines = _lines(sheet)
    if not any(line.strip() for line in lines):
        raise NoReadingsError(f"{sheet.title} is empty: export it again.")
    (score, at), separator = max(
        ((_best_header(lines, separator, options), separator) for separator in DELIMITERS),
        key=lambda found: found[0][0],
    )
    if not score[0] and score[1] < 2 and (layout := _spaced_layout(sheet, lines, options)):
        return layout
    if not score[1]:
        first = next(line for line in lines if line.strip())
        raise NoReadingsError(
            f"{sheet.title} has no header that names a time and readings (it starts {listing([first])}): "
            "add a first row such as time,do,temp."
        )
    layout = _layout(sheet, lines, at, separator)
    if not layout.sample:
        raise NoReadingsError(
            f"{sheet.title} has a header on line {sheet.first_line + at} but no readings: export it again."
        )
    return layout


def _layout(sheet: Sheet, lines: list[str], at: int, separator: str) -> Layout:
    names = _split(lines[at], separator)
    below = [_split(line, separator) for line in lines[at + 1 :]]
    first = next((number for number, row in enumerate(below) if is_data(row, share=0)), len(below))
    headers = list(names)
    for row in below[: min(first, 3)]:
        for column, cell in enumerate(row[: len(names)]):
            if _adds_to(headers[column], cell):
                headers[column] = f"{headers[column]} ({cell.strip('()[]')})".strip()
    above = _split(lines[at - 1], separator) if at else []
    groups = [""] * len(names)
    for column, cell in enumerate(above[: len(names)]):
        if cell:
            groups[column:] = [cell] * (len(names) - column)
    sample = [row for row in below[first:] if any(row)][:SAMPLE_ROWS]
    for column, header in enumerate(headers):
        first_cell = next((row[column] for row in sample if column < len(row) and row[column]), "")
        if (unit := re.search(r"\d ?(%|°F)$", plain(first_cell))) and not describe(header).units:
            headers[column] = f"{header} ({unit[1]})"
    return Layout(separator, names, headers, groups, sample, sheet.first_line + at + 1 + first)


def _adds_to(header: str, cell: str) -> bool:
    """Whether a cell below a header gives its unit, or a time's pattern or zone."""
    label = describe(header)
    if label.role in ("time", "date") or not header:
        return bool(re.search(r"yy|utc|gmt|^\(?[A-Z]{1,3}T\)?$|date|time", plain(cell), re.IGNORECASE))
    return bool(label.role in (None, *VARIABLES) and not label.units and describe(f"x {cell}").units)
