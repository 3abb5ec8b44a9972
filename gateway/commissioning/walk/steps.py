"""What a step of the walk can come to."""

import time
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from gateway.commissioning.access import Gateway
from gateway.core.status import FarmStatus

GLANCE_SECONDS = 0.2
LONGEST_GLANCE_SECONDS = 60  # more than this is the clock being set

T = TypeVar("T")


class Proof(NamedTuple):
    passed: bool
    found: str
    swapped_with: tuple[str, str] | None = None  # the pond and name of a device that is then wrong as well


class NotTriedError(Exception):
    """The step shows nothing either way, and is offered again next time."""


def watch(gateway: Gateway, seconds: float, found: Callable[[FarmStatus], T]) -> T:
    """The first true result, or else the last, within so many seconds of the daemon's clock."""
    status = gateway.status()
    while not (result := found(status)) and seconds > 0:
        time.sleep(GLANCE_SECONDS)
        before, status = status.time, gateway.status()
        seconds -= min(abs(status.time - before), LONGEST_GLANCE_SECONDS)
    return result
