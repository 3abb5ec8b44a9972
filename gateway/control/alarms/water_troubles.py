"""What is wrong with a pond's water, now or in the hours ahead."""

from msgspec.structs import replace

from gateway.control import forecast_rules, shortfall
from gateway.control.aeration import policy
from gateway.control.alarms import machine
from gateway.control.probes import water
from gateway.control.state import SLOW_PROBE_SECONDS, Mean, PondState, State, Trouble, Troubles
from gateway.core.alarms import DO_DEADBAND, AlarmKind, Severity
from gateway.core.formatting import mg, rough_clock
from gateway.core.message import Message, counted, say
from gateway.core.time import Now

FORECAST_KINDS = AlarmKind.FORECAST_LOW_DO, AlarmKind.ESTIMATED_LOW_DO, AlarmKind.FORECAST_POOR, AlarmKind.OUTGROWING
PH_DEADBAND = 0.2
TEMP_DEADBAND = 0.5
NH3_DEADBAND = 0.8  # of the limit
NH3_DAY_MIN_SECONDS = 3 * 3600
FALLING_HORIZON_MINUTES = 45  # with longer ones, simulated ponds that then levelled off woke people
FORECASTER_START_SECONDS = 10 * 60
REFORECAST_SECONDS = 90
MIN_SCORED_FORECASTS = 48
SMALL_ERROR = 0.3  # mg/L: about a probe's own, so no fault even where every day is alike
AMMONIA_ADVICE = say("Confirm with a test kit, stop feeding and change some water.")


def troubles(state: State, pond: PondState, now: Now) -> Troubles:
    if pond.mode == "empty":
        return _empty_pond(pond, now.monotonic)
    met = _ammonia(pond, now.monotonic) | _ph_and_temperature(pond)
    if pond.config.do_alarms:
        met |= _low_oxygen(pond) | _still_falling(pond, now.monotonic) | _forecast(state, pond, now)
    return met


def _empty_pond(pond: PondState, now: float) -> Troubles:
    if not water.shows_life(pond, now):
        return {}
    what = say("the pond is marked empty, but its oxygen moves like a living pond's")
    advice = say("Its aerators and alarms are off. If it is stocked, set it to normal now.")
    return {AlarmKind.EMPTY_POND_ALIVE: Trouble("critical", what, advice)}


def _low_oxygen(pond: PondState) -> Troubles:
    do, limits, alarm = pond.water.do, pond.config.limits, pond.alarm(AlarmKind.LOW_DO)
    if do is None or _is_lone_low(pond, do):
        return {AlarmKind.LOW_DO: None}
    if do > limits.do_warn + (DO_DEADBAND if alarm else 0):
        return {AlarmKind.LOW_DO: None} if pond.water.unknown or pond.water.doubted or pond.water.awaited else {}
    severity: Severity
    if do <= limits.do_critical + (DO_DEADBAND if alarm and alarm.severity == "critical" else 0):
        severity, advice = "critical", say("Go to the pond now and run all the aeration you have.")
    elif pond.in_service:
        severity, advice = "warning", say("Check that the aerators turn, and stop feeding.")
    else:
        severity, advice = "warning", shortfall.advice()
    if pond.water.unknown and not (pond.handheld and pond.handheld.do == do):
        what = say("oxygen may be as low as {do} mg/L, by a probe that cannot be believed", do=mg(do))
    elif pond.critical:
        what = say("oxygen is critical at {do} mg/L", do=mg(do))
    else:
        what = say("oxygen is low at {do} mg/L", do=mg(do))
    # An aerator under repair has no alarm of its own to call for the loss of the last one.
    culprits = frozenset(() if pond.in_service else pond.aerators)
    is_recovering = severity == "critical" and not pond.water.unknown and (_is_rising(pond) or not pond.critical)
    return {AlarmKind.LOW_DO: Trouble(severity, what, advice, do, follows_do=not is_recovering, culprits=culprits)}


