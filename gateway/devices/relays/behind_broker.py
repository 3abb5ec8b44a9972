"""What all relays behind the broker have in common."""

import threading
import time
from abc import abstractmethod
from collections.abc import Callable

from gateway.config.devices import Aerator
from gateway.devices.connections import Connections
from gateway.devices.relays.driver import Driver, Load, RelayState, Report

ANSWER_SECONDS = 5.0
CHANGE_SECONDS = 2.0
REVERIFY_SECONDS = 600  # settings can change without the relay ever going offline


class BrokerRelay(Driver):
    """Subclasses speak the protocol. They run under the lock, and note what they hear in `closed` and `watts`."""

    def __init__(self, load: Load, connections: Connections, report: Report) -> None:
        super().__init__(load, connections, report)
        self.link = connections.broker()
        self.closed: bool | None = None  # the relay's own "on"
        self.watts: float | None = None
        self.remark = ""
        self.tripped = self.rebooted = False  # why the load is off; they end when it runs
        self.metered = isinstance(self.relay, Aerator) and self.relay.metered and not self.relay.normally_closed
        self.sets_timer = load.lease_seconds is not None and not load.read_only
        self._deadlines, self.clock = connections.deadlines, connections.clock
        self._lock = threading.RLock()
        self._reported: RelayState | None = None
        self._answer_due = self._settings_due = self._stopped = False
        self._change: tuple[bool, float] | None = None  # the state that was last sent, and until when it may come
        self._verified_at = self.clock.now().monotonic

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

    def is_blocked(self, closed: bool) -> bool:
        """Whether setting the relay so would harm another aerator."""
        return False

    @property
    def busy(self) -> bool:
        """What a relay failed to give last time is not waited for."""
        with self._lock:
            last = self._reported or RelayState(True, True)
            # The answer that has come may be to the switch before.
            if self._change and self.closed not in (None, self._change[0]) and time.monotonic() < self._change[1]:
                return True
            return (self._answer_due and last.running is not None) or (self._settings_due and last.timer_verified)

    def start(self) -> None:
        with self._lock:
            self.listen()
            self.link.watch(self.reachable)
            self.await_answer()
            if self.link.connected:
                self.reachable(True)

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            self._answer_due = self._settings_due = False

    def switch(self, off_seconds: float | None) -> None:
        with self._lock:
            if not self.link.connected:
                self.closed = None
                self._report()
                return
            verified, run = self.timer_verified, off_seconds is None
            self.await_answer()
            closed = run != self.relay.normally_closed
            if self.tripped or self.is_blocked(closed):
                # Even "off" would end in a start. Only a person who has seen the aerator may reset a trip.
                self.ask_state()
            elif run or verified or self.load.off_without_timer:
                self._change = (closed, time.monotonic() + CHANGE_SECONDS) if closed != self.closed else None
                self.rebooted = self.rebooted and run
                self.send(closed, off_seconds if verified else None)
            elif self.has_timer or self.closed is None:
                self.ask_state()
            else:
                self.heard_state(self.closed)
            overdue = self.clock.now().monotonic - self._verified_at > REVERIFY_SECONDS
            if self.closed is None or ((overdue or not verified) and not self._settings_due):
                self._verify(expect_settings=verified or self.closed is None)

    def reachable(self, reachable: bool) -> None:
        """The broker or the relay came or went. Either way, nothing known of the relay still holds."""
        with self._lock:
            if self._stopped:
                return
            self.closed = self.watts = None
            if reachable:
                self.await_answer()
                self._verify(expect_settings=True)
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
        if closed != self.relay.normally_closed:
            self.tripped = self.rebooted = False
        if self._change and self._change[0] == closed:
            self._change = None
        due, self._answer_due = self._answer_due, False
        self._deadlines.clear(self._no_answer)
        self.review(due)

    def heard_nonsense(self, remark: str) -> None:
        """It answers, but its word on the load cannot be believed."""
        self.remark, self.closed = remark, None
        if self._answer_due or self._state() != self._reported:
            self._report()

    def review(self, due: bool = False) -> None:
        """Report what has changed. While settings are being read back, wait: "no timer" would start the aerator."""
        if self.closed is None or self._answer_due or (self._settings_due and not self.timer_verified):
            return
        if due or self._settings_due or self._state() != self._reported:
            self._report()

    def expect_settings(self) -> None:
        self._settings_due = True
        self._deadlines.set(self._no_settings, ANSWER_SECONDS)

    def _verify(self, expect_settings: bool) -> None:
        if self.load.lease_seconds is not None and self.has_timer:
            self._verified_at = self.clock.now().monotonic
            if expect_settings and self.sets_timer:
                self.expect_settings()
            self.forget_settings()
            self.ask_settings()

    def await_answer(self) -> None:
        self._answer_due = True
        self._deadlines.set(self._no_answer, ANSWER_SECONDS)

    def _no_answer(self) -> None:
        with self._lock:
            if self._answer_due:
                self.closed = None
                self._report()

    def _no_settings(self) -> None:
        with self._lock:
            due, self._settings_due = self._settings_due, False
            self.review(due)

    def _state(self) -> RelayState:
        if self.closed is None:
            return RelayState(None, remark=self.remark)
        running = self.closed != self.relay.normally_closed
        watts = self.watts if self.metered and running else None
        return RelayState(running, self.timer_verified, watts, self.remark, self.tripped, self.rebooted)

    def _report(self) -> None:
        self._deadlines.clear(self._no_answer)
        self._deadlines.clear(self._no_settings)
        if self.closed is None:
            self.watts = None
            self.forget_settings()
        self._reported = self._state()
        self.report(self._reported)
        self._answer_due = self._settings_due = False
