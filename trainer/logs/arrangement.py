"""Tells how a table is arranged: which columns name the pond or the quantity, and which times belong to which."""

import re
import shlex

from gateway.core.quantities import VARIABLES
from trainer.logs.import_report import NoReadingsError, listing, quoted
from trainer.logs.labels import as_reading, describe, squash
from trainer.logs.layout import Layout
from trainer.logs.numbers import numbers_in
from trainer.logs.options import ReadOptions

Chosen = dict[str, int | None]


def column_of(role: str, layout: Layout) -> int | None:
    labels = {column: describe(header) for column, header in enumerate(layout.headers)}
    columns = [column for column, label in labels.items() if label.role == role]
    return min(columns, key=lambda column: (not layout.cells(column), labels[column].rank), default=None)


def long_columns(title: str, layout: Layout, options: ReadOptions, chosen: Chosen, spare: list[int]) -> list[int]:
    """Where each row holds one quantity: the columns of its value, its name and any unit. Their cells show which."""
    given = {squash(name.partition(" (")[0]): role for role, name in options.columns if name}

    def merit(column: int) -> tuple[bool, bool, int]:
        names = {cell for cell in layout.cells(column) if any(map(str.isalpha, cell))}
        roles = {given.get(squash(name.partition(" (")[0])) or describe(name).role for name in names} & set(VARIABLES)
        return "do" in roles, column == headed, len(roles)

    headed, units = column_of("quantity", layout), column_of("unit", layout)
    quantity = max(range(len(layout.names)), key=lambda column: (merit(column), column == units))
    several = len(set(layout.cells(quantity))) > 1
    if chosen.get("do") is not None:  # which must not mix the other quantities into DO
        is_long = several and (merit(quantity)[0] or quantity == units)
        values = _value_columns(layout, quantity, [chosen["do"] or 0] if is_long else [])
    elif (value := chosen.get("value", column_of("value", layout))) is not None:
        values = [value] if value != quantity and (any(merit(quantity)) or quantity == units) else []
    else:
        has_wide = any(as_reading(header).role in VARIABLES for header in layout.headers)
        values = _value_columns(layout, quantity, spare if merit(quantity)[0 if has_wide else 2] else [])
    if len(headers := [layout.headers[at] for at in values]) > 1:
        raise NoReadingsError(
            f"{title} names a quantity in each row, under {quoted(layout.headers[quantity])}, and has numbers under "
            f"{listing(headers)}: choose one, as in --column {shlex.quote(f'value={headers[0]}')}."
        )
    unit = layout.unit_columns.get(values[0], units) if values else None
    return values and [*values, quantity, *([] if unit is None or unit in (*values, quantity) else [unit])]


def _value_columns(layout: Layout, quantity: int, spare: list[int]) -> list[int]:
    """Those with numbers for several quantities. Beside a unit, varying, and with decimals, they are likelier."""
    rows, least = [row for row in layout.first_rows if len(row) > quantity], min(2, len(set(layout.cells(quantity))))
    found = [at for at in spare if len({row[quantity] for row in rows if len(numbers_in(row[at : at + 1]))}) >= least]
    found = [at for at in found if at in layout.unit_columns] or found
    found = [at for at in found if len(numbers_in(layout.cells(at))) > 1] or found
    return [at for at in found if (numbers_in(layout.cells(at)) % 1).any()] or found


def is_written_once(layout: Layout, column: int) -> bool:
    """Merged cells, and people, give a pond's name on its first row only."""
    filled = [any(row[column : column + 1]) for row in layout.first_rows]
    return filled[0] and 2 * sum(filled) <= len(filled)


def under_other_times(layout: Layout, times: list[int]) -> set[int]:
    """Where tables stand side by side: the columns of those whose times are not in the minutes of these."""

    def minutes(column: int) -> list[str]:
        return [re.sub(r"(\d:\d\d):[\d.]+", r"\1", cell) for cell in layout.cells(column)]

    for own in times:
        twins = [column for column, name in enumerate(layout.names) if name and name == layout.names[own]]
        if others := {twin for twin in twins if minutes(twin) not in ([], minutes(own))}:
            ends = zip(twins, [*twins[1:], len(layout.names)], strict=True)
            return {column for twin, end in ends if twin in others for column in range(twin, end)}
    return set()
