"""Which of a pond's aerators should run, and why."""

from datetime import datetime
from math import ceil, inf

from gateway.config.schedule import is_scheduled
from gateway.config.schema import Config
from gateway.control import forecast_rules
from gateway.control.aeration import aerators
from gateway.control.probes import water
from gateway.control.state import SLOW_PROBE_SECONDS, AeratorState, PondState, State
from gateway.core.formatting import clock, mg
from gateway.core.message import Message, say
from gateway.core.time import Now

LEASE_SECONDS = 5 * 60
LEASE_GAP_SECONDS = 15
FIRST_LEASE_LIMIT_SECONDS = 7 * 60  # of each pond's first aerator
LEASE_LIMIT_SECONDS = 15 * 60
FIRST_READING_SECONDS = 10
MAX_STAGE_GAP = 0.5
HYSTERESIS = 1.0
MIN_HYSTERESIS = 0.2
RECOVERY_SECONDS = 5 * 60  # one high reading stops nothing
STILL_FALLING_SECONDS = 15 * 60
FALLING_RATE = -0.2  # mg/L an hour
STRIPPING_SHARE = 0.9  # nearer to saturation than this, an aerator adds next to nothing
STRIPPING_SHARE_ONCE_STARTED = 0.93  # so as not to hunt around that line
MIN_RUN_SECONDS = 20 * 60
CLEANING_SECONDS = 30 * 60
STAND_CLEAR_SECONDS = 60  # between telling a person at the water, and the start
LEAST_FALL_RATE = -0.5  # mg/L an hour, assumed between the readings of a slow probe


def lease_seconds(config: Config) -> dict[tuple[str, str], float]:
    """Leases differ, so that aerators do not all start together. On a large farm they lie closer, to end in time."""
    firsts = [(pond.name, pond.aerators[0].name) for pond in config.ponds if pond.aerators]
    others = sorted(
        (n, p, pond.name, each.name) for p, pond in enumerate(config.ponds) for n, each in enumerate(pond.aerators) if n
    )
    gap = min(LEASE_GAP_SECONDS, (FIRST_LEASE_LIMIT_SECONDS - LEASE_SECONDS) / max(1, len(firsts) - 1))
    leases = {name: LEASE_SECONDS + gap * index for index, name in enumerate(firsts)}
    last = max(leases.values(), default=0)
    gap = min(LEASE_GAP_SECONDS, (LEASE_LIMIT_SECONDS - last) / max(1, len(others)))
    leases |= {(pond, name): last + gap * index for index, (_, _, pond, name) in enumerate(others, 1)}
    return {name: round(seconds) for name, seconds in leases.items()}


def awaits_first_reading(state: State, pond: PondState, now: float) -> bool:
    """Just after a start, aerators are left as they are until the probes have had one chance to answer."""
    if now - state.began.monotonic >= FIRST_READING_SECONDS + state.config.farm.poll_seconds:
        return False
    is_low = pond.water.do is not None and pond.water.do <= pond.config.limits.do_aerate
    return not is_low and any(
        probe.condition == "waiting" and probe.misses < 2 for probe in pond.probes.values() if probe.measures_do
    )


def is_emergency(pond: PondState) -> bool:
    return pond.mode != "empty" and (pond.critical or (pond.water.unknown and pond.mode == "normal"))


def decide(state: State, pond: PondState, now: Now) -> None:
    """Set `wanted` and `reason` on each aerator."""
    if not pond.aerators:
        return
    needed, reason = _demand(state, pond, now.monotonic)
    pond.held, emergency = needed, is_emergency(pond)
    for aerator in pond.aerators.values():
        if emergency and aerator.override == "off":
            aerator.override = None

    own_reasons = {name: _own_reason(state, pond, aerator, now) for name, aerator in pond.aerators.items()}
    # Those that run anyway count first, then those already running, then the longest rested: so the lead rotates.
    in_turn = sorted(
        pond.aerators.values(),
        key=lambda m: (own_reasons[m.config.name] is None, not (m.commanded or m.last_seen_on), m.stopped_at),
    )
    short = needed
    for aerator in in_turn:
        own_reason = own_reasons[aerator.config.name]
        if aerator.under_repair:
            aerator.wanted, aerator.reason = False, say("Under repair")
            continue
        if pond.mode == "empty":
            aerator.wanted, aerator.reason = False, say("The pond is empty")
        elif aerator.override == "off":
            aerator.wanted, aerator.reason = False, say("Switched off by hand for a while")
        elif short > 0 or (needed and aerator.condition.is_fault):
            aerator.wanted, aerator.reason = True, reason
            short -= _can_deliver(state, aerator)
        else:
            aerator.wanted, aerator.reason = own_reason is not None, own_reason or _resting_reason(pond, needed)
        if not aerator.wanted and aerators.is_unsure(aerator, now.monotonic):
            aerator.wanted, aerator.reason = True, _unsure_reason(aerator)


def _can_deliver(state: State, aerator: AeratorState) -> bool:
    return not aerator.condition.is_fault and (state.mains is not False or aerator.config.on_generator)


