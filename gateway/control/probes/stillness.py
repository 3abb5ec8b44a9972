"""Has an oxygen reading stopped moving? Calm water looks the same, so the pond's own habits are the measure.

Doubt is cheap and a call is dear: a doubted probe quietly starts an aerator, and only a stuck one calls somebody.
"""

from math import exp, inf

from msgspec.structs import replace

from gateway.control.state import Habits, Point, PondState, ProbeState, Spell
from gateway.core.status import ProbeCondition

HOUR = 3600
BLOCK_SECONDS = 10 * 60  # the mean of a block hides the noise, and shows what lies between a coarse probe's steps
COARSEST = 0.25  # mg/L
FLAT_BAND = 0.04  # mg/L
ANOXIC = 0.5
PINNED_BAND = 0.012  # of saturation

# A noisy probe never repeats itself for long.
FLICKER_READINGS = 480
NOISY = 0.2
NOISY_RESOLUTION = 0.02
FROZEN_TURNS = 8  # that it would usually have made
FROZEN_SECONDS = 25 * 60

# The evidence of a still spell is how far the pond would usually have moved in it, in widths of the spell's band.
DOUBT_SECONDS, DOUBT_EVIDENCE = 1.75 * HOUR, 3.0
CALL_SECONDS, CALL_EVIDENCE = 3.75 * HOUR, 12.0
SLOWEST_PACE = 0.02  # mg/L an hour: no pond stays quite still for days
MIN_DOUBT_SECONDS = 60 * 60
PATIENCE = 4.0  # times the evidence
PATIENT_CALL_SECONDS = 6 * HOUR
LOWER_TONIGHT = 2.0  # mg/L under the last days' lowest
RICH = 6.0  # mg/L above the warning limit
UNKNOWN_FALL = 0.5  # mg/L an hour, until the pond has been watched for a day
LOW_STUCK_SECONDS = 12 * HOUR
CEILING_SECONDS = 8 * HOUR
CEILING_COOLING = 1.0  # °C

WATCHED_SECONDS = 24 * HOUR
HABITS_SECONDS = 72 * HOUR
LOWEST_FADES = 0.02  # mg/L an hour
DEPLETED = 0.8  # of saturation


def learn(pond: PondState, point: Point, share: float) -> None:
    """Take in a believed reading, about once an hour."""
    habits = pond.habits
    if habits.last and (seconds := point.read_at - habits.last.read_at) < HOUR:
        return
    pace, fall = habits.pace, habits.steepest_fall
    if habits.last and seconds < 3 * HOUR:
        rate = (point.do - habits.last.do) * HOUR / seconds
        pace = pace.with_value(abs(rate), seconds, HABITS_SECONDS)
        fall = max(-rate, fall * exp(-seconds / HABITS_SECONDS))
    lowest = min(point.do, habits.lowest + LOWEST_FADES)
    pond.habits = Habits(point, pace, fall, lowest, point.read_at if share < DEPLETED else habits.depleted_at)


def follow(probe: ProbeState, before: dict[str, float], at_ceiling: bool, saturation: float | None) -> None:
    do, temp, now = probe.values["do"], probe.values.get("temp", 0.0), probe.heard_at
    if inf > (gap := now - probe.block_at) > max(3 * BLOCK_SECONDS, 3.5 * probe.traits.interval):
        # Nobody knows that it stood still while it was not read.
        probe.changed_at, probe.block = min(now, probe.changed_at + gap), (0.0, 0.0, 0)
        probe.flat, probe.pinned = (
            replace(spell, began_at=spell.began_at + gap) if spell else None for spell in (probe.flat, probe.pinned)
        )
    if step := do - before.get("do", do):
        probe.resolution = min(probe.resolution, abs(step))
        turned = 1.0 if step * probe.last_step < 0 else 0.0
        readings = probe.repeats + 1
        probe.flicker, probe.last_step = probe.flicker.with_value(turned / readings, readings, FLICKER_READINGS), step
    if step or now < probe.changed_at:
        probe.changed_at, probe.repeats = now, 0
    else:
        probe.repeats += 1
    since = probe.at_ceiling or Point(now, do, temp)
    probe.at_ceiling = Point(since.read_at, do, max(since.temp or temp, temp)) if at_ceiling else None

    total, saturations, count = probe.block
    total, saturations, count = probe.block = total + do, saturations + (saturation or 0.0), count + 1
    if now - probe.block_at >= BLOCK_SECONDS - 1:
        began = max(probe.block_at, now - BLOCK_SECONDS) if count > 1 else now
        width = band(probe)
        probe.flat = _extended(probe.flat, total / count, width, began)
        if saturation:
            probe.pinned = _extended(
                probe.pinned, total / saturations, max(PINNED_BAND, 1.3 * width / saturation), began
            )
        probe.block, probe.block_at = (0.0, 0.0, 0), now


