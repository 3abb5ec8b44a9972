"""Names the ponds: from a column, a sheet, a file, or the user."""

import calendar
import re
from pathlib import Path

import numpy as np

from gateway.core.errors import InputError
from gateway.core.quantities import VARIABLES
from trainer.logs.files import SUFFIXES, Sheet
from trainer.logs.import_report import ImportReport, listing, quoted
from trainer.logs.labels import describe, plain, tidy_name
from trainer.logs.series import Series

_MONTH = "|".join([*calendar.month_name[1:], *calendar.month_abbr[1:], "sept"])
# What tells one download of a pond from the next.
_DOWNLOAD_MARK = re.compile(
    r"(?<![a-z\d])(?:(?:\d\d?[-_.]){0,2}(?:19|20)\d\d(?:[-_.年 ]?\d\d?[月日]?)*(?:[T_ ]?\d{4,6}Z?)?"
    rf"|\d\d[-_.]\d\d[-_.]\d\d|(?:part|export|week|day|log|data)[-_ ]?\d+|{_MONTH}|\d\d?月|copy)(?![a-z\d])|\(\d+\)",
    re.IGNORECASE,
)
_DEFAULT_TAB = re.compile(r"(?:sheet|tabelle|feuil|hoja|planilha|工作表|data|log|readings|export)\W*\d*", re.IGNORECASE)


def _undated(name: str) -> str:
    return _DOWNLOAD_MARK.sub("", name).strip(" -_.")


def _file_name(path: Path) -> str:
    stem = path
    while stem.suffix.lower() in SUFFIXES:
        stem = stem.with_suffix("")
    return tidy_name(_undated(stem.name) or path.resolve().parent.name) or "pond"


def _same_pond(one: Series, other: Series) -> bool:
    """Whether two files overlap with the very same readings."""
    apart = one.time[0] > other.time[-1] or other.time[0] > one.time[-1]
    name = next((name for name in ("do", "saturation") if name in one.values and name in other.values), None)
    if apart or name is None:
        return False
    _, here, there = np.intersect1d(one.time, other.time, return_indices=True)
    mine, theirs = one.values[name][here], other.values[name][there]
    partly = len(here) < max(len(one.time), len(other.time))
    return partly and len(here) > 1 and np.array_equal(mine, theirs, equal_nan=True)


def name_ponds(found: list[Series], wanted: str | None, report: ImportReport) -> dict[str, list[Series]]:
    found = _without_strays(found, report)
    _join_spellings(found, report)
    sheets = {each.table.sheet for each in found}
    for each in found:
        sheet = each.table.sheet
        tab, alone = sheet.tab or "", all(other.tab == sheet.tab for other in sheets if other.path == sheet.path)
        if each.pond is None and _undated(tab) and not (alone and _DEFAULT_TAB.fullmatch(tab)):
            label = describe(tab)
            names_quantity = label.role in VARIABLES and not label.rest
            each.pond = (label.pond or None) if names_quantity else tidy_name(tab)
    if wanted is not None:
        return _only(tidy_name(wanted), found, report)
    unnamed = [each for each in found if each.pond is None]
    for at, each in enumerate(unnamed):
        name = _file_name(each.table.sheet.path)
        twins = (other.pond for other in unnamed[:at] if other.pond == name or _same_pond(each, other))
        each.pond = next(twins, name)
    if unnamed:
        report.notes.append("Where a file does not name its pond, the file's own name is used: --pond gives another.")
    ponds: dict[str, list[Series]] = {}
    for each in found:
        ponds.setdefault(str(each.pond), []).append(each)
    return dict(sorted(ponds.items()))


def _join_spellings(found: list[Series], report: ImportReport) -> None:
    """North, north and "North." are one pond typed three ways, unless they were read at the same times."""
    usual: dict[str, Series] = {}
    for each in sorted(found, key=lambda each: -len(each.time)):
        main = usual.setdefault(plain(each.pond or "").casefold().rstrip(".。"), each)
        if main.pond != each.pond and each.pond and main.pond and not np.isin(each.time, main.time).any():
            report.notes.append(f"The pond {quoted(each.pond)} was taken for {quoted(main.pond)}.")
            each.pond = main.pond


def _without_strays(found: list[Series], report: ImportReport) -> list[Series]:
    """Rows with an empty pond cell belong to the sheet's one pond; among several, nobody knows."""
    names: dict[Sheet, set[str]] = {}
    for each in found:
        names.setdefault(each.table.sheet, set()).update(filter(None, [each.pond]))
    kept = []
    for each in found:
        if each.pond is None and len(names[each.table.sheet]) > 1:
            report.drop("no pond name", len(each.time))
            continue
        each.pond = each.pond or next(iter(names[each.table.sheet]), None)
        kept.append(each)
    return kept


def _only(wanted: str, found: list[Series], report: ImportReport) -> dict[str, list[Series]]:
    if not wanted:
        raise InputError("--pond needs a name.")
    names = sorted({each.pond for each in found if each.pond})
    if wanted in report.emptied - set(names):  # and no other pond may take its name
        return {}
    if wanted in names:
        report.drop("of another pond", sum(len(each.time) for each in found if each.pond not in (None, wanted)))
        return {wanted: [each for each in found if each.pond in (None, wanted)]}
    ponds = {(each.table.sheet.path, each.pond) for each in found}
    if len(ponds) > len({path for path, _ in ponds}):
        raise InputError(f"There is no pond {wanted!r} among {listing(names)}: pick one of these, or leave out --pond.")
    return {wanted: found} if found else {}
