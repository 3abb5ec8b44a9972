"""Phone alerts. The control loop only keeps the books here; sending and listening happen on other threads."""

import logging
import math
import threading
from collections.abc import Callable, Sequence
from functools import partial
from queue import SimpleQueue
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from gateway.config.outputs import Contact
from gateway.core.commands import Acknowledge
from gateway.core.events import Health
from gateway.core.message import Message
from gateway.core.status import Alarm
from gateway.core.time import Now
from gateway.outputs.phones import compose, digests
from gateway.outputs.phones.heartbeat import Heartbeat
from gateway.outputs.phones.outbox import Case, Digest, Outbox
from gateway.outputs.phones.replies import ReplyListener
from gateway.outputs.phones.sender import Letter, Receipt, post

if TYPE_CHECKING:
    from gateway.outputs.protocol import Guard, News

log = logging.getLogger(__name__)

STORE_KEY = "alerts"
SETTLE_SECONDS = 120  # after a start, the first readings and forecasts come before any chore
CATCH_UP_SECONDS = 30
FIRST_RETRY_SECONDS = 10
MAX_RETRY_SECONDS = {True: 30, False: 5 * 60}  # by whether the letter has to wake someone
UNREACHABLE_SECONDS = 10 * 60


class Line(Struct):
    """The way to one contact."""

    contact: Contact
    busy: bool = False
    checked: bool = False
    wrong_url: bool = False
    problem: str | None = None
    failures: int = 0
    first_failed_at: float = math.inf
    last_failed_at: float = -math.inf
    listener: ReplyListener | None = None

    def may_try(self, now: float, urgent: bool = False) -> bool:
        pause = min(FIRST_RETRY_SECONDS << min(self.failures, 10) >> 1, MAX_RETRY_SECONDS[urgent])
        return not self.failures or now - self.last_failed_at >= pause

    def is_down(self, now: float) -> bool:
        return self.wrong_url or now - self.first_failed_at >= UNREACHABLE_SECONDS


