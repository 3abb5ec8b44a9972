"""Takes time cells apart into date, time of day and zone, leaving the order of day and month open.

Cells that differ only in their digits have one shape. Each shape is matched once, and the digits of all its cells are
then read as arrays, which is several times faster than `strptime` and lets the spelling change within a column.
"""

import re
from collections import defaultdict
from datetime import tzinfo
from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from trainer.logs.labels import plain
from trainer.logs.zones import NO_OFFSET, named_offset

Integers = NDArray[np.int64]
Timestamps = NDArray[np.void]
# The second of the day, the minutes east of UTC, and whether these were written like +05:30, as in our own logs.
TIMESTAMP = np.dtype([("date", "i4"), ("second", "i4"), ("offset", "i2"), ("is_numeric", "?")], align=True)
DAY = 86_400
MISSING = -1
# A date is kept as one number: its kind, then four, two and two digits.
SETTLED, YEAR_LAST, SHORT_YEAR = 0, 100_000_000, 200_000_000
FIRST_YEAR, LAST_YEAR = 1980, 2099
_LONGEST_CELL = 64
_EXCEL_DAY_OF_1970, _EXCEL_DAYS = 25_569, (32_874, 55_000)
_ZEROS = str.maketrans("123456789", "000000000")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_DATES = (
    r"(?P<year>0000) ?[-/._年] ?(?P<b>00?) ?[-/._月] ?(?P<c>00?)[日.]?",
    r"(?P<b>00?)(?P<mark>[-/.])(?P<c>00?)(?P=mark)(?P<last_year>0000)",
    r"(?P<a>00?)(?P<mark>[-/.])(?P<b>00?)(?P=mark)(?P<c>00)",
    rf"(?P<c>00?)(?:st|nd|rd|th)?[-/. ]*{_MONTH}[-/, ]*(?P<year>0000|00)",
    rf"{_MONTH}[-/ ]*(?P<c>00?)(?:st|nd|rd|th)?[-/, ]+(?P<year>0000|00)",
    rf"(?P<year>0000)[-/ ]*{_MONTH}[-/ ]*(?P<c>00?)",
    r"(?P<year>0000)(?P<b>00)(?P<c>00)",
)
HALF_OF_DAY = r"[ap]\.? ?m\.?|上午|下午"
_CLOCK = (
    rf"(?:(?P<early>{HALF_OF_DAY}) ?)?(?P<hour>00?)(?:(?:[:.h时点]|-(?=00-00))?(?P<minute>00|(?<=[:时点])0)分?"
    r"(?:(?:[:.]|(?<=-00)-)?(?P<second>00|(?<=[:分])0)秒?(?:[.,:](?P<tenth>0)0*)?)?|[时点h])?"
    rf"(?: ?(?P<late>{HALF_OF_DAY}))?"
)
_ZONE = (
    r" ?\(?(?P<zone>[a-z]{1,5})?\)? ?"
    r"(?:(?P<sign>[-+])(?P<zone_hour>00?)(?::?(?P<zone_minute>00))?(?: [a-z]{3,4}| \([a-z ]+\))?)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_PAD = r"""[\s'="]*"""  # also what exports add to keep a spreadsheet from rewriting the time
_BEFORE_CLOCK = r"(?:[t_, :]+| ?- ?| ?(?:星期|周). ?| at |(?<=日))"
_PATTERNS = [
    *(rf"{_WEEKDAY}{date}(?:{_BEFORE_CLOCK}{_CLOCK}{_ZONE})?" for date in _DATES),
    rf"{_CLOCK}{_ZONE}",
    *(rf"{_CLOCK}[, ]+{date}" for date in _DATES),
    rf"{_WEEKDAY}{_MONTH} +(?P<c>00?) {_CLOCK}{_ZONE} (?P<year>0000)",
]
_NUMBER = re.compile(r"\s*\+?0+(?:[.,]0*)?(?:e\+?0+)?\s*", re.IGNORECASE)


def blank_times(count: int) -> Timestamps:
    return np.array([(MISSING, MISSING, NO_OFFSET, False)], TIMESTAMP).repeat(count)


@lru_cache(maxsize=4096)
def _match(shape: str) -> re.Match[str] | None:
    matches = (re.fullmatch(_PAD + pattern + _PAD, shape, re.IGNORECASE) for pattern in _PATTERNS)
    return next(filter(None, matches), None)


def parse_times(cells: list[str], zone: tzinfo | None = None) -> Timestamps:
    """`zone` only settles what an abbreviation such as CST stands for."""
    times = blank_times(len(cells))
    if not (text := "\0".join(cells)).strip("\0"):
        return times
    if not text.isascii():
        text = "\0".join(cells := [plain(cell) for cell in cells])
    codes, shapes = pd.factorize(np.array(text.translate(_ZEROS).split("\0"), dtype=object))
    order = np.argsort(codes, kind="stable")
    every_cell = np.array(cells, dtype=object)
    for shape, rows in zip(shapes, np.split(order, np.cumsum(np.bincount(codes))[:-1]), strict=True):
        if len(shape) > _LONGEST_CELL:
            continue
        if _NUMBER.fullmatch(shape):
            _read_numbers(np.array([float(cell.replace(",", ".")) for cell in every_cell[rows]]), times, rows)
        elif "0" in shape and (match := _match(shape)):
            times[rows] = _read_shape(match, every_cell[rows].tolist(), zone)
    return times


def _read_shape(match: re.Match[str], cells: list[str], zone: tzinfo | None) -> Timestamps:
    letters = np.frombuffer("".join(cells).encode("ascii", "replace"), np.uint8).reshape(len(cells), -1)
    found, times = {name: text for name, text in match.groupdict().items() if text}, blank_times(len(cells))
    number: dict[str, Integers] = defaultdict(lambda: np.zeros(len(cells), np.int64))
    for name in (name for name, text in found.items() if text.isdigit()):
        for place in range(*match.span(name)):
            number[name] = 10 * number[name] + (letters[:, place] - ord("0"))
    if "c" in found:
        times["date"] = _date(found, number)
    if "hour" in found:
        times["second"] = _second(found, number)
        times["date"][times["second"] == MISSING] = MISSING
    if "sign" in found:
        minutes = 60 * number["zone_hour"] + number["zone_minute"]
        times["offset"] = -minutes if found["sign"] == "-" else minutes
        times[minutes > 14 * 60] = blank_times(1)
        times["is_numeric"] = True
    elif "zone" in found:
        times["offset"] = named_offset(found["zone"], zone)
    return times


def _date(found: dict[str, str], number: dict[str, Integers]) -> Integers:
    tail = 100 * (_MONTHS.index(found["month"].lower()) + 1 if "month" in found else number["b"]) + number["c"]
    if "a" in found:
        return SHORT_YEAR + 10_000 * number["a"] + tail
    name, kind = ("year", SETTLED) if "year" in found else ("last_year", YEAR_LAST)
    year = number[name] if len(found[name]) == 4 else full_year(number[name])
    return np.where((year >= FIRST_YEAR) & (year <= LAST_YEAR), kind + 10_000 * year + tail, MISSING)


def _second(found: dict[str, str], number: dict[str, Integers]) -> Integers:
    hour, minute, second = number["hour"], number["minute"], number["second"]
    if half := found.get("early") or found.get("late"):
        hour = np.where(hour <= 12, hour % 12 + (12 if half[0] in "pP下" else 0), hour)
    total = 3600 * hour + 60 * minute + second
    # 24:00 is the midnight that ends a day.
    return np.where((total <= DAY) & (minute < 60) & (second <= 60), total + (number["tenth"] >= 5), MISSING)


def full_year(short: Integers) -> Integers:
    return short + np.where(short >= 69, 1900, 2000)


def _read_numbers(numbers: NDArray[np.float64], times: Timestamps, rows: NDArray[np.intp]) -> None:
    """Their sizes tell the kinds apart: 202401311200, Unix time in any unit, a spreadsheet's days, a share of a day."""
    for digits in (8, 10, 12, 14):
        compact = (numbers >= 1990 * 10 ** (digits - 4)) & (numbers < LAST_YEAR * 10 ** (digits - 4))
        date, clock = np.divmod(numbers[compact].astype(np.int64) * 10 ** (14 - digits), 10**6)
        times["date"][rows[compact]] = date
        times["second"][rows[compact]] = clock_seconds(clock) if digits > 8 else MISSING
    for per_second in (1, 1e3, 1e6, 1e9):
        unix = (numbers >= 1e9 * per_second) & (numbers < 1.99e9 * per_second)
        _set_moments(np.round(numbers[unix] / per_second).astype(np.int64), times, rows[unix])
        times["offset"][rows[unix]] = 0
    excel = (numbers >= _EXCEL_DAYS[0]) & (numbers < _EXCEL_DAYS[1])
    seconds = (numbers[excel] - _EXCEL_DAY_OF_1970) * DAY
    minutes = np.round(seconds / 60) * 60  # five decimals of a day miss the minute by up to half a second
    _set_moments(np.where(abs(seconds - minutes) < 0.9, minutes, seconds.round()).astype(np.int64), times, rows[excel])
    share = numbers < 1
    times["second"][rows[share]] = np.round(numbers[share] * DAY)


def clock_seconds(hhmmss: Integers) -> Integers:
    hour, minute, second = hhmmss // 10_000, hhmmss // 100 % 100, hhmmss % 100
    return np.where((hhmmss >= 0) & (hhmmss <= 240_000) & (minute < 60), 3600 * hour + 60 * minute + second, MISSING)


def _set_moments(seconds: Integers, times: Timestamps, rows: NDArray[np.intp]) -> None:
    codes, days = pd.factorize(seconds // DAY)
    calendar = pd.DatetimeIndex(days.astype("datetime64[D]"))
    times["date"][rows] = np.asarray(10_000 * calendar.year + 100 * calendar.month + calendar.day)[codes]
    times["second"][rows] = seconds % DAY
