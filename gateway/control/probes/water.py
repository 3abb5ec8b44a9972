"""From a pond's probes to one picture of its water."""

from collections.abc import Collection
from math import inf

from gateway.control.state import Cycle, Handheld, Mean, PondState, PondWater, ProbeState, State
from gateway.core import chemistry

ION_SELECTIVE_MAX_SALINITY = 2.0
ASSUMED_TEMP = 32.0  # without a thermometer; warm, so that saturation is not overrated
TREND_SECONDS = 30 * 60
TREND_MIN_SECONDS = 10 * 60
TREND_SPACING = 60
PROBES_AGREE = 0.5
LOWER_PROBE_SECONDS = 12 * 3600
HANDHELD_CORRECTS_SECONDS = 24 * 3600
HANDHELD_STANDS_IN_SECONDS = 30 * 60
CYCLE_SWING = 0.25  # of saturation
CYCLE_MEMORY = 36 * 3600


def saturation(state: State, pond: PondState) -> float:
    return chemistry.saturation(pond.water.values.get("temp", ASSUMED_TEMP), pond.config.salinity, state.pressure_atm)


def believed_values(pond: PondState, probes: Collection[ProbeState]) -> dict[str, float]:
    """The log's columns from these probes. A doubtful DO counts only where it is low."""
    values: dict[str, float] = {}
    lowest = inf
    # The DO probe comes last, so that the temperature is the one beside the DO.
    for probe in sorted(probes, key=lambda probe: probe.measures_do):
        believed = probe.condition == "good" and pond.mode != "cleaning"
        if believed:
            values |= _without_false_ammonia(pond, probe)
        do = probe.values.get("do")
        if do is not None and probe.is_heard and (believed or do <= pond.config.limits.do_aerate):
            lowest = min(lowest, do)
    if lowest < inf:
        values["do"] = lowest
    ammonium = values.pop("ammonium", None)
    if ammonium is not None and (fraction := unionised_fraction(pond, values)) is not None:
        values["ammonia"] = ammonium / (1 - fraction)
    return values


def unionised_fraction(pond: PondState, values: dict[str, float]) -> float | None:
    if "temp" not in values or "ph" not in values:
        return None
    return chemistry.unionised_fraction(values["temp"], values["ph"], values.get("salinity", pond.config.salinity))


def assess(state: State, pond: PondState, now: float) -> None:
    values = believed_values(pond, pond.probes.values())
    do_probes = [probe for probe in pond.probes.values() if probe.measures_do and probe.condition == "good"]
    do = values.get("do")
    _note_lower_probe(pond, do_probes, now)
    unknown = not do_probes or pond.mode == "cleaning" or _lower_probe_is_gone(pond, now)
    if pond.handheld and now - pond.handheld.at >= HANDHELD_CORRECTS_SECONDS:
        pond.handheld = None
    if pond.handheld:
        do = _with_handheld(pond, pond.handheld, do, unknown, now)

    ammonia = values.get("ammonia", pond.kit_ammonia if now < pond.kit_until else None)
    if ammonia is not None and (fraction := unionised_fraction(pond, values)) is not None:
        values["nh3"] = ammonia * fraction
    pond.water = PondWater(values, do, unknown)

    if do is not None and not unknown:
        pond.believed_at = max(probe.heard_at for probe in do_probes)
        if not pond.trail or pond.believed_at - pond.trail[-1][0] >= TREND_SPACING:
            _extend_trend(pond, pond.believed_at, do)
    if pond.mode == "empty":
        _watch_cycle(state, pond, now)


def update_means(pond: PondState, seconds: float, wall: float) -> None:
    readings = [probe.values["do"] for probe in pond.probes.values() if probe.measures_do and probe.condition == "good"]
    if len(readings) > 1:
        pond.probes_apart = _updated(pond.probes_apart, max(readings) - min(readings), seconds, 24 * 3600)
    # NH3 peaks with the pH every afternoon, so its limits apply to means.
    if (nh3 := pond.water.values.get("nh3")) is not None:
        pond.nh3_hour = _updated(pond.nh3_hour, nh3, seconds, 3600)
        pond.nh3_day = _updated(pond.nh3_day, nh3, seconds, 24 * 3600)
        if (fraction := unionised_fraction(pond, pond.water.values)) is not None:
            pond.unionised_by_hour = {**pond.unionised_by_hour, round(wall / 3600) % 24: fraction}


