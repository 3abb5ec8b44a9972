"""A clock that runs a day in seconds, and gives the same run on a slow machine as on a fast one."""

import math
import secrets
import time
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import TypeVar

from gateway.core.time import Now
from gateway.system.clock import Clock, TimeSource

T = TypeVar("T")
GLANCE_SECONDS = 0.005


class FastClock(Clock):
    """Time passes only while the daemon waits with no answer on its way, and then in one step.

    `speed` caps the simulated seconds per real one, and time never passes `stop_at` (monotonic). Any thread may set
    either. Each of `followers` is called after every step, on the daemon's thread, before the daemon wakes.
    """

    def __init__(self, wall: float, speed: float = math.inf) -> None:
        self.speed = speed
        self.boot_id = secrets.token_hex()
        self.time_source: TimeSource = "host"
        self.stop_at = self.longest_step = math.inf
        self.followers: list[Callable[[Now], None]] = []
        self._monotonic = 0.0
        self._epoch = wall
        self._stepped_at = time.monotonic()

    def now(self) -> Now:
        monotonic = self._monotonic
        return Now(monotonic, self._epoch + monotonic)

    def source(self) -> TimeSource:
        return self.time_source

    def jump(self, seconds: float) -> None:
        """Set the wall clock wrong, or right again."""
        self._epoch += seconds

    def wait(self, inbox: "SimpleQueue[T]", until: float, busy: bool) -> T | None:
        """Unlike the real clock it may give None early, since `busy` can end with nothing put in the inbox."""
        target = min(until, self.stop_at, self._monotonic + self.longest_step)
        held = busy or self._monotonic >= self.stop_at
        due = self._stepped_at + (target - self._monotonic) / self.speed
        patience = GLANCE_SECONDS if held else min(0.1, due - time.monotonic())
        try:
            return inbox.get(timeout=0 if until <= self._monotonic else max(0.0, patience))
        except Empty:
            if not held and target > self._monotonic and time.monotonic() >= due:
                # A short delay is made up for, so that the pace holds; a long one is not.
                self._stepped_at = max(due, time.monotonic() - 0.5)
                self._monotonic = target
                for follow in self.followers:
                    follow(self.now())
            return None
