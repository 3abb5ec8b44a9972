"""Turns what each pond wants into relay commands: leases, rests, the farm's stagger and the generator's budget."""

from math import inf

from gateway.control.aeration import aerators, policy
from gateway.control.probes import water
from gateway.control.state import AeratorState, PondState, State
from gateway.core.actions import Switch

RENEW_SECONDS = 60
RETRY_SECONDS = 5
REST_SECONDS = 5 * 60
EMERGENCY_REST_SECONDS = 90
TRIAL_SECONDS = 5 * 60

PondAerator = tuple[PondState, AeratorState]


def switch(state: State, ponds: list[PondState], now: float) -> list[Switch]:
    """`ponds` is the whole farm whenever an aerator may start; see `needs_whole_farm`."""
    farm = [
        (pond, aerator)
        for pond in ponds
        if pond.aerators and not policy.awaits_first_reading(state, pond, now)
        for aerator in pond.aerators.values()
    ]
    renewing = now >= state.renew_at
    if renewing:
        # All leases are renewed together, so that their lengths alone stagger the starts if we die.
        state.renew_at = state.next_beat(now, RENEW_SECONDS)
    if len(ponds) == len(state.ponds):
        aerators.follow_supply(state, [aerator for _, aerator in farm], now)
        _share_generator(state, farm, now)

    switches, waiting = [], []
    for pond, aerator in farm:
        if not (aerator.wanted and aerator.budgeted):
            # One that has not been heard since a restart may be in its minimum run.
            may_rest = aerator.can_rest and (
                aerator.condition is not aerators.UNCONFIRMED or aerator.commanded is not None
            )
            if may_rest and (aerator.commanded is not False or renewing or _awaits_answer(aerator, now)):
                switches.append(_command(pond, aerator, now, aerator.lease))
        elif not aerator.is_switched_on:
            waiting.append((pond, aerator))
        elif not aerator.commanded or renewing or now >= _proof_due(aerator):
            switches.append(_command(pond, aerator, now, None))
        else:
            state.wake_at = min(state.wake_at, _proof_due(aerator))
    return _start_in_turn(state, waiting, now) + switches


def needs_whole_farm(state: State, ponds: list[PondState], now: float) -> bool:
    """Starts and the generator's power go to the worst pond, which cannot be told from one pond alone."""
    return any(
        aerator.wanted
        and aerator.budgeted
        and not aerator.is_switched_on
        and _start_due(state, pond, aerator, now) <= now
        for pond in ponds
        for aerator in pond.aerators.values()
    )


def leave_running(state: State, now: float) -> list[Switch]:
    """For a stop of the daemon: one resting aerator starts now, and the others as their shortened leases end."""
    switches, delay = [], 0.0
    for pond in sorted(state.ponds.values(), key=water.urgency):
        for aerator in pond.aerators.values():
            if pond.mode == "empty" or aerator.under_repair or not aerator.budgeted or aerator.is_switched_on:
                continue
            timed = delay and aerator.timer_verified
            switches.append(_command(pond, aerator, now, min(delay, aerator.lease) if timed else None))
            delay += state.config.farm.stagger_seconds
    return switches


def _start_in_turn(state: State, waiting: list[PondAerator], now: float) -> list[Switch]:
    """A starting motor draws six times its running current, so one starts at a time."""
    switches = []
    stagger = state.config.farm.stagger_seconds
    for pond, aerator in sorted(waiting, key=lambda entry: _place_in_line(entry, now)):
        if _start_due(state, pond, aerator, now) <= now:
            # Relays that have failed queue apart, so that they never hold up a working one.
            if _has_failed(aerator):
                state.next_retry_at = now + stagger
            elif not aerator.commanded:
                state.next_start_at = now + stagger
            switches.append(_command(pond, aerator, now, None))
        state.wake_at = min(state.wake_at, _start_due(state, pond, aerator, now))
    return switches


def _place_in_line(entry: PondAerator, now: float) -> tuple[float, ...]:
    pond, aerator = entry
    rank, *closeness = water.urgency(pond)
    running = sum(bool(other.commanded) for other in pond.aerators.values())
    return aerator.sent_at if _has_failed(aerator) else -inf, rank, running, *closeness


def _start_due(state: State, pond: PondState, aerator: AeratorState, now: float) -> float:
    if _has_failed(aerator):
        # One that stays off may be tripping straight back, and must not be hammered.
        pause = RETRY_SECONDS if aerator.confirmed is None else EMERGENCY_REST_SECONDS
        return max(state.next_retry_at, aerator.sent_at + pause)
    if aerator.commanded:
        return aerator.sent_at + RETRY_SECONDS
    hurried = policy.is_emergency(pond) or aerator.override == "on"
    return max(state.next_start_at, aerator.stopped_at + (EMERGENCY_REST_SECONDS if hurried else REST_SECONDS))


def _has_failed(aerator: AeratorState) -> bool:
    return aerator.condition in (aerators.SILENT, aerators.STAYS_OFF, aerators.TRIPPED)


def _awaits_answer(aerator: AeratorState, now: float) -> bool:
    return aerator.confirmed is not False and now - aerator.sent_at >= 2 * RETRY_SECONDS


def _proof_due(aerator: AeratorState) -> float:
    """Repeating the command fetches a power reading from after the motor has come up to speed."""
    spun_up = aerator.started_at + aerators.SPIN_UP_SECONDS
    return inf if aerator.sent_at >= spun_up else spun_up


def _command(pond: PondState, aerator: AeratorState, now: float, off_seconds: float | None) -> Switch:
    aerators.take_command(aerator, off_seconds is None, now)
    return Switch(pond.config.name, aerator.config.name, off_seconds)


def _tried_in_vain_at(aerator: AeratorState, now: float) -> float:
    """While nothing turns, the motor may be at fault or the generator, so all take turns within the budget."""
    has_had_its_turn = now - max(aerator.turned_at, aerator.started_at) >= TRIAL_SECONDS
    return aerator.no_power_at if aerator.no_power_at is not None and has_had_its_turn else -inf


def _share_generator(state: State, farm: list[PondAerator], now: float) -> None:
    spare = state.config.farm.generator_kw if state.mains is False else None

    def claim(entry: PondAerator) -> tuple[float, ...]:
        pond, aerator = entry
        rank, *closeness = water.urgency(pond)
        # Each pond in need gets one before any gets two, and a run is not cut short for a pond that is no worse.
        wanted = [
            other
            for other in pond.aerators.values()
            if other.wanted and other.draws_power and other.config.on_generator
        ]
        wanted.sort(key=lambda other: not other.confirmed)
        nth = next((index for index, other in enumerate(wanted) if other is aerator), inf)
        settled = not aerator.confirmed or now - aerator.started_at >= policy.MIN_RUN_SECONDS
        is_in_need = pond.needs_aeration or pond.water.doubted
        return aerator.can_rest, _tried_in_vain_at(aerator, now), min(rank, 1), not is_in_need, nth, settled, *closeness

    for _, aerator in farm if spare is None else sorted(farm, key=claim):
        if state.mains is False and not aerator.config.on_generator:
            aerator.budgeted = False
            continue
        power = (aerator.config.kw or 0.0) * aerator.draws_power
        aerator.budgeted = spare is None or not aerator.wanted or not aerator.can_rest or power <= spare + 1e-9
        if spare is not None and aerator.wanted and aerator.budgeted:
            spare -= power
