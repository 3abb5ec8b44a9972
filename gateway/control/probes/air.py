"""Is the probe out of the water? In air it reads saturation: a healthy number that would stop the aerators.

Water may leap, and water may rest near saturation. It seldom does both, and a pond that was depleted last night does
not rest there for hours.
"""

from gateway.control.probes import stillness
from gateway.control.state import Point, PondState, ProbeState, Spell
from gateway.core.status import ProbeCondition

AIR_SHARES = 0.82, 1.22  # what a probe in air may read, with its calibration's error
WANDER = 0.05  # from where it settled: air holds a probe steadier than that

TRAIL_SECONDS, TRAIL_SPACING = 6 * 60, 60
LEAP = 1.0  # mg/L, beyond what the water could do in the time
FASTEST_RISE = 4 / 3600  # mg/L a second
TEMP_LEAP = 1.5
FASTEST_WARMING = 2 / 3600
SETTLING_SECONDS = 5 * 60
SHARP_LEAP, SHARP_SECONDS = 1.4, 150  # mg/L or °C: no water does this
SETTLED_SECONDS = {True: 10 * 60, False: 90 * 60}  # until a call, by whether the leap was sharp
SETTLED_READINGS = 3
RETURNING_SECONDS = 8 * 60
SAME_WATER = 0.3  # mg/L and °C
SETTLED_BAND = 0.02
QUIET_SECONDS = 40 * 60  # after a gentle leap out of good water, before any doubt
DEPLETION_SECONDS = 48 * 3600
LIVELY_PACE = 0.3  # mg/L an hour: taken for a depleted pond that has not been watched for a day


def watch(pond: PondState, probe: ProbeState, saturation: float) -> ProbeCondition:
    point = Point(probe.heard_at, probe.values["do"], probe.values.get("temp"))
    share, trail = point.do / saturation, probe.trail
    if not trail or point.read_at - trail[-1].read_at >= TRAIL_SPACING:
        probe.trail = (*(each for each in trail if point.read_at - each.read_at < TRAIL_SECONDS), point)
    if not AIR_SHARES[0] <= share <= AIR_SHARES[1] or _is_back(probe, point, share):
        if probe.leapt_at is not None or probe.air_share is not None:
            _forget_check_in_air(probe)
            believe(probe)
        return "good"
    if probe.air_share is not None:
        return "in_air"
    if probe.leapt_at is None:
        if point.read_at < probe.returning_until:
            trail = tuple(earlier for earlier in trail if earlier.do < AIR_SHARES[0] * saturation - LEAP)
        probe.left = next((earlier for earlier in trail if _is_leap(earlier, point)), None)
        probe.leapt_at, probe.settled, probe.leapt_sharply = point.read_at if probe.left else None, None, False
    if probe.leapt_at is not None and probe.settled is None:
        probe.leapt_sharply |= any(_is_sharp(earlier, point) for earlier in trail)
    found = (
        _after_leap(pond, probe, share, saturation)
        if probe.leapt_at is not None
        else _when_pinned(pond, probe, saturation)
    )
    if found == "in_air":
        probe.air_share = share
        _forget_check_in_air(probe)
    return found


def believe(probe: ProbeState) -> None:
    """Going back into the water is a leap too, so for a while only one out of poor water counts."""
    probe.leapt_at = probe.air_share = probe.left = None
    probe.returning_until = probe.heard_at + RETURNING_SECONDS


def _forget_check_in_air(probe: ProbeState) -> None:
    """A handheld meter that was compared with a lifted probe says nothing of how that reads in water."""
    lifted_at = probe.pinned.began_at if probe.leapt_at is None and probe.pinned else probe.leapt_at
    if probe.correction and lifted_at is not None and probe.correction.checked_at >= lifted_at:
        probe.correction = None


def _is_back(probe: ProbeState, point: Point, share: float) -> bool:
    if probe.air_share is not None:
        return abs(share - probe.air_share) > WANDER
    return probe.left is not None and probe.leapt_sharply and max(_steps(probe.left, point)) <= SAME_WATER


def _is_leap(earlier: Point, point: Point) -> bool:
    (do, temp), seconds = _steps(earlier, point), point.read_at - earlier.read_at
    return do >= LEAP + FASTEST_RISE * seconds or temp >= TEMP_LEAP + FASTEST_WARMING * seconds


def _is_sharp(earlier: Point, point: Point) -> bool:
    return point.read_at - earlier.read_at <= SHARP_SECONDS and max(_steps(earlier, point)) >= SHARP_LEAP


def _steps(earlier: Point, point: Point) -> tuple[float, float]:
    """Of the DO and of the temperature."""
    return abs(point.do - earlier.do), 0.0 if point.temp is None or earlier.temp is None else abs(
        point.temp - earlier.temp
    )


def _after_leap(pond: PondState, probe: ProbeState, share: float, saturation: float) -> ProbeCondition:
    """Once it has had time to settle, water moves on and air does not."""
    now, spell, seconds = probe.heard_at, probe.settled, probe.heard_at - (probe.leapt_at or 0)
    if spell:
        spell = probe.settled = Spell(spell.began_at, min(spell.low, share), max(spell.high, share))
        if spell.high - spell.low > SETTLED_BAND + stillness.band(probe) / saturation:
            believe(probe)
            return "good"
        if now - spell.began_at >= max(SETTLED_SECONDS[probe.leapt_sharply], SETTLED_READINGS * probe.traits.interval):
            return "in_air"
    elif seconds >= SETTLING_SECONDS - probe.traits.interval:
        probe.settled = Spell(now, share, share)
    return "doubted" if probe.leapt_sharply or pond.stage or seconds >= QUIET_SECONDS else "good"


def _when_pinned(pond: PondState, probe: ProbeState, saturation: float) -> ProbeCondition:
    spell, habits, do = probe.pinned, pond.habits, probe.values["do"]
    if spell is None or spell.began_at - habits.depleted_at > DEPLETION_SECONDS:
        return "good"
    if not spell.low - WANDER <= do / saturation <= spell.high + WANDER:
        return "good"
    seconds = probe.heard_at - spell.counts_from
    pace = (
        habits.pace.value if habits.pace.seconds >= stillness.WATCHED_SECONDS else max(habits.pace.value, LIVELY_PACE)
    )
    found = stillness.evidence(pace, seconds, max(stillness.PINNED_BAND * saturation, stillness.band(probe)))
    return stillness.weigh(pond, do, seconds, found, "in_air")
