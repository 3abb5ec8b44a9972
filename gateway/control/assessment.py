"""The verdict on each pond and on the farm: is tonight safe? No output judges for itself."""

from collections.abc import Sequence
from datetime import datetime
from math import inf
from typing import get_args

from gateway.control import demand, feeding, forecast_rules, settings, shortfall
from gateway.control.aeration import aerators, policy
from gateway.control.alarms.machine import listed
from gateway.control.probes import water
from gateway.control.state import PondState, State
from gateway.core.alarms import SEVERITY_RANK, Alarm, AlarmKind
from gateway.core.forecast import Ahead, Outlook, looks_to_night
from gateway.core.formatting import duration, listing, mg, rough_clock
from gateway.core.message import Message, say
from gateway.core.status import FarmStatus, Level, Low, PondStatus, ProbeStatus
from gateway.core.time import Now

WORST_FIRST = get_args(Level)
LATE_SECONDS = 90
NEAR_STEP = water.DANGER_STEPS.index(120) + 1
FINE_FOR_NOW = say("Fine for now")
FINE_FOR_12_HOURS = say("Fine for 12 hours")

Verdict = tuple[Level, Message]


def farm_status(state: State, now: Now) -> FarmStatus:
    alarms = sorted(
        (alarm for slot in state.alarm_slots() for alarm in listed(slot, now.monotonic)),
        key=lambda alarm: (not alarm.active, -SEVERITY_RANK[alarm.severity], alarm.acknowledged, alarm.since),
    )
    by_pond: dict[str, list[Alarm]] = {name: [] for name in state.ponds}
    for alarm in alarms:
        for name in by_pond.keys() & ((alarm.pond,) if alarm.pond else alarm.strikes if alarm.active else ()):
            by_pond[name].append(alarm)
    ponds = [_pond_status(state, pond, by_pond[name], now) for name, pond in state.ponds.items()]
    ponds.sort(key=lambda status: _place(state.ponds[status.name], status))
    places: dict[str | None, int] = {pond.name: place for place, pond in enumerate(ponds)}
    alarms.sort(key=lambda alarm: (not alarm.active, -SEVERITY_RANK[alarm.severity], places.get(alarm.pond, -1)))
    farm = state.config.farm
    local, foreseen = datetime.fromtimestamp(now.wall, farm.zone), [pond for pond in ponds if pond.ahead]
    night = all(pond.sees_the_night for pond in foreseen) if foreseen else looks_to_night(local.hour)
    verdict = _farm_trouble(ponds, [alarm for alarm in alarms if not alarm.pond]) or _farm_ahead(state, ponds, night)
    return FarmStatus(
        *(farm.name, now.wall, farm.timezone, farm.poll_seconds, *verdict, night),
        *(tuple(ponds), _worst(ponds), tuple(alarms), state.mains),
    )


def _worst(ponds: Sequence[PondStatus]) -> str | None:
    if ponds[0].troubled:
        return ponds[0].name
    lows = ((pond, pond.low.do if pond.low else pond.values.get("do")) for pond in ponds if pond.level != "empty")
    margins = {pond.name: low - pond.limits.do_warn for pond, low in lows if low is not None}
    return min(margins, key=margins.__getitem__, default=None)


def _place(pond: PondState, status: PondStatus) -> tuple[float, ...]:
    """Worst first. The sort is stable, so equals stay in the order of the configuration."""
    level = WORST_FIRST.index(status.level)
    if not status.troubled:
        return (level,)
    rank, under_critical, time_left = water.danger(pond)
    margin = (status.shortfall.low - status.limits.do_critical) // water.DANGER_STEP if status.shortfall else inf
    # Until a fall is near, the forecast says more about a pond than its present pace does.
    return level, rank, under_critical, min(time_left, NEAR_STEP), margin, time_left


def _pond_status(state: State, pond: PondState, alarms: Sequence[Alarm], now: Now) -> PondStatus:
    time, config = now.monotonic, pond.config
    is_void = pond.mode == "empty" or forecast_rules.is_void(pond, time)
    forecast = None if is_void else forecast_rules.usable(pond, time)
    ahead = None if is_void else forecast_rules.ahead(pond, time)
    short = shortfall.of(pond, ahead, now) if ahead else None
    level, headline = _present(state, pond, alarms, time) or _ahead(pond, ahead, time)
    return PondStatus(
        name=config.name,
        species=config.species,
        limits=config.limits,
        mode=pond.mode,
        level=level,
        headline=headline,
        plan=_plan(state, pond, ahead, now),
        alarms=tuple(alarms),
        values=pond.water.values,
        age=None if pond.believed_at is None else time - pond.believed_at,
        caveat=_caveat(pond, time),
        minutes_left=water.minutes_left(pond),
        forecast=forecast,
        ahead=ahead,
        low=_low(pond, ahead.off, now.wall) if ahead else None,
        twelve_hour_low=_low(pond, forecast.off, now.wall) if forecast else None,
        is_held=False if short else True if ahead and shortfall.is_held(pond, ahead) else None,
        shortfall=short,
        demand=demand.of(state, pond, now.wall),
        feed=feeding.feed(state, pond, now),
        has_turned=feeding.has_turned(pond),
        cleaning_starts_aerator=policy.cleaning_starts_aerator(pond),
        salinity=config.salinity,
        bounds=settings.bounds(pond.configured),
        probes=tuple(
            ProbeStatus(
                label,
                probe.condition,
                time - probe.heard_at if probe.heard_at > -inf else None,
                probe.correction.gap if probe.correction else None,
                probe.values,
            )
            for label, probe in pond.probes.items()
        ),
        aerators=tuple(aerator.status for aerator in pond.aerators.values() if aerator.status),
    )


