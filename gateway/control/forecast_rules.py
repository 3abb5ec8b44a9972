"""What a forecast may add: earlier aeration, and warnings. It can take nothing away."""

from collections.abc import Sequence
from datetime import datetime, tzinfo
from itertools import pairwise
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from gateway.control.state import PondState
from gateway.core.alarms import AlarmKind, Severity
from gateway.core.forecast import HORIZON_HOURS, Ahead, Forecast, Outlook, hours_to_answer_for, looks_to_night

MAX_AGE_SECONDS = 75 * 60
START_AHEAD_SECONDS = 30 * 60
WARNING_DEADBAND = 0.3
DISPROVED_BY = 0.5  # mg/L
OUTRUN_BY = 1.0  # mg/L, an hour from now
# Further ahead, about half of the times that a forecast names are over two hours out.
NEAR_SECONDS = 3 * 3600
# The first forecast to put a fall that near is, more often than not, an early one.
EARLINESS_SECONDS = 30 * 60
# An aerator that has only just been lost is often back soon, and has an alarm of its own.
RECENT_LOSS_SECONDS = 10 * 60


Case = Literal["aerators_cope", "aerators_too_weak", "aerators_unproved", "unaerated_far", "unaerated_near"]
# The table of docs/warnings.md: the severity, and the severity if the critical limit will be reached.
WARNINGS: dict[Case, tuple[Severity, Severity]] = {
    "aerators_cope": ("notice", "notice"),
    "aerators_too_weak": ("warning", "critical"),
    "aerators_unproved": ("warning", "warning"),
    "unaerated_far": ("notice", "warning"),
    "unaerated_near": ("warning", "critical"),
}


class Threat(Struct, frozen=True):
    case: Case
    at: float | None  # monotonic time at which DO reaches the warning limit; None while too far off to name
    low: float
    severity: Severity


def look_ahead(forecast: Forecast | None, zone: tzinfo) -> Ahead | None:
    if not (forecast and (off := forecast.off)):
        return None
    made = datetime.fromtimestamp(forecast.origin, zone)
    hour = made.hour + made.minute / 60
    if (hours := hours_to_answer_for(hour)) == HORIZON_HOURS:
        return Ahead(off, forecast.on, looks_to_night(hour), False)
    night = _until_morning(off, int(hours))
    if night is None:
        return Ahead(off, forecast.on, False, True)
    return Ahead(night, forecast.on and _until_morning(forecast.on, int(hours)), True, False)


def _until_morning(outlook: Outlook, hours: int) -> Outlook | None:
    if not (outlook.later and outlook.dawn_low and outlook.dawn_low_at):
        return None
    later = outlook.later
    q10, q50, q90 = outlook.q10 + later.q10, outlook.q50 + later.q50, outlook.q90 + later.q90
    return Outlook(q10[:hours], q50[:hours], q90[:hours], outlook.dawn_low, outlook.dawn_low_at)


def usable(pond: PondState, now: float) -> Forecast | None:
    """It has no `on` scenario if that was made for more aerators than can run."""
    if (forecast := pond.forecast) is None or now - pond.forecast_at > MAX_AGE_SECONDS:
        return None
    if counts_on_too_many(pond):
        return replace(forecast, scenarios={name: each for name, each in forecast.scenarios.items() if name != "on"})
    return forecast


def ahead(pond: PondState, now: float) -> Ahead | None:
    """Likewise."""
    if pond.ahead is None or now - pond.forecast_at > MAX_AGE_SECONDS:
        return None
    return replace(pond.ahead, on=None) if counts_on_too_many(pond) else pond.ahead


def counts_on_too_many(pond: PondState) -> bool:
    return bool(pond.forecast and pond.forecast.working_share > pond.working_share and pond.forecast.on)


def course(pond: PondState, path: Sequence[float], now: float) -> list[tuple[float, float]]:
    """The times and values of what is left of an hourly path, joined to the present DO."""
    points = [(time, do) for hour, do in enumerate(path, 1) if (time := pond.forecast_at + 3600 * hour) > now]
    return points if pond.water.do is None else [(now, pond.water.do), *points]


def crossing(pond: PondState, path: Sequence[float], limit: float, now: float) -> float | None:
    """When that course first reaches the limit."""
    if min(path) > limit and (pond.water.do is None or pond.water.do > limit):
        return None
    points = course(pond, path, now)
    if points and points[0][1] <= limit:
        return points[0][0]
    for (start, above), (end, below) in pairwise(points):
        if below <= limit:
            return start + (end - start) * (above - limit) / (above - below)
    return None


