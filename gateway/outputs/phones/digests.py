"""The quiet messages of the day: what to do before night, the night ahead at dusk, and the night behind."""

import math
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from itertools import groupby
from pathlib import Path

from msgspec import Struct

from gateway.config.contacts import time_of_day
from gateway.config.schema import Config, Pond
from gateway.core.alarms import AlarmKind
from gateway.core.errors import PondcastError
from gateway.core.forecast import HORIZON_HOURS, NIGHT_ENDS_HOUR
from gateway.core.formatting import clock, duration, listing, mg, rough_clock
from gateway.core.message import Message, say, sentences
from gateway.core.status import AeratorCondition, FarmStatus, PondStatus
from gateway.outputs.runs import aerator_runs
from gateway.store.history import History

CATCH_UP_SECONDS = 3 * 3600  # a gateway that was down at the hour still writes, unless it is this late
PONDS_IN_FULL = 12
MAX_NAMED = 20
GAP_WORTH_TELLING_SECONDS = 15 * 60


class Night(Struct):
    pond: Pond
    low: float = math.inf
    low_at: float = 0.0
    seconds_read: float = 0.0
    seconds_low: float = 0.0
    seconds_critical: float = 0.0
    aerator_hours: float = 0.0
    kwh: float | None = 0.0  # None where the power of an aerator that ran is unknown


def due(
    config: Config, wall: float, written: Mapping[str, str], status: Callable[[], FarmStatus]
) -> tuple[str, str] | None:
    """The message whose time has come, if any, with its date."""
    for which in ("dusk", "morning", "afternoon"):
        first = last = _latest(config, getattr(config.alerts, which), wall)
        if which == "morning":
            last = max(first, first.replace(hour=NIGHT_ENDS_HOUR, minute=0))
        if wall - last.timestamp() >= CATCH_UP_SECONDS or written.get(which) == first.date().isoformat():
            continue
        if which == "afternoon" and not any(pond.shortfall for pond in status().ponds):
            continue
        if wall >= last.timestamp() or all(pond.has_turned for pond in status().ponds if "do" in pond.values):
            return which, first.date().isoformat()
    return None


def write(which: str, config: Config, status: FarmStatus) -> tuple[Message, tuple[Message, ...]]:
    """A title and lines. The morning's reads the disk."""
    farm = config.farm.name
    if which == "morning":
        behind = (*_night_behind(config, status), *_held_feed(status), *_loose_ends(config, status))
        return say("Last night at {farm}", farm=farm), behind
    if which == "afternoon":
        return say("Before tonight at {farm}: more aeration is needed", farm=farm), _shortfalls(config, status)
    stocked = [pond for pond in status.ponds if pond.level != "empty"]
    lines = [_night_ahead(config, pond) for pond in stocked[:PONDS_IN_FULL]]
    groups: dict[str, list[PondStatus]] = {}
    for pond in stocked[PONDS_IN_FULL:]:
        groups.setdefault(pond.headline.template, []).append(pond)
    for group in groups.values():
        lines += _named(group[0].headline, [pond.name for pond in group])
    title = say("Dusk at {farm}: {headline}", farm=farm, headline=status.headline)
    return title, (*lines, *_loose_ends(config, status))


def _latest(config: Config, time: str, wall: float) -> datetime:
    zone = config.farm.zone
    today = datetime.combine(datetime.fromtimestamp(wall, zone).date(), time_of_day(time), zone)
    return today if today.timestamp() <= wall else today - timedelta(days=1)


def _shortfalls(config: Config, status: FarmStatus) -> tuple[Message, ...]:
    short = [(pond, pond.shortfall) for pond in status.ponds if pond.shortfall]
    short.sort(key=lambda each: each[1].low - each[0].limits.do_critical)
    lines = []
    for pond, shortfall in short[:PONDS_IN_FULL]:
        facts = {"pond": pond.name, "limit": mg(pond.limits.do_warn), "low": mg(shortfall.low)}
        if shortfall.time is None or shortfall.time <= status.time:
            text = say("{pond}: oxygen will go down to {low} mg/L.", **facts)
        else:
            text = say(
                "{pond}: oxygen will reach {limit} mg/L around {time}, with a low of {low}.",
                **facts,
                time=rough_clock(config.farm.zone, shortfall.time),
            )
        lines.append(sentences(text, shortfall.advice))
    return *lines, *_named(say("Also short of aeration"), [pond.name for pond, _ in short[PONDS_IN_FULL:]])


