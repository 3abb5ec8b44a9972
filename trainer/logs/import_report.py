"""The report of an import: what it understood, what it left out, and what it doubts."""

from collections import Counter
from dataclasses import dataclass, field
from typing import SupportsInt

from gateway.core.errors import InputError


class NoReadingsError(InputError):
    """A file or sheet holds no log. Beside others in a folder or workbook, it is passed over."""


class DoubtError(InputError):
    """Its arguments are the cause, a remedy, and better remedies with the options that would have to work for each."""


@dataclass
class ImportReport:
    rows: int = 0
    meanings: dict[str, list[tuple[str, str]]] = field(default_factory=dict)  # sheet -> each role and its column
    ponds: list[str] = field(default_factory=list)  # a line about each
    dropped: Counter[str] = field(default_factory=Counter)  # reason -> rows
    gaps: Counter[str] = field(default_factory=Counter)  # reason -> values
    examples: dict[str, str] = field(default_factory=dict)
    emptied: set[str] = field(default_factory=set)  # ponds of which some table lost every row
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def explain(self, sheet: str, found: str, meaning: str) -> None:
        self.meanings.setdefault(sheet, []).extend([(found, meaning)] if meaning else [])

    def drop(self, reason: str, rows: SupportsInt, example: str = "") -> None:
        self._count(self.dropped, reason, rows, example)

    def gap(self, reason: str, values: SupportsInt, example: str = "") -> None:
        self._count(self.gaps, reason, values, example)

    def _count(self, counter: Counter[str], reason: str, count: SupportsInt, example: str) -> None:
        if count:
            counter[reason] += int(count)
            self.examples.setdefault(reason, f", such as {example}" if example else "")


def quoted(text: str, longest: int = 60) -> str:
    """A cell or a name, safe to print."""
    return repr(text if len(text) <= longest else text[: longest - 1] + "…")


def listing(texts: list[str], most: int = 40) -> str:
    texts = [text for text in texts if text]
    more = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(quoted(text) for text in texts[:most]) + more
