"""The one function that decides. The daemon, replays and simulations all call it."""

from collections.abc import Iterable
from math import inf

from msgspec.structs import replace

from gateway.config.devices import Probe
from gateway.config.schema import Config, Pond
from gateway.control import commands, demand, feeding, forecast_rules
from gateway.control.aeration import aerators, capacity, policy, switching
from gateway.control.alarms import equipment_troubles, farm_troubles, machine, water_troubles
from gateway.control.probes import quality, samples, water
from gateway.control.state import AeratorState, Installed, PondState, ProbeState, State
from gateway.core import chemistry
from gateway.core.actions import Action, Reforecast, Siren
from gateway.core.alarms import AlarmKind
from gateway.core.events import (
    Event,
    FailedProofs,
    FarmTraits,
    Health,
    MainsReport,
    ProbeFailed,
    Reading,
    RelayReport,
    Shutdown,
    SirenTest,
)
from gateway.core.forecast import Forecast
from gateway.core.time import Now

CLOCK_JUMP_SECONDS = 60
SIREN_TEST_SECONDS = 10


def start(config: Config, traits: FarmTraits, now: Now) -> State:
    leases, time = policy.lease_seconds(config), now.monotonic

    def probes(pond: str | None, listed: Iterable[Probe]) -> dict[str, ProbeState]:
        found = ((probe, traits[pond, probe.label]) for probe in listed)
        return {
            probe.label: ProbeState(
                config=probe, traits=own, measures_do="do" in own.quantities, awaited_since=time, cleaned_wall=now.wall
            )
            for probe, own in found
        }

    def pond_state(pond: Pond) -> PondState:
        own = probes(pond.name, pond.probes)
        return PondState(
            configured=pond,
            config=pond,
            probes=own,
            aerators={
                each.name: AeratorState(config=each, lease=leases[pond.name, each.name], unsure_since=time)
                for each in pond.aerators
            },
            interval=min((probe.traits.interval for probe in own.values() if probe.measures_do), default=0),
            working_share=1.0 if pond.aerators else 0.0,
            installed=(Installed(now.wall, len(pond.aerators), pond.kw),),
        )

    ponds = {pond.name: pond_state(pond) for pond in config.ponds}
    return State(config, chemistry.pressure_at(config.farm.altitude_m), now, ponds, probes(None, config.weather))


def step(state: State, events: Iterable[Event], now: Now) -> tuple[State, list[Action]]:
    """Call it with whatever has happened, and with nothing once `state.wake_at` has come. Switches come first."""
    turn = Turn(state.fork(), now)
    if abs(jump := now.wall_at(state.began.monotonic) - state.began.wall) >= CLOCK_JUMP_SECONDS:
        turn.follow_clock(jump)
    for event in events:
        turn.take(event)
    turn.decide()
    return turn.state, turn.actions


