"""The fleet's loop: verdicts in, calls out."""

import logging
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from queue import SimpleQueue
from typing import Any

from msgspec import DecodeError, json

from fleet.config import FleetConfig
from fleet.watch import Card, Snapshot, Watch
from gateway.config.fleet import verdict_topic
from gateway.config.schema import Broker
from gateway.core.actions import Reply
from gateway.core.alarms import Alarm, AlarmKind
from gateway.core.commands import Acknowledge, Command
from gateway.core.events import Event, FarmTraits, Health
from gateway.core.message import Message, say
from gateway.core.status import FarmStatus
from gateway.daemon import systemd
from gateway.outputs.fleet import FarmVerdict
from gateway.outputs.phones.output import Phones
from gateway.outputs.protocol import Output
from gateway.store.saved import Saved
from gateway.store.writer import Store
from gateway.system.broker_link import MqttLink
from gateway.system.clock import Clock

log = logging.getLogger(__name__)

SNAPSHOT = Saved("fleet", Snapshot)
SAVE_SECONDS = 60  # it is also saved with every alarm


class Fleet:
    """To the gateway's phones and logins it is a `DaemonAccess`: a farm whose alarms name farms in place of ponds."""

    def __init__(self, config: FleetConfig, broker: Broker, clock: Clock | None = None) -> None:
        self.outputs: list[Output] = []
        self.config, self.clock = config.as_farm(), clock or Clock()
        self.traits: FarmTraits = {}
        self.link: MqttLink | None = None
        self._link = MqttLink(broker)
        self.store = Store(config.folder)
        self._farms = {verdict_topic(login): name for login, name in config.logins.items()}
        self._watch = Watch(config.fleet, self.clock.now())
        self._lock = threading.RLock()  # around the watch, which the broker's thread and the page's also use
        self._changed: list[Alarm] = []
        self._health: dict[AlarmKind, Any] = {}
        self._unreadable: set[str] = set()
        self._stops: SimpleQueue[bool] = SimpleQueue()
        self._save_at = self.clock.now().monotonic + SAVE_SECONDS
        if saved := self.store.load(SNAPSHOT, self._watch.restore):
            self._watch.restore(saved)
        self.outputs.append(Phones(self))
        self._link.subscribe(verdict_topic("+"), self._receive)

    def cards(self) -> list[Card]:
        with self._lock:
            return self._watch.cards(self.clock.now())

    def problems(self) -> list[Message]:
        """What keeps the fleet itself from hearing, calling or remembering."""
        found = self._health | {AlarmKind.BROKER: self._link.problem, AlarmKind.STORAGE: self.store.problem}
        found |= {AlarmKind.SAVED_STATE: self.store.loss_problem}
        problems = [say("{what}: {answer}", what=kind.rule.label, answer=text) for kind, text in found.items() if text]
        return problems if self.config.contacts else [*problems, say("Nobody is called: add a [[contact]].")]

    def status(self) -> FarmStatus:
        farm, headline = self.config.farm, say("{parts}", parts=self.config.farm.name)
        with self._lock:
            return FarmStatus(
                *(farm.name, self.clock.now().wall, farm.timezone, farm.poll_seconds, "empty", headline, None, False),
                ponds=(),
                worst_pond=None,
                alarms=self._watch.alarms,
                mains=None,
            )

    def emit(self, event: Event) -> None:
        if isinstance(event, Health):
            self._health = self._health | {event.part: event.problem}
            log.warning("%s: %s", event.part, say("{parts}", parts=event.problem or "working again").render())
        elif isinstance(event, Acknowledge):
            self.ask(event)

    def ask(self, command: Command) -> Reply:
        with self._lock:
            seen = self._watch.acknowledge(command, self.clock.now()) if isinstance(command, Acknowledge) else []
            self._changed += seen
        return Reply(command, bool(seen), say("Acknowledged.") if seen else say("Nothing was done."))

    def stop(self) -> None:
        self._stops.put(True)

    def run(self) -> None:
        watchdog = systemd.Watchdog()
        with self.running():
            systemd.notify("READY=1")
            while not self.clock.wait(self._stops, self.clock.now().monotonic + 1, False):
                self.turn()
                watchdog.feed()

    @contextmanager
    def running(self) -> Iterator[None]:
        with ExitStack() as closing:
            closing.callback(self.store.close)
            for output in self.outputs:
                closing.callback(output.close)
            closing.callback(self._save, 0.0)
            closing.callback(self._link.close)
            self._link.start()
            yield

    def turn(self) -> None:
        with self._lock:
            self.store.deliver_late()
            now = self.clock.now()
            changed, self._changed = self._changed + self._watch.step(now, self._link.problem), []
            if changed or now.monotonic >= self._save_at:
                self._save(now.monotonic)
        for alarm in changed:
            state = "over" if not alarm.active else "acknowledged" if alarm.acknowledged else alarm.severity
            log.info("%s, %s: %s", alarm.pond or "Fleet", alarm.kind, state)
            for output in self.outputs:
                output.handle(alarm)
        for output in self.outputs:
            output.tick()

    def _save(self, now: float) -> None:
        with self._lock:
            self._save_at = now + SAVE_SECONDS
            self.store.save(SNAPSHOT, self._watch.snapshot)

    def _receive(self, topic: str, payload: bytes, retained: bool) -> None:
        """A retained message is of unknown age, so it says nothing of the present."""
        if retained or not (farm := self._farms.get(topic)):
            return
        try:
            verdict = json.decode(payload, type=FarmVerdict)
        except (DecodeError, UnicodeDecodeError, RecursionError):
            if farm not in self._unreadable:
                self._unreadable.add(farm)
                log.warning("%s sends a verdict that this pondcast cannot read, so it counts as silent", farm)
            return
        with self._lock:
            self._watch.hear(farm, verdict, self.clock.now())
