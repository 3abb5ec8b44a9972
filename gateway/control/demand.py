"""The oxygen that a pond uses at night, beside what its aerators deliver. As the stock grows, it may outgrow them."""

from datetime import datetime
from statistics import median

from gateway.control import forecast_rules, shortfall
from gateway.control.shortfall import More
from gateway.control.state import PondState, State, Trouble
from gateway.core import chemistry
from gateway.core.alarms import AlarmKind
from gateway.core.message import Message, say
from gateway.core.status import Demand
from gateway.core.time import Now

KEPT_NIGHTS = 28
USUAL_NIGHTS = 7
LEAST_NIGHTS = 3
DEADBAND = 0.1  # of what is delivered
HEADROOM = 1.2  # the advised delivery over the demand


def follow_forecast(state: State, pond: PondState, now: Now) -> None:
    if pond.forecast and (aeration := pond.forecast.aeration):
        nights = {night.day: night for night in (*pond.nights, *aeration.nights)}
        pond.nights = tuple(nights[day] for day in sorted(nights)[-KEPT_NIGHTS:])
        # While a pond crashes, its aerators seem to do nothing.
        if pond.transfer_rate is None or not (pond.is_low or forecast_rules.is_outrun(pond, now.monotonic)):
            pond.transfer_rate = aeration.transfer_rate if aeration.is_known else None
    pond.outgrowing = _outgrowing(state, pond, now.wall)


def of(state: State, pond: PondState, wall: float) -> Demand | None:
    """None until a few of the last week's nights have been measured."""
    if not pond.nights or pond.mode == "empty":
        return None
    today = datetime.fromtimestamp(wall, state.config.farm.zone).toordinal()
    nights = [night for night in pond.nights if 0 <= today - night.day < KEPT_NIGHTS]
    lately = [night for night in nights if today - night.day < USUAL_NIGHTS]
    if len(lately) < LEAST_NIGHTS:
        return None
    usual, temp = median(night.demand for night in lately), median(night.temp for night in lately)
    delivered, volume = None, pond.configured.volume_m3
    if pond.aerators and pond.transfer_rate:
        gap = chemistry.saturation(temp, pond.config.salinity, state.pressure_atm) - pond.config.limits.do_warn
        delivered = (pond.transfer_rate * chemistry.transfer_factor(temp) + chemistry.FADING_PER_HOUR) * max(0.0, gap)
    return Demand(tuple(nights), usual, temp, delivered, _in_words(usual, delivered, volume))


def _in_words(usual: float, delivered: float | None, volume_m3: float | None) -> Message:
    use, supply = (
        f"{(each or 0) * volume_m3 / 1000:.1f}" if volume_m3 else f"{each or 0:.2f}" for each in (usual, delivered)
    )
    if delivered is None and volume_m3:
        return say("At night the pond uses about {use} kg of oxygen an hour.", use=use)
    if delivered is None:
        return say("At night the pond uses about {use} mg/L of oxygen an hour.", use=use)
    if volume_m3:
        return say(
            "At night the pond uses about {use} kg of oxygen an hour. Its aerators and the air can deliver {supply}.",
            use=use,
            supply=supply,
        )
    return say(
        "At night the pond uses about {use} mg/L of oxygen an hour. Its aerators and the air can deliver {supply}.",
        use=use,
        supply=supply,
    )


def lacking(state: State, pond: PondState, wall: float) -> More | None:
    """None unless the pond is outgrowing its aerators."""
    found = of(state, pond, wall)
    if not (found and found.delivered and pond.transfer_rate):
        return None
    load = found.usual / found.delivered
    if load < 1 - (DEADBAND if pond.alarm(AlarmKind.OUTGROWING) else 0):
        return None
    with_air = pond.transfer_rate + chemistry.FADING_PER_HOUR / chemistry.transfer_factor(found.temp)
    return shortfall.more_of(pond, (HEADROOM * load - 1) * with_air, pond.transfer_rate)


def _outgrowing(state: State, pond: PondState, wall: float) -> Trouble | None:
    if not (more := lacking(state, pond, wall)):
        return None
    what = say("at night the pond uses about all the oxygen that its aerators can deliver, or more")
    if more.kw:
        return Trouble("notice", what, say("Add about {kw} kW of aeration, or thin the stock.", kw=f"{more.kw:g}"))
    advice = say("Add about {percent} % more aeration, or thin the stock.", percent=f"{more.percent:g}")
    return Trouble("notice", what, advice)