class Alerts:
    def __init__(self, guard: "Guard") -> None:
        self._guard = guard
        self._config = config = guard.config
        self._lines = {contact.name: Line(contact) for contact in config.contacts}
        self._from_threads: SimpleQueue[Callable[[float], None]] = SimpleQueue()
        self._began = guard.clock.now()
        self._outbox = self._recall()
        self._unsaved = False
        self._catch_up_at = -math.inf
        self._problem: str | None = None
        url = config.alerts.heartbeat_url
        self._heartbeat = Heartbeat(url, 60 * config.alerts.heartbeat_minutes) if url else None

    def tell(self, news: "News") -> None:
        if isinstance(news, Alarm) and self._lines:
            self._unsaved |= self._outbox.note(news, self._guard.clock.now().monotonic)

    def tick(self) -> None:
        now = self._guard.clock.now()
        if self._lines:
            self._keep_books(now)
            self._save(now)
            self._send(now)
            self._report(now.monotonic)
        # A call that reaches nobody makes the gateway as good as dead: let the outside service ring instead.
        if self._heartbeat and not self._calls_in_vain(now.monotonic):
            self._heartbeat.tick(now.monotonic)

    def close(self) -> None:
        now = self._guard.clock.now()
        self._take_results(now.monotonic)
        self._unsaved |= bool(self._outbox.cases)  # the wall clock may have been set since the last save
        self._save(now)
        for line in self._lines.values():
            if line.listener:
                line.listener.keep(False)

    def _recall(self) -> Outbox:
        try:
            outbox = msgspec.json.decode(self._guard.store.recall(STORE_KEY) or b"{}", type=Outbox)
        except msgspec.DecodeError:
            log.warning("The saved alerts cannot be read; standing alarms will be sent again")
            outbox = Outbox()
        outbox.resume(self._began)
        return outbox

    def _save(self, now: Now) -> None:
        if self._unsaved:
            self._outbox.saved, self._unsaved = now, False
            self._guard.store.remember(STORE_KEY, msgspec.json.encode(self._outbox))

    def _keep_books(self, now: Now) -> None:
        outbox = self._outbox
        if now.monotonic >= self._catch_up_at:
            self._catch_up_at = now.monotonic + CATCH_UP_SECONDS
            self._catch_up()
        self._take_results(now.monotonic)
        reachable = [name for name, line in self._lines.items() if not line.wrong_url]
        self._unsaved |= outbox.escalate(reachable, now.monotonic)
        outbox.tidy(reachable)
        for name, line in self._lines.items():
            if line.listener:
                line.listener.keep(any(case.alarm.ringing and name in case.called for case in outbox.cases.values()))
        settled = now.monotonic - self._began.monotonic >= SETTLE_SECONDS
        if settled and (due := digests.due(self._config, now.wall, outbox.digest_dates)):
            outbox.digest_dates[due[0]] = due[1]
            threading.Thread(target=self._write_digest, args=(due[0],), name="digest", daemon=True).start()

    def _catch_up(self) -> None:
        """A crash can leave the controller's alarms or this outbox ahead, and a slow disk brings alarms back untold."""
        standing = {alarm.id: alarm for alarm in self._guard.status().alarms}
        for case in list(self._outbox.cases.values()):
            standing.setdefault(case.alarm.id, replace(case.alarm, active=False))
        for alarm in standing.values():
            self.tell(alarm)

    def _take_results(self, now: float) -> None:
        while not self._from_threads.empty():
            self._from_threads.get()(now)

    def _send(self, now: Now) -> None:
        batch, on_delivery = [], {}
        for name, line in self._lines.items():
            if not (line.busy or line.wrong_url) and (next_up := self._next_letter(line, now)):
                batch.append(next_up[0])
                on_delivery[name] = next_up[1]

        def carry() -> None:
            for receipt in post(batch):
                self._from_threads.put(partial(self._on_receipt, receipt, on_delivery[receipt.contact]))

        if batch:
            threading.Thread(target=carry, name="post", daemon=True).start()
            for name in on_delivery:
                self._lines[name].busy = True

    def _next_letter(self, line: Line, now: Now) -> tuple[Letter, Callable[[float], None] | None] | None:
        """A letter, and what to note once it is delivered."""
        outbox, contact = self._outbox, line.contact
        if cases := outbox.due(contact.name, now.monotonic):
            waking = [case for case in cases if case.wakes]
            fresh = any(case.changed_at > line.last_failed_at for case in waking)
            if not (fresh or line.may_try(now.monotonic, bool(waking))):
                return None
            stages = {case.alarm.id: case.stage for case in cases}
            letter = compose.alarm_letter(self._config, contact, self._worst_first(cases), now)
            return letter, partial(outbox.delivered, contact.name, stages)
        if (digest := outbox.digest) and contact.name in digest.waiting and line.may_try(now.monotonic):
            letter = compose.digest_letter(self._config, contact, digest, now)
            return letter, lambda _now: digest.waiting.discard(contact.name)
        # Finds a mistyped URL before the night that needs it and, after a restart, where buttons answer.
        awaited = any(contact.name in case.heard for case in outbox.cases.values())
        if not line.checked and (awaited or now.monotonic - self._began.monotonic >= SETTLE_SECONDS):
            return Letter(contact.name, contact.url), None
        return None

    def _worst_first(self, cases: Sequence[Case]) -> list[Case]:
        """With the controller's latest figures. What strikes the whole farm comes before the ponds that it strikes."""
        status = self._guard.status()
        messages = {alarm.id: alarm.message for alarm in status.alarms}
        for case in cases:
            case.alarm = replace(case.alarm, message=messages.get(case.alarm.id, case.alarm.message))
        rank: dict[str | None, int] = {pond.name: index for index, pond in enumerate(status.ponds)}
        return sorted(
            cases, key=lambda case: (not case.wakes, rank.get(case.alarm.pond, -1), case.alarm.kind != "low_do")
        )

    def _on_receipt(self, receipt: Receipt, on_delivery: Callable[[float], None] | None, now: float) -> None:
        name, line = receipt.contact, self._lines[receipt.contact]
        line.busy, line.checked, line.wrong_url = False, True, receipt.permanent
        if receipt.reply_topic and not line.listener:
            line.listener = ReplyListener(name, receipt.reply_topic, partial(self._hear, name))
        if not (on_delivery or receipt.permanent):
            return
        if receipt.problem and receipt.problem != line.problem:
            log.warning("Cannot reach %s: %s", name, receipt.problem)
        line.problem = receipt.problem
        if receipt.problem:
            line.failures += 1
            line.first_failed_at, line.last_failed_at = min(line.first_failed_at, now), now
        elif on_delivery:
            log.info("Sent a message to %s", name)
            line.failures, line.first_failed_at = 0, math.inf
            on_delivery(now)
            self._unsaved = True

    def _hear(self, contact: str, answer: str) -> None:
        def acknowledge(_now: float) -> None:
            for alarm_id in self._outbox.answered_by(answer):
                self._guard.emit(Acknowledge(id=alarm_id, source="phone", by=contact))

        self._from_threads.put(acknowledge)

    def _write_digest(self, which: str) -> None:
        self._from_threads.put(partial(self._queue_digest, *digests.write(which, self._config, self._guard.status())))

    def _queue_digest(self, title: Message, lines: tuple[Message, ...], now: float) -> None:
        contacts = self._config.contacts
        readers = {c.name for c in contacts if c.digests or (c.digests is None and c is contacts[0])}
        self._outbox.digest, self._unsaved = Digest(title, lines, now, readers), True

    def _calls_in_vain(self, now: float) -> bool:
        return bool(self._lines) and any(
            case.wakes and not case.heard and now - case.rung_at >= UNREACHABLE_SECONDS
            for case in self._outbox.cases.values()
        )

    def _report(self, now: float) -> None:
        down = [f"{name}: {line.problem}" for name, line in self._lines.items() if line.is_down(now)]
        if (problem := "; ".join(down) or None) != self._problem:
            self._problem = problem
            self._guard.emit(Health("alerts", problem))
