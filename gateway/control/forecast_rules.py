"""What a forecast may add: earlier aeration, and warnings. It can take nothing away."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

from msgspec import Struct

from gateway.control.state import PondState
from gateway.core.alarms import AlarmKind, Severity
from gateway.core.forecast import Forecast, Outlook

MAX_AGE_SECONDS = 75 * 60
START_AHEAD_SECONDS = 30 * 60
WARN_AHEAD_SECONDS = 12 * 3600
WARNING_DEADBAND = 0.3
DISPROVED_BY = 0.5  # mg/L
# Further ahead, about half of the times that a forecast names are over two hours out.
NEAR_SECONDS = 3 * 3600
# The first forecast to put a fall that near is, more often than not, an early one.
EARLINESS_SECONDS = 30 * 60


Case = Literal["aerators_cope", "aerators_too_weak", "unaerated_far", "unaerated_near"]
# The table of docs/warnings.md: the severity, and the severity if the critical limit will be reached.
WARNINGS: dict[Case, tuple[Severity, Severity]] = {
    "aerators_cope": ("notice", "notice"),
    "aerators_too_weak": ("warning", "critical"),
    "unaerated_far": ("notice", "warning"),
    "unaerated_near": ("warning", "critical"),
}


class Threat(Struct, frozen=True):
    case: Case
    at: float | None  # monotonic time at which DO reaches the warning limit; None while too far off to name
    low: float
    severity: Severity


def usable(pond: PondState, now: float) -> Forecast | None:
    return pond.forecast if now - pond.forecast_at <= MAX_AGE_SECONDS else None


def crossing(pond: PondState, path: Sequence[float], limit: float, now: float) -> float | None:
    """When an hourly path, joined to the present DO, first reaches the limit."""
    points = [(time, do) for hour, do in enumerate(path, 1) if (time := pond.forecast_at + 3600 * hour) > now]
    if pond.water.do is not None:
        points.insert(0, (now, pond.water.do))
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


def aerators_wanted(pond: PondState, now: float) -> int:
    """How many aerators the forecast would run now, before measured DO asks for them."""
    forecast = usable(pond, now)
    if not (forecast and forecast.off):
        return 0
    limits = pond.config.limits
    if forecast.on and forecast.on.low.q10 <= limits.do_warn:
        # They may lose ground tonight, and a head start costs little: it was chosen by `pondcast simulate`.
        return len(pond.aerators)
    due = crossing(pond, forecast.off.q50, limits.do_warn, now)
    return 1 if due is not None and due - now <= START_AHEAD_SECONDS else 0


def threat(pond: PondState, now: float, aerated: bool) -> Threat | None:
    """Low DO ahead. `aerated` says that some aerator can be counted on."""
    forecast, limits = usable(pond, now), pond.config.limits
    if not (forecast and forecast.off):
        return None
    alarm = pond.alarm(AlarmKind.FORECAST_LOW_DO)
    limit = limits.do_warn + (WARNING_DEADBAND if alarm else 0)
    at = crossing(pond, forecast.off.q50, limit, now)
    if at is None or at - now > WARN_AHEAD_SECONDS or _has_bottomed_out(pond, forecast.off.q50, bool(alarm)):
        return None
    due = crossing(pond, forecast.off.q50, limits.do_warn, now)  # the deadband keeps an alarm, but names no time
    if aerated:
        # An aerated pond has a notice most nights, which must not lower the bar for a warning.
        if forecast.on and forecast.on.low.q50 <= (limit if alarm and alarm.serious else limits.do_warn):
            return _graded(pond, "aerators_too_weak", crossing(pond, forecast.on.q50, limits.do_warn, now), forecast.on)
        return _graded(pond, "aerators_cope", due, forecast.off)
    if forecast.off.low.q50 > limit:
        return None
    before = pond.alarms[AlarmKind.FORECAST_LOW_DO].trouble if alarm else None
    if (due is None or due - now > NEAR_SECONDS) and not (before and before.expected_at is not None):
        return _graded(pond, "unaerated_far", None, forecast.off)
    at = at if due is None else due
    return _graded(pond, "unaerated_near", at + EARLINESS_SECONDS if at > now else at, forecast.off)


def _graded(pond: PondState, case: Case, at: float | None, outlook: Outlook) -> Threat:
    usual, if_critical = WARNINGS[case]
    return Threat(
        case, at, outlook.low.q50, if_critical if outlook.low.q50 <= pond.config.limits.do_critical else usual
    )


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
