"""Puts each column's header together from the rows above and below it, and from the units in its cells."""

import re
from dataclasses import replace
from itertools import zip_longest
from statistics import mode

from gateway.core.quantities import VARIABLES
from trainer.logs.labels import describe, plain, squash
from trainer.logs.options import ReadOptions

Row = list[str]


def spanned(row: Row, width: int) -> Row:
    """A merged cell is saved as its text followed by empty cells."""
    cells = [*row, *[""] * width][:width]
    for column in range(1, width):
        cells[column] = cells[column] or cells[column - 1]
    return cells


def _is_reading(text: str) -> bool:
    return describe(text).role in VARIABLES and not describe(text).rest


def stacked(upper: Row, lower: Row) -> Row:
    """One header from two rows: "Air" over "Temp", "Date" over nothing, or "DO" over the names of ponds."""
    names = []
    for above, span, name in zip_longest(upper, spanned(upper, len(lower)), lower, fillvalue=""):
        may_follow = not describe(name).units or _is_reading(f"{span} {name}")  # or its unit is of something else
        if name and _is_reading(f"{above} {name}") and not describe(f"{above} {name}").pond:
            names.append(f"{above} {name}".strip())
        elif name and describe(name).role in (None, "value") and _is_reading(span) and may_follow:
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
    merged = (at for at, name in enumerate(names) if _is_reading(name) and not any(names[at + 1 : at + 2]))
    return any(len(set(below[at : at + 2]) - {""}) == 2 for at in merged)


def with_units(names: Row, below: list[Row], first_rows: list[Row], units: dict[int, int]) -> Row:
    headers = list(names)
    for row in below:
        for column, cell in enumerate(row[: len(names)]):
            if _adds_to(headers[column], cell):
                headers[column] = f"{headers[column]} ({cell.strip('()[]')})".strip()
    for column, (header, *cells) in enumerate(zip_longest(headers, *first_rows, fillvalue="")):
        if column in units:
            unit = mode(filter(None, ("".join(row[units[column] :][:1]) for row in first_rows)))
        else:
            unit = "".join(re.findall(r"\d ?(%|°F)$", plain(next(filter(None, cells), ""))))
        if unit and column < len(headers) and not describe(header).units:
            headers[column] = f"{header} ({unit})"
    return headers


def with_given_unit(options: ReadOptions, header: str, *aliases: str) -> str:
    """--column 'do=field1 (%)' gives a unit to the column headed field1."""
    for _, name in options.columns:
        bare, _, unit = name.rpartition(" (")
        if bare and bare in (header, *aliases) and describe(f"x ({unit}").units:
            return name
    return header


def _adds_to(header: str, cell: str) -> bool:
    """Whether a cell below a header gives its unit, or a time's pattern or zone."""
    label = describe(header)
    if label.role in ("time", "date") or not header:
        return bool(re.search(r"yy|utc|gmt|^\(?[A-Z]{1,3}T\)?$|date|time", plain(cell), re.IGNORECASE))
    return bool(label.role in (None, *VARIABLES) and not label.units and describe(f"x {cell}").units)


def unit_columns(names: Row, first_rows: list[Row]) -> dict[int, int]:
    """For each column whose unit is in another: "DO units" anywhere, or a column of units just to its right."""
    found = {}
    for at, (name, *cells) in enumerate(zip_longest(names, *first_rows, fillvalue="")):
        bare = re.sub(r"(?i)units?|单位", "", name)
        if at and (bare != name or not name) and (unit := next(filter(None, cells), "")):
            owner = next((own for own, other in enumerate(names) if squash(other) == squash(bare) != ""), at - 1)
            label = describe(f"{''.join(names[owner : owner + 1])} ({unit})")
            is_flag = not name and re.fullmatch("[A-Z]", unit)
            if (label.unit or (name and label.units)) and not is_flag and not unit[0].isdigit():
                found[owner] = at
    return found
