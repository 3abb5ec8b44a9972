"""From a pond's probes to one picture of its water."""

from bisect import bisect
from collections.abc import Collection
from math import inf

from gateway.control.probes import stillness
from gateway.control.state import Cycle, Mean, Point, PondState, PondWater, ProbeState, State
from gateway.core import chemistry
from gateway.core.alarms import DO_DEADBAND

ION_SELECTIVE_MAX_SALINITY = 2.0
ASSUMED_TEMP = 32.0  # without a thermometer; warm, so that saturation is not overrated
TREND_SECONDS = 30 * 60
TREND_MIN_SECONDS = 10 * 60
TREND_SPACING = 120
PROBES_AGREE = 0.5
LOWER_PROBE_SECONDS = 12 * 3600
HANDHELD_STANDS_IN_SECONDS = 30 * 60
NH3_HOUR_MIN_SECONDS = 10 * 60  # of a probe's readings, before their mean counts
CYCLE_SWING = 0.25  # of saturation
CYCLE_SECONDS = 36 * 3600
DANGER_STEPS = 15, 30, 60, 120, 240, 480  # minutes left
DANGER_STEP = 0.5  # mg/L: in finer steps, a list would shuffle with every reading or forecast
HOUR, DAY = 3600, 24 * 3600


def saturation(state: State, pond: PondState) -> float:
    return chemistry.saturation(pond.water.values.get("temp", ASSUMED_TEMP), pond.config.salinity, state.pressure_atm)


def believed_values(pond: PondState, probes: Collection[ProbeState]) -> dict[str, float]:
    """The log's columns from those of these probes that can be believed. Of two DO probes the lower counts."""
    values: dict[str, float] = {}
    lowest = inf
    for probe in probes if pond.mode != "cleaning" else ():
        if not probe.is_believed:
            continue
        if probe.measures_do:
            values |= _without_false_ammonia(pond, probe)  # so the temperature is the one beside the DO
            lowest = min(lowest, corrected_do(pond, probe))
        else:
            values = _without_false_ammonia(pond, probe) | values
    if lowest < inf:
        values["do"] = lowest
    ammonium = values.pop("ammonium", None)
    if ammonium is not None and (fraction := unionised_fraction(pond, values)) is not None:
        values["ammonia"] = ammonium / (1 - fraction)
    return values


def corrected_do(pond: PondState, probe: ProbeState, by_handheld: bool = True) -> float:
    do, check = probe.values["do"], probe.correction
    if pond.config is not pond.configured and not probe.traits.corrects_itself:
        # The reading was corrected for the file's salinity.
        temp = probe.values.get("temp", ASSUMED_TEMP)
        do *= chemistry.saturation(temp, pond.config.salinity) / chemistry.saturation(temp, pond.configured.salinity)
    if check and check.gap > 0 and by_handheld:
        # Only ever downwards. Fouling exaggerates by a share, so an afternoon's gap is not taken whole off the night.
        do = max(do - check.gap, do * check.do / (check.do + check.gap))
    return do


def unionised_fraction(pond: PondState, values: dict[str, float]) -> float | None:
    ph = values.get("ph", pond.kit.ph if pond.kit else None)
    if "temp" not in values or ph is None:
        return None
    return chemistry.unionised_fraction(values["temp"], ph, values.get("salinity", pond.config.salinity))