def minutes_left(pond: PondState) -> float | None:
    """Until critical DO, at the present rate of fall."""
    if pond.critical:
        return 0.0
    if pond.water.do is None or pond.rate is None or pond.rate > -0.05:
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


def shows_life(pond: PondState, now: float) -> bool:
    return now - min(pond.cycle.rose_at, pond.cycle.fell_at) < CYCLE_MEMORY


def _note_lower_probe(pond: PondState, believed: list[ProbeState], now: float) -> None:
    if len(believed) > 1:
        lower, higher, *_ = sorted(believed, key=lambda probe: probe.values["do"])
        at_risk = lower.values["do"] <= min(pond.config.limits.do_aerate + 1, higher.values["do"] - PROBES_AGREE)
        pond.lower_probe = (lower.config.label, now) if at_risk else None


def _lower_probe_is_gone(pond: PondState, now: float) -> bool:
    """The probe that is left cannot speak for worse water, where the other was near its limit when it failed."""
    if pond.lower_probe is None:
        return False
    label, seen_at = pond.lower_probe
    return pond.probes[label].condition != "good" and now - seen_at < LOWER_PROBE_SECONDS


def _with_handheld(pond: PondState, check: Handheld, do: float | None, unknown: bool, now: float) -> float | None:
    """A check by hand can only lower the DO that is acted on."""
    if do is not None and check.gap > 0:
        # Fouling exaggerates by a share, so an afternoon's gap is not taken whole off the night's readings.
        do = max(do - check.gap, do * check.do / (check.do + check.gap))
    if unknown and now - check.at < HANDHELD_STANDS_IN_SECONDS and check.do <= pond.config.limits.do_aerate:
        return check.do if do is None else min(do, check.do)
    return do


def _without_false_ammonia(pond: PondState, probe: ProbeState) -> dict[str, float]:
    # Sodium and potassium pass for ammonium at such an electrode.
    if probe.traits.ion_selective and pond.config.salinity >= ION_SELECTIVE_MAX_SALINITY:
        return {name: value for name, value in probe.values.items() if name not in ("ammonia", "ammonium")}
    return probe.values


def _extend_trend(pond: PondState, time: float, do: float) -> None:
    trail = pond.trail = (*(point for point in pond.trail if time - point[0] <= TREND_SECONDS), (time, do))
    if time - trail[0][0] < TREND_MIN_SECONDS:
        pond.rate = None
        return
    third = max(1, len(trail) // 3)
    overall = _slope(trail[:third], trail[-third:])
    # A drop that is over, as when an aerator mixes the layers, is no longer a fall.
    lately = min(0.0, 2 * _slope(trail[-2 * third : -third], trail[-third:]))
    pond.rate = max(overall, lately)


def _slope(first: tuple[tuple[float, float], ...], second: tuple[tuple[float, float], ...]) -> float:
    (early, before), (late, after) = (map(sum, zip(*part, strict=True)) for part in (first, second))
    return float(3600 * (after - before) / (late - early))


def _watch_cycle(state: State, pond: PondState, now: float) -> None:
    if pond.water.do is None:
        return
    share, cycle = pond.water.do / saturation(state, pond), pond.cycle
    if share - cycle.low >= CYCLE_SWING:
        pond.cycle = Cycle(share, share, now, cycle.fell_at)
    elif cycle.high - share >= CYCLE_SWING:
        pond.cycle = Cycle(share, share, cycle.rose_at, now)
    else:
        pond.cycle = Cycle(min(cycle.low, share), max(cycle.high, share), cycle.rose_at, cycle.fell_at)


def _updated(mean: Mean, value: float, seconds: float, span: float) -> Mean:
    covered = min(mean.seconds + seconds, span)
    # An exponential mean lags as much as a plain one over twice its time constant.
    weight = min(1.0, seconds / min(covered, span / 2)) if covered else 1.0
    return Mean(mean.value + (value - mean.value) * weight, covered)
