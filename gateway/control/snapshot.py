"""What outlives a restart. A pause by hand does not: the gateway always comes back guarding."""

from math import inf

from msgspec import Struct
from msgspec.structs import replace

from gateway.control.alarms.table import RULES
from gateway.control.state import AlarmState, Handheld, Mean, PondState, State
from gateway.core.status import Alarm, Severity
from gateway.core.time import Now


class Deadline(Struct, frozen=True):
    """A wrong clock after a restart may end it early, but never lengthen it."""

    wall: float = 0.0
    seconds: float = 0.0

    @classmethod
    def at(cls, monotonic: float, now: Now) -> "Deadline":
        return cls(now.wall_at(monotonic), monotonic - now.monotonic) if now.monotonic < monotonic < inf else cls()

    def monotonic(self, now: Now) -> float:
        return now.monotonic + min(self.wall - now.wall, self.seconds)


class KeptAlarm(Struct, frozen=True):
    alarm: Alarm | None
    level: float | None
    shelf: Deadline
    shelved_up_to: Severity
    culprits: frozenset[str]


class KeptProbe(Struct, frozen=True):
    cleaned_wall: float
    values: dict[str, float]
    frozen_seconds: float
    water_temp: float | None


class KeptPond(Struct, frozen=True):
    empty: bool
    alarms: dict[str, KeptAlarm]
    probes: dict[str, KeptProbe]
    running: dict[str, Deadline]
    handheld: Handheld | None  # `at` counts back from the moment of saving
    kit: tuple[float | None, Deadline]
    nh3: tuple[Mean, Mean]


class Memory(Struct, frozen=True):
    alarms: dict[str, KeptAlarm]
    ponds: dict[str, KeptPond]


def remember(state: State, now: Now) -> Memory:
    ponds = {name: _kept_pond(pond, now) for name, pond in state.ponds.items()}
    return Memory(_kept_alarms(state.alarms, now), ponds)


def restored(state: State, memory: Memory, now: Now) -> State:
    """The state with a memory laid in. A slow disk may bring it late, so what has been seen since wins."""
    state = state.fork()
    state.alarms = _restored_alarms(memory.alarms, now) | state.alarms
    for name in state.ponds.keys() & memory.ponds.keys():
        state.ponds[name] = state.ponds[name].fork()
        _restore_pond(state.ponds[name], memory.ponds[name], now)
    return state


def _restore_pond(pond: PondState, kept: KeptPond, now: Now) -> None:
    if kept.empty:
        pond.mode = "empty"
    pond.alarms = _restored_alarms(kept.alarms, now) | pond.alarms
    if kept.handheld and not pond.handheld:
        pond.handheld = replace(kept.handheld, at=now.monotonic + kept.handheld.at)
    if pond.kit_ammonia is None:
        pond.kit_ammonia, pond.kit_until = kept.kit[0], kept.kit[1].monotonic(now)
    pond.nh3_hour, pond.nh3_day = kept.nh3
    for label in pond.probes.keys() & kept.probes.keys():
        probe, was = pond.probes[label], kept.probes[label]
        probe.cleaned_wall, probe.water_temp = was.cleaned_wall, was.water_temp
        if probe.condition == "waiting":
            probe.values, probe.changed_at = was.values, now.monotonic - was.frozen_seconds
    for aerator in pond.motors.keys() & kept.running.keys():
        motor = pond.motors[aerator]
        motor.override, motor.override_until = "on", kept.running[aerator].monotonic(now)


def orphans(state: State, memory: Memory) -> list[Alarm]:
    """Active alarms of ponds that have left the configuration; nothing else would ever end them."""
    gone = (kept for name, pond in memory.ponds.items() if name not in state.ponds for kept in pond.alarms.values())
    return [kept.alarm for kept in gone if kept.alarm and kept.alarm.active]


def _kept_pond(pond: PondState, now: Now) -> KeptPond:
    return KeptPond(
        pond.mode == "empty",
        _kept_alarms(pond.alarms, now),
        {
            label: KeptProbe(p.cleaned_wall, p.values, max(0.0, p.heard_at - p.changed_at), p.water_temp)
            for label, p in pond.probes.items()
        },
        {name: Deadline.at(motor.override_until, now) for name, motor in pond.motors.items() if motor.override == "on"},
        replace(pond.handheld, at=pond.handheld.at - now.monotonic) if pond.handheld else None,
        (pond.kit_ammonia, Deadline.at(pond.kit_until, now)),
        (pond.nh3_hour, pond.nh3_day),
    )


def _kept_alarms(alarms: dict[str, AlarmState], now: Now) -> dict[str, KeptAlarm]:
    return {
        kind: KeptAlarm(slot.alarm, slot.level, Deadline.at(slot.shelved_until, now), slot.shelved_up_to, slot.culprits)
        for kind, slot in alarms.items()
    }


def _restored_alarms(kept: dict[str, KeptAlarm], now: Now) -> dict[str, AlarmState]:
    return {
        kind: AlarmState(
            was.alarm,
            told_at=now.monotonic,
            acknowledged_at=now.monotonic,
            level=was.level,
            culprits=was.culprits,
            shelved_until=was.shelf.monotonic(now),
            shelved_up_to=was.shelved_up_to,
        )
        for kind, was in kept.items()
        if kind in RULES
    }
