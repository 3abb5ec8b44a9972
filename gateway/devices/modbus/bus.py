"""The thread that owns one port, and the order in which its devices get their turn."""

import logging
import threading
from abc import ABC, abstractmethod
from collections import Counter, deque
from contextlib import suppress

from gateway.control.probes.quality import MISSES_UNTIL_LOST
from gateway.devices.modbus.port import ADVICE, BusError, Cause, Port, Station
from gateway.system.clock import Clock

log = logging.getLogger(__name__)

# Until then every poll asks, so that backing off never makes a probe count as lost.
MISSES_BEFORE_BACKOFF = MISSES_UNTIL_LOST
LONGEST_BACKOFF_SECONDS = 20
CLOSING_SECONDS = 5


class Unit(ABC):
    """Something on the bus. Each turn ends in `serve` returning, or in `failed`."""

    name: str
    station: Station

    @abstractmethod
    def serve(self, port: Port) -> None: ...

    @abstractmethod
    def failed(self, cause: Cause) -> None: ...


class Bus:
    """Commands go first, then the devices that answered last time, then those that did not."""

    def __init__(self, path: str, clock: Clock) -> None:
        self.port = Port(path)
        self._clock = clock
        self._commands: deque[Unit] = deque()
        self._answering: deque[Unit] = deque()
        self._doubtful: deque[Unit] = deque()
        self._serving: Unit | None = None
        self._misses: Counter[Unit] = Counter()
        self._causes: dict[Unit, Cause] = {}
        self._retry_at: dict[Unit, float] = {}
        self._closing = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name=f"bus {path}", daemon=True)

    @property
    def busy(self) -> bool:
        with self._changed:
            return bool(self._serving or self._commands or self._answering or self._doubtful)

    def start(self) -> None:
        with suppress(BusError):  # `port.problem` says why, and every turn tries again
            self.port.open()
        self._thread.start()

    def poll(self, units: list[Unit]) -> None:
        now = self._clock.now().monotonic
        with self._changed:
            if self._answering and self._doubtful:
                # The bus is never idle, so a device that has come back would otherwise wait for ever.
                self._answering.append(self._doubtful.popleft())
            for unit in units:
                waiting = unit in self._answering or unit in self._doubtful
                if unit in self._causes and (waiting or now < self._retry_at.get(unit, now)):
                    unit.failed(self._causes[unit])
                elif not waiting:
                    (self._doubtful if unit in self._causes else self._answering).append(unit)
            self._changed.notify()

    def command(self, unit: Unit) -> None:
        """Serve this unit next, unless it is silent: a dead relay board must not starve the probes."""
        with self._changed:
            queue = self._doubtful if self._causes.get(unit) == "silent" and not self._closing else self._commands
            if unit not in queue:
                queue.append(unit)
            self._changed.notify()

    def close(self) -> None:
        """Commands that wait are still sent; polls are dropped."""
        with self._changed:
            self._closing = True
            self._changed.notify()

    def join(self) -> None:
        if self._thread.is_alive():
            self._thread.join(CLOSING_SECONDS)

    def _run(self) -> None:
        while unit := self._next():
            try:
                unit.serve(self.port)
            except BusError as error:
                self._missed(unit, error.cause)
            except Exception:
                log.exception("Serving %s failed", unit.name)
                self._missed(unit, "garbled")
            else:
                self._answered(unit)
        self.port.close()

    def _next(self) -> Unit | None:
        with self._changed:
            self._serving = None
            while not (queue := self._commands if self._closing else self._first_queue()):
                if self._closing:
                    return None
                self._changed.wait()
            self._serving = queue.popleft()
            return self._serving

    def _first_queue(self) -> deque[Unit]:
        return self._commands or self._answering or self._doubtful

    def _missed(self, unit: Unit, cause: Cause) -> None:
        with self._changed:
            self._causes[unit] = cause
            self._misses[unit] += 1
            excess = self._misses[unit] - MISSES_BEFORE_BACKOFF
            if excess >= 0 and cause != "port":  # trying to reopen a port costs nobody any time
                pause = min(2 ** min(excess + 1, 8), LONGEST_BACKOFF_SECONDS)
                self._retry_at[unit] = self._clock.now().monotonic + pause
        unit.failed(cause)
        if excess == 0:
            log.warning("Lost %s. %s", unit.name, self.port.problem or ADVICE[cause])

    def _answered(self, unit: Unit) -> None:
        if unit in self._causes:
            with self._changed:
                del self._causes[unit]
                self._retry_at.pop(unit, None)
                misses = self._misses.pop(unit)
            if misses >= MISSES_BEFORE_BACKOFF:
                log.info("Found %s again", unit.name)