def assess(state: State, pond: PondState, now: float) -> None:
    values = believed_values(pond, pond.probes.values())
    believed = [probe for probe in pond.probes.values() if probe.measures_do and probe.is_believed]
    if len(believed) > 1:
        _note_lower_probe(pond, believed, now)
    unknown = "do" not in values or _lower_probe_is_gone(pond, now)
    do = _acted_on(pond, values.get("do", inf), unknown, now)
    if unknown or do != values["do"]:
        values.pop("do", None)
    if pond.kit and now >= pond.kit.valid_until:
        pond.kit, pond.kit_has_expired = None, True
    ammonia = values.get("ammonia", pond.kit.ammonia if pond.kit else None)
    pond.kit_has_expired &= ammonia is None
    if ammonia is not None and (fraction := unionised_fraction(pond, values)) is not None:
        values["nh3"] = ammonia * fraction
    doubted = not unknown and (_lower_probe_is_doubted(pond) or all(probe.condition == "doubted" for probe in believed))
    awaited = any(probe.condition == "waiting" and probe.measures_do for probe in pond.probes.values())
    pond.water = PondWater(values, do, "do" not in values, doubted, awaited)
    if do is not None:
        pond.is_low = do <= pond.config.limits.do_warn + (DO_DEADBAND if pond.is_low else 0)

    if do is not None and "do" in values:
        pond.believed_at = read_at = max(probe.heard_at for probe in believed)
        if not awaited and (not pond.trail or read_at - pond.trail[-1].read_at >= TREND_SPACING):
            point, share = Point(read_at, do), do / saturation(state, pond)
            _extend_trend(pond, point)
            if pond.mode == "normal":
                stillness.learn(pond, point, share)
    if pond.mode == "empty" and do is not None and not awaited:
        _watch_cycle(pond, do / saturation(state, pond), now)


def update_means(pond: PondState, seconds: float, wall: float) -> None:
    if len(pond.probes) > 1:
        readings = [probe.values["do"] for probe in pond.probes.values() if probe.measures_do and probe.is_believed]
        if len(readings) > 1:
            pond.probes_apart = pond.probes_apart.with_value(max(readings) - min(readings), seconds, DAY)
    # NH3 peaks with the pH every afternoon, so its limits apply to means.
    if (nh3 := pond.water.values.get("nh3")) is not None:
        pond.nh3_hour = pond.nh3_hour.with_value(nh3, seconds, HOUR)
        pond.nh3_day = pond.nh3_day.with_value(nh3, seconds, DAY)
        if (fraction := unionised_fraction(pond, pond.water.values)) is not None:
            pond.unionised_by_hour = {**pond.unionised_by_hour, round(wall / HOUR) % 24: fraction}
    elif pond.nh3_day.seconds:
        # What was measured before a gap leaves the means as time passes.
        pond.nh3_hour, pond.nh3_day = (
            Mean(m.value, max(0, m.seconds - seconds)) for m in (pond.nh3_hour, pond.nh3_day)
        )


def minutes_left(pond: PondState) -> float | None:
    """Until critical DO, at the present rate of fall."""
    if pond.critical:
        return 0.0
    if pond.water.do is None or pond.water.unknown or pond.rate is None or pond.rate > -0.05:
        return None
    return 60 * (pond.water.do - pond.config.limits.do_critical) / -pond.rate


def urgency(pond: PondState) -> tuple[int, float, float]:
    """Which pond gets power first: critical, unknown, then by time left and by margin."""
    margin = inf if pond.water.do is None else pond.water.do - pond.config.limits.do_critical
    if pond.mode == "empty":
        return 3, inf, inf
    left = minutes_left(pond)
    # A pond that its aerators hold level is still closer to danger than a rich one that falls slowly.
    assumed_minutes_per_mg = 60
    soonest = min(inf if left is None else left, margin * assumed_minutes_per_mg)
    return 0 if pond.critical else 1 if pond.water.unknown and pond.mode == "normal" else 2, soonest, margin


def danger(pond: PondState) -> tuple[int, float, int]:
    """`urgency` for people: in steps, so that a list does not shuffle with every reading."""
    rank, minutes, margin = urgency(pond)
    return rank, min(margin, 0) // DANGER_STEP, bisect(DANGER_STEPS, minutes)


def shows_life(pond: PondState, now: float) -> bool:
    cycle = pond.cycle
    return now - max(cycle.sank_at, min(cycle.rose_at, cycle.fell_at)) < CYCLE_SECONDS


