"""What can go wrong in a night or be done by the staff, and how long the safety rules allow each to hide a fall."""

import random
from dataclasses import dataclass
from enum import StrEnum

NIGHT_SECONDS = 14 * 3600
TICK_SECONDS = 5
QUIET_READINGS = 60  # before the first mishap, so that the controller has seen how the probes behave


class Kind(StrEnum):
    PROBE_SILENT = "probe silent"
    PROBE_FLAKY = "probe misses half its polls"
    PROBE_FROZEN = "probe frozen"
    PROBE_IN_AIR = "probe in air"
    PROBE_NONSENSE = "probe out of range"
    PROBE_IN_MUD = "probe in mud"
    BUS_HUNG = "bus hung"
    CRASH = "oxygen crash"
    FOREIGN_OFF = "relay switched off by something else"
    RELAY_OFFLINE = "relay unreachable"
    RELAY_STUCK = "relay stuck"
    TIMER_UNSET = "relay's timer not confirmed"
    MOTOR_TRIPPED = "motor tripped"
    ROSY_FORECAST = "forecast promises a good night"
    DAEMON_DEAD = "daemon killed"
    DAEMON_FROZEN = "daemon frozen"
    RESTART = "daemon stopped and started"
    RELOAD = "configuration reloaded"
    POWER_CUT = "power cut"
    GENERATOR = "generator running"
    CLOCK_JUMP = "clock jump"
    CLEANING = "cleaning mode"
    MARKED_EMPTY = "marked empty by mistake"
    SWITCHED_OFF = "switched off by hand"
    UNDER_REPAIR = "aerator under repair"
    HANDHELD = "handheld check"
    ACKNOWLEDGING = "every alarm acknowledged"


NO_DAEMON = {Kind.DAEMON_DEAD, Kind.DAEMON_FROZEN, Kind.RESTART}
FARM_WIDE = NO_DAEMON | {
    Kind.BUS_HUNG,
    Kind.RELOAD,
    Kind.POWER_CUT,
    Kind.GENERATOR,
    Kind.CLOCK_JUMP,
    Kind.ACKNOWLEDGING,
}
OF_ONE_AERATOR = {
    *(Kind.FOREIGN_OFF, Kind.RELAY_OFFLINE, Kind.RELAY_STUCK, Kind.TIMER_UNSET, Kind.MOTOR_TRIPPED, Kind.UNDER_REPAIR)
}
LEFT_TO_THE_LEASE = NO_DAEMON | {Kind.RELAY_OFFLINE}
MET_WITH_DOUBT = {Kind.PROBE_FROZEN, Kind.PROBE_IN_AIR}  # one aerator is the answer, until somebody is called


@dataclass(frozen=True)
class Mishap:
    kind: Kind
    start: float
    end: float
    pond: str
    aerator: str
    size: float  # 0 to 1
    probe: int = 0

    def strikes(self, pond: str, aerator: str | None = None) -> bool:
        if self.kind in FARM_WIDE:
            return True
        return pond == self.pond and (self.kind not in OF_ONE_AERATOR or aerator == self.aerator)


def hiding_seconds(interval: float, lease_seconds: float) -> dict[Kind, float]:
    """These come from the safety rules, and on purpose not from the controller's constants."""
    return {
        **dict.fromkeys((Kind.PROBE_SILENT, Kind.PROBE_FLAKY, Kind.PROBE_NONSENSE, Kind.BUS_HUNG), 3.5 * interval),
        Kind.PROBE_FROZEN: min(2 * 3600, max(30 * 60, 20 * interval)),
        Kind.PROBE_IN_AIR: 45 * 60 + interval,
        Kind.CLEANING: 30 * 60,
        **dict.fromkeys(LEFT_TO_THE_LEASE, lease_seconds),
    }


def random_mishaps(rng: random.Random, aerators: list[tuple[str, str]], count: int, interval: float) -> list[Mishap]:
    """Half of them come with a crash of the oxygen soon after, so that they have a fall to hide."""

    def ticks(low: float, high: float) -> float:
        return TICK_SECONDS * (rng.uniform(low, high) // TICK_SECONDS)

    mishaps = []
    for _ in range(count):
        kind, (pond, aerator) = rng.choice([*Kind, Kind.POWER_CUT]), rng.choice(aerators)
        kind = Kind.POWER_CUT if kind is Kind.GENERATOR else kind
        start = ticks(min(QUIET_READINGS * interval, 2 * 3600), NIGHT_SECONDS - 3600)
        seconds = 30 * 60 if kind is Kind.CLEANING else ticks(30, rng.choice([600, 3600, 3 * 3600]))
        mishaps.append(Mishap(kind, start, start + seconds, pond, aerator, rng.random(), rng.randrange(2)))
        if kind is Kind.POWER_CUT and rng.random() < 0.7:
            running = start + ticks(0, seconds / 3)
            mishaps.append(Mishap(Kind.GENERATOR, running, running + ticks(30, seconds), pond, aerator, 0))
        if rng.random() < 0.5:
            crash = start + ticks(0, 300)
            mishaps.append(Mishap(Kind.CRASH, crash, crash + ticks(600, 3600), pond, aerator, rng.random()))
    if rng.random() < 0.5:
        mishaps.append(Mishap(Kind.ACKNOWLEDGING, 0, NIGHT_SECONDS, *aerators[0], 0))
    return mishaps