class Turn:
    """One call of `step`. A pond that nothing has happened to is neither copied nor looked at."""

    def __init__(self, state: State, now: Now) -> None:
        self.state, self.now = state, now
        self.actions: list[Action] = []
        self._touched: dict[str, PondState] = {}
        self._whole_farm = now.monotonic >= state.wake_at
        self._stopping = False

    def take(self, event: Event) -> None:
        state, now = self.state, self.now
        match event:
            case Reading() | ProbeFailed():
                self._take_poll(event)
            case RelayReport():
                aerators.take_report(self._pond(event.pond).aerators[event.aerator], event, now.monotonic)
                self._whole_farm |= event.on is None
            case Forecast():
                pond = self._pond(event.pond)
                pond.forecast, pond.forecast_at = event, now.monotonic - max(0.0, now.wall - event.origin)
                pond.do_at_forecast, pond.has_asked_for_forecast = pond.water.do or 0.0, False
                pond.ahead = forecast_rules.look_ahead(event, state.config.farm.zone)
                demand.follow_forecast(state, pond, now)
                self.actions.append(event)
            case MainsReport():
                self._whole_farm |= event.present != state.mains
                if event.present is False and state.mains:
                    for aerator in (each for pond in self._all_ponds() for each in pond.aerators.values()):
                        aerator.watts = aerator.turning = None  # they were measured before the cut
                state.mains = event.present
            case Health():
                self._whole_farm = True
                state.health = {**state.health, event.part: event.problem}
                if event.part == AlarmKind.MAINS and event.problem:
                    state.mains = None  # an old power-cut report must not keep aerators off
            case FailedProofs():
                self._whole_farm |= bool(event.found or state.failed_proofs)
                state.failed_proofs = event
            case SirenTest():
                self._whole_farm, state.siren_test_until = True, now.monotonic + SIREN_TEST_SECONDS
            case Shutdown():
                self._whole_farm = self._stopping = True
            case _:
                self._whole_farm = True
                self._assess(self._all_ponds())
                self.actions += commands.obey(state, event, now)

    def follow_clock(self, jump: float) -> None:
        """The clock has been set, so the times that were noted by it since the start were wrong by as much."""
        state, began = self.state, self.state.began
        state.began, self._whole_farm = Now(began.monotonic, began.wall + jump), True
        for probe in (probe for pond in self._all_ponds() for probe in pond.probes.values()):
            probe.cleaned_wall += jump if probe.cleaned_wall >= began.wall else 0
        for slot in state.alarm_slots():
            if (alarm := slot.alarm) and alarm.since >= began.wall:
                slot.alarm, slot.is_worded = replace(alarm, since=alarm.since + jump), False
            if slot.alarm and slot.alarm.shelved_until:
                slot.alarm = replace(slot.alarm, shelved_until=self.now.wall_at(slot.shelved_until))

    def decide(self) -> None:
        state, now, time = self.state, self.now, self.now.monotonic
        ponds = self._all_ponds() if self._whole_farm else list(self._touched.values())
        self._plan(ponds)
        if not self._whole_farm and (
            self._has_newly_lost_probe(ponds) or switching.needs_whole_farm(state, ponds, time)
        ):
            self._whole_farm = True
            self._plan([self._pond(name) for name in state.ponds if name not in self._touched])
            ponds = self._all_ponds()
        if self._whole_farm:
            self._review(ponds)

        switches = switching.leave_running(state, time) if self._stopping else switching.switch(state, ponds, time)
        self.actions[:0] = switches
        self.actions += [
            Reforecast(each.config.name, each.working_share) for each in capacity.update(state, ponds, time)
        ]
        before = len(self.actions)
        for pond in ponds:
            met = water_troubles.troubles(state, pond, now) | equipment_troubles.troubles(state, pond, now)
            self.actions += machine.advance(state, pond.config.name, pond.alarms, met, now)
        if self._whole_farm:
            self.actions += machine.advance(state, None, state.alarms, farm_troubles.troubles(state, time), now)
        if state.config.siren and (self._whole_farm or len(self.actions) > before):
            self._sound_siren()
        for pond in ponds:
            self._show_aerators(pond)
            self._advise(pond)

    def _advise(self, pond: PondState) -> None:
        time = self.now.monotonic
        # The forecaster hears of a reading only once its round of polls is complete.
        if not (pond.has_asked_for_forecast or pond.polled) and forecast_rules.is_disproved(pond, time):
            pond.has_asked_for_forecast = True
            self.actions.append(Reforecast(pond.config.name, pond.working_share))
        feeding.note_lowest(pond, time)
        if pond.feed is None or pond.feed.reason != feeding.reason_to_hold(pond):
            pond.feed = feeding.feed(self.state, pond, self.now)
            self.actions.append(pond.feed)

    def _pond(self, name: str) -> PondState:
        if name not in self._touched:
            self._touched[name] = self.state.ponds[name] = self.state.ponds[name].fork()
        return self._touched[name]

    def _all_ponds(self) -> list[PondState]:
        return [self._pond(name) for name in self.state.ponds]

    def _take_poll(self, event: Reading | ProbeFailed) -> None:
        state, now = self.state, self.now
        pond = None if event.pond is None else self._pond(event.pond)
        probe = (pond.probes if pond else state.weather)[event.probe]
        if pond and event.probe in pond.polled and (sample := samples.close_round(state, pond, now)):
            self.actions.append(sample)
        was_lost = probe.condition == "lost"
        if isinstance(event, ProbeFailed):
            quality.take_miss(probe, event.cause)
        else:
            quality.take_reading(pond, probe, event, state.pressure_atm)
        # A lost probe is asked last, when its round is already closed; it would begin the next one too early.
        late = pond and was_lost and not pond.polled and (probe.misses or self._others_live(pond, probe))
        if pond and not late and (sample := samples.note_poll(state, pond, event.probe, now)):
            self.actions.append(sample)

    @staticmethod
    def _others_live(pond: PondState, probe: ProbeState) -> bool:
        return any(other is not probe and other.condition != "lost" for other in pond.probes.values())

    def _assess(self, ponds: list[PondState]) -> None:
        time = self.now.monotonic
        for pond in ponds:
            if time >= pond.mode_until:
                pond.mode, pond.mode_until = "normal", inf
            for probe in pond.probes.values():
                quality.expire(probe, time)
            water.assess(self.state, pond, time)
            for aerator in pond.aerators.values():
                aerators.update(aerator, time)

    def _plan(self, ponds: list[PondState]) -> None:
        self._assess(ponds)
        for pond in ponds:
            if not policy.awaits_first_reading(self.state, pond, self.now.monotonic):
                policy.decide(self.state, pond, self.now)

    def _has_newly_lost_probe(self, ponds: list[PondState]) -> bool:
        """It may be the whole bus, which has to be known before the pond raises an alarm of its own."""
        return any(
            probe.condition == "lost" and probe.traits.source not in self.state.dead_sources
            for pond in ponds
            if pond.mode == "normal" and not pond.alarm(AlarmKind.PROBE_LOST)
            for probe in pond.probes.values()
        )

    def _review(self, ponds: list[PondState]) -> None:
        state, time = self.state, self.now.monotonic
        elapsed = time - max(state.reviewed_at, state.began.monotonic)
        state.reviewed_at, state.wake_at = time, state.next_beat(time, state.review_seconds)
        for sensor in state.weather.values():
            quality.expire(sensor, time)
        for pond in ponds:
            water.update_means(pond, elapsed, self.now.wall)
        farm_troubles.find_common_causes(state, time)

    def _sound_siren(self) -> None:
        alarms = (slot.alarm for slot in self.state.alarm_slots() if slot.alarm)
        if is_tested := self.now.monotonic < self.state.siren_test_until:
            self.state.wake_at = min(self.state.wake_at, self.state.siren_test_until)
        sounding = not self._stopping and (is_tested or any(alarm.wakes_someone for alarm in alarms))
        if self._whole_farm or sounding != self.state.siren:
            self.state.siren = sounding
            self.actions.append(Siren(sounding))

    def _show_aerators(self, pond: PondState) -> None:
        for aerator in pond.aerators.values():
            until = round(self.now.wall_at(aerator.override_until), -1) if aerator.override else None
            status, shown = aerators.status_of(self.state, pond, aerator, until), aerator.status
            aerator.status = status
            # Power and the figures in a reason change all the time, and nobody need be told.
            same_reason = shown is not None and shown.reason.template == status.reason.template
            if not (shown and same_reason and replace(shown, watts=status.watts, reason=status.reason) == status):
                self.actions.append(status)
