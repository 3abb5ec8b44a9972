"""Tells how a table is arranged: which columns name the pond or the quantity, and which times belong to which."""

import re

from trainer.logs.labels import describe
from trainer.logs.layout import Layout


def column_of(role: str, layout: Layout) -> int | None:
    labels = {column: describe(header) for column, header in enumerate(layout.headers)}
    columns = [column for column, label in labels.items() if label.role == role]
    return min(columns, key=lambda column: (not layout.cells(column), labels[column].rank), default=None)


def quantity_column(layout: Layout) -> int | None:
    """Of a long table: the column that says DO in its cells, or else the one that is headed like it."""
    headed = column_of("quantity", layout)
    columns = sorted(range(len(layout.names)), key=lambda column: column != headed)
    return next((at for at in columns if any(describe(cell).role == "do" for cell in set(layout.cells(at)))), headed)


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
