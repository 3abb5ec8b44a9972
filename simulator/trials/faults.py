"""What can go wrong in a night, and how long the safety rules allow each fault to hide a fall."""

import random
from dataclasses import dataclass
from enum import StrEnum

NIGHT_SECONDS = 14 * 3600
TICK_SECONDS = 5


class Kind(StrEnum):
    PROBE_SILENT = "probe silent"
    PROBE_FLAKY = "probe misses half its polls"
    PROBE_FROZEN = "probe frozen"
    PROBE_IN_AIR = "probe in air"
    PROBE_NONSENSE = "probe out of range"
    PROBE_IN_MUD = "probe in mud"
    BUS_HUNG = "bus hung"
    CLEANING = "cleaning mode"
    CRASH = "oxygen crash"
    SWITCHED_OFF = "switched off by hand"
    FOREIGN_OFF = "relay switched off by something else"
    RELAY_OFFLINE = "relay unreachable"
    RELAY_STUCK = "relay stuck"
    TIMER_UNSET = "relay's timer not confirmed"
    MOTOR_TRIPPED = "motor tripped"
    ROSY_FORECAST = "forecast promises a good night"
    DAEMON_DEAD = "daemon killed"
    DAEMON_FROZEN = "daemon frozen"
    POWER_CUT = "power cut"
    CLOCK_JUMP = "clock jump"


FARM_WIDE = {Kind.BUS_HUNG, Kind.DAEMON_DEAD, Kind.DAEMON_FROZEN, Kind.POWER_CUT, Kind.CLOCK_JUMP}
OF_ONE_AERATOR = {Kind.FOREIGN_OFF, Kind.RELAY_OFFLINE, Kind.RELAY_STUCK, Kind.TIMER_UNSET, Kind.MOTOR_TRIPPED}
LEFT_TO_THE_LEASE = {Kind.DAEMON_DEAD, Kind.DAEMON_FROZEN, Kind.RELAY_OFFLINE}


@dataclass(frozen=True)
class Fault:
    kind: Kind
    start: float
    end: float
    pond: str
    aerator: str
    size: float  # 0 to 1

    def strikes(self, pond: str, aerator: str | None = None) -> bool:
        if self.kind in FARM_WIDE:
            return True
        return pond == self.pond and (self.kind not in OF_ONE_AERATOR or aerator == self.aerator)


def hiding_seconds(poll_seconds: float, lease_seconds: float) -> dict[Kind, float]:
    """These come from the safety rules, and on purpose not from the controller's constants."""
    return {
        **dict.fromkeys((Kind.PROBE_SILENT, Kind.PROBE_FLAKY, Kind.PROBE_NONSENSE, Kind.BUS_HUNG), 3 * poll_seconds),
        **dict.fromkeys((Kind.PROBE_FROZEN, Kind.PROBE_IN_AIR, Kind.CLEANING), 30 * 60),
        **dict.fromkeys(LEFT_TO_THE_LEASE, lease_seconds),
    }


def random_faults(rng: random.Random, aerators: list[tuple[str, str]], count: int) -> list[Fault]:
    """Half of them come with a crash of the oxygen soon after, so that they have a fall to hide."""

    def ticks(low: float, high: float) -> float:
        return TICK_SECONDS * (rng.uniform(low, high) // TICK_SECONDS)

    faults = []
    for _ in range(count):
        kind, (pond, aerator), start = rng.choice(list(Kind)), rng.choice(aerators), ticks(60, NIGHT_SECONDS - 3600)
        seconds = 30 * 60 if kind is Kind.CLEANING else ticks(30, rng.choice([600, 3600, 3 * 3600]))
        faults.append(Fault(kind, start, start + seconds, pond, aerator, rng.random()))
        if rng.random() < 0.5:
            crash = start + ticks(0, 300)
            faults.append(Fault(Kind.CRASH, crash, crash + ticks(600, 3600), pond, aerator, rng.random()))
    return faults
