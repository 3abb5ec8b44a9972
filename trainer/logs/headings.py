"""Puts each column's header together from the rows above and below it, and from the units in its cells."""

import re
from dataclasses import replace
from itertools import zip_longest

from gateway.core.quantities import VARIABLES
from trainer.logs.labels import describe, plain

Row = list[str]


def spanned(row: Row, width: int) -> Row:
    """A merged cell is saved as its text followed by empty cells."""
    cells = [*row, *[""] * width][:width]
    for column in range(1, width):
        cells[column] = cells[column] or cells[column - 1]
    return cells


def _is_reading(text: str) -> bool:
    return describe(text).role in VARIABLES and not describe(text).rest


def _may_follow(reading: str, name: str) -> bool:
    """A name with a unit of its own is another quantity."""
    return not describe(name).units or _is_reading(f"{reading} {name}")


def stacked(upper: Row, lower: Row) -> Row:
    """One header from two rows: "Air" over "Temp", "Date" over nothing, or "DO" over the names of ponds."""
    names = []
    for above, span, name in zip_longest(upper, spanned(upper, len(lower)), lower, fillvalue=""):
        if name and _is_reading(f"{above} {name}") and not describe(f"{above} {name}").pond:
            names.append(f"{above} {name}".strip())
        elif name and describe(name).role in (None, "value") and _is_reading(span) and _may_follow(span, name):
            names.append(f"{span} {name}")
        else:
            names.append(name or above)
    return names


def completed(names: Row, above: Row) -> Row:
    """With the word above a column, where that changes what the column is."""
    headers = []
    for name, cell in zip(names, [*above, *[""] * len(names)], strict=False):
        both, label = f"{cell} {name}", describe(name)
        sharper = label.role in VARIABLES and describe(cell).role is None and _is_reading(both)
        headers.append(both if sharper and describe(both) != replace(label, pond=describe(both).pond) else name)
    return headers


def divides(names: Row, below: Row) -> bool:
    """Whether the row below splits a reading's merged cell, as by pond, depth, hour or unit."""
    return any(
        _is_reading(name) and not following and first and second and first != second
        for name, following, first, second in zip(names, [*names[1:], ""], below, below[1:], strict=False)
    )


def with_units(names: Row, below: list[Row], first_rows: list[Row]) -> Row:
    headers = list(names)
    for row in below:
        for column, cell in enumerate(row[: len(names)]):
            if _adds_to(headers[column], cell):
                headers[column] = f"{headers[column]} ({cell.strip('()[]')})".strip()
    for column, header in enumerate(headers):
        if not describe(header).units and (unit := _unit_in_cells(names, first_rows, column)):
            headers[column] = f"{header} ({unit})"
    return headers


def _adds_to(header: str, cell: str) -> bool:
    """Whether a cell below a header gives its unit, or a time's pattern or zone."""
    label = describe(header)
    if label.role in ("time", "date") or not header:
        return bool(re.search(r"yy|utc|gmt|^\(?[A-Z]{1,3}T\)?$|date|time", plain(cell), re.IGNORECASE))
    return bool(label.role in (None, *VARIABLES) and not label.units and describe(f"x {cell}").units)


def _unit_in_cells(names: Row, first_rows: list[Row], column: int) -> str:
    """After the number, or in a column of its own to the right."""
    own, beside = ([row[at] for row in first_rows if at < len(row) and row[at]] for at in (column, column + 1))
    if own and (unit := re.search(r"\d ?(%|°F)$", plain(own[0]))):
        return unit[1]
    if len(set(beside)) != 1:
        return ""
    name = "".join(names[column + 1 : column + 2])
    is_flag = re.fullmatch("[A-Z]", beside[0])
    holds_units = re.search(r"unit|单位", name, re.IGNORECASE) if name else not is_flag
    return beside[0] if holds_units and describe(f"{names[column]} ({beside[0]})").unit else ""
