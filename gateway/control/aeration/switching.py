"""Turns what each pond wants into relay commands: leases, rests, the farm's stagger and the generator's budget."""

from math import inf

from gateway.control.aeration import aerators, policy
from gateway.control.probes import water
from gateway.control.state import Motor, PondState, State
from gateway.core.actions import Switch
from gateway.core.message import say
from gateway.core.status import AeratorStatus

RENEW_SECONDS = 60
RETRY_SECONDS = 5
REST_SECONDS = 5 * 60
EMERGENCY_REST_SECONDS = 90

Unit = tuple[PondState, Motor]


def switch(state: State, ponds: list[PondState], now: float) -> list[Switch]:
    """`ponds` is the whole farm whenever a motor may start; see `needs_whole_farm`."""
    units = [
        (pond, motor)
        for pond in ponds
        if pond.motors and not policy.awaits_first_reading(state, pond, now)
        for motor in pond.motors.values()
    ]
    renewing = now >= state.renew_at
    if renewing:
        # All leases are renewed together, so that their lengths alone stagger the starts if we die.
        state.renew_at = state.next_beat(now, RENEW_SECONDS)
    if len(ponds) == len(state.ponds):
        _share_generator(state, units, now)

    switches, waiting = [], []
    for pond, motor in units:
        if not (motor.wanted and motor.budgeted):
            if motor.can_rest and (motor.commanded is not False or renewing or _awaits_answer(motor, now)):
                switches.append(_command(pond, motor, now, motor.lease))
        elif not motor.runs:
            waiting.append((pond, motor))
        elif not motor.commanded or renewing or _awaits_proof(state, motor, now):
            switches.append(_command(pond, motor, now, None))
    return _start_in_turn(state, waiting, now) + switches


def needs_whole_farm(state: State, ponds: list[PondState], now: float) -> bool:
    """Starts and the generator's power go to the worst pond, which cannot be told from one pond alone."""
    return any(
        motor.wanted and motor.budgeted and not motor.runs and _start_due(state, pond, motor, now) <= now
        for pond in ponds
        for motor in pond.motors.values()
    )


def leave_running(state: State, now: float) -> list[Switch]:
    """For a stop of the daemon: one resting aerator starts now, and the others as their shortened leases end."""
    switches, delay = [], 0.0
    for pond in sorted(state.ponds.values(), key=water.urgency):
        for motor in pond.motors.values():
            if pond.mode == "empty" or not motor.budgeted or motor.runs:
                continue
            timed = delay and motor.timer_verified
            switches.append(_command(pond, motor, now, min(delay, motor.lease) if timed else None))
            delay += state.config.farm.stagger_seconds
    return switches


def status_of(pond: PondState, motor: Motor, override_until: float | None) -> AeratorStatus:
    reason = motor.reason if motor.budgeted else say("Waiting for generator power")
    wanted = motor.wanted and motor.budgeted
    name = motor.config.name
    return AeratorStatus(
        pond.config.name, name, wanted, motor.confirmed, reason, motor.override, override_until, motor.watts
    )


def _start_in_turn(state: State, waiting: list[Unit], now: float) -> list[Switch]:
    """A starting motor draws six times its running current, so one starts at a time."""
    switches = []
    stagger = state.config.farm.stagger_seconds
    for pond, motor in sorted(waiting, key=lambda unit: _place_in_line(unit, now)):
        if _start_due(state, pond, motor, now) <= now:
            # Relays that have failed queue apart, so that they never hold up a working one.
            if _has_failed(motor, now):
                state.next_retry_at = now + stagger
            elif not motor.commanded:
                state.next_start_at = now + stagger
            switches.append(_command(pond, motor, now, None))
        state.wake_at = min(state.wake_at, _start_due(state, pond, motor, now))
    return switches


def _place_in_line(unit: Unit, now: float) -> tuple[float, ...]:
    pond, motor = unit
    rank, *closeness = water.urgency(pond)
    running = sum(bool(other.commanded) for other in pond.motors.values())
    return motor.sent_at if _has_failed(motor, now) else -inf, rank, running, *closeness


def _start_due(state: State, pond: PondState, motor: Motor, now: float) -> float:
    if _has_failed(motor, now):
        # One that stays off may be tripping straight back, and must not be hammered.
        pause = RETRY_SECONDS if motor.confirmed is None else EMERGENCY_REST_SECONDS
        return max(state.next_retry_at, motor.sent_at + pause)
    if motor.commanded:
        return motor.sent_at + RETRY_SECONDS
    hurried = policy.is_emergency(pond) or motor.override == "on"
    return max(state.next_start_at, motor.stopped_at + (EMERGENCY_REST_SECONDS if hurried else REST_SECONDS))


def _has_failed(motor: Motor, now: float) -> bool:
    return aerators.fault(motor, now) in ("silent", "refuses")


def _awaits_answer(motor: Motor, now: float) -> bool:
    return motor.confirmed is not False and now - motor.sent_at >= 2 * RETRY_SECONDS


def _awaits_proof(state: State, motor: Motor, now: float) -> bool:
    """Repeating the command fetches a power reading from after the motor has come up to speed."""
    spun_up = motor.started_at + aerators.SPIN_UP_SECONDS
    if motor.sent_at >= spun_up:
        return False
    state.wake_at = min(state.wake_at, spun_up if spun_up > now else inf)
    return now >= spun_up


def _command(pond: PondState, motor: Motor, now: float, off_seconds: float | None) -> Switch:
    on = off_seconds is None
    if motor.commanded is not on:
        if not on and motor.confirmed:
            motor.stopped_at = now
        motor.commanded, motor.commanded_at = on, now
    motor.sent_at = now
    return Switch(pond.config.name, motor.config.name, off_seconds)


def _share_generator(state: State, units: list[Unit], now: float) -> None:
    spare = state.config.farm.generator_kw if state.mains is False else None

    def claim(unit: Unit) -> tuple[float, ...]:
        pond, motor = unit
        rank, *closeness = water.urgency(pond)
        # Every pond gets one aerator before any gets two, and a run is not cut short for a pond that is no worse.
        wanted = [other for other in pond.motors.values() if other.wanted and not other.draws_no_power]
        wanted.sort(key=lambda other: not other.confirmed)
        nth = next((index for index, other in enumerate(wanted) if other is motor), inf)
        settled = not motor.confirmed or now - motor.started_at >= policy.MIN_RUN_SECONDS
        return motor.can_rest, min(rank, 1), nth, settled, *closeness

    for _, motor in units if spare is None else sorted(units, key=claim):
        power = 0.0 if motor.draws_no_power else motor.config.kw or 0.0
        motor.budgeted = spare is None or not motor.wanted or not motor.can_rest or power <= spare + 1e-9
        if spare is not None and motor.wanted and motor.budgeted:
            spare -= power
