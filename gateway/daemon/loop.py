"""The control loop: events in, `step`, actions out. Whatever can wait on a wire or a disk has another thread."""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import TypeVar

from msgspec import DecodeError, Struct, json, structs

from gateway import __version__
from gateway.config.schema import Config
from gateway.control.assessment import farm_status
from gateway.control.snapshot import Memory, orphans, remember, restored
from gateway.control.step import start, step
from gateway.core.actions import Action, Reply, Sample, Siren, Switch
from gateway.core.commands import Command
from gateway.core.errors import PondcastError
from gateway.core.events import Event, Shutdown
from gateway.core.forecast import Forecast
from gateway.core.status import Alarm, FarmStatus
from gateway.core.time import Now
from gateway.daemon import journal, systemd
from gateway.daemon.assembly import wire
from gateway.daemon.forecaster_process import Responded
from gateway.daemon.health import Vitals
from gateway.daemon.listener import Listener
from gateway.daemon.outlets import OUTLETS, OutletMaker
from gateway.daemon.requests import ActivateRequest, GatewayStatus, Outcome, Request, StatusRequest
from gateway.daemon.supervisor import Activation, Supervisor
from gateway.outputs.mqtt.output import Publisher
from gateway.outputs.protocol import News, Outlet
from gateway.store.writer import Store
from gateway.system.clock import Clock

log = logging.getLogger(__name__)

MEMORY_KEY = "control"
MEMORY_SECONDS = 10 * 60  # it is also saved with every alarm and command
TICK_SECONDS = 0.9
FORECASTER_DELAY_SECONDS = 2  # its start is heavy, and the first readings matter more
MAX_BATCH = 500
ANSWER_SECONDS = 20

T = TypeVar("T")


class Stop(Struct, frozen=True):
    handing_over: bool


class Question(Struct, frozen=True):
    command: Command
    answer: Callable[[Reply], None]


Item = Event | Responded | Activation | Question | Stop


