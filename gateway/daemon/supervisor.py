"""Keeps one forecaster running, and changes its bundle without a gap."""

import logging
import threading
import time
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from gateway.config.schema import Config
from gateway.core.actions import Sample
from gateway.core.alarms import AlarmKind
from gateway.core.events import Event, Health
from gateway.core.message import say
from gateway.core.time import Now
from gateway.daemon import bundles
from gateway.daemon.forecaster_process import ForecasterProcess, Responded
from gateway.daemon.requests import Outcome
from gateway.forecast.protocol import Ask, Response, Setup

log = logging.getLogger(__name__)

FORECAST_SECONDS = 15 * 60
EARLY_SECONDS = 60  # between tries while there is too little history, and before a restart
FAILURES_UNTIL_ALARM = 2  # after these the starter bundle stands in
MAX_RESTART_SECONDS = 30 * 60


class Activation(Struct, frozen=True):
    path: Path
    answer: Callable[[Outcome], None]


class Supervisor:
    """All its methods run on the control loop, and none waits."""

    def __init__(self, config: Config, emit: Callable[[Responded], None]) -> None:
        self.bundle_name: str | None = None
        self.bundle_path = bundles.in_use(config)
        self.due_at = 0.0  # monotonic
        self._config, self._emit = config, emit
        self._enabled = self.bundle_path != bundles.NONE
        self._child: ForecasterProcess | None = None
        self._candidate: tuple[ForecasterProcess, Activation] | None = None
        self._adopting: threading.Thread | None = None
        self._forecasts_flow = self._standing_in = False
        self._failures = 0
        self._working_shares: dict[str, float] = {}
        self._earlier_power: dict[str, tuple[tuple[float, float], ...]] = {}
        self._ask_again = False

    @property
    def busy(self) -> bool:
        return any(child.deadline is not None for child in self._children())

    def observe(self, sample: Sample) -> None:
        for child in self._children():
            child.observe(sample)

    def ask_soon(self, now: Now) -> None:
        self.due_at = min(self.due_at, now.monotonic + EARLY_SECONDS)

    def read_history_again(self, now: Now) -> None:
        if self._child:
            self._child.kill()
        self._child, self.due_at = None, now.monotonic

    def ask_now(self, now: Now) -> None:
        """The last forecasts no longer hold. A question that is under way is asked again once it is answered."""
        if self._child and self._child.deadline is None:
            self.due_at = now.monotonic
        else:
            self._ask_again = bool(self._child)

    def set_working_share(self, pond: str, share: float, now: Now) -> None:
        """The share of a pond's installed aeration that can run. A change brings new forecasts at once."""
        if share != self._working_shares.get(pond, 1.0):
            self._working_shares[pond] = share
            self.ask_now(now)

    def set_earlier_power(self, by_pond: dict[str, tuple[tuple[float, float], ...]]) -> None:
        """See `Site`. It counts from the next time that the history is read."""
        self._earlier_power = by_pond

    def tend(self, now: Now) -> None:
        for child in self._children():
            if child.deadline is not None and time.monotonic() > child.deadline:
                child.deadline = None
                self._emit(Responded(child, Response(problem="the forecaster does not answer")))
        if now.monotonic < self.due_at:
            return
        self.due_at = now.monotonic + (FORECAST_SECONDS if self._forecasts_flow else EARLY_SECONDS)
        if not self._enabled:
            return
        self._child = self._child or self._spawn(None if self._standing_in else self.bundle_path, now)
        if self._child.deadline is None:
            self._child.ask(Ask(now.wall, self._working_shares))

    def activate(self, activation: Activation, now: Now) -> None:
        if not self._enabled:
            activation.answer(Outcome(False, 'Forecasting is off here: remove bundle = "none" from the configuration.'))
            return
        if self._candidate or (self._adopting and self._adopting.is_alive()):
            activation.answer(Outcome(False, "Another bundle is being activated; try again when that is done."))
            return
        self._candidate = self._spawn(str(activation.path), now), activation
        self._candidate[0].ask(Ask(now.wall, self._working_shares))

    def take(self, responded: Responded, now: Now) -> list[Event]:
        child, response = responded.child, responded.response
        child.deadline = None
        if self._candidate and child is self._candidate[0] and not self._promote(response):
            return []
        if child is not self._child:
            return []
        if response.problem:
            return self._failed(child, response.problem, now)
        if response.forecasts and not self._forecasts_flow:
            self.due_at = now.monotonic + FORECAST_SECONDS
        if self._ask_again:
            self.due_at, self._ask_again = now.monotonic, False
        self.bundle_name, self._forecasts_flow, self._failures = response.bundle, bool(response.forecasts), 0
        events: list[Event] = [*response.forecasts, Health(AlarmKind.LEARNING, response.learning_problem)]
        return events if self._standing_in else [*events, Health(AlarmKind.FORECASTER, None)]

    def close(self) -> None:
        if self._candidate:
            self._candidate[0].kill()
            self._candidate[1].answer(Outcome(False, "The gateway stopped; it keeps the bundle that it had."))
        if self._adopting:
            self._adopting.join(5)
        if self._child and self._child.deadline is None:
            self._child.close()
        elif self._child:
            self._child.kill()

    def _children(self) -> list[ForecasterProcess]:
        return [child for child in (self._child, self._candidate and self._candidate[0]) if child]

    def _spawn(self, bundle: str | None, now: Now) -> ForecasterProcess:
        sites = {
            pond.name: self._config.site(pond, self._earlier_power.get(pond.name, ())) for pond in self._config.ponds
        }
        return ForecasterProcess(Setup(bundle, sites, self._config.farm.state_dir, now.wall), self._emit)

    def _failed(self, child: ForecasterProcess, problem: str, now: Now) -> list[Event]:
        child.kill()
        log.error("No forecast: %s", problem)
        self._child, self._failures = None, self._failures + 1
        self.due_at = now.monotonic + min(2 * 4 ** min(self._failures - 1, 9), MAX_RESTART_SECONDS)
        if self._failures < FAILURES_UNTIL_ALARM:
            return []
        detail = problem.rstrip(".")
        if child.bundle_path is None:
            return [Health(AlarmKind.FORECASTER, say("the forecaster keeps failing ({detail})", detail=detail))]
        self._standing_in = True
        fault = say("the farm's bundle keeps failing, so the starter bundle stands in ({detail})", detail=detail)
        return [Health(AlarmKind.FORECASTER, fault)]

    def _promote(self, response: Response) -> bool:
        assert self._candidate
        (child, activation), self._candidate = self._candidate, None
        # Where the running bundle has too little history to forecast, so may the new one.
        if response.problem or (self._forecasts_flow and not any(each.scenarios for each in response.forecasts)):
            child.kill()
            problem = (response.problem or "no DO forecast came from it").rstrip(".")
            activation.answer(Outcome(False, f"The new bundle was not taken: {problem}."))
            return False
        if self._child:
            self._child.kill()
        self._child, self._standing_in = child, False
        self._ask_again |= any(
            each.working_share != self._working_shares.get(each.pond, 1.0) for each in response.forecasts
        )
        self._adopting = threading.Thread(target=self._adopt, args=(activation, response.bundle), daemon=True)
        self._adopting.start()
        return True

    def _adopt(self, activation: Activation, name: str) -> None:
        try:
            self.bundle_path = str(bundles.adopt(self._config, activation.path))
        except OSError as error:
            activation.answer(Outcome(False, f"{name} runs, but only until a restart: {error.strerror}."))
        else:
            log.info("Now forecasting with %s", name)
            activation.answer(Outcome(True, name))
