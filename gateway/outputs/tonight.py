"""The answer to "is tonight safe?", for each pond and for the farm. The page and the dusk message both give it."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Literal, get_args

from msgspec import Struct

from gateway.config.schema import Config
from gateway.core.forecast import HORIZON_HOURS, Forecast
from gateway.core.formatting import mg, rough_clock
from gateway.core.message import Message, say
from gateway.core.status import AeratorStatus, Alarm, FarmStatus, PondStatus
from gateway.outputs.wording import alarm_title, listing

Level = Literal["critical", "unknown", "warning", "aerate", "waiting", "safe", "empty"]
WORST_FIRST = get_args(Level)
# Earlier in the day, the forecast's twelve hours end before the dawn low, so it cannot vouch for the night.
EVENING_HOUR, DAWN_HOUR = 18, 6


class Verdict(Struct, frozen=True):
    pond: PondStatus
    alarms: tuple[Alarm, ...]
    level: Level
    headline: Message
    plan: Message | None  # what the aerators will make of the forecast

    @property
    def troubled(self) -> bool:
        return self.level in ("critical", "unknown", "warning")


def sees_the_night(config: Config, time: float) -> bool:
    return not DAWN_HOUR <= datetime.fromtimestamp(time, config.farm.zone).hour < EVENING_HOUR


def ends_falling(forecast: Forecast) -> bool:
    """The low is the forecast's last hour, so the true one may come later and be lower."""
    return bool(forecast.unaided and forecast.unaided.low_at >= forecast.origin + 3600 * HORIZON_HOURS)


def repeats_forecast(alarm: Alarm) -> bool:
    """This notice says nothing that the forecast's own figures do not."""
    return alarm.kind == "forecast_low_do" and alarm.severity == "notice"


def verdicts(config: Config, status: FarmStatus) -> list[Verdict]:
    """Worst first."""
    alarms = defaultdict(list)
    for alarm in status.alarms:
        alarms[alarm.pond].append(alarm)
    judged = []
    for pond in status.ponds:
        can_aerate = any(map(_can_run, pond.aerators)) and status.mains is not False
        level, headline = _now(pond, alarms[pond.name]) or _ahead(pond, alarms[pond.name], can_aerate)
        judged.append(Verdict(pond, tuple(alarms[pond.name]), level, headline, _plan(config, pond, can_aerate)))
    return sorted(judged, key=lambda verdict: WORST_FIRST.index(verdict.level))


def farm_verdict(config: Config, status: FarmStatus, ponds: Sequence[Verdict]) -> tuple[Level, Message, Message | None]:
    """A level, a headline, and the ponds or alarms behind it."""

    def behind(level: Level) -> Message | None:
        farm = [alarm_title(a) for a in status.alarms if a.pond is None and a.active and a.severity == level]
        named = [verdict for verdict in ponds if verdict.level == level]
        if len(named) == 1 and level in ("critical", "warning"):
            return listing([*farm, say("{what}: {answer}", what=named[0].pond.name, answer=named[0].headline)])
        return listing([*farm, *(verdict.pond.name for verdict in named)])

    if names := behind("critical"):
        return "critical", say("Act now"), names
    if names := behind("unknown"):
        return "unknown", say("Oxygen is unknown"), names
    if names := behind("warning"):
        return "warning", say("Needs attention"), names
    if any(not alarm.active for alarm in status.alarms if alarm.pond is None):
        return "warning", say("Needs attention"), say("Had a critical alarm")
    stocked = [verdict.pond for verdict in ponds if verdict.level != "empty"]
    if not stocked:
        return "empty", say("Every pond is empty"), None
    if all(pond.age is None for pond in stocked):
        return "waiting", say("Waiting for the first readings"), None
    if names := listing([pond.name for pond in stocked if "do" not in pond.values]):
        return "waiting", say("No oxygen reading just now"), names
    night = sees_the_night(config, status.time)
    if names := behind("aerate"):
        headline = say("Tonight needs the aerators") if night else say("The next 12 hours need the aerators")
        return "aerate", headline, say("They start by themselves in {ponds}", ponds=names)
    if names := behind("waiting"):
        return "waiting", say("Fine for now"), say("No reliable forecast for {ponds}", ponds=names)
    return "safe", say("Tonight looks safe") if night else say("The next 12 hours look safe"), _lowest(config, stocked)


