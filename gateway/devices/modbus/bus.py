"""The thread that owns one port, and the order in which its devices get their turn."""

import logging
import threading
from abc import ABC, abstractmethod
from collections import deque
from contextlib import suppress

from gateway.config.devices import bridge_of
from gateway.control.probes.quality import MISSES_UNTIL_LOST
from gateway.devices.modbus import make_port
from gateway.devices.modbus.port import ADVICE, BusError, Cause, Port
from gateway.system.clock import Clock

log = logging.getLogger(__name__)

# Until then every poll asks, so that backing off never makes a probe count as lost.
MISSES_BEFORE_BACKOFF = MISSES_UNTIL_LOST
LONGEST_BACKOFF_SECONDS = 20
CLOSING_SECONDS = 5


class BusDevice(ABC):
    """Something on the bus. Each turn ends in `serve` returning, or in `failed`."""

    name: str
    poll_seconds = 0.0  # the least time from one poll to the next
    # Kept by the bus:
    misses, due_at, retry_at = 0, 0.0, 0.0
    cause: Cause | None = None

    @abstractmethod
    def serve(self, port: Port) -> None: ...

    @abstractmethod
    def failed(self, cause: Cause) -> None: ...


class Bus:
    """Switches go first, then the devices that answered last time, then those that did not."""

    def __init__(self, path: str, clock: Clock) -> None:
        self.port = make_port(path)
        self._clock = clock
        self._devices: list[BusDevice] = []
        self._urgent: deque[BusDevice] = deque()
        self._answering: deque[BusDevice] = deque()
        self._doubtful: deque[BusDevice] = deque()
        self._serving: BusDevice | None = None
        self._closing = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name=f"bus {path}", daemon=True)

    @property
    def busy(self) -> bool:
        with self._changed:
            return bool(self._serving or self._urgent or self._answering or self._doubtful)

    def add(self, device: BusDevice) -> None:
        device.due_at = self._clock.now().monotonic + device.poll_seconds
        self._devices.append(device)

    def start(self) -> None:
        if not bridge_of(self.port.path):  # a network may keep the caller waiting
            with suppress(BusError):  # `port.problem` says why, and every turn tries again
                self.port.open()
        self._thread.start()

    def poll(self) -> None:
        """A device that still waits for its turn from the poll before is read once for both."""
        now = self._clock.now().monotonic
        with self._changed:
            if self._answering and self._doubtful:
                # The bus is never idle, so a device that has come back would otherwise wait for ever.
                self._answering.append(self._doubtful.popleft())
            for device in (device for device in self._devices if now >= device.due_at):
                device.due_at = now + device.poll_seconds
                waiting = device in self._answering or device in self._doubtful
                if device.cause and (waiting or now < device.retry_at):
                    device.failed(device.cause)
                elif not waiting:
                    (self._doubtful if device.cause else self._answering).append(device)
            self._changed.notify()

    def serve_next(self, device: BusDevice) -> None:
        """Serve this device next, unless it is silent: a dead relay board must not starve the probes."""
        with self._changed:
            queue = self._doubtful if device.cause in ("silent", "stale") and not self._closing else self._urgent
            if device not in queue:
                queue.append(device)
            self._changed.notify()

    def serve_in_turn(self, device: BusDevice) -> None:
        """Once, behind the switches and the polls that wait."""
        with self._changed:
            self._answering.append(device)
            self._changed.notify()

    def close(self) -> None:
        """Switches that wait are still sent; polls are dropped."""
        with self._changed:
            self._closing = True
            self._changed.notify()

    def join(self) -> None:
        if self._thread.is_alive():
            self._thread.join(CLOSING_SECONDS)

    def _run(self) -> None:
        while device := self._next():
            try:
                device.serve(self.port)
            except BusError as error:
                self._missed(device, error.cause)
            except Exception:
                log.exception("Serving %s failed", device.name)
                self._missed(device, "garbled")
            else:
                self._answered(device)
        self.port.close()

    def _next(self) -> BusDevice | None:
        with self._changed:
            self._serving = None
            while not (queue := self._urgent if self._closing else self._urgent or self._answering or self._doubtful):
                if self._closing:
                    return None
                self._changed.wait()
            self._serving = queue.popleft()
            return self._serving

    def _missed(self, device: BusDevice, cause: Cause) -> None:
        with self._changed:
            device.cause, device.misses = cause, device.misses + 1
            excess = device.misses - MISSES_BEFORE_BACKOFF
            if excess >= 0 and cause != "port":  # trying to reopen a port costs nobody any time
                pause = min(2 ** min(excess + 1, 8), LONGEST_BACKOFF_SECONDS)
                device.retry_at = self._clock.now().monotonic + pause
        device.failed(cause)
        if excess == 0:
            log.warning("Lost %s. %s", device.name, self.port.problem or ADVICE[cause])

    def _answered(self, device: BusDevice) -> None:
        if device.misses >= MISSES_BEFORE_BACKOFF:
            log.info("Found %s again", device.name)
        if device.misses:
            with self._changed:
                device.misses, device.cause, device.retry_at = 0, None, 0.0