def _acted_on(pond: PondState, believed: float, unknown: bool, now: float) -> float | None:
    """A reading that cannot be believed still counts where it is low, and so does a handheld meter in its place."""
    doubtful = [
        corrected_do(pond, probe)
        for probe in pond.probes.values()
        if probe.is_heard and "do" in probe.values and (pond.mode == "cleaning" or not probe.is_believed)
    ]
    if unknown and pond.handheld and now - pond.handheld.read_at < HANDHELD_STANDS_IN_SECONDS:
        doubtful.append(pond.handheld.do)
    lowest = min([believed, *(do for do in doubtful if do <= pond.config.limits.do_aerate)])
    return lowest if lowest < inf else None


def _note_lower_probe(pond: PondState, believed: list[ProbeState], now: float) -> None:
    (lowest, label), (next_lowest, _), *_ = sorted(
        (corrected_do(pond, probe), probe.config.label) for probe in believed
    )
    at_risk = lowest <= min(pond.config.limits.do_aerate + 1, next_lowest - PROBES_AGREE)
    # One that is doubted may have left the water, so its new reading does not clear it.
    otherwise = pond.lower_probe if _lower_probe_is_doubted(pond) else None
    pond.lower_probe, pond.lower_probe_at = label if at_risk else otherwise, now


def _lower_probe_is_doubted(pond: PondState) -> bool:
    return pond.lower_probe is not None and pond.probes[pond.lower_probe].condition == "doubted"


def _lower_probe_is_gone(pond: PondState, now: float) -> bool:
    """The probe that is left cannot speak for worse water, where the other was near its limit when it failed."""
    if pond.lower_probe is None:
        return False
    return not pond.probes[pond.lower_probe].is_believed and now - pond.lower_probe_at < LOWER_PROBE_SECONDS


def _without_false_ammonia(pond: PondState, probe: ProbeState) -> dict[str, float]:
    # Sodium and potassium pass for ammonium at such an electrode.
    if probe.traits.ion_selective and pond.config.salinity >= ION_SELECTIVE_MAX_SALINITY:
        return {name: value for name, value in probe.values.items() if name not in ("ammonia", "ammonium")}
    return probe.values


def _extend_trend(pond: PondState, point: Point) -> None:
    since = point.read_at - max(TREND_SECONDS, 2.5 * pond.interval)
    trail = pond.trail = (*[each for each in pond.trail if each.read_at >= since], point)
    if point.read_at - trail[0].read_at < TREND_MIN_SECONDS:
        pond.rate = None
        return
    third = max(1, len(trail) // 3)
    # A drop that is over, as when an aerator mixes the layers, is no longer a fall.
    lately = min(0.0, 2 * _slope(trail[-2 * third : -third], trail[-third:]))
    pond.rate = max(_slope(trail[:third], trail[-third:]), lately)


def _slope(first: tuple[Point, ...], second: tuple[Point, ...]) -> float:
    rise = seconds = 0.0
    for early, late in zip(first, second, strict=True):
        rise, seconds = rise + late.do - early.do, seconds + late.read_at - early.read_at
    return HOUR * rise / seconds


def _watch_cycle(pond: PondState, share: float, now: float) -> None:
    cycle = pond.cycle
    if share - cycle.low >= CYCLE_SWING:
        cycle = Cycle(share, share, now, cycle.fell_at, cycle.sank_at)
    elif cycle.high - share >= CYCLE_SWING:
        cycle = Cycle(share, share, cycle.rose_at, now, cycle.sank_at)
    # Stock that was forgotten may not live to see the morning's rise.
    sinking = now - cycle.fell_at < DAY / 2 and (pond.water.do or 0) <= pond.config.limits.do_warn
    sank_at = now if sinking else cycle.sank_at
    pond.cycle = Cycle(min(cycle.low, share), max(cycle.high, share), cycle.rose_at, cycle.fell_at, sank_at)