def _is_rising(pond: PondState) -> bool:
    return (pond.rate or 0) > -policy.FALLING_RATE


def _is_lone_low(pond: PondState, do: float) -> bool:
    """One low reading out of good water starts the aerators, but it takes a second poll to wake anybody."""
    return pond.critical and any(
        probe.values.get("do") == do and not probe.misses and (probe.previous_do or 0) > pond.config.limits.do_aerate
        for probe in pond.probes.values()
        if probe.traits.interval <= SLOW_PROBE_SECONDS
    )


def _still_falling(pond: PondState, now: float) -> Troubles:
    """One alarm until DO has clearly turned. After a pause it is critical again only if DO sinks well below that."""
    do, limits, slot = pond.water.do, pond.config.limits, pond.alarms.get(AlarmKind.DO_FALLING)
    if do is None or pond.water.unknown or pond.rate is None:
        return {AlarmKind.DO_FALLING: None}
    alarm = slot.alarm if slot else None
    # Aerators slow a fall as DO sinks, so one that is still above the warning limit may yet level off.
    if do > limits.do_warn + (DO_DEADBAND if alarm else 0):
        return {}
    if alarm and _is_rising(pond) and do >= (alarm.lowest_do or 0) + machine.FURTHER_FALL:
        return {}
    working = pond.in_service
    all_tried = working and all(
        aerator.is_switched_on and now - aerator.started_at >= policy.STILL_FALLING_SECONDS for aerator in working
    )
    left = water.minutes_left(pond)
    falling = all_tried and pond.rate < policy.FALLING_RATE and left is not None and left <= FALLING_HORIZON_MINUTES
    if slot and alarm and alarm.severity != "critical":
        falling = falling and do <= (slot.called_do or 0) - machine.FURTHER_FALL
    # Once DO is critical, `low_do` does the calling.
    is_called = pond.critical or bool((low := pond.alarm(AlarmKind.LOW_DO)) and low.severity == "critical")
    advice = say("Bring more aeration or fresh water now.")
    if falling and not is_called:
        what = counted(
            "all aerators are on and oxygen is still falling, now {do} mg/L, about {count} minute from critical",
            "all aerators are on and oxygen is still falling, now {do} mg/L, about {count} minutes from critical",
            round(max(1, left or 0)),
            do=mg(do),
        )
        return {AlarmKind.DO_FALLING: Trouble("critical", what, advice, do)}
    what = say("the aerators did not stop the fall, and oxygen is at {do} mg/L", do=mg(do))
    return {AlarmKind.DO_FALLING: Trouble("warning", what, advice, do)} if alarm else {}


def _forecast(state: State, pond: PondState, now: Now) -> Troubles:
    forecast, limits = forecast_rules.usable(pond, now.monotonic), pond.config.limits
    is_early = now.monotonic - state.began.monotonic < FORECASTER_START_SECONDS
    if is_early and (pond.water.awaited or state.began.monotonic - pond.forecast_at > forecast_rules.MAX_AGE_SECONDS):
        # A warning from before a stop stands until the probes and the forecaster have had time to speak.
        return {kind: None for kind in FORECAST_KINDS if (alarm := pond.alarm(kind)) and not alarm.easing}
    if forecast is None:
        return {}
    met: Troubles = {AlarmKind.OUTGROWING: pond.outgrowing} if pond.outgrowing else {}
    if threat := forecast_rules.threat(pond, now.monotonic):
        met[AlarmKind.FORECAST_LOW_DO] = _low_ahead(state, pond, threat, now)
    elif pond.alarm(AlarmKind.FORECAST_LOW_DO):
        met |= _while_it_comes_true(pond, now.monotonic)
    if pond.water.unknown and pond.mode == "normal" and forecast.estimate and forecast.estimate.q50 <= limits.do_warn:
        met[AlarmKind.ESTIMATED_LOW_DO] = Trouble(
            "critical" if forecast.estimate.q50 <= limits.do_critical else "warning",
            say("without its probe, oxygen is estimated at {do} mg/L", do=mg(forecast.estimate.q50)),
            say("Measure it by hand."),
        )
    skill = forecast.skill
    if skill and skill.forecasts >= MIN_SCORED_FORECASTS and skill.mae >= max(skill.yesterday_mae, SMALL_ERROR):
        what = say("recent forecasts were no better than repeating yesterday")
        met[AlarmKind.FORECAST_POOR] = Trouble("notice", what, say("Clean the probe, or ask for a retrained model."))
    return met


