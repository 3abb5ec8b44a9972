"""Duty hours such as "18:00-06:00" or "Mon-Fri 08:00-17:00", as a set of the week's minutes: one bit for each."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import cache

from gateway.config.schedule import minutes_of

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
DAY, WEEK = 24 * 60, 7 * 24 * 60
ALWAYS = (1 << WEEK) - 1


@cache
def week_of(spans: tuple[str, ...]) -> int:
    """A span that runs over midnight belongs to the day on which it starts."""
    minutes = 0
    for span in spans:
        digit = re.search(r"\d|$", span)
        assert digit
        days, hours = span[: digit.start()], span[digit.start() :]
        try:
            start, end = minutes_of(hours or ("00:00-24:00" if days.strip() else ""))
            for day in _days(days) if days.strip() else range(7):
                minutes |= (1 << ((end - start) % DAY or DAY)) - 1 << day * DAY + start
        except ValueError:
            examples = '"18:00-06:00", "Mon-Fri 08:00-17:00" or "Sat, Sun"'
            raise ValueError(f"the duty {span!r} cannot be read; write it like {examples}") from None
    return (minutes | minutes >> WEEK) & ALWAYS


def minute_of_week(local: datetime) -> int:
    """By the clock on the wall, so an hour that daylight saving repeats is on duty both times."""
    return local.weekday() * DAY + local.hour * 60 + local.minute


def in_words(minutes: int) -> list[str]:
    """The spans that make up part of a week, such as "06:00-18:00 every day" or "Sat 06:00 to Mon 06:00"."""
    bits = f"{minutes:0{WEEK}b}"[::-1]
    daily = bits == bits[:DAY] * 7
    bits, first_free = bits[:DAY] if daily else bits, bits.index("0")
    words = []
    for run in re.finditer("1+", bits[first_free:] + bits[:first_free]):
        start, end = ((first_free + place) % WEEK for place in run.span())
        words.append(f"{_time(start)}-{_time(end)} every day" if daily else f"{_moment(start)} to {_moment(end)}")
    return words


def _days(text: str) -> Iterator[int]:
    for part in re.split(r"[,\s]+", re.sub(r"\s*[-–~]\s*", "-", text.lower()).strip(", ")):
        first, _, last = part.partition("-")
        start, end = _day(first), _day(last or first)
        yield from (day % 7 for day in range(start, start + (end - start) % 7 + 1))


def _day(word: str) -> int:
    (day,) = (index for index, name in enumerate(DAYS) if len(word) >= 3 and name.startswith(word))
    return day


def _time(minute: int) -> str:
    return f"{minute % DAY // 60:02}:{minute % 60:02}"


def _moment(minute: int) -> str:
    return f"{DAYS[minute // DAY][:3].title()} {_time(minute)}"
