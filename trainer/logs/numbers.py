"""Turns cells into numbers, whichever mark they use for decimals."""

import math
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gateway.core.errors import InputError
from trainer.logs.import_report import ImportReport, quoted
from trainer.logs.labels import plain
from trainer.logs.units import Values

SENTINELS = (999.9, 999.99, 6999, 7999, 9999, 32767, 65535)  # the negative ones are out of every range
IN_THOUSANDS = ("turbidity", "light", "pressure")
_SWITCH = dict.fromkeys(("on", "true", "yes", "running", "开", "开启"), 1)
_SWITCH |= dict.fromkeys(("off", "false", "no", "关", "关闭"), 0)
_BLANKS = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-", "--", "---", "/", "*", "unavailable", "unknown")
BLANK_CELLS = sorted({spell(blank) for blank in _BLANKS for spell in (str.lower, str.upper, str.title)} | {"NaN"})
# A reading under the detection limit counts as the limit; a unit may follow.
_READING = re.compile(r"(?i)['<]? ?([-+]?[\d.,]*\d\.?(?:e[-+]?\d+)?) ?(mg/l|ppm|%|°? ?c|° ?f|ntu|ppt|psu|ph)?")
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:{re.escape(mark)}\d{{3}})+") for mark in ".,"}


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark of most of the cells that can be read in one way only."""
    numbers = filter(None, (re.fullmatch(r"[-+]?[\d.,]*\d([.,])\d+", cell) for cell in cells))
    telling = [each[1] for each in numbers if each[0].count(each[1]) == 1 and not _GROUPED[each[1]].fullmatch(each[0])]
    return max(".,", key=telling.count) if telling else None


def numbers_in(cells: Iterable[str], variable: str = "") -> Values:
    """Enough to judge a column by its first rows: no text, no zeros and no sentinels."""
    numbers = (_number(plain(cell), variable, ".", "") for cell in set(cells))
    return np.array([number for number in numbers if 0 < abs(number) < math.inf and abs(number) not in SENTINELS])


def read_numbers(cells: NDArray[Any], variable: str, mark: str | None, title: str, report: ImportReport) -> Values:
    if cells.dtype != object:
        return cells.astype(np.float64, copy=False)
    codes, distinct = pd.factorize(cells)
    texts = [plain(str(cell)).replace("−", "-") for cell in distinct]
    numbers = np.array([*(_number(text, variable, mark, title) for text in texts), np.nan])
    unreadable = [code for code, text in enumerate(texts) if math.isnan(numbers[code]) and text.lower() not in _BLANKS]
    if unreadable:
        report.gap(f"{variable} not a number", np.isin(codes, unreadable).sum(), quoted(texts[unreadable[0]]))
    return numbers[codes]


def _number(text: str, variable: str, mark: str | None, title: str) -> float:
    if variable == "aeration" and text.lower() in _SWITCH:
        return _SWITCH[text.lower()]
    if not (found := _READING.fullmatch(text)):
        return math.nan
    digits = found[1]
    marks = [letter for letter in digits if letter in ".,"]
    if len(set(marks)) == 2:
        digits = digits.replace(marks[0], "")
    elif marks and variable in IN_THOUSANDS and _GROUPED[marks[0]].fullmatch(digits):
        if mark is None and marks == [","]:
            raise InputError(f"{title}: the {variable} {text} can be read in two ways: add --decimal point or comma.")
        if marks != [mark or "."]:
            digits = digits.replace(marks[0], "")
    try:
        return float(digits.replace(",", "."))
    except ValueError:
        return math.nan