def _demand(state: State, pond: PondState, now: float) -> tuple[int, Message]:
    do, count = pond.water.do, len(pond.aerators)
    if pond.mode == "empty":
        pond.stage = pond.forecast_stage = 0
        return 0, say("The pond is empty")
    if do is not None:
        _restage(state, pond, _at_next_reading(pond, do, now), now)
    if do is not None and pond.critical:
        return count, say("Oxygen is critical ({do} mg/L)", do=mg(do))
    if pond.mode == "cleaning":
        return _held_while_cleaning(state, pond, now), say("Held while the probe is cleaned")
    if pond.water.unknown or do is None:
        pond.recovered_at = None
        return count, say("Oxygen is unknown")

    ceiling = (STRIPPING_SHARE_ONCE_STARTED if pond.forecast_stage else STRIPPING_SHARE) * water.saturation(state, pond)
    allowed = pond.config.forecast_starts_aerators and do < ceiling
    pond.forecast_stage = min(count, forecast_rules.aerators_wanted(pond, now)) if allowed else 0
    if pond.forecast_stage > pond.stage:
        return pond.forecast_stage, say("Low oxygen is forecast")
    if pond.water.doubted and not pond.stage:
        return 1, say("The oxygen reading is in doubt, and could hide a fall")
    if pond.interval > SLOW_PROBE_SECONDS and do > pond.config.limits.do_aerate:
        return pond.stage, say("Oxygen is near {limit} mg/L", limit=mg(pond.config.limits.do_aerate))
    return pond.stage, say("Oxygen fell to {limit} mg/L", limit=mg(pond.config.limits.do_aerate))


def _at_next_reading(pond: PondState, do: float, now: float) -> float:
    """A slow probe may not speak again until the pond is low."""
    if pond.interval <= SLOW_PROBE_SECONDS:
        return do
    age = 0.0 if pond.water.unknown or pond.believed_at is None else now - pond.believed_at
    return do + min(pond.rate or 0.0, LEAST_FALL_RATE) * pond.interval * (1 + age // (1.1 * pond.interval)) / 3600


def _restage(state: State, pond: PondState, do: float, now: float) -> None:
    limits, count = pond.config.limits, len(pond.aerators)
    # Every stage is in before the warning limit, so that an ordinary night raises no alarm.
    gap = min(MAX_STAGE_GAP, (limits.do_aerate - limits.do_warn) / count)
    stage = max(pond.stage, min(count, ceil((limits.do_aerate - do) / gap + 1e-9)))
    falling = pond.rate is not None and pond.rate < FALLING_RATE and do < limits.do_aerate
    if stage == pond.stage and 0 < stage < count and falling and now - pond.staged_at >= STILL_FALLING_SECONDS:
        stage += 1

    def stop_level(stage: int) -> float:
        start_level = limits.do_aerate - gap * (stage - 1)
        reachable = max(STRIPPING_SHARE * water.saturation(state, pond), start_level + MIN_HYSTERESIS)
        return min(start_level + HYSTERESIS, reachable)

    # Aerators found running after a restart go on until their stop level, as if we had started them.
    found = sum(aerator.is_switched_on and aerator.sent_at == -inf for aerator in pond.aerators.values())
    while stage < found and do < stop_level(stage + 1):
        stage += 1
    if stage and not (pond.water.unknown or pond.water.doubted or pond.water.awaited) and do >= stop_level(stage):
        pond.recovered_at = now if pond.recovered_at is None else pond.recovered_at
        if now - pond.recovered_at >= RECOVERY_SECONDS:
            stage -= 1
    else:
        pond.recovered_at = None
    if stage != pond.stage:
        pond.stage, pond.staged_at, pond.recovered_at = stage, now, None


def _held_while_cleaning(state: State, pond: PondState, now: float) -> int:
    has_stood_clear = now - (pond.mode_until - CLEANING_SECONDS) >= STAND_CLEAR_SECONDS
    running = sum(aerator.wanted and _can_deliver(state, aerator) for aerator in pond.aerators.values())
    return max(pond.stage, pond.held, running, 1 if has_stood_clear and cleaning_starts_aerator(pond) else 0)


def cleaning_starts_aerator(pond: PondState) -> bool:
    """None runs, and the pond may need one before the probe is back."""
    available = [each for each in pond.aerators.values() if not each.under_repair and each.override != "off"]
    if not available or any(aerator.is_switched_on for aerator in available):
        return False
    fall = min(pond.rate or 0.0, 0.0) * CLEANING_SECONDS / 3600
    is_due = any(aerator.wanted and not aerator.condition.is_fault for aerator in available)
    return is_due or not pond.trail or pond.trail[-1].do + fall <= pond.config.limits.do_aerate


def _own_reason(state: State, pond: PondState, aerator: AeratorState, now: Now) -> Message | None:
    """A reason for this one aerator to run, whatever the oxygen."""
    zone = state.config.farm.zone
    if aerator.override == "on":
        return say("Switched on by hand for a while")
    if aerator.config.schedule:
        local = datetime.fromtimestamp(now.wall, zone)
        if is_scheduled(aerator.config.schedule, 60 * local.hour + local.minute):
            return say("Daily schedule")
    if aerator.is_switched_on and now.monotonic - aerator.started_at < MIN_RUN_SECONDS:
        return say(
            "Minimum run time, until {time}", time=clock(zone, now.wall_at(aerator.started_at + MIN_RUN_SECONDS))
        )
    return None


def _resting_reason(pond: PondState, needed: int) -> Message:
    if needed:
        return say("The other aerators are enough")
    return say("Held while the probe is cleaned") if pond.mode == "cleaning" else say("There is enough oxygen")


def _unsure_reason(aerator: AeratorState) -> Message:
    if aerator.confirmed is None:
        return say("The relay does not answer")
    return say("The relay's safety timer is not confirmed")
