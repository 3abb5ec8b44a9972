"""Numbers, times and lists as they stand in messages."""

import re
from collections.abc import Sequence
from datetime import date, datetime, tzinfo

from gateway.core.message import Message, counted, say

MAX_LISTED = 8
MONTHS = (
    say("{day} Jan"), say("{day} Feb"), say("{day} Mar"), say("{day} Apr"), say("{day} May"), say("{day} Jun"),
    say("{day} Jul"), say("{day} Aug"), say("{day} Sep"), say("{day} Oct"), say("{day} Nov"), say("{day} Dec"),
)  # fmt: skip


def mg(value: float) -> str:
    return f"{value:.1f}"


def clock(zone: tzinfo, wall: float) -> str:
    return datetime.fromtimestamp(wall, zone).strftime("%H:%M")


def rough_clock(zone: tzinfo, wall: float) -> str:
    """To the quarter hour: a forecast knows no better."""
    return clock(zone, round(wall / 900) * 900)


def day_and_month(day: date) -> Message:
    """With the month's name, since 01-02 is January to some readers and February to others."""
    return Message(MONTHS[day.month - 1].template, {"day": str(day.day)})


def listing(items: Sequence[str | Message], limit: int = MAX_LISTED) -> Message | None:
    """Names in a row, or None for none."""
    if not items:
        return None
    text = say("{parts}", parts=items[0])
    for item in items[1:limit]:
        text = say("{first}, {next}", first=text, next=item)
    if len(items) <= limit:
        return text
    return counted("{names} and {count} more", "{names} and {count} more", len(items) - limit, names=text)


def duration(seconds: float) -> Message:
    minutes = round(seconds / 60)
    if seconds < 60:
        return say("{count} s", count=str(max(0, int(seconds))))
    if minutes < 120:
        return say("{count} min", count=str(minutes))
    if minutes < 48 * 60:
        return say("{count} h", count=f"{round(minutes / 60, 1):g}")
    return counted("{count} day", "{count} days", round(minutes / 1440))


def printable(text: str) -> str:
    """Somebody else's text, on one line and unable to steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).rstrip()
