"""Whether there is oxygen enough to feed a pond, and whether its DO has turned after the night."""

from itertools import pairwise

from gateway.control import forecast_rules
from gateway.control.state import Point, PondState, State
from gateway.core.alarms import AlarmKind
from gateway.core.formatting import mg, rough_clock
from gateway.core.message import Message, say
from gateway.core.status import Feed, FeedReason
from gateway.core.time import Now

DEADBAND = 0.3  # mg/L: a hold ends this far above the limit
LOWEST_SECONDS = 6 * 3600
TURNED_BY = 0.5  # mg/L
LEVEL_RATE = -0.1  # mg/L an hour
# These alarms say to stop feeding, and the flag must not allow what they forbid.
FORBIDDING: dict[AlarmKind, FeedReason] = {
    AlarmKind.FORECAST_LOW_DO: "forecast",
    AlarmKind.NH3: "ammonia",
    AlarmKind.FORECAST_NH3: "ammonia",
}


def limit_of(pond: PondState) -> float:
    return pond.config.limits.do_aerate if pond.config.do_feed is None else pond.config.do_feed


def reason_to_hold(pond: PondState) -> FeedReason | None:
    water = pond.water
    if pond.mode == "empty":
        return "empty"
    if water.do is None or water.unknown or water.doubted or water.awaited:
        return "unknown"
    if water.do < limit_of(pond) + (DEADBAND if pond.feed and pond.feed.reason == "low" else 0):
        return "low"
    alarms = (pond.alarm(kind) for kind in FORBIDDING)
    return next((FORBIDDING[alarm.kind] for alarm in alarms if alarm and alarm.serious and not alarm.easing), None)


def feed(state: State, pond: PondState, now: Now) -> Feed:
    reason = reason_to_hold(pond)
    until = _recovery(pond, now.monotonic) if reason == "low" else None
    if until is None:
        return Feed(pond.config.name, reason, None, _in_words(pond, reason))
    time = rough_clock(state.config.farm.zone, now.wall_at(until))
    return Feed(pond.config.name, reason, now.wall_at(until), say("Hold the feed until about {time}.", time=time))


def _in_words(pond: PondState, reason: FeedReason | None) -> Message:
    match reason:
        case "empty":
            return say("The pond is empty, so it is not fed.")
        case "unknown":
            return say("Hold the feed while oxygen is unknown.")
        case "low":
            return say("Hold the feed until oxygen is above {limit} mg/L.", limit=mg(limit_of(pond) + DEADBAND))
        case "forecast":
            return say("Hold the feed, because low oxygen is forecast.")
        case "ammonia":
            return say("Hold the feed, because of toxic ammonia.")
    return say("There is enough oxygen to feed.")


def _recovery(pond: PondState, now: float) -> float | None:
    ahead = forecast_rules.ahead(pond, now)
    if not ahead or pond.water.do is None or forecast_rules.is_void(pond, now):
        return None
    running = sum(pond.configured.shares[name] for name, each in pond.aerators.items() if each.is_switched_on)
    outlook = ahead.on if ahead.on and running >= pond.working_share - 1e-3 else ahead.off
    level = limit_of(pond) + DEADBAND
    for (start, below), (end, above) in pairwise(forecast_rules.course(pond, outlook.q50, now)):
        if below < level <= above:
            return start + (end - start) * (level - below) / (above - below)
    return None


def note_lowest(pond: PondState, now: float) -> None:
    do, lowest = pond.water.do, pond.lowest
    if do is not None and (lowest is None or do <= lowest.do or now - lowest.read_at > LOWEST_SECONDS):
        pond.lowest = Point(now, do)


def has_turned(pond: PondState) -> bool:
    """It has risen clear of its low, or lies level in good water."""
    do = pond.water.values.get("do")
    if do is None or pond.lowest is None:
        return False
    is_level = pond.rate is not None and pond.rate > LEVEL_RATE and do > pond.config.limits.do_aerate
    return is_level or do >= pond.lowest.do + TURNED_BY
