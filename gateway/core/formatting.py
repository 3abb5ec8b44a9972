"""Numbers and times as they stand in messages."""

from datetime import datetime, tzinfo


def mg(value: float) -> str:
    return f"{value:.1f}"


def clock(zone: tzinfo, wall: float) -> str:
    return datetime.fromtimestamp(wall, zone).strftime("%H:%M")


def rough_clock(zone: tzinfo, wall: float) -> str:
    """To the quarter hour: a forecast knows no better."""
    return clock(zone, round(wall / 900) * 900)
