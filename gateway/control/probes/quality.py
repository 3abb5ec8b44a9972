"""Can this probe be believed? Nothing here discards a fall: a crash looks just like a fault."""

from math import inf

from msgspec.structs import replace

from gateway.control.probes import air, stillness
from gateway.control.state import PondState, ProbeState
from gateway.core import chemistry
from gateway.core.events import Reading
from gateway.core.status import ProbeCondition

POSSIBLE = {"do": (-0.5, 50.0), "ph": (2.0, 12.0), "temp": (-2.0, 45.0), "air_temp": (-60.0, 70.0)}
POSSIBLE_OTHERWISE = (0.0, 1e6)
MISSES_UNTIL_LOST = 3
MIN_PATIENCE_SECONDS = 30  # a crowded bus that is polled every second cannot keep that pace
OTHER_STUCK_SECONDS = 12 * 3600
VOUCHED_SECONDS = 24 * 3600
CHECKS_APART_SECONDS = 3 * 3600, 20 * 3600  # so at different times of the day


def take_reading(pond: PondState | None, probe: ProbeState, reading: Reading, pressure_atm: float) -> None:
    possible = {}
    for name, value in reading.values.items():
        low, high = POSSIBLE.get(name, POSSIBLE_OTHERWISE)
        if low <= value <= high:
            possible[name] = max(value, 0.0) if name == "do" else value
    before, now = probe.values, reading.time
    probe.previous_do = None if probe.misses else before.get("do")
    probe.values, probe.heard_at, probe.misses = possible, now, 0

    if probe.lifted:
        probe.condition = "in_air"
    elif not ("do" in possible if probe.measures_do else 0 < len(possible) == len(reading.values)):
        probe.condition = "out_of_range"
    elif pond and probe.measures_do:
        probe.condition = _judge_oxygen(pond, probe, before, reading.at_ceiling, pressure_atm)
    else:
        # A weather sensor's calm or darkness is no fault, and neither is a thermometer's steady water.
        if possible != before or "temp" not in possible or len(possible) == 1:
            probe.changed_at = now
        probe.condition = "stuck" if now - probe.changed_at >= OTHER_STUCK_SECONDS else "good"


def take_miss(probe: ProbeState, cause: str) -> None:
    probe.misses += 1
    probe.cause = cause
    if probe.misses >= MISSES_UNTIL_LOST:
        probe.condition = "lost"


def expire(probe: ProbeState, now: float) -> None:
    """A bus that hangs, or a sensor that stops publishing, reports no misses."""
    if not is_overdue(probe, now, probe.heard_at):
        return
    if is_overdue(probe, now, probe.awaited_since):
        probe.condition = "lost"
    elif probe.is_believed:
        probe.condition = "waiting"


def is_overdue(probe: ProbeState, now: float, since: float) -> bool:
    return now - since > max((MISSES_UNTIL_LOST + 0.5) * probe.traits.interval, MIN_PATIENCE_SECONDS)


def put_back(probe: ProbeState) -> None:
    """It is in the water again. One that was stuck still has to move."""
    probe.pinned = None
    _believe(probe, "doubted", "in_air")


def start_afresh(probe: ProbeState) -> None:
    """What it read in an empty pond says nothing about it."""
    stillness.forget(probe)
    probe.pinned = None
    _believe(probe, "doubted", "in_air", "stuck")


def vouch(probe: ProbeState) -> None:
    """Somebody at the pond says that it is in the water, and works."""
    _vouch(probe, probe.heard_at + VOUCHED_SECONDS, inf)
    if not probe.measures_do:
        probe.changed_at = probe.heard_at


def take_agreeing_check(probe: ProbeState) -> None:
    """Live water passes a dead probe's value twice a day, so one check only starts the evidence anew."""
    last = min(vouchings(probe), default=-inf)
    is_second = CHECKS_APART_SECONDS[0] <= probe.heard_at - last <= CHECKS_APART_SECONDS[1]
    until = probe.heard_at + VOUCHED_SECONDS * is_second
    _vouch(probe, until, until)


def vouchings(probe: ProbeState) -> list[float]:
    return [spell.vouched_until for spell in (probe.flat, probe.pinned) if spell and spell.vouched_until > -inf]


def end_vouching(probe: ProbeState) -> None:
    _set_vouching(probe, -inf, -inf)


def _vouch(probe: ProbeState, flat_until: float, pinned_until: float) -> None:
    _set_vouching(probe, flat_until, pinned_until)
    probe.repeats = 0
    _believe(probe, "doubted", "in_air", "stuck")


def _set_vouching(probe: ProbeState, flat_until: float, pinned_until: float) -> None:
    probe.flat = probe.flat and replace(probe.flat, vouched_until=flat_until)
    probe.pinned = probe.pinned and replace(probe.pinned, vouched_until=pinned_until)


def _believe(probe: ProbeState, *conditions: ProbeCondition) -> None:
    probe.lifted = False
    air.believe(probe)
    if probe.condition in conditions:
        probe.condition = "good"


def _judge_oxygen(
    pond: PondState, probe: ProbeState, before: dict[str, float], at_ceiling: bool, pressure_atm: float
) -> ProbeCondition:
    temp = probe.values.get("temp", pond.water.values.get("temp"))
    saturation = None if temp is None else chemistry.saturation(temp, pond.configured.salinity, pressure_atm)
    stillness.follow(probe, before, at_ceiling, saturation)
    in_air = air.watch(pond, probe, saturation) if saturation else "good"
    if in_air == "in_air":
        return in_air
    still = stillness.judge(pond, probe)
    return in_air if still == "good" else still
