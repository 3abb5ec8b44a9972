"""Whether a pond will be held tonight, and how much more aeration it needs if not."""

from itertools import pairwise
from math import ceil
from typing import NamedTuple

from gateway.config.schema import SQUARE_METRES_PER_HA
from gateway.control import forecast_rules
from gateway.control.state import PondState
from gateway.core import chemistry
from gateway.core.forecast import TRANSFER_RATES, Ahead
from gateway.core.message import Message, say
from gateway.core.status import Shortfall
from gateway.core.time import Now

MARGIN = 0.5  # mg/L above the warning limit, which the advised aeration should hold


class More(NamedTuple):
    """More aeration, in the first of these that the configuration allows."""

    kw: float | None = None
    percent: float | None = None  # of what is installed
    kw_per_ha: float | None = None


UNKNOWN = More()


def is_held(pond: PondState, ahead: Ahead) -> bool:
    best = max(outlook.low.q50 for outlook in (ahead.off, ahead.on if pond.working_share else None) if outlook)
    can_tell = (
        ahead.sees_the_night and forecast_rules.may_reassure(pond) and not (pond.water.unknown or pond.water.doubted)
    )
    return can_tell and min(best, pond.water.do or 0) > pond.config.limits.do_warn


def of(pond: PondState, ahead: Ahead, now: Now) -> Shortfall | None:
    best, limit = ahead.on if pond.working_share else ahead.off, pond.config.limits.do_warn
    if not (best and pond.config.do_alarms) or max(best.low.q50, ahead.off.low.q50) > limit:
        return None
    due, more = forecast_rules.crossing(pond, best.q50, limit, now.monotonic), lacking(pond)
    low = best.low.q50 if pond.water.do is None else min(best.low.q50, pond.water.do)
    return Shortfall(low, None if due is None else now.wall_at(due), more.kw, advice(more))


def lacking(pond: PondState) -> More:
    # Near zero, the record hides how much oxygen the pond wants.
    if pond.critical or not (pond.forecast and (aeration := pond.forecast.aeration)):
        return UNKNOWN
    level, working = pond.config.limits.do_warn + MARGIN, aeration.transfer_rate * pond.working_share
    for (weaker, below), (stronger, above) in pairwise(zip(TRANSFER_RATES, aeration.lows, strict=True)):
        if below < level <= above and stronger > working:
            needed = weaker + (stronger - weaker) * (level - below) / (above - below)
            return more_of(pond, needed - working, aeration.transfer_rate)
    return UNKNOWN


def advice(more: More = UNKNOWN) -> Message:
    if more.kw:
        return say("Stop feeding, and add about {kw} kW of aeration.", kw=f"{more.kw:g}")
    if more.percent:
        return say("Stop feeding, and add about {percent} % more aeration.", percent=f"{more.percent:g}")
    if more.kw_per_ha:
        return say("Stop feeding, and add about {kw} kW of aeration for each hectare.", kw=f"{more.kw_per_ha:g}")
    return say("Stop feeding, and bring an aerator or fresh water.")


def more_of(pond: PondState, lacking_rate: float, installed_rate: float) -> More:
    """More of the pond's own aerators, which are known by their work. A pond with none gets usual paddlewheels."""
    config = pond.configured
    if config.kw:
        return More(kw=_rounded_up(config.kw * lacking_rate / installed_rate))
    if config.aerators:
        return More(percent=10 * max(1, ceil(10 * lacking_rate / installed_rate)))
    kw = _rounded_up(
        lacking_rate / chemistry.transfer_rate(1, config.volume_m3 or SQUARE_METRES_PER_HA * config.depth_m)
    )
    return More(kw=kw) if config.volume_m3 else More(kw_per_ha=kw)


def _rounded_up(kw: float) -> float:
    step = 0.1 if kw < 0.5 else 0.5 if kw < 10 else 1
    return round(step * max(1, ceil(kw / step)), 1)
