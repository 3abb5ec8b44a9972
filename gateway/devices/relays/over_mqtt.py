"""What all relays behind the broker have in common."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable

from gateway.config.devices import Aerator
from gateway.devices.relays.deadlines import Deadlines
from gateway.devices.relays.driver import Duty, Sighting
from gateway.system.broker_link import MqttLink
from gateway.system.clock import Clock

ANSWER_SECONDS = 5.0
CHANGE_SECONDS = 2.0
REVERIFY_SECONDS = 600  # settings can change without the relay ever going offline


class MqttRelay(ABC):
    """Subclasses speak the protocol. They run under the lock, and note what they hear in `closed` and `watts`."""

    has_timer = True

    def __init__(self, duty: Duty, link: MqttLink, deadlines: Deadlines, clock: Clock) -> None:
        self.duty, self.relay, self.link = duty, duty.relay, link
        self.closed: bool | None = None  # the relay's own "on"
        self.watts: float | None = None
        self.remark = ""
        self.metered = isinstance(self.relay, Aerator) and self.relay.metered and not self.relay.normally_closed
        self.sets_timer = duty.lease_seconds is not None and not duty.look_only
        self._deadlines, self._clock = deadlines, clock
        self._lock = threading.RLock()
        self._reported: Sighting | None = None
        self._answer_due = self._verdict_due = self._stopped = False
        self._change: tuple[bool, float] | None = None  # the state that was last ordered, and until when it may come
        self._verified_at = clock.now().monotonic

    @abstractmethod
    def listen(self) -> None:
        """Subscribe, through `hear`."""

    @abstractmethod
    def forget_settings(self) -> None: ...

    @abstractmethod
    def ask_settings(self) -> None:
        """Ask for the timer's settings. Whatever comes back wrong is put right."""

    @abstractmethod
    def ask_state(self) -> None: ...

    @abstractmethod
    def send(self, closed: bool, lease_seconds: float | None) -> None:
        """Set the relay, so that it answers with its state. With a lease, it must change back by itself."""

    @property
    @abstractmethod
    def timer_verified(self) -> bool: ...

    @property
    def busy(self) -> bool:
        """What a relay failed to give last time is not waited for."""
        with self._lock:
            last = self._reported or Sighting(True, True)
            # The answer that has come may be to the command before.
            if self._change and self.closed not in (None, self._change[0]) and time.monotonic() < self._change[1]:
                return True
            return (self._answer_due and last.running is not None) or (self._verdict_due and last.timer_verified)

    def start(self) -> None:
        with self._lock:
            self.listen()
            self.link.watch(self.reachable)
            self._await_answer()
            if self.link.connected:
                self.reachable(True)

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            self._answer_due = self._verdict_due = False

    def switch(self, off_seconds: float | None) -> None:
        with self._lock:
            if not self.link.connected:
                self.closed = None
                self._report()
                return
            verified, run = self.timer_verified, off_seconds is None
            self._await_answer()
            if run or verified or self.duty.off_without_timer:
                closed = run != self.relay.normally_closed
                self._change = (closed, time.monotonic() + CHANGE_SECONDS) if closed != self.closed else None
                self.send(closed, off_seconds if verified else None)
            elif self.has_timer or self.closed is None:
                self.ask_state()
            else:
                self.heard_state(self.closed)
            overdue = self._clock.now().monotonic - self._verified_at > REVERIFY_SECONDS
            if self.closed is None or ((overdue or not verified) and not self._verdict_due):
                self._verify(expect_verdict=verified or self.closed is None)

    def reachable(self, reachable: bool) -> None:
        """The broker or the relay came or went. Either way, nothing known of the relay still holds."""
        with self._lock:
            if self._stopped:
                return
            self.closed = self.watts = None
            if reachable:
                self._await_answer()
                self._verify(expect_verdict=True)
                self.ask_state()
            else:
                self._report()

    def hear(self, topic_filter: str, handler: Callable[[bytes], None], also_retained: bool = False) -> None:
        def on_message(_topic: str, payload: bytes, retained: bool) -> None:
            with self._lock:
                if not self._stopped and (also_retained or not retained):
                    handler(payload)

        self.link.subscribe(topic_filter, on_message)

    def heard_state(self, closed: bool) -> None:
        if self.closed is not None and closed != self.closed:
            self.watts = None  # measured before the change
        self.closed = closed
        if self._change and self._change[0] == closed:
            self._change = None
        due, self._answer_due = self._answer_due, False
        self._deadlines.clear(self._no_answer)
        self.review(due)

    def review(self, due: bool = False) -> None:
        """Report what has changed. While settings are being read back, wait: "no timer" would start the motor."""
        if self.closed is None or self._answer_due or (self._verdict_due and not self.timer_verified):
            return
        if due or self._verdict_due or self._sighting() != self._reported:
            self._report()

    def expect_verdict(self) -> None:
        self._verdict_due = True
        self._deadlines.set(self._no_verdict, ANSWER_SECONDS)

    def _verify(self, expect_verdict: bool) -> None:
        if self.duty.lease_seconds is not None and self.has_timer:
            self._verified_at = self._clock.now().monotonic
            if expect_verdict and self.sets_timer:
                self.expect_verdict()
            self.forget_settings()
            self.ask_settings()

    def _await_answer(self) -> None:
        self._answer_due = True
        self._deadlines.set(self._no_answer, ANSWER_SECONDS)

    def _no_answer(self) -> None:
        with self._lock:
            if self._answer_due:
                self.closed = None
                self._report()

    def _no_verdict(self) -> None:
        with self._lock:
            due, self._verdict_due = self._verdict_due, False
            self.review(due)

    def _sighting(self) -> Sighting:
        if self.closed is None:
            return Sighting(None, remark=self.remark)
        running = self.closed != self.relay.normally_closed
        return Sighting(running, self.timer_verified, self.watts if self.metered and running else None, self.remark)

    def _report(self) -> None:
        self._deadlines.clear(self._no_answer)
        self._deadlines.clear(self._no_verdict)
        if self.closed is None:
            self.watts = None
            self.forget_settings()
        self._reported = self._sighting()
        self.duty.report(self._reported)
        self._answer_due = self._verdict_due = False
