"""Daily spans such as "13:00-14:30". One that ends before it starts runs over midnight."""

import re
from collections.abc import Iterable
from functools import cache

SPAN = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)\s*[-–~]\s*([01]?\d|2[0-3]|24(?=:00)):([0-5]\d)")


@cache
def minutes_of(span: str) -> tuple[int, int]:
    if not (match := SPAN.fullmatch(span.strip())):
        raise ValueError(f'the schedule {span!r} is not a daily span; write it like "13:00-14:30"')
    start, end = (60 * int(match[hour]) + int(match[hour + 1]) for hour in (1, 3))
    if start == end:
        raise ValueError(f'the schedule {span!r} has no length; for all day write "00:00-24:00"')
    return start, end


def is_scheduled(spans: Iterable[str], minute_of_day: int) -> bool:
    return any(
        start <= minute_of_day < end if start < end else not end <= minute_of_day < start
        for start, end in map(minutes_of, spans)
    )
