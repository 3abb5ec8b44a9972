"""Can this probe be believed? Nothing here discards a fall: a crash looks just like a fault."""

from gateway.control.state import ProbeState, Trail
from gateway.core import chemistry
from gateway.core.events import Reading

POSSIBLE = {"do": (-0.5, 50.0), "ph": (2.0, 12.0), "temp": (-2.0, 45.0), "air_temp": (-60.0, 70.0)}
POSSIBLE_OTHERWISE = (0.0, 1e6)
MISSES_UNTIL_LOST = 3
ANOXIC = 0.5
# With the slowest poll allowed, this still finds a frozen DO probe within half an hour.
DO_STUCK_SECONDS = 25 * 60
OTHER_STUCK_SECONDS = 6 * 3600
CEILING_SECONDS = 8 * 3600
CEILING_COOLING = 1.0

TRAIL_SECONDS = 15 * 60
STEP_SECONDS = 6 * 60
LEVEL_BAND = 0.1
TRAIL_SPACING = 30
AIR_BAND = 0.10  # around saturation
AIR_EXIT_BAND = 0.15
AIR_DO_STEP = 2.0
FASTEST_RISE_PER_SECOND = 6 / 3600
AIR_TEMP_STEP = 2.0
FASTEST_WARMING_PER_SECOND = 2 / 3600
AIR_WANDER = 0.08  # from where it settled: air holds a probe steadier than that
SETTLING_SECONDS = 10 * 60
PINNED_BAND = 0.02
PINNED_SECONDS = 3 * 3600
DEPLETED = 0.75
DEPLETION_MEMORY = 36 * 3600


def take_reading(probe: ProbeState, reading: Reading, salinity: float, pressure_atm: float) -> None:
    values, now = reading.values, reading.time
    possible = {}
    for name, value in values.items():
        low, high = POSSIBLE.get(name, POSSIBLE_OTHERWISE)
        if low <= value <= high:
            possible[name] = max(value, 0.0) if name == "do" else value
    may_be_steady = _may_be_at_ceiling(probe, possible.get("temp", 0.0), reading.at_ceiling, now)
    if _has_changed(probe, possible, may_be_steady):
        probe.changed_at = now
    probe.previous_do = None if probe.misses else probe.values.get("do")
    probe.values, probe.heard_at, probe.misses = possible, now, 0

    if probe.measures_do and "do" in possible and "temp" in possible:
        _watch_for_air(probe, now, possible["do"] / chemistry.saturation(possible["temp"], salinity, pressure_atm))
    in_range = "do" in possible if probe.measures_do else 0 < len(possible) == len(values)
    if not in_range:
        probe.condition = "out_of_range"
    elif now - probe.changed_at >= (DO_STUCK_SECONDS if probe.measures_do else OTHER_STUCK_SECONDS):
        probe.condition = "stuck"
    else:
        probe.condition = "good" if probe.water_temp is None else "in_air"


def take_miss(probe: ProbeState, cause: str) -> None:
    probe.misses += 1
    probe.cause = cause
    if probe.misses >= MISSES_UNTIL_LOST:
        probe.condition = "lost"


def expire(probe: ProbeState, now: float) -> None:
    """A bus that hangs reports no misses. The floor allows for a crowded bus that is polled every second."""
    if now - probe.heard_at > max((MISSES_UNTIL_LOST + 0.5) * probe.traits.interval, 30):
        probe.condition = "lost"


def _has_changed(probe: ProbeState, values: dict[str, float], may_be_steady: bool) -> bool:
    do = values.get("do")
    if do is None:
        # A weather sensor's calm or darkness is no fault.
        return values != probe.values or "temp" not in values
    if do < ANOXIC or may_be_steady:
        # Water really stays at these; only a frozen temperature gives the probe away.
        return values != probe.values
    return do != probe.values.get("do")


def _may_be_at_ceiling(probe: ProbeState, temp: float, at_ceiling: bool, now: float) -> bool:
    """A bloom can hold a probe at the top of its range for an afternoon, but not once the water cools."""
    since, warmest = probe.at_ceiling or (now, temp)
    probe.at_ceiling = (since, max(warmest, temp)) if at_ceiling else None
    return at_ceiling and now - since < CEILING_SECONDS and warmest - temp < CEILING_COOLING


def _watch_for_air(probe: ProbeState, now: float, share: float) -> None:
    """In air a probe reads saturation: a healthy-looking number that would stop the aerators."""
    do, temp = probe.values["do"], probe.values["temp"]
    trail = tuple(point for point in probe.trail if now - point[0] <= TRAIL_SECONDS) or probe.trail[-1:]
    gap = abs(share - 1)
    if probe.steady is None or abs(share - probe.steady[1]) > PINNED_BAND:
        probe.steady = now, share
    if share < DEPLETED:
        probe.depleted_at = now

    if probe.water_temp is not None:
        if probe.air_share is None and now - probe.steady[0] >= SETTLING_SECONDS:
            probe.air_share = share
        wandered = probe.air_share is not None and abs(share - probe.air_share) > AIR_WANDER
        dipped = abs(temp - probe.water_temp) < 0.5 and any(abs(temp - then) >= 1.5 for _, _, then in trail)
        if gap > AIR_EXIT_BAND or wandered or dipped:
            probe.water_temp, probe.steady, trail = None, None, ()
    elif gap <= AIR_BAND:
        # Clear water may sit at saturation for weeks; a pond that was depleted last night cannot for hours.
        pinned = now - probe.steady[0] >= PINNED_SECONDS and now - probe.depleted_at < DEPLETION_MEMORY
        steps = (trail[end][2] for end in range(len(trail)) if _is_step(trail, end, now, do, temp))
        if (left := next(steps, temp if pinned else None)) is not None:
            probe.water_temp, probe.air_share, trail = left, None, ()
    probe.trail = trail if trail and now - trail[-1][0] < TRAIL_SPACING else (*trail, (now, do, temp))


def _is_step(trail: Trail, index: int, now: float, do: float, temp: float) -> bool:
    then, do_then, temp_then = trail[index]
    rise, warming = do - do_then, abs(temp - temp_then)
    if rise >= AIR_DO_STEP + FASTEST_RISE_PER_SECOND * (now - then):
        return True
    if now - then > STEP_SECONDS:
        # It may have been lifted while nobody was asking.
        return warming >= AIR_TEMP_STEP + FASTEST_WARMING_PER_SECOND * (now - then)
    if warming >= AIR_TEMP_STEP or (warming >= AIR_TEMP_STEP / 2 and abs(rise) >= AIR_DO_STEP / 2):
        return True
    # Water that has been level or falling does not leap up; a patchy afternoon is never level.
    if rise < AIR_DO_STEP / 2 or then - trail[0][0] < STEP_SECONDS:
        return False
    return all(-LEVEL_BAND <= earlier - do_then <= 3 * LEVEL_BAND for _, earlier, _ in trail[:index])
