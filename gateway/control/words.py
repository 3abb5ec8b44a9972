"""Numbers and times as they stand in messages."""

from datetime import datetime

from gateway.config.schema import Config
from gateway.control.events import Now


def mg(value: float) -> str:
    return f"{value:.1f}"


def wall_time(monotonic: float, now: Now) -> float:
    return now.wall + monotonic - now.monotonic


def clock(config: Config, wall: float) -> str:
    return datetime.fromtimestamp(wall, config.farm.zone).strftime("%H:%M")


def rough_clock(config: Config, wall: float) -> str:
    """To the quarter hour: a forecast knows no better."""
    return clock(config, round(wall / 900) * 900)