def _night_ahead(config: Config, pond: PondStatus) -> Message:
    parts = []
    if pond.low:
        low, time = mg(pond.low.do), rough_clock(config.farm.zone, pond.low.time)
        if pond.aerators and pond.low.do <= pond.limits.do_aerate:
            parts.append(say("{low} mg/L around {time} unless aerated", low=low, time=time))
        else:
            parts.append(say("lowest {low} mg/L around {time}", low=low, time=time))
        if not pond.sees_the_night and pond.forecast:
            ends = rough_clock(config.farm.zone, pond.forecast.origin + 3600 * HORIZON_HOURS)
            parts.append(say("the forecast ends at {time}", time=ends))
        parts += [say("may fall further")] if pond.low.may_fall_further else []
    elif "do" in pond.values:
        parts += [say("{do} mg/L now", do=mg(pond.values["do"])), say("no forecast")]
    parts += [pond.plan] if pond.plan else []
    if pond.troubled or not parts:
        parts.insert(0, pond.headline)
    if pond.shortfall:
        return say("{pond}: {text}. {advice}", pond=pond.name, text=tuple(parts), advice=pond.shortfall.advice)
    return say("{pond}: {text}.", pond=pond.name, text=tuple(parts))


def _held_feed(status: FarmStatus) -> list[Message]:
    """Ponds with the same advice share a line."""
    held = [pond.feed for pond in status.ponds if pond.feed.reason in ("low", "ammonia")]
    held.sort(key=lambda feed: (feed.until or math.inf, feed.reason))
    lines = []
    for advice, feeds in groupby(held, lambda feed: feed.message):
        if names := listing([feed.pond for feed in feeds], MAX_NAMED):
            lines.append(say("{ponds}: {advice}", ponds=names, advice=advice))
    return lines


def _loose_ends(config: Config, status: FarmStatus) -> list[Message]:
    """What is easily forgotten: things switched off or shelved, unknown oxygen, and alarms that still stand."""

    def until(what: Message, time: float) -> Message:
        return say("{name} until {time}", name=what, time=clock(config.farm.zone, time))

    ponds, farm = status.ponds, config.farm.name
    off = [
        until(say("{title} ({ponds})", title=aerator.name, ponds=pond.name), aerator.override_until)
        for pond in ponds
        for aerator in pond.aerators
        if aerator.override == "off" and aerator.override_until
    ]
    repairs = [
        say("{title} ({ponds})", title=aerator.name, ponds=pond.name)
        for pond in ponds
        for aerator in pond.aerators
        if aerator.condition is AeratorCondition.UNDER_REPAIR
    ]
    shelved = [
        until(say("{title} ({ponds})", title=alarm.label, ponds=alarm.pond or farm), alarm.shelved_until)
        for alarm in status.alarms
        if alarm.shelved_until
    ]
    lines = [
        *_named(say("Switched off"), off),
        *_named(say("Under repair"), repairs),
        *_named(say("Shelved"), shelved),
        *_named(say("No oxygen reading"), [p.name for p in ponds if p.mode != "empty" and "do" not in p.values]),
        *_named(say("Marked empty, so not guarded"), [pond.name for pond in ponds if pond.mode == "empty"]),
        *_named(say("Oxygen alarms are off"), [pond.name for pond in config.ponds if not pond.do_alarms]),
    ]
    standing = [a for a in status.alarms if a.active and not a.shelved_until and not a.repeats_forecast]
    for kind in dict.fromkeys(alarm.kind for alarm in standing):
        alarms = [alarm for alarm in standing if alarm.kind == kind]
        lines += _named(alarms[0].label, [alarm.pond or farm for alarm in alarms])
    return lines