def _can_run(aerator: AeratorStatus) -> bool:
    return aerator.override != "off" and aerator.confirmed is not None


def _lowest(config: Config, ponds: Sequence[PondStatus]) -> Message:
    low, at, name = min((a.low.q50, a.low_at, p.name) for p in ponds if p.forecast and (a := p.forecast.unaided))
    return say(
        "Lowest: {pond}, {low} mg/L around {time}", pond=name, low=mg(low), time=rough_clock(config.farm.zone, at)
    )


def _now(pond: PondStatus, alarms: Sequence[Alarm]) -> tuple[Level, Message] | None:
    """What is measured comes before any forecast, and before an alarm's delay has run."""
    do = pond.values.get("do")
    worst = next((alarm for alarm in alarms if alarm.active and alarm.severity != "notice"), None)
    if pond.mode == "empty":
        return ("warning", alarm_title(worst)) if worst else ("empty", say("Empty"))
    if do is not None and do <= pond.limits.do_critical:
        return "critical", say("Critical oxygen")
    doubted = pond.mode == "normal" and any(probe.condition not in ("waiting", "good") for probe in pond.probes)
    if do is None and (doubted or (pond.mode == "normal" and pond.age is not None)):
        return "unknown", say("Oxygen is unknown")
    if worst and worst.severity == "critical":
        return "critical", alarm_title(worst)
    if do is not None and do <= pond.limits.do_warn:
        return "warning", say("Low oxygen")
    if worst:
        return "warning", alarm_title(worst)
    if doubted:
        return "warning", say("Probe suspect")
    if any(not alarm.active for alarm in alarms):
        return "warning", say("Had a critical alarm")  # it stays listed until somebody has seen it
    if pond.mode == "cleaning":
        return "waiting", say("Probe being cleaned")
    return ("waiting", say("No reading yet")) if do is None else None


def _ahead(pond: PondStatus, alarms: Sequence[Alarm], can_aerate: bool) -> tuple[Level, Message]:
    if not (pond.forecast and (unaided := pond.forecast.unaided)):
        low = can_aerate and pond.values["do"] <= pond.limits.do_aerate
        return ("aerate", say("Needs aerators")) if low else ("waiting", say("Fine for now"))
    limits, aided = pond.limits, pond.forecast.scenarios.get("on")
    if unaided.low.q50 <= limits.do_warn and (not can_aerate or (aided and aided.low.q50 <= limits.do_warn)):
        return "warning", say("Low oxygen ahead")
    if can_aerate and min(unaided.low.q50, pond.values["do"]) <= limits.do_aerate:
        return "aerate", say("Needs aerators")
    if unaided.low.q10 <= limits.do_warn:
        return ("aerate", say("May need aerators")) if can_aerate else ("warning", say("Close to the limit"))
    if any(alarm.kind == "forecast_poor" for alarm in alarms):
        return "waiting", say("Fine for now")
    return "safe", say("Looks safe")


def _plan(config: Config, pond: PondStatus, can_aerate: bool) -> Message | None:
    if not (pond.forecast and pond.forecast.unaided) or pond.forecast.unaided.low.q50 > pond.limits.do_aerate:
        return None
    if not can_aerate:
        return say("no aerator can be counted on") if pond.aerators else say("this pond has no aerator")
    if (aided := pond.forecast.scenarios.get("on")) and aided.low.q50 <= pond.limits.do_warn:
        return say("down to {low} mg/L even with every aerator", low=mg(aided.low.q50))
    if any(aerator.confirmed for aerator in pond.aerators):
        # The aided forecast has every aerator running.
        if not (aided and all(map(_can_run, pond.aerators))) or pond.values.get("do", 0) <= pond.limits.do_warn:
            return None
        return say("aerators should hold about {low} mg/L", low=mg(min(aided.low.q50, pond.values["do"])))
    if pond.aerators_start_at is None:
        return None
    return say("aerators start about {time}", time=rough_clock(config.farm.zone, pond.aerators_start_at))
