"""The days that a report covers, on the farm's clock."""

import re
from datetime import date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from gateway.core.errors import InputError
from gateway.store.ledger import Span

MAX_DAYS = 366
OFFERED_MONTHS = 25
YEARS = range(1971, 3000)


class Period(NamedTuple):
    first: date
    last: date

    def dates(self) -> list[date]:
        return [self.first + timedelta(days) for days in range((self.last - self.first).days + 1)]

    def span(self, zone: tzinfo) -> Span:
        return day_span(self.first, zone)[0], day_span(self.last, zone)[1]


def day_span(day: date, zone: tzinfo) -> Span:
    """It has 23 or 25 hours when the clocks change."""
    start, end = (datetime.combine(day + timedelta(days), time(), zone).timestamp() for days in (0, 1))
    return start, end


def date_at(wall: float, zone: tzinfo) -> date:
    return datetime.fromtimestamp(wall, zone).date()


def month_period(text: str) -> Period:
    match = re.fullmatch(r"(\d{4})[-/](0?[1-9]|1[0-2])", text.strip())
    if not match or int(match[1]) not in YEARS:
        raise InputError(f"{text!r} is not a month: write it like 2027-01.")
    first = date(int(match[1]), int(match[2]), 1)
    return Period(first, (first + timedelta(31)).replace(day=1) - timedelta(1))


def days_period(first: date, last: date) -> Period:
    if first.year not in YEARS or last.year not in YEARS:
        raise InputError(f"No gateway has a history from {first} to {last}: check the years.")
    if last < first:
        raise InputError(f"The period would end ({last}) before it begins ({first}): check --from and --to.")
    if (last - first).days >= MAX_DAYS:
        raise InputError(f"A report covers at most {MAX_DAYS} days: make one for each year.")
    return Period(first, last)


def recent_months(now: float, zone: tzinfo) -> list[tuple[str, bool]]:
    """The present one first, each with whether it is the likeliest to be wanted."""
    today = date_at(now, zone)
    months = (divmod(12 * today.year + today.month - 1 - back, 12) for back in range(OFFERED_MONTHS))
    return [(f"{year}-{month + 1:02}", back == (today.day <= 15)) for back, (year, month) in enumerate(months)]
