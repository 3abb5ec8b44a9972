"""Phone alerts. The control loop only keeps the books here; sending and listening happen on other threads."""

import logging
import math
import threading
from collections.abc import Callable, Sequence
from functools import partial
from queue import SimpleQueue

from msgspec import Struct
from msgspec.structs import replace

from gateway.config.contacts import Contact
from gateway.core.actions import Action
from gateway.core.alarms import Alarm, AlarmKind
from gateway.core.commands import Acknowledge
from gateway.core.events import Health
from gateway.core.message import Message
from gateway.core.time import Now
from gateway.outputs.phones import compose, digests
from gateway.outputs.phones.heartbeat import Heartbeat
from gateway.outputs.phones.outbox import Digest, Incident, Outbox
from gateway.outputs.phones.replies import ReplyListener
from gateway.outputs.phones.sender import Notification, Receipt, send
from gateway.outputs.protocol import DaemonAccess
from gateway.store.saved import Saved

log = logging.getLogger(__name__)

OUTBOX = Saved("alerts", Outbox)
SETTLE_SECONDS = 120  # after a start, the first readings and forecasts come before any chore
CATCH_UP_SECONDS = 30
FIRST_RETRY_SECONDS = 10
MAX_RETRY_SECONDS = {True: 30, False: 5 * 60}  # by whether the notification has to wake someone
UNREACHABLE_SECONDS = 10 * 60


class Route(Struct):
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