def _while_it_comes_true(pond: PondState, now: float) -> Troubles:
    """A warning of low oxygen is not "over" in the middle of the fall."""
    do, before = pond.water.do, pond.alarms[AlarmKind.FORECAST_LOW_DO].trouble
    is_sinking = (pond.rate or 0) < (-policy.FALLING_RATE if pond.critical else policy.FALLING_RATE)
    if before and do is not None and do <= pond.config.limits.do_warn and is_sinking:
        what = say("oxygen is low at {do} mg/L", do=mg(do))
        return {AlarmKind.FORECAST_LOW_DO: replace(before, what=what, advice=shortfall.advice())}
    return {AlarmKind.FORECAST_LOW_DO: None} if forecast_rules.is_outrun(pond, now) else {}


def _low_ahead(state: State, pond: PondState, threat: forecast_rules.Threat, now: Now) -> Trouble | None:
    if threat.case == "aerators_unproved":
        alarm = pond.alarm(AlarmKind.FORECAST_LOW_DO)
        is_new = now.monotonic - pond.share_fell_at < REFORECAST_SECONDS
        if forecast_rules.counts_on_too_many(pond) and (is_new or (alarm and alarm.serious and not alarm.easing)):
            return None  # a forecast for the aerators that are left is on its way
        advice = say("Not every aerator can run, and the others may not be enough.")
    elif threat.case == "aerators_cope":
        advice = say("The aerators will start by themselves.")
    else:
        is_void = forecast_rules.is_void(pond, now.monotonic)
        advice = shortfall.advice(shortfall.UNKNOWN if is_void else shortfall.lacking(pond))
    return Trouble(threat.severity, _threat_words(state, pond, threat, now), advice, expected_at=threat.at)


def _threat_words(state: State, pond: PondState, threat: forecast_rules.Threat, now: Now) -> Message:
    values = {"low": mg(threat.low)}
    if threat.at is not None and threat.at > now.monotonic and threat.low <= pond.config.limits.do_warn:
        time = rough_clock(state.config.farm.zone, now.wall_at(threat.at))
        values |= {"limit": mg(pond.config.limits.do_warn), "time": time}
    match threat.case, "time" in values:
        case "aerators_too_weak", True:
            return say(
                "even with aerators on, oxygen is forecast to reach {limit} mg/L around {time}, with a low of {low}",
                **values,
            )
        case "aerators_too_weak", False:
            return say("even with aerators on, oxygen is forecast to go down to {low} mg/L", **values)
        case "aerators_cope" | "aerators_unproved", True:
            return say(
                "unless aerated, oxygen is forecast to reach {limit} mg/L around {time}, with a low of {low}", **values
            )
        case "aerators_cope" | "aerators_unproved", False:
            return say("unless aerated, oxygen is forecast to go down to {low} mg/L", **values)
        case _, True:
            return say("oxygen is forecast to reach {limit} mg/L around {time}, with a low of {low}", **values)
    if pond.ahead and pond.ahead.sees_the_night:
        return say("oxygen is forecast to go down to {low} mg/L tonight", **values)
    return say("oxygen is forecast to go down to {low} mg/L within 12 hours", **values)