def _caveat(pond: PondState, now: float) -> Message | None:
    do, check = pond.water.do, pond.handheld
    if do is None or "do" not in pond.water.values:
        if check and now - check.read_at < water.HANDHELD_STANDS_IN_SECONDS and do in (None, check.do):
            return say("{do} mg/L by hand, {time} ago", do=mg(check.do), time=duration(now - check.read_at))
        return None if do is None else say("may be as low as {do} mg/L", do=mg(do))
    if _is_late(pond, now):
        return say("read {time} ago", time=duration(now - (pond.believed_at or 0)))
    if pond.water.doubted:
        return say("may be wrong: the probe is being checked")
    for probe in pond.probes.values():
        if probe.is_believed and probe.correction and water.corrected_do(pond, probe) == do:
            if probe.correction.gap < 0:
                return say("may be too low: a handheld meter read more")
            shown = water.corrected_do(pond, probe, by_handheld=False)
            return say("corrected by a handheld meter; the probe shows {do}", do=mg(shown))
    return None


def _is_late(pond: PondState, now: float) -> bool:
    return pond.believed_at is not None and now - pond.believed_at > max(LATE_SECONDS, 1.5 * pond.interval)


def _low(pond: PondState, outlook: Outlook | None, wall: float) -> Low | None:
    if not (outlook and pond.forecast):
        return None
    do, low = pond.water.do, outlook.low
    is_last = outlook.low_at >= pond.forecast.origin + 3600 * len(outlook.q50)
    if do is not None and do < low.q50:
        return Low(do, wall, min(do, low.q10), low.q90, False)
    return Low(low.q50, outlook.low_at, low.q10, low.q90, is_last)


def _present(state: State, pond: PondState, alarms: Sequence[Alarm], now: float) -> Verdict | None:
    """The first row that holds. What is measured comes before any forecast, and before an alarm's delay has run."""
    do, normal = pond.water.do, pond.mode == "normal"
    worst = next((alarm for alarm in alarms if alarm.serious and not alarm.easing), None)
    if pond.mode == "empty":
        return (
            ("critical" if worst.severity == "critical" else "warning", worst.label)
            if worst
            else ("empty", say("Empty"))
        )
    doubted = normal and any(probe.condition not in ("waiting", "good", "doubted") for probe in pond.probes.values())
    failed = any(aerator.condition.is_fault for aerator in pond.aerators.values())
    rows: tuple[tuple[object, Level, Message], ...] = (
        (pond.critical and "do" in pond.water.values, "critical", say("Critical oxygen")),
        (pond.critical, "critical", say("Oxygen may be critical")),
        (state.mains is False, "critical", AlarmKind.POWER_CUT.rule.label),
        (
            normal and pond.water.unknown and (doubted or pond.believed_at is not None),
            "unknown",
            say("Oxygen is unknown"),
        ),
        (worst and worst.severity == "critical", "critical", worst.label if worst else say("Alarm")),
        (do is not None and do <= pond.config.limits.do_warn, "warning", AlarmKind.LOW_DO.rule.label),
        (worst, "warning", worst.label if worst else say("Alarm")),
        (doubted, "warning", AlarmKind.PROBE_SUSPECT.rule.label),
        (failed, "warning", AlarmKind.AERATOR_FAILED.rule.label),
        (any(alarm.serious for alarm in alarms), "warning", say("Recovering")),
        (any(not alarm.active for alarm in alarms), "warning", say("Had a critical alarm")),
        (pond.mode == "cleaning", "waiting", say("Probe being cleaned")),
        (do is None or pond.water.unknown, "waiting", say("No reading yet")),
        (_is_late(pond, now), "waiting", say("The reading is late")),
        (pond.water.doubted, "waiting", say("Checking the probe")),
    )
    return next(((level, headline) for holds, level, headline in rows if holds), None)


def _ahead(pond: PondState, ahead: Ahead | None, now: float) -> Verdict:
    limits, do, aerated = pond.config.limits, pond.water.do or 0.0, pond.working_share > 0
    if forecast_rules.is_outrun(pond, now):
        return ("aerate", say("Needs aerators")) if aerated else ("warning", AlarmKind.FORECAST_LOW_DO.rule.label)
    if not ahead:
        return ("aerate", say("Needs aerators")) if aerated and do <= limits.do_aerate else ("waiting", FINE_FOR_NOW)
    off, on = ahead.off, ahead.on
    if off.low.q50 <= limits.do_warn and (not aerated or (on and on.low.q50 <= limits.do_warn)):
        return "warning", AlarmKind.FORECAST_LOW_DO.rule.label
    if aerated and min(off.low.q50, do) <= limits.do_aerate:
        return "aerate", say("Needs aerators")
    if off.low.q10 <= limits.do_warn:
        return ("aerate", say("May need aerators")) if aerated else ("warning", say("Close to the limit"))
    if not forecast_rules.may_reassure(pond):
        return "waiting", FINE_FOR_NOW
    return ("waiting", FINE_FOR_12_HOURS) if ahead.ends_too_soon else ("safe", say("Looks safe"))


