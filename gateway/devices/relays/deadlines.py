"""One thread that notices answers that never came."""

import threading
import time
from collections.abc import Callable


class Deadlines:
    """In real time, whatever the daemon's clock does: it is the network that is waited for."""

    def __init__(self) -> None:
        self._due: dict[Callable[[], None], float] = {}
        self._changed = threading.Condition()
        self._closed = False
        self._thread: threading.Thread | None = None

    def set(self, expire: Callable[[], None], seconds: float) -> None:
        """A deadline that is already running stands."""
        with self._changed:
            self._due.setdefault(expire, time.monotonic() + seconds)
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="relay deadlines", daemon=True)
                self._thread.start()
            self._changed.notify()

    def clear(self, expire: Callable[[], None]) -> None:
        with self._changed:
            self._due.pop(expire, None)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()

    def _run(self) -> None:
        while expire := self._next():
            expire()

    def _next(self) -> Callable[[], None] | None:
        with self._changed:
            while not self._closed:
                first = min(self._due, key=self._due.__getitem__, default=None)
                if first and self._due[first] <= time.monotonic():
                    del self._due[first]
                    return first
                self._changed.wait(self._due[first] - time.monotonic() if first else None)
        return None