def _named(label: Message, items: list[str] | list[Message]) -> list[Message]:
    names = listing(items, MAX_NAMED)
    return [say("{label}: {names}.", label=label, names=names)] if names else []


def _night_behind(config: Config, status: FarmStatus) -> list[Message]:
    since, until = _latest(config, config.alerts.dusk, status.time).timestamp(), status.time
    empty = {pond.name for pond in status.ponds if pond.mode == "empty"}
    try:
        with History(Path(config.farm.state_dir)) as history:
            cuts = [alarm for _, alarm in history.alarms_during(since, until) if alarm.kind is AlarmKind.POWER_CUT]
            nights = [_measure(config, history, pond, since, until) for pond in config.ponds if pond.name not in empty]
    except PondcastError:
        return [say("The history cannot be read.")]
    nights.sort(key=lambda night: night.low - night.pond.limits.do_critical if night.seconds_read else -math.inf)
    lines = [_night_in_words(config, night, until - since) for night in nights[:PONDS_IN_FULL]]
    rest = [
        say("{title} ({ponds})", title=night.pond.name, ponds=mg(night.low) if night.seconds_read else "?")
        for night in nights[PONDS_IN_FULL:]
    ]
    lines += _named(say("Lows of the other ponds"), rest)
    lines += [cut.message for cut in cuts[-MAX_NAMED:] if not cut.active]
    if len(nights) > 1 and (hours := sum(night.aerator_hours for night in nights)):
        known = [night.kwh for night in nights if night.kwh is not None]
        total = _aeration(hours, sum(known) if len(known) == len(nights) else None)
        lines.append(say("In all: {text}.", text=total))
    return lines


def _measure(config: Config, history: History, pond: Pond, since: float, until: float) -> Night:
    night, before = Night(pond), since
    on_mqtt = (probe.every_seconds or 0 for probe in pond.probes if "do" in (probe.values or ()))
    interval = max(on_mqtt, default=config.farm.poll_seconds)
    for sample in history.samples(pond.name, since, until):
        if (do := sample.values.get("do")) is None:
            continue
        # A reading speaks for the time since the one before, but not across a gap.
        seconds, before = min(sample.time - before, 3 * interval), sample.time
        night.seconds_read += seconds
        night.seconds_low += seconds if do <= pond.limits.do_warn else 0
        night.seconds_critical += seconds if do <= pond.limits.do_critical else 0
        if do < night.low:
            night.low, night.low_at = do, sample.time
    for aerator in pond.aerators:
        runs = aerator_runs(history, pond.name, aerator.name, since, until)
        hours = sum(run.end - run.start for run in runs) / 3600
        kw = aerator.kw or max((run.watts or 0 for run in runs), default=0) / 1000
        night.aerator_hours += hours
        night.kwh = None if night.kwh is None or (hours and not kw) else night.kwh + kw * hours
    return night


def _night_in_words(config: Config, night: Night, seconds: float) -> Message:
    limits, parts = night.pond.limits, []
    if night.seconds_read:
        parts.append(say("lowest {low} mg/L at {time}", low=mg(night.low), time=clock(config.farm.zone, night.low_at)))
    for below, limit in ((night.seconds_low, limits.do_warn), (night.seconds_critical, limits.do_critical)):
        if below:
            parts.append(say("{minutes} min below {limit}", minutes=str(math.ceil(below / 60)), limit=mg(limit)))
    if (gap := seconds - night.seconds_read) >= GAP_WORTH_TELLING_SECONDS:
        parts.append(say("no readings for {time}", time=duration(gap)))
    if night.pond.aerators:
        parts.append(_aeration(night.aerator_hours, night.kwh))
    return say("{pond}: {text}.", pond=night.pond.name, text=tuple(parts))


def _aeration(hours: float, kwh: float | None) -> Message:
    if not hours:
        return say("no aeration")
    if kwh is None:
        return say("{hours} aerator hours", hours=f"{hours:.1f}")
    return say("{hours} aerator hours, about {kwh} kWh", hours=f"{hours:.1f}", kwh=f"{kwh:.1f}")
