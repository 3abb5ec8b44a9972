"""The verdict on each pond and on the farm: is tonight safe? No output judges for itself."""

from collections.abc import Sequence
from datetime import datetime
from math import inf
from typing import get_args

from gateway.control import forecast_rules, settings
from gateway.control.aeration import aerators, policy
from gateway.control.alarms.machine import listed
from gateway.control.probes import water
from gateway.control.state import PondState, State
from gateway.core.alarms import SEVERITY_RANK, Alarm, AlarmKind
from gateway.core.forecast import Forecast
from gateway.core.formatting import duration, listing, mg, rough_clock
from gateway.core.message import Message, say
from gateway.core.status import FarmStatus, Level, Low, PondStatus, ProbeStatus
from gateway.core.time import DAWN_HOUR, DUSK_HOUR, Now

WORST_FIRST = get_args(Level)
LATE_SECONDS = 90
FINE_FOR_NOW = say("Fine for now")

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
    # Earlier in the day, the forecast's twelve hours end before the dawn low, so it cannot vouch for the night.
    night = not DAWN_HOUR <= datetime.fromtimestamp(now.wall, farm.zone).hour < DUSK_HOUR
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


def _place(pond: PondState, status: PondStatus) -> tuple[int, ...]:
    """Worst first. The sort is stable, so equals stay in the order of the configuration."""
    return WORST_FIRST.index(status.level), *(water.danger(pond) if status.troubled else ())


def _pond_status(state: State, pond: PondState, alarms: Sequence[Alarm], now: Now) -> PondStatus:
    time, config = now.monotonic, pond.config
    is_void = pond.mode == "empty" or forecast_rules.is_disproved(pond, time)
    forecast = None if is_void else forecast_rules.usable(pond, time)
    aerated = any(aerators.can_be_counted_on(state, aerator) for aerator in pond.aerators.values())
    level, headline = _present(state, pond, alarms, time) or _ahead(pond, forecast, aerated)
    return PondStatus(
        name=config.name,
        species=config.species,
        limits=config.limits,
        mode=pond.mode,
        level=level,
        headline=headline,
        plan=_plan(state, pond, forecast, aerated, now),
        alarms=tuple(alarms),
        values=pond.water.values,
        age=None if pond.believed_at is None else time - pond.believed_at,
        caveat=_caveat(pond, time),
        minutes_left=water.minutes_left(pond),
        forecast=forecast,
        low=_low(pond, forecast, now.wall),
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


def _low(pond: PondState, forecast: Forecast | None, wall: float) -> Low | None:
    if not (forecast and forecast.off):
        return None
    do = pond.water.do
    return (
        Low(do, wall)
        if do is not None and do < forecast.off.low.q50
        else Low(forecast.off.low.q50, forecast.off.low_at)
    )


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


def _ahead(pond: PondState, forecast: Forecast | None, aerated: bool) -> Verdict:
    limits, do = pond.config.limits, pond.water.do or 0.0
    if not (forecast and (off := forecast.off)):
        return ("aerate", say("Needs aerators")) if aerated and do <= limits.do_aerate else ("waiting", FINE_FOR_NOW)
    if off.low.q50 <= limits.do_warn and (not aerated or (forecast.on and forecast.on.low.q50 <= limits.do_warn)):
        return "warning", AlarmKind.FORECAST_LOW_DO.rule.label
    if aerated and min(off.low.q50, do) <= limits.do_aerate:
        return "aerate", say("Needs aerators")
    if off.low.q10 <= limits.do_warn:
        return ("aerate", say("May need aerators")) if aerated else ("warning", say("Close to the limit"))
    return ("waiting", FINE_FOR_NOW) if pond.alarm(AlarmKind.FORECAST_POOR) else ("safe", say("Looks safe"))


def _plan(state: State, pond: PondState, forecast: Forecast | None, aerated: bool, now: Now) -> Message | None:
    limits, do, everyone = pond.config.limits, pond.water.do, pond.aerators.values()
    if not (forecast and forecast.off) or forecast.off.low.q50 > limits.do_aerate:
        return None
    if not aerated:
        return say("no aerator can be counted on") if everyone else say("this pond has no aerator")
    if forecast.on and forecast.on.low.q50 <= limits.do_warn:
        return say("down to {low} mg/L even with every aerator", low=mg(forecast.on.low.q50))
    if not any(aerator.confirmed for aerator in everyone):
        if any(aerator.wanted for aerator in everyone):
            return None  # they are due now, whatever the forecast says
        start = forecast_rules.crossing(pond, forecast.off.q50, limits.do_aerate, now.monotonic)
        zone = state.config.farm.zone
        return None if start is None else say("aerators start about {time}", time=rough_clock(zone, now.wall_at(start)))
    # The `on` scenario has every aerator running.
    sure = all(aerators.can_be_counted_on(state, a) and a.status and a.status.runs is not None for a in everyone)
    if not (forecast.on and sure) or pond.water.unknown or pond.water.doubted or do is None or do <= limits.do_warn:
        return None
    return say("aerators should hold about {low} mg/L", low=mg(min(forecast.on.low.q50, do)))


def _farm_trouble(ponds: Sequence[PondStatus], alarms: Sequence[Alarm]) -> tuple[Level, Message, Message | None] | None:
    headlines: dict[Level, Message] = {
        "critical": say("Act now"),
        "unknown": say("Oxygen is unknown"),
        "warning": say("Needs attention"),
    }
    for level, headline in headlines.items():
        causes: list[str | Message] = [alarm.label for alarm in alarms if alarm.active and alarm.severity == level]
        named = [pond for pond in ponds if pond.level == level and pond.headline not in causes]
        if len(named) == 1 and level != "unknown":
            causes.append(say("{what}: {answer}", what=named[0].name, answer=named[0].headline))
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
    if names := listing([pond.name for pond in stocked if pond.level == "waiting" and pond.headline != FINE_FOR_NOW]):
        return "waiting", say("Oxygen is not certain"), names
    if names := listing([pond.name for pond in stocked if pond.level == "aerate"]):
        headline = say("Tonight needs the aerators") if night else say("The next 12 hours need the aerators")
        return "aerate", headline, say("They start by themselves in {ponds}", ponds=names)
    if names := listing([pond.name for pond in stocked if pond.level == "waiting"]):
        return "waiting", FINE_FOR_NOW, say("No reliable forecast for {ponds}", ponds=names)
    low, at, name = min((pond.low.do, pond.low.time, pond.name) for pond in stocked if pond.low)
    time = rough_clock(state.config.farm.zone, at)
    lowest = say("Lowest: {pond}, {low} mg/L around {time}", pond=name, low=mg(low), time=time)
    return "safe", say("Tonight looks safe") if night else say("The next 12 hours look safe"), lowest