def is_disproved(pond: PondState, now: float) -> bool:
    """The pond is already well under anything that the forecast allowed for by now."""
    forecast, do = usable(pond, now), pond.water.do
    if not (forecast and forecast.off) or do is None:
        return False
    hour = int((now - pond.forecast_at) // 3600)
    return do < min(pond.do_at_forecast, *forecast.off.q10[: hour + 1]) - DISPROVED_BY


def is_outrun(pond: PondState, now: float) -> bool:
    """The pond nears its limits much faster than forecast. A new forecast is no help: no model expects a crash."""
    seen, do = ahead(pond, now), pond.water.do
    if not seen or do is None or pond.rate is None or pond.water.unknown:
        return False
    in_an_hour, hours = max(0.0, do + pond.rate), (now - pond.forecast_at) / 3600
    first, second = seen.off.q50[int(hours) : int(hours) + 2]
    expected = first + (second - first) * (hours % 1)
    return in_an_hour <= pond.config.limits.do_aerate and in_an_hour < min(do, expected) - OUTRUN_BY


def is_void(pond: PondState, now: float) -> bool:
    """The forecast still starts aerators and warns, but nobody is given its figures."""
    return is_disproved(pond, now) or is_outrun(pond, now)


def may_reassure(pond: PondState) -> bool:
    return not (pond.alarm(AlarmKind.FORECAST_POOR) or (pond.forecast and pond.forecast.is_first_night))


def aerators_wanted(pond: PondState, now: float) -> int:
    """How many aerators the forecast would run now, before measured DO asks for them."""
    forecast = usable(pond, now)
    if not (forecast and forecast.off):
        return 0
    limits = pond.config.limits
    # What more aerators might not hold, fewer will not either, so here an outdated `on` still counts.
    if pond.forecast and (on := pond.forecast.on) and on.low.q10 <= limits.do_warn:
        # They may lose ground within twelve hours, and a head start costs little: it was chosen by `pondcast simulate`.
        return len(pond.aerators)
    due = crossing(pond, forecast.off.q50[:3], limits.do_warn, now)
    return 1 if due is not None and due - now <= START_AHEAD_SECONDS else 0


def threat(pond: PondState, now: float) -> Threat | None:
    """Low DO in the hours that the forecast answers for."""
    if not (seen := ahead(pond, now)):
        return None
    off, on, limits, alarm = seen.off, seen.on, pond.config.limits, pond.alarm(AlarmKind.FORECAST_LOW_DO)
    limit = limits.do_warn + (WARNING_DEADBAND if alarm else 0)
    at = crossing(pond, off.q50, limit, now)
    if at is None or _has_bottomed_out(pond, off.q50, bool(alarm)):
        return None
    due = crossing(pond, off.q50, limits.do_warn, now)  # the deadband keeps an alarm, but names no time
    if pond.working_share:
        # An aerated pond has a notice most nights, which must not lower the bar for a warning.
        if on and on.low.q50 <= (limit if alarm and alarm.serious else limits.do_warn):
            if is_at_its_lowest(pond, on):
                return None
            return _graded(pond, "aerators_too_weak", crossing(pond, on.q50, limits.do_warn, now), on, now)
        return _graded(
            pond, "aerators_unproved" if not on and pond.working_share < 1 else "aerators_cope", due, off, now
        )
    if off.low.q50 > limit:
        return None
    before = pond.alarms[AlarmKind.FORECAST_LOW_DO].trouble if alarm else None
    if (due is None or due - now > NEAR_SECONDS) and not (before and before.expected_at is not None):
        return _graded(pond, "unaerated_far", None, off, now)
    at = at if due is None else due
    return _graded(pond, "unaerated_near", at + EARLINESS_SECONDS if at > now else at, off, now)


def is_at_its_lowest(pond: PondState, on: Outlook) -> bool:
    """It is low already, which has its own alarm, and with its aerators nothing worse lies ahead."""
    return pond.water.do is not None and pond.water.do <= min(on.low.q50, pond.config.limits.do_warn)


def _graded(pond: PondState, case: Case, at: float | None, outlook: Outlook, now: float) -> Threat:
    usual, if_critical = WARNINGS[case]
    severity = if_critical if outlook.low.q50 <= pond.config.limits.do_critical else usual
    if severity == "critical" and not _is_worth_a_call(pond, case, now):
        severity = "warning"
    return Threat(case, at, outlook.low.q50, severity)


def _is_worth_a_call(pond: PondState, case: Case, now: float) -> bool:
    """Only the first twelve hours of a forecast may wake somebody."""
    forecast, alarm = pond.forecast, pond.alarm(AlarmKind.FORECAST_LOW_DO)
    outlook = forecast and (forecast.on if case == "aerators_too_weak" else forecast.off)
    has_other_alarm = pond.critical or now - pond.share_fell_at < RECENT_LOSS_SECONDS
    if has_other_alarm and not (alarm and alarm.severity == "critical"):
        return False
    return bool(outlook and outlook.low.q50 <= pond.config.limits.do_critical)


def _has_bottomed_out(pond: PondState, path: Sequence[float], warned: bool) -> bool:
    """The warning ends with its fall, so that the next fall is a new one."""
    limit, do = pond.config.limits.do_warn, pond.water.do
    if do is None:
        return False
    # In the morning DO can rise ahead of its forecast, which must not read as a fall back to it.
    return do <= min(limit, path[0]) or (not warned and path[0] <= limit and path[0] < path[1])


def nh3_ahead(pond: PondState, now: float) -> float | None:
    """The NH3 peak ahead, if it or the mean passes its limit. Tomorrow's pH is taken to be like the last day's."""
    forecast, limits = usable(pond, now), pond.config.limits
    if not (forecast and forecast.ammonia and pond.unionised_by_hour):
        return None
    hour = int(forecast.origin // 3600)
    usual = sum(pond.unionised_by_hour.values()) / len(pond.unionised_by_hour)
    path = [
        total * pond.unionised_by_hour.get((hour + ahead) % 24, usual)
        for ahead, total in enumerate(forecast.ammonia.q50, 1)
    ]
    # The warning limit is for a day's mean, so it is set against the whole day's pH.
    daily_mean = usual * max(forecast.ammonia.q50)
    return max(*path, daily_mean) if max(path) >= limits.nh3_critical or daily_mean >= limits.nh3_warn else None
