"""Time as the daemon sees it. The simulator passes in a faster clock."""

import time
from queue import Empty, SimpleQueue
from typing import TypeVar

from gateway.core.time import Now

T = TypeVar("T")
MAX_SLEEP_SECONDS = 1.0  # the outputs and the watchdog are served between waits


class Clock:
    def now(self) -> Now:
        return Now(time.monotonic(), time.time())

    def wait(self, inbox: "SimpleQueue[T]", until: float, busy: bool) -> T | None:
        """The next item of the inbox, or None at the latest when the monotonic time `until` has come.

        `busy` says that an answer from a device or the forecaster is on its way: a fast clock holds still for it.
        """
        try:
            return inbox.get(timeout=min(MAX_SLEEP_SECONDS, max(0.0, until - time.monotonic())))
        except Empty:
            return None
