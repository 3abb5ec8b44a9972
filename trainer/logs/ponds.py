"""Names the ponds: from a column, a sheet, a file, or the user."""

import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gateway.core.errors import InputError
from gateway.core.quantities import VARIABLES
from trainer.logs.account import Account, listing, quoted
from trainer.logs.labels import describe, plain
from trainer.logs.sources import SUFFIXES, Sheet
from trainer.logs.units import Values
from trainer.logs.zones import Seconds

MOST_PONDS = 5000
_MONTH = (
    r"jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    r"|nov(?:ember)?|dec(?:ember)?"
)
# What tells one download of a pond from the next.
_INSTALMENT = re.compile(
    r"(?<![a-z\d])(?:(?:\d\d?[-_.]){0,2}(?:19|20)\d\d(?:[-_.年 ]?\d\d?[月日]?)*(?:[T_ ]?\d{4,6}Z?)?"
    rf"|\d\d[-_.]\d\d[-_.]\d\d|(?:part|export|week|day|log|data)[-_ ]?\d+|{_MONTH}|\d\d?月|copy)(?![a-z\d])|\(\d+\)",
    re.IGNORECASE,
)
_DEFAULT_TAB = re.compile(r"(?:sheet|tabelle|feuil|hoja|planilha|工作表|data|log|readings|export)\W*\d*", re.IGNORECASE)


@dataclass
class Part:
    """One pond's readings from one sheet, in the log's units."""

    sheet: Sheet
    pond: str | None
    time: Seconds
    values: dict[str, Values]
    possible_pond_columns: list[str]


def tidy_name(name: str) -> str:
    """One spelling for accents, and nothing that a terminal would obey."""
    name = re.sub(r"\x1b\[[\d;]*m", "", unicodedata.normalize("NFC", name))
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ufeff\ud800-\udfff]+", " ", name).strip()


def _lasting(name: str) -> str:
    return _INSTALMENT.sub("", name).strip(" -_.")


def _file_name(path: Path) -> str:
    stem = path
    while stem.suffix.lower() in SUFFIXES:
        stem = stem.with_suffix("")
    return tidy_name(_lasting(stem.name) or path.resolve().parent.name) or "pond"


def _same_pond(one: Part, other: Part) -> bool:
    """Whether two files overlap with the very same readings."""
    if (
        "do" not in one.values
        or "do" not in other.values
        or one.time[0] > other.time[-1]
        or other.time[0] > one.time[-1]
    ):
        return False
    _, here, there = np.intersect1d(one.time, other.time, return_indices=True)
    mine, theirs = one.values["do"][here], other.values["do"][there]
    partly = len(here) < max(len(one.time), len(other.time))
    return partly and len(here) > 1 and np.array_equal(mine, theirs, equal_nan=True)


def name_ponds(parts: list[Part], wanted: str | None, account: Account) -> dict[str, list[Part]]:
    parts = _without_strays(parts, account)
    _join_spellings(parts, account)
    for part in parts:
        tab = part.sheet.tab
        beside_others = tab and any(p.sheet.path == part.sheet.path and p.sheet.tab != tab for p in parts)
        if part.pond is None and tab and _lasting(tab) and (beside_others or not _DEFAULT_TAB.fullmatch(tab)):
            label = describe(tab)
            names_quantity = label.role in VARIABLES and not label.rest
            part.pond = (label.pond or None) if names_quantity else tidy_name(tab)
    if wanted is not None:
        return _only(tidy_name(wanted), parts, account)
    unnamed = [part for part in parts if part.pond is None]
    for at, part in enumerate(unnamed):
        name = _file_name(part.sheet.path)
        twins = (other.pond for other in unnamed[:at] if other.pond == name or _same_pond(part, other))
        part.pond = next(twins, name)
    if unnamed:
        account.notes.append("Where a file does not name its pond, the file's own name is used: --pond gives another.")
    ponds: dict[str, list[Part]] = {}
    for part in parts:
        ponds.setdefault(str(part.pond), []).append(part)
    return dict(sorted(ponds.items()))


def _join_spellings(parts: list[Part], account: Account) -> None:
    """North, north and "North." are one pond typed three ways, unless they were read at the same times."""
    usual: dict[str, Part] = {}
    for part in sorted(parts, key=lambda part: -len(part.time)):
        main = usual.setdefault(plain(part.pond or "").casefold().rstrip(".。"), part)
        if main.pond != part.pond and part.pond and main.pond and not np.isin(part.time, main.time).any():
            account.notes.append(f"The pond {quoted(part.pond)} was taken for {quoted(main.pond)}.")
            part.pond = main.pond


def _without_strays(parts: list[Part], account: Account) -> list[Part]:
    """Rows with an empty pond cell belong to the sheet's one pond; among several, nobody knows."""
    names: dict[Sheet, set[str]] = {}
    for part in parts:
        names.setdefault(part.sheet, set()).update(filter(None, [part.pond]))
    kept = []
    for part in parts:
        if part.pond is None and len(names[part.sheet]) > 1:
            account.drop("no pond name", len(part.time))
            continue
        part.pond = part.pond or next(iter(names[part.sheet]), None)
        kept.append(part)
    return kept


def _only(wanted: str, parts: list[Part], account: Account) -> dict[str, list[Part]]:
    if not wanted:
        raise InputError("--pond needs a name.")
    names = sorted({part.pond for part in parts if part.pond})
    if wanted in names:
        account.drop("of another pond", sum(len(part.time) for part in parts if part.pond not in (None, wanted)))
        return {wanted: [part for part in parts if part.pond in (None, wanted)]}
    if len({(part.sheet.path, part.pond) for part in parts}) > len({part.sheet.path for part in parts}):
        raise InputError(f"There is no pond {wanted!r} among {listing(names)}: pick one of these, or leave out --pond.")
    return {wanted: parts}
