"""The control loop: events in, `step`, actions out. Whatever can wait on a wire or a disk has another thread."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import TypeVar

from msgspec import Struct, structs

from gateway import __version__
from gateway.config.schema import Config
from gateway.control.aeration import capacity
from gateway.control.assessment import farm_status
from gateway.control.snapshot import Snapshot, orphans, restored, take_snapshot
from gateway.control.snapshot_v1 import SnapshotV1, upgrade
from gateway.control.step import start, step
from gateway.core.actions import Action, Reforecast, Reply, Sample, Siren, Switch
from gateway.core.alarms import Alarm, AlarmKind
from gateway.core.commands import Command
from gateway.core.errors import PondcastError
from gateway.core.events import Event, Shutdown
from gateway.core.status import FarmStatus, Feed
from gateway.core.time import Now
from gateway.daemon import journal, systemd
from gateway.daemon.assembly import assemble
from gateway.daemon.forecaster_process import Responded
from gateway.daemon.health import Vitals, report_failed_proofs
from gateway.daemon.listener import Listener
from gateway.daemon.outputs import OUTPUTS, OutputMaker
from gateway.daemon.requests import ActivateRequest, GatewayStatus, InstallerRequest, Outcome, Request, StatusRequest
from gateway.daemon.supervisor import Activation, Supervisor
from gateway.outputs.protocol import Output
from gateway.store.saved import Saved
from gateway.store.writer import Store
from gateway.system.clock import Clock

log = logging.getLogger(__name__)

SNAPSHOT = Saved("control", Snapshot, 2, {1: (SnapshotV1, upgrade)})
SNAPSHOT_SECONDS = 10 * 60  # it is also saved with every alarm and command
TICK_SECONDS = 0.9
FORECASTER_DELAY_SECONDS = 2  # its start is heavy, and the first readings matter more
MAX_BATCH = 500
ANSWER_SECONDS = 20
# For the estimate that stands in for a probe, or for a new origin.
NEW_FORECAST_AFTER = (AlarmKind.PROBE_LOST, AlarmKind.PROBE_SUSPECT, AlarmKind.BUS_LOST, AlarmKind.CLOCK)

T = TypeVar("T")


class Stop(Struct, frozen=True):
    handing_over: bool


class PendingCommand(Struct, frozen=True):
    command: Command
    reply_to: Callable[[Reply], None]


Item = Event | Responded | Activation | PendingCommand | Stop


class Daemon:
    """Guards one configuration, once. The constructor refuses a bad one; `run` does the rest."""

    def __init__(
        self,
        config: Config,
        clock: Clock | None = None,
        outputs: Sequence[OutputMaker] = OUTPUTS,
        handed_over: Snapshot | None = None,
    ) -> None:
        self.config, self.clock = config, clock or Clock()
        self._inbox: SimpleQueue[Item] = SimpleQueue()
        self.traits, self.link, self._devices = assemble(config, self._inbox.put, self.clock)
        self.store = Store(Path(config.farm.state_dir), config.farm.history_mb, self.clock)
        self._state = start(config, self.traits, now := self.clock.now())
        self._supervisor = Supervisor(config, self._inbox.put)
        self._watchdog, self._vitals = systemd.Watchdog(), Vitals(self.store, self.link)
        self._makers = outputs
        self._outputs: list[Output] = []
        self._pending: list[PendingCommand] = []
        self._stop: Stop | None = None
        self._orphans: list[Alarm] = []
        self._poll_at = self._state.next_beat(now.monotonic, config.farm.poll_seconds)
        self._tick_at = self._save_at = now.monotonic
        if saved := handed_over or self.store.load(SNAPSHOT, self._restore):
            self._restore(saved, bool(handed_over))

    def status(self) -> FarmStatus:
        return farm_status(self._state, self.clock.now())

    def snapshot(self) -> Snapshot:
        return take_snapshot(self._state, self.clock.now())

    def emit(self, event: Event) -> None:
        self._inbox.put(event)

    def ask(self, command: Command) -> Reply:
        replies: SimpleQueue[Reply] = SimpleQueue()
        self._inbox.put(PendingCommand(command, replies.put))
        try:
            return replies.get(timeout=ANSWER_SECONDS)
        except Empty:
            raise PondcastError("The gateway did not answer; try again.") from None

    def stop(self, handing_over: bool = False) -> None:
        """From any thread or signal handler. Unless another daemon takes over at once, the aerators are left on."""
        self._inbox.put(Stop(handing_over))

    def run(self) -> None:
        with self.running():
            while not self._stop:
                self.turn()

    @contextmanager
    def running(self) -> Iterator[None]:
        with ExitStack() as closing:
            closing.callback(self.store.close)
            closing.callback(self._supervisor.close)
            if self.link:
                closing.callback(self.link.close)
            closing.callback(self._close_outputs)
            closing.callback(self._devices.close)
            closing.callback(self._leave)
            self._begin()
            closing.callback(Listener(Path(self.config.farm.state_dir), self._serve).close)
            systemd.notify("READY=1")
            yield

    def turn(self) -> None:
        """Wait for the next thing to happen, and deal with it."""
        until = min(self._poll_at, self._state.wake_at, self._supervisor.due_at)
        item = self.clock.wait(self._inbox, until, self._devices.busy or self._supervisor.busy)
        now = self.clock.now()
        self.store.keep_time(now)
        if now.monotonic >= self._poll_at:
            self._poll_at = self._state.next_beat(now.monotonic, self.config.farm.poll_seconds)
            self._devices.poll()
        events = [] if item is None else self._events(item, now)
        if ticking := now.monotonic >= self._tick_at:
            self._tick_at = now.monotonic + TICK_SECONDS
            self.store.deliver_late()
            if self.store.take_correction():
                self._supervisor.read_history_again(now)
            events += self._vitals.changes()
        if events or now.monotonic >= self._state.wake_at:
            self._step(events, now)
        self._supervisor.tend(now)
        if ticking:
            for output in self._outputs:
                _isolated(output.tick)
        self._watchdog.feed()

    def _begin(self) -> None:
        self._devices.start()
        self._devices.poll()
        for problem in self._devices.port_problems().values():
            log.error("%s", problem)
        threading.Thread(target=report_failed_proofs, args=(self.config, self._inbox.put), daemon=True).start()
        self._outputs = [output for make in self._makers if (output := _isolated(make, self))]
        if self.link:
            self.link.start()
        self._supervisor.due_at = self.clock.now().monotonic + FORECASTER_DELAY_SECONDS

    def _restore(self, saved: Snapshot, handed_over: bool = False) -> None:
        outdated = not handed_over and self.store.may_be_stale(SNAPSHOT)
        self._state, self._save_at = restored(self._state, saved, self.clock.now(), outdated), 0.0
        self._supervisor.set_earlier_power({name: capacity.earlier_power(p) for name, p in self._state.ponds.items()})
        self._orphans = [structs.replace(each, active=False, acknowledged=True) for each in orphans(self._state, saved)]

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
                case PendingCommand():
                    self._pending.append(item)
                    events.append(item.command)
                case Stop():
                    self._stop = item
                case _:
                    events.append(item)
        return events

    def _step(self, events: list[Event], now: Now) -> None:
        self._state, actions = step(self._state, events, now)
        with self.store.together:
            for action in (*actions, *self._orphans):
                self._act(action, now)
                for output in self._outputs:
                    _isolated(output.handle, action)
            self._orphans.clear()
            if now.monotonic >= self._save_at:
                self._save_at = now.monotonic + SNAPSHOT_SECONDS
                self.store.save(SNAPSHOT, take_snapshot(self._state, now))

    def _act(self, action: Action, now: Now) -> None:
        match action:
            case Switch():
                self._devices.switch(action)
            case Siren():
                self._devices.siren(action.on)
            case Sample():
                self.store.add_sample(action)
                self._supervisor.observe(action)
            case Reforecast():
                self._supervisor.set_working_share(action.pond, action.working_share, now)
                self._supervisor.ask_now(now)
            case Alarm():
                if action.severity != "notice":
                    self._save_at = now.monotonic
                if action.kind in NEW_FORECAST_AFTER:
                    self._supervisor.ask_soon(now)
            case Reply():
                self._save_at = now.monotonic
                for pending in [each for each in self._pending if each.command is action.command]:
                    self._pending.remove(pending)
                    pending.reply_to(action)
        if not isinstance(action, Switch | Siren | Sample | Reforecast | Feed):
            self.store.add(action, now.wall)
            journal.note(action)

    def _serve(self, request: Request) -> object:
        if isinstance(request, StatusRequest):
            name, path = self._supervisor.bundle_name, self._supervisor.bundle_path
            farm = self.config.farm
            return GatewayStatus(__version__, name, path, farm.language, self.status(), farm.language_dir)
        if isinstance(request, ActivateRequest):
            outcomes: SimpleQueue[Outcome] = SimpleQueue()
            self._inbox.put(Activation(Path(request.path), outcomes.put))
            return outcomes.get()
        if isinstance(request, InstallerRequest):
            from gateway.daemon import installer  # it is needed on a few days of a farm's life

            return installer.serve(request, self.config, self._devices, self.emit)
        return self.ask(structs.replace(request, source="cli"))

    def _leave(self) -> None:
        self._save_at = 0.0
        self._step([] if self._stop and self._stop.handing_over else [Shutdown()], self.clock.now())

    def _close_outputs(self) -> None:
        for output in self._outputs:
            _isolated(output.close)


def _isolated(call: Callable[..., T], *arguments: object) -> T | None:
    """A fault in an output must not end the guarding."""
    try:
        return call(*arguments)
    except Exception:
        log.exception("An output failed")
        return None