def _ammonia(pond: PondState, now: float) -> Troubles:
    if "nh3" not in pond.water.values:
        if pond.kit_has_expired and pond.alarm(AlarmKind.NH3):
            what = say("toxic ammonia was high, and the test is over a day old")
            return {AlarmKind.NH3: Trouble("warning", what, AMMONIA_ADVICE)}
        return {AlarmKind.NH3: None} if pond.kit else _unless_unmeasured(pond, AlarmKind.NH3, "ammonia", "ammonium")
    limits, hour, day = pond.config.limits, pond.nh3_hour, pond.nh3_day
    alarm = pond.alarm(AlarmKind.NH3)
    margin = NH3_DEADBAND if alarm else 1.0
    if alarm and day.seconds < NH3_DAY_MIN_SECONDS and hour.seconds >= water.NH3_HOUR_MIN_SECONDS:
        day = Mean(hour.value, NH3_DAY_MIN_SECONDS)  # what raised it within the hour can also end it
    met: Troubles = {}
    if hour.seconds >= water.NH3_HOUR_MIN_SECONDS and hour.value >= limits.nh3_critical * margin:
        what = say("toxic ammonia is critical at {nh3} mg/L NH3-N", nh3=f"{hour.value:.2f}")
        met[AlarmKind.NH3] = Trouble("critical", what, AMMONIA_ADVICE)
    elif day.seconds < NH3_DAY_MIN_SECONDS:
        met[AlarmKind.NH3] = None
    elif day.value >= limits.nh3_warn * margin:
        what = say("toxic ammonia averages {nh3} mg/L NH3-N", nh3=f"{day.value:.2f}")
        met[AlarmKind.NH3] = Trouble("warning", what, AMMONIA_ADVICE)
    if (ahead := forecast_rules.nh3_ahead(pond, now)) is not None:
        what = say("toxic ammonia is forecast to reach {nh3} mg/L NH3-N within 12 hours", nh3=f"{ahead:.2f}")
        met[AlarmKind.FORECAST_NH3] = Trouble("warning", what, AMMONIA_ADVICE)
    return met


def _ph_and_temperature(pond: PondState) -> Troubles:
    limits = pond.config.limits
    ph, temp = pond.water.values.get("ph"), pond.water.values.get("temp")
    met: Troubles = {}
    if ph is None:
        met |= _unless_unmeasured(pond, AlarmKind.PH, "ph")
    elif _is_outside(pond, AlarmKind.PH, ph, limits.ph_low, limits.ph_high, PH_DEADBAND):
        what = say("pH is {ph}, outside {low} to {high}", ph=mg(ph), low=mg(limits.ph_low), high=mg(limits.ph_high))
        met[AlarmKind.PH] = Trouble(
            "warning", what, say("Confirm with a test kit, and check the alkalinity and the algae.")
        )
    if temp is None:
        met |= _unless_unmeasured(pond, AlarmKind.TEMPERATURE, "temp")
    elif _is_outside(pond, AlarmKind.TEMPERATURE, temp, limits.temp_low, limits.temp_high, TEMP_DEADBAND):
        low, high = f"{limits.temp_low:g}", f"{limits.temp_high:g}"
        what = say("the water is {temp} °C, outside {low} to {high}", temp=mg(temp), low=low, high=high)
        met[AlarmKind.TEMPERATURE] = Trouble("warning", what, say("Feed less, and do not handle the stock."))
    return met


def _unless_unmeasured(pond: PondState, kind: AlarmKind, *quantities: str) -> Troubles:
    """An alarm stands while its probe is silent, but not once the probe has left the configuration."""
    if kind not in pond.alarms:
        return {}
    return {} if all(probe.traits.quantities.isdisjoint(quantities) for probe in pond.probes.values()) else {kind: None}


def _is_outside(pond: PondState, kind: AlarmKind, value: float, low: float, high: float, deadband: float) -> bool:
    margin = deadband if pond.alarm(kind) else 0.0
    return not low + margin <= value <= high - margin
