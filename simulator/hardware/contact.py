"""A relay's contact, its timer, and the aerator behind it."""

import threading
import time
from collections import deque
from collections.abc import Callable

Now = Callable[[], float]  # monotonic seconds, real or simulated


class Contact:
    """The timer is looked at whenever the contact is, so it keeps pace with any clock.

    Faults: `stuck` keeps the contact as it is, and `tripped` stops the aerator behind a contact that says "run".
    """

    def __init__(self, now: Now = time.monotonic, normally_closed: bool = False, kw: float = 1.5) -> None:
        self.now, self.normally_closed, self.kw = now, normally_closed, kw
        self.stuck = self.tripped = False
        self.history: deque[tuple[float, bool]] = deque(maxlen=10_000)  # when it changed, and whether to "run"
        self.timer: tuple[float, bool] | None = None  # when it will change by itself, and to what
        self.on_timer: Callable[[], None] = lambda: None
        self._on = False
        self._lock = threading.RLock()

    @property
    def on(self) -> bool:
        """Whether the relay is energised."""
        with self._lock:
            timer = self.timer
            if expired := timer is not None and self.now() >= timer[0]:
                assert timer
                self.timer = None
                self._move(*timer)
        if expired:
            self.on_timer()
        return self._on

    @property
    def running(self) -> bool:
        """Whether the aerator turns."""
        return self.on != self.normally_closed and not self.tripped

    @property
    def watts(self) -> float:
        return 1000 * self.kw * self.running

    def set(self, on: bool, back_after: float | None = None) -> None:
        _ = self.on
        with self._lock:
            now = self.now()
            self.timer = None if back_after is None else (now + back_after, not on)
            self._move(now, on)

    def _move(self, when: float, on: bool) -> None:
        if on != self._on and not self.stuck:
            self._on = on
            self.history.append((when, on != self.normally_closed))
