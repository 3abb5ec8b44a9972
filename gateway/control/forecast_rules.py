"""What a forecast may add: earlier aeration, and warnings. It can take nothing away."""

from collections.abc import Sequence
from itertools import pairwise

from msgspec import Struct

from gateway.control.alarms.machine import active
from gateway.control.state import PondState
from gateway.core.forecast import Forecast, Outlook
from gateway.core.status import Severity

MAX_AGE_SECONDS = 75 * 60
START_AHEAD_SECONDS = 30 * 60
WARN_AHEAD_SECONDS = 12 * 3600
WARNING_DEADBAND = 0.3
# Further ahead, about half of the times that a forecast names are over two hours out.
NEAR_SECONDS = 3 * 3600
# The first forecast to put a fall that near is, more often than not, an early one.
EARLINESS_SECONDS = 30 * 60


class Threat(Struct, frozen=True):
    at: float | None  # monotonic time at which DO reaches the warning limit; None while too far off to name
    low: float
    severity: Severity
    aerators_too_weak: bool


def usable(pond: PondState, now: float) -> Forecast | None:
    return pond.forecast if now - pond.forecast_origin <= MAX_AGE_SECONDS else None


def crossing(pond: PondState, path: Sequence[float], limit: float, now: float) -> float | None:
    """When an hourly path, joined to the present DO, first reaches the limit."""
    points = [(time, do) for hour, do in enumerate(path, 1) if (time := pond.forecast_origin + 3600 * hour) > now]
    if pond.water.do is not None:
        points.insert(0, (now, pond.water.do))
    if points and points[0][1] <= limit:
        return points[0][0]
    for (start, above), (end, below) in pairwise(points):
        if below <= limit:
            return start + (end - start) * (above - limit) / (above - below)
    return None


def aerators_needed_at(pond: PondState, now: float) -> float | None:
    forecast = usable(pond, now)
    if not (forecast and forecast.unaided and pond.motors):
        return None
    return crossing(pond, forecast.unaided.q50, pond.config.limits.do_aerate, now)


def aerators_wanted(pond: PondState, now: float) -> int:
    """How many aerators the forecast would run now, before measured DO asks for them."""
    forecast = usable(pond, now)
    if not (forecast and forecast.unaided):
        return 0
    limits = pond.config.limits
    if (aided := forecast.scenarios.get("on")) and aided.low.q10 <= limits.do_warn:
        # They may lose ground tonight, and a head start costs little: it was chosen by `pondcast simulate`.
        return len(pond.motors)
    due = crossing(pond, forecast.unaided.q50, limits.do_warn, now)
    return int(due is not None and due - now <= START_AHEAD_SECONDS)


def threat(pond: PondState, now: float, working_aerators: int, warned: bool) -> Threat | None:
    """Low DO ahead. It is only a notice where the pond's own aerators will deal with it.

    A pond without aerators is told in two stages: one grade milder as soon as the fall is in sight, and in full, with
    the time, once it is near.
    """
    forecast = usable(pond, now)
    if not (forecast and forecast.unaided):
        return None
    limits = pond.config.limits
    limit = limits.do_warn + WARNING_DEADBAND * warned
    at = crossing(pond, forecast.unaided.q50, limit, now)
    if at is None or at - now > WARN_AHEAD_SECONDS:
        return None
    if _has_bottomed_out(pond, forecast.unaided.q50, warned):
        return None  # the next fall is to be a new warning
    outcome = _outcome(forecast, working_aerators)
    # An aerated pond has a notice most nights, which must not lower the bar for a warning.
    bar = limits.do_warn if working_aerators and not _rings(pond) else limit
    if outcome is None or outcome.low.q50 > bar:
        return Threat(at, forecast.unaided.low.q50, "notice", False) if working_aerators else None
    severity: Severity = "critical" if outcome.low.q50 <= limits.do_critical else "warning"
    if working_aerators:
        return Threat(crossing(pond, outcome.q50, limit, now) or at, outcome.low.q50, severity, True)
    due = crossing(pond, outcome.q50, limits.do_warn, now)
    if (due is None or due - now > NEAR_SECONDS) and not (warned and pond.fall_is_near):
        return Threat(None, outcome.low.q50, "warning" if severity == "critical" else "notice", False)
    at = at if due is None else due
    return Threat(at + EARLINESS_SECONDS * (at > now), outcome.low.q50, severity, False)


def _rings(pond: PondState) -> bool:
    alarm = active(pond.alarms, "forecast_low_do")
    return alarm is not None and alarm.severity != "notice"


def _has_bottomed_out(pond: PondState, path: Sequence[float], warned: bool) -> bool:
    limit, do = pond.config.limits.do_warn, pond.water.do
    if do is None:
        return False
    # In the morning DO can rise ahead of its forecast, which must not read as a fall back to it.
    return do <= min(limit, path[0]) or (not warned and path[0] <= limit and path[0] < path[1])


def _outcome(forecast: Forecast, working_aerators: int) -> Outlook | None:
    return forecast.scenarios.get("on") if working_aerators else forecast.unaided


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