class Daemon:
    """Guards one configuration, once. The constructor refuses a bad one; `run` does the rest."""

    def __init__(
        self,
        config: Config,
        clock: Clock | None = None,
        outlets: Sequence[OutletMaker] = OUTLETS,
        kept: Memory | None = None,
    ) -> None:
        self.config, self.clock = config, clock or Clock()
        self._inbox: SimpleQueue[Item] = SimpleQueue()
        self.traits, self.link, self._devices = wire(config, self._inbox.put, self.clock)
        self.store = Store(Path(config.farm.state_dir), config.farm.history_mb)
        self._awaits_memory = not (kept or self.store.has_recalled)
        self._kept = kept or self._recalled()
        self._state = start(config, self.traits, self.clock.now(), self._kept)
        self._supervisor = Supervisor(config, self._inbox.put)
        self._publisher = Publisher(self, self.link) if self.link else None
        self._makers = outlets
        self._outlets: list[Outlet] = [self._publisher] if self._publisher else []
        self._questions: list[Question] = []
        self._stop: Stop | None = None
        self._remember_at = 0.0

    def status(self) -> FarmStatus:
        return farm_status(self._state, self.clock.now())

    def memory(self) -> Memory:
        return remember(self._state, self.clock.now())

    def emit(self, event: Event) -> None:
        self._inbox.put(event)

    def ask(self, command: Command) -> Reply:
        replies: SimpleQueue[Reply] = SimpleQueue()
        self._inbox.put(Question(command, replies.put))
        try:
            return replies.get(timeout=ANSWER_SECONDS)
        except Empty:
            raise PondcastError("The gateway did not answer; try again.") from None

    def stop(self, handing_over: bool = False) -> None:
        """From any thread or signal handler. Unless another daemon takes over at once, the aerators are left on."""
        self._inbox.put(Stop(handing_over))

    def run(self) -> None:
        with ExitStack() as closing:
            closing.callback(self.store.close)
            closing.callback(self._supervisor.close)
            if self.link:
                closing.callback(self.link.close)
            closing.callback(self._close_outlets)
            closing.callback(self._devices.close)
            closing.callback(self._leave)
            self._begin()
            closing.callback(Listener(Path(self.config.farm.state_dir), self._serve).close)
            systemd.notify("READY=1")
            self._loop()

    def _begin(self) -> None:
        self._devices.start()
        self._devices.poll()
        for problem in self._devices.port_problems().values():
            log.error("%s", problem)
        for make in self._makers:
            if outlet := _guarded(make, self):
                self._outlets.append(outlet)
        if self.link:
            self.link.start()
        for alarm in orphans(self._state, self._kept) if self._kept else ():
            self._tell(structs.replace(alarm, active=False, acknowledged=True), self.clock.now())

    def _loop(self) -> None:
        now = self.clock.now()
        watchdog, vitals = systemd.Watchdog(), Vitals(self.store, self.link, now)
        poll_seconds = self.config.farm.poll_seconds
        poll_at, tick_at = self._state.next_beat(now.monotonic, poll_seconds), now.monotonic
        self._supervisor.due_at = now.monotonic + FORECASTER_DELAY_SECONDS
        while not self._stop:
            until = min(poll_at, self._state.wake_at, self._supervisor.due_at)
            item = self.clock.wait(self._inbox, until, self._devices.busy or self._supervisor.busy)
            now = self.clock.now()
            if now.monotonic >= poll_at:
                poll_at = self._state.next_beat(now.monotonic, poll_seconds)
                self._devices.poll()
            events = [] if item is None else self._events(item, now)
            if ticking := now.monotonic >= tick_at:
                tick_at = now.monotonic + TICK_SECONDS
                self.store.deliver_late()
                events += vitals.changes(now)
            if events or now.monotonic >= self._state.wake_at:
                self._step(events, now)
            self._supervisor.tend(now)
            if ticking:
                for outlet in self._outlets:
                    _guarded(outlet.tick)
            watchdog.feed()

    def _events(self, first: Item, now: Now) -> list[Event]:
        items = [first]
        while len(items) < MAX_BATCH and not self._inbox.empty():
            items.append(self._inbox.get())
        events: list[Event] = []
        for item in items:
            match item:
                case Responded():
                    events += self._supervisor.take(item, now)
                case Activation():
                    self._supervisor.activate(item, now)
                case Question():
                    self._questions.append(item)
                    events.append(item.command)
                case Stop():
                    self._stop = item
                case _:
                    events.append(item)
        return events

    def _step(self, events: list[Event], now: Now) -> None:
        if self._awaits_memory and self.store.has_recalled:
            self._awaits_memory = False
            if kept := self._recalled():
                self._state = restored(self._state, kept, now)
        self._state, actions = step(self._state, events, now)
        with self.store.together:
            for action in actions:
                self._act(action, now)
            for event in events:
                if isinstance(event, Forecast):
                    self._tell(event, now)
            if now.monotonic >= self._remember_at and not self._awaits_memory:
                self._remember_at = now.monotonic + MEMORY_SECONDS
                self.store.remember(MEMORY_KEY, json.encode(remember(self._state, now)))

    def _act(self, action: Action, now: Now) -> None:
        match action:
            case Switch():
                self._devices.switch(action)
            case Siren():
                self._devices.siren(action.on)
            case Sample():
                row = self.store.add_sample(action, unsent=bool(self._publisher))
                if self._publisher:
                    self._publisher.reading(action, row)
                self._supervisor.observe(action)
            case Alarm():
                self._remember_at = now.monotonic
                if action.kind in ("probe_lost", "probe_suspect", "bus_lost", "clock"):
                    self._supervisor.ask_soon(now)  # for the estimate that stands in, or a new origin
            case Reply():
                self._remember_at = now.monotonic
                for question in [each for each in self._questions if each.command is action.command]:
                    self._questions.remove(question)
                    question.answer(action)
        self._tell(action, now)

    def _tell(self, news: News, now: Now) -> None:
        if not isinstance(news, Switch | Siren | Sample):
            self.store.add(news, now.wall)
            journal.note(news)
        for outlet in self._outlets:
            _guarded(outlet.tell, news)

    def _serve(self, request: Request) -> GatewayStatus | Outcome | Reply:
        if isinstance(request, StatusRequest):
            name, path = self._supervisor.bundle_name, self._supervisor.bundle_path
            return GatewayStatus(__version__, name, path, self.config.farm.language, self.status())
        if isinstance(request, ActivateRequest):
            outcomes: SimpleQueue[Outcome] = SimpleQueue()
            self._inbox.put(Activation(Path(request.path), outcomes.put))
            return outcomes.get()
        return self.ask(structs.replace(request, source="cli"))

    def _recalled(self) -> Memory | None:
        with suppress(DecodeError, UnicodeDecodeError):
            return json.decode(self.store.recall(MEMORY_KEY) or b"", type=Memory)
        return None

    def _leave(self) -> None:
        self._remember_at = 0.0
        self._step([] if self._stop and self._stop.handing_over else [Shutdown()], self.clock.now())

    def _close_outlets(self) -> None:
        for outlet in self._outlets:
            _guarded(outlet.close)


def _guarded(call: Callable[..., T], *arguments: object) -> T | None:
    """A fault in an outlet must not end the guarding."""
    try:
        return call(*arguments)
    except Exception:
        log.exception("An outlet failed")
        return None
