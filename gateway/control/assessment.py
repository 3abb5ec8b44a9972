"""The state, as people see it."""

from gateway.control import forecast_rules
from gateway.control.alarms.machine import is_listed
from gateway.control.probes import water
from gateway.control.state import PondState, State
from gateway.core.status import SEVERITY_RANK, FarmStatus, PondStatus, ProbeStatus
from gateway.core.time import Now


def farm_status(state: State, now: Now) -> FarmStatus:
    alarms = sorted(
        (slot.alarm for slot in state.alarm_slots() if slot.alarm and is_listed(slot, now.monotonic)),
        key=lambda alarm: (not alarm.active, -SEVERITY_RANK[alarm.severity], alarm.acknowledged, alarm.since),
    )
    ponds = sorted(state.ponds.values(), key=lambda pond: _risk(pond, now.monotonic))
    farm = state.config.farm
    statuses = tuple(_pond_status(pond, now) for pond in ponds)
    return FarmStatus(farm.name, now.wall, farm.timezone, farm.poll_seconds, statuses, tuple(alarms), state.mains)


def _risk(pond: PondState, now: float) -> tuple[float, ...]:
    """As the aerators' queue, but with alarms and the night ahead taken in."""
    rank, _, margin = water.urgency(pond)
    alarms = (slot.alarm for slot in pond.alarms.values() if slot.alarm and slot.alarm.active)
    severity = max((SEVERITY_RANK[alarm.severity] for alarm in alarms), default=0)
    if (forecast := forecast_rules.usable(pond, now)) and forecast.unaided:
        margin = min(margin, forecast.unaided.low.q50 - pond.config.limits.do_critical)
    return rank, -severity, margin


def _pond_status(pond: PondState, now: Now) -> PondStatus:
    time, config = now.monotonic, pond.config
    probes = tuple(
        ProbeStatus(label, probe.condition, time - probe.heard_at if probe.values else None)
        for label, probe in pond.probes.items()
    )
    start = None if pond.mode == "empty" else forecast_rules.aerators_needed_at(pond, time)
    return PondStatus(
        name=config.name,
        species=config.species,
        limits=config.limits,
        mode=pond.mode,
        values=pond.water.values,
        age=None if pond.believed_at is None else time - pond.believed_at,
        minutes_left=water.minutes_left(pond),
        forecast=None if pond.mode == "empty" else forecast_rules.usable(pond, time),
        probes=probes,
        aerators=tuple(motor.shown for motor in pond.motors.values() if motor.shown),
        aerators_start_at=None if start is None else now.wall_at(start),
    )