def judge(pond: PondState, probe: ProbeState) -> ProbeCondition:
    do, now = probe.values["do"], probe.heard_at
    if probe.at_ceiling:
        # A bloom can hold a probe at the top of its range for an afternoon, but not once the water cools.
        cooled = (probe.at_ceiling.temp or 0.0) - probe.values.get("temp", 0.0) >= CEILING_COOLING
        if not cooled and now - probe.at_ceiling.read_at < CEILING_SECONDS:
            return "good"
    is_frozen = _is_frozen(probe)
    if do <= pond.config.limits.do_warn:
        # It is acted on and alarmed as it is, and water really stays near zero.
        return "stuck" if do > ANOXIC and (is_frozen or _unchanged_for(probe) >= LOW_STUCK_SECONDS) else "good"
    if is_frozen:
        return "stuck"
    if probe.flat is None or not _holds(probe.flat, do, band(probe)):
        return "good"
    seconds = now - probe.flat.counts_from
    # A pace that rests on a few hours may be that of one busy morning.
    pace = pond.habits.pace.value * min(1.0, pond.habits.pace.seconds / WATCHED_SECONDS)
    found = evidence(max(pace, SLOWEST_PACE), seconds, band(probe))
    if probe.condition == "stuck" and seconds >= CALL_SECONDS:
        return "stuck"
    return weigh(pond, do, seconds, found, "stuck")


def forget(probe: ProbeState) -> None:
    probe.flat, probe.changed_at, probe.repeats, probe.block = None, probe.heard_at, 0, (0.0, 0.0, 0)


def band(probe: ProbeState) -> float:
    """How far the means of a reading that stands still may wander. A slow probe's block is a single reading."""
    steps = 0.7 if probe.traits.interval <= BLOCK_SECONDS / 10 else 1.05
    return max(FLAT_BAND, steps * probe.resolution) if probe.resolution <= COARSEST else FLAT_BAND


def evidence(pace: float, seconds: float, width: float) -> float:
    return pace * seconds / HOUR / width


def weigh(pond: PondState, do: float, seconds: float, found: float, fault: ProbeCondition) -> ProbeCondition:
    """What a still spell of this length and evidence amounts to."""
    if seconds < MIN_DOUBT_SECONDS:
        return "good"
    habits, limit = pond.habits, pond.config.limits.do_warn
    fall = habits.steepest_fall if habits.pace.seconds >= WATCHED_SECONDS else max(habits.steepest_fall, UNKNOWN_FALL)
    could_be_low = do - fall * seconds / HOUR <= limit
    # Rich water, and a pond that has not been near its limit lately, can wait for more evidence.
    is_at_risk = could_be_low or habits.lowest - LOWER_TONIGHT <= limit
    is_pressing = could_be_low or (is_at_risk and (do <= limit + RICH or seconds >= PATIENT_CALL_SECONDS))
    is_pressing |= seconds >= WATCHED_SECONDS
    if seconds >= CALL_SECONDS and found >= CALL_EVIDENCE * (1 if is_pressing else PATIENCE):
        return fault
    if could_be_low or (seconds >= DOUBT_SECONDS and found >= DOUBT_EVIDENCE * (1 if is_at_risk else PATIENCE)):
        return "doubted"
    return "good"


def _is_frozen(probe: ProbeState) -> bool:
    flicker = probe.flicker
    if probe.repeats * flicker.value < FROZEN_TURNS:
        return False
    is_noisy = (
        flicker.value >= NOISY and flicker.seconds >= FROZEN_TURNS / NOISY and probe.resolution <= NOISY_RESOLUTION
    )
    return is_noisy and _unchanged_for(probe) >= FROZEN_SECONDS


def _unchanged_for(probe: ProbeState) -> float:
    return probe.heard_at - max(probe.changed_at, probe.flat.vouched_until if probe.flat else -inf)


def _holds(spell: Spell, do: float, width: float) -> bool:
    """A single reading is noisier than a block's mean, but one that is far off ends the spell at once."""
    return spell.low - 3 * width <= do <= spell.high + 3 * width


def _extended(spell: Spell | None, value: float, width: float, began: float) -> Spell:
    if spell and max(spell.high, value) - min(spell.low, value) <= width:
        return Spell(spell.began_at, min(spell.low, value), max(spell.high, value), spell.vouched_until)
    return Spell(began, value, value)
