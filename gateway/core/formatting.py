"""Numbers, times and lists as they stand in messages."""

from collections.abc import Sequence
from datetime import datetime, tzinfo

from gateway.core.message import Message, say

MAX_LISTED = 8


def mg(value: float) -> str:
    return f"{value:.1f}"


def clock(zone: tzinfo, wall: float) -> str:
    return datetime.fromtimestamp(wall, zone).strftime("%H:%M")


def rough_clock(zone: tzinfo, wall: float) -> str:
    """To the quarter hour: a forecast knows no better."""
    return clock(zone, round(wall / 900) * 900)


def listing(items: Sequence[str | Message], limit: int = MAX_LISTED) -> Message | None:
    """Names in a row, or None for none."""
    if not items:
        return None
    text = say("{parts}", parts=items[0])
    for item in items[1:limit]:
        text = say("{first}, {next}", first=text, next=item)
    return text if len(items) <= limit else say("{names} and {count} more", names=text, count=str(len(items) - limit))


def duration(seconds: float) -> Message:
    minutes = round(seconds / 60)
    if seconds < 60:
        return say("{count} s", count=str(max(0, int(seconds))))
    if minutes < 120:
        return say("{count} min", count=str(minutes))
    if minutes < 48 * 60:
        return say("{count} h", count=f"{round(minutes / 60, 1):g}")
    return say("{count} days", count=str(round(minutes / 1440)))
