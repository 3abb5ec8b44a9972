"""Phone alerts. The control loop only keeps the books here; sending and listening happen on other threads."""

import logging
import math
import threading
from collections.abc import Callable
from datetime import datetime
from functools import partial
from queue import SimpleQueue
from typing import TYPE_CHECKING

from msgspec.structs import replace

from gateway.config.contacts import digest_readers
from gateway.config.duty import minute_of_week
from gateway.core.actions import Action
from gateway.core.alarms import Alarm, AlarmKind
from gateway.core.commands import Acknowledge
from gateway.core.events import Health
from gateway.core.message import Message, say
from gateway.core.time import Now
from gateway.outputs.phones import digests
from gateway.outputs.phones.compose import Composer, standing
from gateway.outputs.phones.escalation import Rota, escalate
from gateway.outputs.phones.heartbeat import Heartbeat
from gateway.outputs.phones.outbox import REPEAT_SECONDS, Digest, Incident, Outbox
from gateway.outputs.phones.replies import ReplyListener
from gateway.outputs.phones.routes import UNREACHABLE_SECONDS, Route, route_key, routes_to
from gateway.outputs.phones.sender import Notification, Receipt, send
from gateway.outputs.protocol import DaemonAccess
from gateway.store.saved import Saved

if TYPE_CHECKING:
    from gateway.outputs.phones.modem import ModemLink

log = logging.getLogger(__name__)

OUTBOX = Saved("alerts", Outbox)
SETTLE_SECONDS = 120  # after a start, the first readings and forecasts come before any chore
CATCH_UP_SECONDS = 30

Step = Callable[[float], None]  # done on the control loop, with the monotonic time