class Phones:
    def __init__(self, daemon: DaemonAccess) -> None:
        self._daemon = daemon
        self._config = config = daemon.config
        self._routes = {contact.name: Route(contact) for contact in config.contacts}
        self._from_threads: SimpleQueue[Callable[[float], None]] = SimpleQueue()
        self._began = daemon.clock.now()
        self._outbox, self._unsaved = Outbox(), False
        if saved := daemon.store.load(OUTBOX, self._take_saved):
            self._take_saved(saved)
        self._catch_up_at = -math.inf
        self._problem: str | None = None
        url = config.alerts.heartbeat_url
        self._heartbeat = Heartbeat(url, 60 * config.alerts.heartbeat_minutes) if url else None

    def handle(self, action: Action) -> None:
        if isinstance(action, Alarm) and self._routes:
            self._unsaved |= self._outbox.note(action, self._daemon.clock.now().monotonic)

    def tick(self) -> None:
        now = self._daemon.clock.now()
        if self._routes:
            self._keep_books(now)
            self._save(now)
            self._send(now)
            self._report(now.monotonic)
        # A call that reaches nobody makes the gateway as good as dead: let the outside service ring instead.
        if self._heartbeat and not self._calls_in_vain(now.monotonic):
            self._heartbeat.tick(now.monotonic)

    def close(self) -> None:
        now = self._daemon.clock.now()
        self._take_results(now.monotonic)
        self._unsaved |= bool(self._outbox.incidents)  # the wall clock may have been set since the last save
        self._save(now)
        for route in self._routes.values():
            if route.listener:
                route.listener.keep(False)

    def _take_saved(self, saved: Outbox) -> None:
        saved.resume(self._daemon.clock.now())
        saved.incidents |= self._outbox.incidents
        self._outbox, self._unsaved = saved, True

    def _save(self, now: Now) -> None:
        if self._unsaved:
            self._outbox.saved, self._unsaved = now, False
            self._daemon.store.save(OUTBOX, self._outbox)

    def _keep_books(self, now: Now) -> None:
        outbox = self._outbox
        if now.monotonic >= self._catch_up_at:
            self._catch_up_at = now.monotonic + CATCH_UP_SECONDS
            self._catch_up()
        self._take_results(now.monotonic)
        reachable = [name for name, route in self._routes.items() if not route.wrong_url]
        self._unsaved |= outbox.escalate(reachable, now.monotonic)
        outbox.tidy(reachable)
        for name, route in self._routes.items():
            if route.listener:
                route.listener.keep(
                    any(incident.alarm.ringing and name in incident.called for incident in outbox.incidents.values())
                )
        settled = now.monotonic - self._began.monotonic >= SETTLE_SECONDS
        if settled and (due := digests.due(self._config, now.wall, outbox.digest_dates)):
            outbox.digest_dates[due[0]] = due[1]
            threading.Thread(target=self._write_digest, args=(due[0],), name="digest", daemon=True).start()

    def _catch_up(self) -> None:
        """A crash can leave the controller's alarms or this outbox ahead, and a slow disk brings alarms back untold."""
        standing = {alarm.id: alarm for alarm in self._daemon.status().alarms}
        for incident in list(self._outbox.incidents.values()):
            standing.setdefault(incident.alarm.id, replace(incident.alarm, active=False))
        for alarm in standing.values():
            self.handle(alarm)

    def _take_results(self, now: float) -> None:
        while not self._from_threads.empty():
            self._from_threads.get()(now)

    def _send(self, now: Now) -> None:
        batch, on_delivery = [], {}
        for name, route in self._routes.items():
            if not (route.busy or route.wrong_url) and (next_up := self._next_notification(route, now)):
                batch.append(next_up[0])
                on_delivery[name] = next_up[1]

        def carry() -> None:
            for receipt in send(batch):
                self._from_threads.put(partial(self._on_receipt, receipt, on_delivery[receipt.contact]))

        if batch:
            threading.Thread(target=carry, name="sender", daemon=True).start()
            for name in on_delivery:
                self._routes[name].busy = True

    def _next_notification(self, route: Route, now: Now) -> tuple[Notification, Callable[[float], None] | None] | None:
        """A notification, and what to note once it is delivered."""
        outbox, contact = self._outbox, route.contact
        if incidents := outbox.due(contact.name, now.monotonic):
            waking = [incident for incident in incidents if incident.wakes]
            fresh = any(incident.changed_at > route.last_failed_at for incident in waking)
            if not (fresh or route.may_try(now.monotonic, bool(waking))):
                return None
            stages = {incident.alarm.id: incident.stage for incident in incidents}
            notification = compose.alarm_notification(self._config, contact, self._worst_first(incidents), now)
            return notification, partial(outbox.delivered, contact.name, stages)
        if (digest := outbox.digest) and contact.name in digest.waiting and route.may_try(now.monotonic):
            notification = compose.digest_notification(self._config, contact, digest, now)
            return notification, lambda _now: digest.waiting.discard(contact.name)
        # Finds a mistyped URL before the night that needs it and, after a restart, where buttons answer.
        awaited = any(contact.name in incident.heard for incident in outbox.incidents.values())
        if not route.checked and (awaited or now.monotonic - self._began.monotonic >= SETTLE_SECONDS):
            return Notification(contact.name, contact.url), None
        return None

    def _worst_first(self, incidents: Sequence[Incident]) -> list[Incident]:
        """With the controller's latest figures. What strikes the whole farm comes before the ponds that it strikes."""
        status = self._daemon.status()
        messages = {alarm.id: alarm.message for alarm in status.alarms}
        for incident in incidents:
            incident.alarm = replace(incident.alarm, message=messages.get(incident.alarm.id, incident.alarm.message))
        rank: dict[str | None, int] = {pond.name: index for index, pond in enumerate(status.ponds)}
        return sorted(
            incidents,
            key=lambda incident: (
                not incident.wakes,
                rank.get(incident.alarm.pond, -1),
                incident.alarm.kind is not AlarmKind.LOW_DO,
            ),
        )

    def _on_receipt(self, receipt: Receipt, on_delivery: Callable[[float], None] | None, now: float) -> None:
        name, route = receipt.contact, self._routes[receipt.contact]
        route.busy, route.checked, route.wrong_url = False, True, receipt.permanent
        if receipt.reply_topic and not route.listener:
            route.listener = ReplyListener(name, receipt.reply_topic, partial(self._hear, name))
        if not (on_delivery or receipt.permanent):
            return
        if receipt.problem and receipt.problem != route.problem:
            log.warning("Cannot reach %s: %s", name, receipt.problem)
        route.problem = receipt.problem
        if receipt.problem:
            route.failures += 1
            route.first_failed_at, route.last_failed_at = min(route.first_failed_at, now), now
        elif on_delivery:
            log.info("Sent a message to %s", name)
            route.failures, route.first_failed_at = 0, math.inf
            on_delivery(now)
            self._unsaved = True

    def _hear(self, contact: str, answer: str) -> None:
        def acknowledge(_now: float) -> None:
            for alarm in self._outbox.answered_by(answer):
                self._daemon.emit(Acknowledge(id=alarm.id, calls=alarm.calls, source="phone", by=contact))

        self._from_threads.put(acknowledge)

    def _write_digest(self, which: str) -> None:
        self._from_threads.put(partial(self._queue_digest, *digests.write(which, self._config, self._daemon.status())))

    def _queue_digest(self, title: Message, lines: tuple[Message, ...], now: float) -> None:
        contacts = self._config.contacts
        readers = {c.name for c in contacts if c.digests or (c.digests is None and c is contacts[0])}
        self._outbox.digest, self._unsaved = Digest(title, lines, now, readers), True

    def _calls_in_vain(self, now: float) -> bool:
        return bool(self._routes) and any(
            incident.wakes and not incident.heard and now - incident.rung_at >= UNREACHABLE_SECONDS
            for incident in self._outbox.incidents.values()
        )

    def _report(self, now: float) -> None:
        down = [f"{name}: {route.problem}" for name, route in self._routes.items() if route.is_down(now)]
        if (problem := "; ".join(down) or None) != self._problem:
            self._problem = problem
            self._daemon.emit(Health(AlarmKind.ALERTS, problem))
