"""Which of a pond's aerators should run, and why."""

from datetime import datetime
from math import ceil, inf

from gateway.config.schedule import is_scheduled
from gateway.config.schema import Config
from gateway.control import forecast_rules
from gateway.control.aeration import aerators
from gateway.control.probes import water
from gateway.control.state import Motor, PondState, State
from gateway.core.formatting import mg
from gateway.core.message import Message, say
from gateway.core.time import Now

LEASE_SECONDS = 5 * 60
LEASE_SECONDS_PER_MOTOR = 15
FIRST_READING_SECONDS = 10
MAX_STAGE_GAP = 0.5
HYSTERESIS = 1.0
MIN_HYSTERESIS = 0.2
RECOVERY_SECONDS = 5 * 60  # one high reading stops nothing
STILL_FALLING_SECONDS = 15 * 60
FALLING_RATE = -0.2  # mg/L an hour
STRIPPING_SHARE = 0.9  # nearer to saturation than this, an aerator adds next to nothing
MIN_RUN_SECONDS = 20 * 60
CLEANING_SECONDS = 30 * 60


def lease_seconds(config: Config) -> dict[tuple[str, str], float]:
    """Each motor's lease is longer than the one before, so that they do not all start together."""
    names = [(pond.name, aerator.name) for pond in config.ponds for aerator in pond.aerators]
    return {name: LEASE_SECONDS + LEASE_SECONDS_PER_MOTOR * index for index, name in enumerate(names)}


def awaits_first_reading(state: State, pond: PondState, now: float) -> bool:
    """Just after a start, aerators are left as they are until the probes have had one chance to answer."""
    return now - state.began_at < FIRST_READING_SECONDS + state.config.farm.poll_seconds and all(
        probe.condition == "waiting" and probe.misses < 2 for probe in pond.probes.values() if probe.measures_do
    )


def is_emergency(pond: PondState) -> bool:
    return pond.mode != "empty" and (pond.critical or (pond.water.blind and pond.mode == "normal"))


def decide(state: State, pond: PondState, now: Now) -> None:
    """Set `wanted` and `reason` on each motor."""
    if not pond.motors:
        return
    needed, reason = _demand(state, pond, now.monotonic)
    emergency = is_emergency(pond)
    for motor in pond.motors.values():
        aerators.expire(motor, now.monotonic)
        if emergency and motor.override == "off":
            motor.override = None

    standing = {name: _standing_order(state, pond, motor, now) for name, motor in pond.motors.items()}
    # Those that run anyway count first, then those already running, then the longest rested: so the lead rotates.
    in_turn = sorted(
        pond.motors.values(),
        key=lambda m: (standing[m.config.name] is None, not (m.confirmed or m.commanded), m.stopped_at),
    )
    short = needed
    for motor in in_turn:
        own_reason = standing[motor.config.name]
        faulty = aerators.fault(motor, now.monotonic)
        if pond.mode == "empty":
            motor.wanted, motor.reason = False, say("The pond is empty")
        elif motor.override == "off":
            motor.wanted, motor.reason = False, say("Switched off by hand for a while")
        elif short > 0 or (needed and faulty):
            motor.wanted, motor.reason = True, reason
            short -= not faulty
        else:
            motor.wanted, motor.reason = own_reason is not None, own_reason or _resting_reason(pond, needed)
        if not motor.wanted and aerators.is_unsure(motor, now.monotonic):
            motor.wanted, motor.reason = True, _unsure_reason(motor)


def _demand(state: State, pond: PondState, now: float) -> tuple[int, Message]:
    do, count = pond.water.do, len(pond.motors)
    if pond.mode == "empty":
        pond.stage = pond.forecast_stage = 0
        return 0, say("The pond is empty")
    if do is not None:
        _restage(state, pond, do, now)
    if do is not None and pond.critical:
        return count, say("Oxygen is critical ({do} mg/L)", do=mg(do))
    if pond.mode == "cleaning":
        return _held_while_cleaning(pond), say("Held while the probe is cleaned")
    if pond.water.blind or do is None:
        pond.recovered_at = None
        return count, say("Oxygen is unknown")

    # Once started on a forecast, they run a little closer to saturation, so as not to hunt around the line.
    ceiling = (STRIPPING_SHARE + 0.03 * bool(pond.forecast_stage)) * water.saturation(state, pond)
    allowed = pond.config.forecast_starts_aerators and do < ceiling
    pond.forecast_stage = min(count, forecast_rules.aerators_wanted(pond, now)) if allowed else 0
    if pond.forecast_stage > pond.stage:
        return pond.forecast_stage, say("Low oxygen is forecast")
    return pond.stage, say("Oxygen fell to {limit} mg/L", limit=mg(pond.config.limits.do_aerate))


def _restage(state: State, pond: PondState, do: float, now: float) -> None:
    limits, count = pond.config.limits, len(pond.motors)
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
    found = sum(motor.runs and motor.sent_at == -inf for motor in pond.motors.values())
    while stage < found and do < stop_level(stage + 1):
        stage += 1
    if stage and not pond.water.blind and do >= stop_level(stage):
        pond.recovered_at = now if pond.recovered_at is None else pond.recovered_at
        if now - pond.recovered_at >= RECOVERY_SECONDS:
            stage -= 1
    else:
        pond.recovered_at = None
    if stage != pond.stage:
        pond.stage, pond.staged_at, pond.recovered_at = stage, now, None


def _held_while_cleaning(pond: PondState) -> int:
    """Keep what runs, and start one if the pond may need it before the probe is back."""
    running = sum(bool(motor.wanted) for motor in pond.motors.values())
    fall = min(pond.rate or 0.0, 0.0) * CLEANING_SECONDS / 3600
    at_risk = not pond.trail or pond.trail[-1][1] + fall <= pond.config.limits.do_aerate
    return max(pond.stage, running, at_risk)


def _standing_order(state: State, pond: PondState, motor: Motor, now: Now) -> Message | None:
    """A reason for this one aerator to run, whatever the oxygen."""
    if motor.override == "on":
        return say("Switched on by hand for a while")
    if motor.config.schedule:
        local = datetime.fromtimestamp(now.wall, state.config.farm.zone)
        if is_scheduled(motor.config.schedule, 60 * local.hour + local.minute):
            return say("Daily schedule")
    if motor.runs and now.monotonic - motor.started_at < MIN_RUN_SECONDS:
        return say("Finishing its shortest run")
    return None


def _resting_reason(pond: PondState, needed: int) -> Message:
    if needed:
        return say("The other aerators are enough")
    return say("Held while the probe is cleaned") if pond.mode == "cleaning" else say("There is enough oxygen")


def _unsure_reason(motor: Motor) -> Message:
    if motor.confirmed is None:
        return say("The relay does not answer")
    return say("The relay's safety timer is not confirmed")