class Phones:
    """With `drill`, every notification says that it is one."""

    def __init__(self, daemon: DaemonAccess, drill: bool = False) -> None:
        self._daemon = daemon
        self._config = config = daemon.config
        self._composer = Composer(config, drill)
        self._routes_to = {contact.name: routes_to(contact, config.modem) for contact in config.contacts}
        self._routes = [route for routes in self._routes_to.values() for route in routes]
        self._listeners: dict[str, ReplyListener] = {}
        self._from_threads: SimpleQueue[Step] = SimpleQueue()
        self._began = daemon.clock.now()
        self._outbox, self._unsaved = Outbox(), False
        if saved := daemon.store.load(OUTBOX, self._take_saved):
            self._take_saved(saved)
        self._catch_up_at = -math.inf
        self._standing: set[AlarmKind] = set()
        self._rota = Rota(config.contacts, 0, False)
        self._problem: Message | None = None
        self._reminded_at: dict[str, float] = {}
        url = config.alerts.heartbeat_url
        self._heartbeat = Heartbeat(url, 60 * config.alerts.heartbeat_minutes) if url else None
        self._modem: ModemLink | None = None
        if config.modem and any(contact.phone for contact in config.contacts):
            from gateway.outputs.phones import modem

            self._modem = modem.ModemLink(daemon, config.modem, self._from_threads.put, self._on_sms)

    def handle(self, action: Action) -> None:
        if isinstance(action, Alarm) and self._routes:
            self._unsaved |= self._outbox.note(action, self._daemon.clock.now().monotonic)

    def tick(self) -> None:
        now = self._daemon.clock.now()
        if self._routes:
            self._keep_books(now)
            self._save(now)
            self._send_by_url(now)
            if self._modem:
                self._use_modem(self._modem, now)
            self._report()
        # A call that reaches nobody makes the gateway as good as dead: let the outside service ring instead.
        if self._heartbeat and not self._calls_in_vain(now.monotonic):
            self._heartbeat.tick(now.monotonic)

    def close(self) -> None:
        if self._modem:
            self._modem.close()
        now = self._daemon.clock.now()
        self._take_results(now.monotonic)
        self._unsaved |= bool(self._outbox.incidents)  # the wall clock may have been set since the last save
        self._save(now)
        for listener in self._listeners.values():
            listener.keep(False)

    def _take_saved(self, saved: Outbox) -> None:
        saved.resume(self._daemon.clock.now())
        saved.incidents |= self._outbox.incidents
        self._outbox, self._unsaved = saved, True
        for route in self._routes:
            if problem := saved.unreached.get(route.fingerprint):
                route.problem, route.is_down = problem, True

    def _save(self, now: Now) -> None:
        if self._unsaved:
            self._outbox.saved, self._unsaved = now, False
            self._daemon.store.save(OUTBOX, self._outbox)

    def _keep_books(self, now: Now) -> None:
        outbox = self._outbox
        if now.monotonic >= self._catch_up_at:
            self._catch_up_at = now.monotonic + CATCH_UP_SECONDS
            self._catch_up()
            # After a crash, the time since the last save counts as the length of the stop.
            is_old = now.monotonic - outbox.saved.monotonic >= REPEAT_SECONDS
            self._unsaved |= is_old and any(incident.wakes for incident in outbox.incidents.values())
            self._begin_digest(now)
        self._take_results(now.monotonic)
        if outbox.incidents:
            self._escalate(now)
        for name, listener in self._listeners.items():
            listener.keep(any(name in incident.called or name in incident.heard for incident in outbox.ringing()))

    def _begin_digest(self, now: Now) -> None:
        if not digest_readers(self._config.contacts):
            return
        settled, written = now.monotonic - self._began.monotonic >= SETTLE_SECONDS, self._outbox.digest_dates
        if settled and (due := digests.due(self._config, now.wall, written, self._daemon.status)):
            written[due[0]] = due[1]
            threading.Thread(target=self._write_digest, args=(due[0],), name="digest", daemon=True).start()

    def _catch_up(self) -> None:
        """A crash can leave the controller's alarms or this outbox ahead, and a slow disk brings alarms back untold."""
        alarms = {alarm.id: alarm for alarm in self._daemon.status().alarms}
        self._standing = {alarm.kind for alarm in alarms.values() if alarm.active}
        for alarm in alarms.values():
            self.handle(alarm)
        for incident in list(self._outbox.incidents.values()):
            if incident.alarm.id not in alarms:
                self.handle(replace(incident.alarm, active=False))

    def _take_results(self, now: float) -> None:
        while not self._from_threads.empty():
            self._from_threads.get()(now)

    def _escalate(self, now: Now) -> None:
        minute = minute_of_week(datetime.fromtimestamp(now.wall, self._config.farm.zone))
        if self._rota.moment != (moment := (minute, AlarmKind.CLOCK in self._standing)):
            self._rota = Rota(self._config.contacts, *moment)
        usable = {name: [route for route in routes if not route.wrong_url] for name, routes in self._routes_to.items()}
        for incident in self._outbox.incidents.values():
            self._unsaved |= escalate(incident, self._rota, usable, now.monotonic)
        self._outbox.tidy([route for routes in usable.values() for route in routes], now.monotonic)

    def _due(self, route: Route, now: Now) -> list[Incident]:
        incidents = self._outbox.due(route, route.contact.name in self._rota.on_duty, now.monotonic)
        waking = [incident for incident in incidents if incident.wakes]
        is_fresh = any(incident.called[route.key] > route.last_failed_at for incident in waking)
        return incidents if is_fresh or route.may_try(now.monotonic, bool(waking)) else []

    def _due_digest(self, route: Route, now: Now) -> Digest | None:
        digest = self._outbox.digest
        return digest if digest and route.key in digest.waiting and route.may_try(now.monotonic) else None

    def _worst_first(self, route: Route, incidents: list[Incident]) -> list[Incident]:
        """With the controller's latest figures. News comes before reminders, and the whole farm before its ponds."""
        status = self._daemon.status()
        latest = {alarm.id: alarm for alarm in status.alarms}
        for incident in incidents:
            if alarm := latest.get(incident.alarm.id):
                incident.take_figures(alarm)
        rank: dict[str | None, int] = {pond.name: index for index, pond in enumerate(status.ponds)}
        return sorted(
            incidents,
            key=lambda incident: (
                standing(incident),
                incident.is_known_to(route),
                not incident.was_critical,
                rank.get(incident.alarm.pond, -1),
                incident.alarm.kind is not AlarmKind.LOW_DO,
            ),
        )

    def _is_reserve(self, route: Route, incidents: list[Incident]) -> bool:
        waking = [incident.alarm for incident in incidents if incident.wakes]
        return bool(waking) and not any(self._rota.is_duty_of(route.contact, alarm) for alarm in waking)

    def _send_by_url(self, now: Now) -> None:
        ready = [route for route in self._routes if route.channel == "url" and not (route.busy or route.wrong_url)]
        batch = {route.key: (route, *next_up) for route in ready if (next_up := self._next_notification(route, now))}

        def carry() -> None:
            for receipt in send([notification for _route, notification, _delivered in batch.values()]):
                route, _notification, delivered = batch[receipt.contact]
                self._from_threads.put(partial(self._on_receipt, route, receipt, delivered))

        if batch:
            threading.Thread(target=carry, name="sender", daemon=True).start()
            for route, *_ in batch.values():
                route.busy = True

    def _next_notification(self, route: Route, now: Now) -> tuple[Notification, Step | None] | None:
        """A notification, and what to note once it is delivered."""
        composer, outbox, contact = self._composer, self._outbox, route.contact
        if incidents := self._due(route, now):
            in_reserve = self._is_reserve(route, incidents)
            notification = composer.alarm_notification(route, self._worst_first(route, incidents), in_reserve, now)
            return notification, outbox.on_delivery(route, incidents)
        if digest := self._due_digest(route, now):
            return composer.notification(contact, composer.digest(digest, now)), partial(digest.delivered, route.key)
        # Finds a mistyped URL before the night that needs it and, after a restart, where buttons answer.
        awaited = any(route.key in incident.heard for incident in outbox.incidents.values())
        is_suspect = AlarmKind.ALERTS in self._standing
        if not route.checked and (awaited or is_suspect or now.monotonic - self._began.monotonic >= SETTLE_SECONDS):
            return Notification(contact.name, contact.url or ""), None
        return None

    def _use_modem(self, modem: "ModemLink", now: Now) -> None:
        ringing = self._outbox.ringing()
        routes = [route for route in self._routes if route.channel != "url"]
        if not any(route.busy and route.key in each.called for route in routes for each in ringing):
            modem.hang_up()
        if awaited := [incident for incident in ringing if incident.codes]:
            modem.look_for_replies(now, any(incident.wakes for incident in awaited))
        if not modem.busy:
            # It serves one at a time: what wakes goes first, and then whoever has waited longest, SMS before call.
            due = [(route, incidents) for route in routes if (incidents := self._due(route, now))]
            due.sort(key=lambda each: (not each[1][0].wakes, self._routes_to[each[0].contact.name][-1].tried_at))
            readers = [(route, digest) for route in routes if (digest := self._due_digest(route, now))]
            if due:
                self._alarm_by_modem(modem, *due[0], now)
            elif readers:
                route, digest = readers[0]
                sms = self._composer.sms(route.contact, self._composer.digest(digest, now))
                done = self._depart(route, partial(digest.delivered, route.key), now)
                modem.send(route.contact.phone or "", sms.text, done)
        modem.do_chores(now)

    def _alarm_by_modem(self, modem: "ModemLink", route: Route, incidents: list[Incident], now: Now) -> None:
        phone = route.contact.phone or ""
        if route.channel == "call":
            delivered = self._outbox.on_delivery(route, incidents)
            modem.ring(phone, self._depart(route, delivered, now), partial(self._on_outcome, route, None))
            return
        incidents = self._worst_first(route, incidents)  # first, so that the figures noted are those that are sent
        delivered, in_reserve = self._outbox.on_delivery(route, incidents), self._is_reserve(route, incidents)
        sms = self._composer.alarm_sms(route, incidents, in_reserve, now)
        for incident in sms.covers:
            self._unsaved |= (route.contact.name, sms.code) not in incident.codes
            incident.codes.add((route.contact.name, sms.code))
        self._save(now)
        modem.send(phone, sms.text, self._depart(route, delivered, now))

    def _depart(self, route: Route, delivered: Step, now: Now) -> Callable[[Message | None, float], None]:
        route.busy, route.tried_at = True, now.monotonic
        return partial(self._on_outcome, route, delivered)

    def _on_receipt(self, route: Route, receipt: Receipt, delivered: Step | None, now: float) -> None:
        name = receipt.contact
        route.busy, route.checked, route.wrong_url = False, True, receipt.permanent
        if receipt.service:
            route.flaw = receipt.flaw
        if receipt.unrung:
            log.warning("The phone of %s may not have rung: %s", name, receipt.unrung.render())
        if receipt.reply_topic and name not in self._listeners:
            self._listeners[name] = ReplyListener(name, receipt.reply_topic, partial(self._hear_tap, name))
        if delivered or receipt.permanent:
            self._on_outcome(route, delivered, receipt.problem, now)

    def _on_outcome(self, route: Route, delivered: Step | None, problem: Message | None, now: float) -> None:
        if problem and problem != route.problem:
            log.warning("Cannot reach %s: %s", route.key, problem.render())
        route.busy = False
        route.note_outcome(problem, now)
        unreached = {each.fingerprint: each.problem for each in self._routes if each.is_down and each.problem}
        self._unsaved |= unreached != self._outbox.unreached
        self._outbox.unreached = unreached
        if delivered and not problem:
            log.info("Sent a message to %s", route.key)
            delivered(now)
            self._unsaved = True

    def _hear_tap(self, contact: str, answer: str) -> None:
        tickets = set(answer.split("."))
        self._from_threads.put(lambda now: self._acknowledge(contact, self._outbox.tapped(contact, tickets, now)))

    def _on_sms(self, contact: str, codes: set[int], now: float) -> None:
        """A wrong or outdated code brings the SMS again, but seldom, since some phones reply by themselves."""
        if incidents := self._outbox.replied(contact, codes):
            self._acknowledge(contact, incidents)
        elif now - self._reminded_at.get(contact, -math.inf) >= REPEAT_SECONDS:
            self._reminded_at[contact] = now
            for incident in self._outbox.ringing():
                incident.wake_again(route_key(contact, "sms"), now)

    def _acknowledge(self, contact: str, incidents: list[Incident]) -> None:
        for incident in incidents:
            alarm, do = incident.alarm, incident.shown_do.get(contact)
            self._daemon.emit(Acknowledge(id=alarm.id, calls=alarm.calls, lowest_do=do, source="phone", by=contact))

    def _write_digest(self, which: str) -> None:
        self._from_threads.put(partial(self._queue_digest, *digests.write(which, self._config, self._daemon.status())))

    def _queue_digest(self, title: Message, lines: tuple[Message, ...], now: float) -> None:
        readers = {self._routes_to[contact.name][0].key for contact in digest_readers(self._config.contacts)}
        self._outbox.digest, self._unsaved = Digest(title, lines, now, readers), True

    def _calls_in_vain(self, now: float) -> bool:
        sure = {route.key for route in self._routes if route.channel != "call" and not route.flaw}
        return bool(self._routes) and any(
            incident.wakes and not sure & incident.woken.keys() and now - incident.rung_at >= UNREACHABLE_SECONDS
            for incident in self._outbox.incidents.values()
        )

    def _report(self) -> None:
        """A fault of the modem itself has its own alarm."""
        modem_is_faulty = self._modem and self._modem.problem
        faults = tuple(
            say("{what}: {problem}", what=route.contact.name, problem=route.fault)
            for route in self._routes
            if route.fault and (route.channel == "url" or not modem_is_faulty)
        )
        if (problem := say("{parts}", parts=faults) if faults else None) != self._problem:
            self._problem = problem
            self._daemon.emit(Health(AlarmKind.ALERTS, problem))
