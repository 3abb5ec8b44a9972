"""Which of a pond's aerators should run, and why."""

from datetime import datetime
from math import ceil, inf

from gateway.config.schedule import is_scheduled
from gateway.config.schema import Config
from gateway.control import forecast_rules
from gateway.control.aeration import aerators
from gateway.control.probes import water
from gateway.control.state import AeratorState, PondState, State
from gateway.core.formatting import clock, mg
from gateway.core.message import Message, say
from gateway.core.time import Now

LEASE_SECONDS = 5 * 60
LEASE_SECONDS_PER_AERATOR = 15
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


def lease_seconds(config: Config) -> dict[tuple[str, str], float]:
    """Each aerator's lease is longer than the one before, so that they do not all start together."""
    names = [(pond.name, aerator.name) for pond in config.ponds for aerator in pond.aerators]
    return {name: LEASE_SECONDS + LEASE_SECONDS_PER_AERATOR * index for index, name in enumerate(names)}


def awaits_first_reading(state: State, pond: PondState, now: float) -> bool:
    """Just after a start, aerators are left as they are until the probes have had one chance to answer."""
    return now - state.began_at < FIRST_READING_SECONDS + state.config.farm.poll_seconds and all(
        probe.condition == "waiting" and probe.misses < 2 for probe in pond.probes.values() if probe.measures_do
    )


def is_emergency(pond: PondState) -> bool:
    return pond.mode != "empty" and (pond.critical or (pond.water.unknown and pond.mode == "normal"))


def decide(state: State, pond: PondState, now: Now) -> None:
    """Set `wanted` and `reason` on each aerator."""
    if not pond.aerators:
        return
    needed, reason = _demand(state, pond, now.monotonic)
    emergency = is_emergency(pond)
    for aerator in pond.aerators.values():
        aerators.update(aerator, now.monotonic)
        if emergency and aerator.override == "off":
            aerator.override = None

    own_reasons = {name: _own_reason(state, pond, aerator, now) for name, aerator in pond.aerators.items()}
    # Those that run anyway count first, then those already running, then the longest rested: so the lead rotates.
    in_turn = sorted(
        pond.aerators.values(),
        key=lambda m: (own_reasons[m.config.name] is None, not (m.confirmed or m.commanded), m.stopped_at),
    )
    short = needed
    for aerator in in_turn:
        own_reason = own_reasons[aerator.config.name]
        faulty = aerator.condition.is_fault
        if pond.mode == "empty":
            aerator.wanted, aerator.reason = False, say("The pond is empty")
        elif aerator.override == "off":
            aerator.wanted, aerator.reason = False, say("Switched off by hand for a while")
        elif short > 0 or (needed and faulty):
            aerator.wanted, aerator.reason = True, reason
            if not faulty:
                short -= 1
        else:
            aerator.wanted, aerator.reason = own_reason is not None, own_reason or _resting_reason(pond, needed)
        if not aerator.wanted and aerators.is_unsure(aerator, now.monotonic):
            aerator.wanted, aerator.reason = True, _unsure_reason(aerator)


def _demand(state: State, pond: PondState, now: float) -> tuple[int, Message]:
    do, count = pond.water.do, len(pond.aerators)
    if pond.mode == "empty":
        pond.stage = pond.forecast_stage = 0
        return 0, say("The pond is empty")
    if do is not None:
        _restage(state, pond, do, now)
    if do is not None and pond.critical:
        return count, say("Oxygen is critical ({do} mg/L)", do=mg(do))
    if pond.mode == "cleaning":
        return _held_while_cleaning(pond), say("Held while the probe is cleaned")
    if pond.water.unknown or do is None:
        pond.recovered_at = None
        return count, say("Oxygen is unknown")

    ceiling = (STRIPPING_SHARE_ONCE_STARTED if pond.forecast_stage else STRIPPING_SHARE) * water.saturation(state, pond)
    allowed = pond.config.forecast_starts_aerators and do < ceiling
    pond.forecast_stage = min(count, forecast_rules.aerators_wanted(pond, now)) if allowed else 0
    if pond.forecast_stage > pond.stage:
        return pond.forecast_stage, say("Low oxygen is forecast")
    return pond.stage, say("Oxygen fell to {limit} mg/L", limit=mg(pond.config.limits.do_aerate))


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
    if stage and not pond.water.unknown and do >= stop_level(stage):
        pond.recovered_at = now if pond.recovered_at is None else pond.recovered_at
        if now - pond.recovered_at >= RECOVERY_SECONDS:
            stage -= 1
    else:
        pond.recovered_at = None
    if stage != pond.stage:
        pond.stage, pond.staged_at, pond.recovered_at = stage, now, None


def _held_while_cleaning(pond: PondState) -> int:
    """Keep what runs, and start one if the pond may need it before the probe is back."""
    running = sum(bool(aerator.wanted) for aerator in pond.aerators.values())
    fall = min(pond.rate or 0.0, 0.0) * CLEANING_SECONDS / 3600
    at_risk = not pond.trail or pond.trail[-1][1] + fall <= pond.config.limits.do_aerate
    return max(pond.stage, running, 1 if at_risk else 0)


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