def _plan(state: State, pond: PondState, ahead: Ahead | None, now: Now) -> Message | None:
    limits, do, everyone = pond.config.limits, pond.water.do, pond.aerators.values()
    if not ahead or ahead.off.low.q50 > limits.do_aerate:
        return None
    if not pond.working_share:
        return say("no aerator can be counted on") if everyone else say("this pond has no aerator")
    if (on := ahead.on) and on.low.q50 <= limits.do_warn:
        if forecast_rules.is_at_its_lowest(pond, on):
            return None
        low = mg(on.low.q50)
        if pond.working_share < 1:
            return say("oxygen goes down to {low} mg/L with the aerators that can run", low=low)
        return say("oxygen goes down to {low} mg/L even with every aerator", low=low)
    if not any(aerator.confirmed for aerator in everyone):
        if any(aerator.wanted for aerator in everyone):
            return None  # they are due now, whatever the forecast says
        start = forecast_rules.crossing(pond, ahead.off.q50, limits.do_aerate, now.monotonic)
        zone = state.config.farm.zone
        return None if start is None else say("aerators start about {time}", time=rough_clock(zone, now.wall_at(start)))
    counted = [aerator for aerator in everyone if aerators.can_be_counted_on(state, aerator)]
    is_sure = all(aerator.status and aerator.status.runs is not None for aerator in counted)
    if not (on and is_sure and forecast_rules.may_reassure(pond)):
        return None
    if pond.water.unknown or pond.water.doubted or do is None or do <= limits.do_warn:
        return None
    if ahead.ends_too_soon:
        return say("aerators should hold about {low} mg/L for 12 hours", low=mg(min(on.low.q50, do)))
    return say("aerators should hold about {low} mg/L", low=mg(min(on.low.q50, do)))


def _farm_trouble(ponds: Sequence[PondStatus], alarms: Sequence[Alarm]) -> tuple[Level, Message, Message | None] | None:
    headlines: dict[Level, Message] = {
        "critical": say("Act now"),
        "unknown": say("Oxygen is unknown"),
        "warning": say("Needs attention"),
    }
    for level, headline in headlines.items():
        causes: list[str | Message] = [alarm.label for alarm in alarms if alarm.active and alarm.severity == level]
        named = [pond for pond in ponds if pond.level == level and pond.headline not in causes]
        if named and level != "unknown" and all(pond.headline == named[0].headline for pond in named):
            names = listing([pond.name for pond in named]) or ""
            causes.append(say("{what}: {answer}", what=names, answer=named[0].headline))
        else:
            causes += [pond.name for pond in named]
        if causes:
            return level, headline, listing(causes)
    ended_unseen = any(not alarm.active for alarm in alarms)
    return ("warning", say("Needs attention"), say("Had a critical alarm")) if ended_unseen else None


def _farm_ahead(state: State, ponds: Sequence[PondStatus], night: bool) -> tuple[Level, Message, Message | None]:
    stocked = [pond for pond in ponds if pond.level != "empty"]
    if not stocked:
        return "empty", say("Every pond is empty"), None
    if all(pond.age is None for pond in stocked):
        return "waiting", say("Waiting for the first readings"), None
    if names := listing([pond.name for pond in stocked if "do" not in pond.values]):
        return "waiting", say("No oxygen reading just now"), names
    waiting = [pond for pond in stocked if pond.level == "waiting"]
    if names := listing([pond.name for pond in waiting if pond.headline not in (FINE_FOR_NOW, FINE_FOR_12_HOURS)]):
        return "waiting", say("Oxygen is not certain"), names
    if names := listing([pond.name for pond in stocked if pond.level == "aerate"]):
        headline = say("Tonight needs the aerators") if night else say("The next 12 hours need the aerators")
        return "aerate", headline, say("They start by themselves in {ponds}", ponds=names)
    if names := listing([pond.name for pond in waiting if pond.headline == FINE_FOR_NOW]):
        return "waiting", FINE_FOR_NOW, say("No reliable forecast for {ponds}", ponds=names)
    if waiting:
        return "waiting", FINE_FOR_12_HOURS, say("The forecast does not reach the end of the night yet")
    low, at, name = min((pond.low.do, pond.low.time, pond.name) for pond in stocked if pond.low)
    time = rough_clock(state.config.farm.zone, at)
    lowest = say("Lowest: {pond}, {low} mg/L around {time}", pond=name, low=mg(low), time=time)
    return "safe", say("Tonight looks safe") if night else say("The next 12 hours look safe"), lowest
