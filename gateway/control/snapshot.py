"""What outlives a restart. A pause by hand does not: the gateway always comes back guarding."""

from math import inf

from msgspec import Struct
from msgspec.structs import replace

from gateway.control.state import AlarmState, Handheld, Mean, PondState, State
from gateway.core.alarms import Alarm, AlarmKind, Severity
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


class SavedAlarm(Struct, frozen=True):
    alarm: Alarm | None
    level: float | None
    shelf: Deadline
    shelved_up_to: Severity
    culprits: frozenset[str]


class SavedProbe(Struct, frozen=True):
    cleaned_wall: float
    values: dict[str, float]
    frozen_seconds: float
    water_temp: float | None


class SavedPond(Struct, frozen=True):
    empty: bool
    alarms: dict[AlarmKind, SavedAlarm]
    probes: dict[str, SavedProbe]
    running: dict[str, Deadline]
    handheld: Handheld | None  # `at` counts back from the moment of saving
    kit: tuple[float | None, Deadline]
    nh3: tuple[Mean, Mean]


class Snapshot(Struct, frozen=True):
    alarms: dict[AlarmKind, SavedAlarm]
    ponds: dict[str, SavedPond]


def take_snapshot(state: State, now: Now) -> Snapshot:
    ponds = {name: _saved_pond(pond, now) for name, pond in state.ponds.items()}
    return Snapshot(_saved_alarms(state.alarms, now), ponds)


def restored(state: State, snapshot: Snapshot, now: Now) -> State:
    """The state with a snapshot laid in. A slow disk may bring it late, so what has been seen since wins."""
    state = state.fork()
    state.alarms = _restored_alarms(snapshot.alarms, now) | state.alarms
    for name in state.ponds.keys() & snapshot.ponds.keys():
        state.ponds[name] = state.ponds[name].fork()
        _restore_pond(state.ponds[name], snapshot.ponds[name], now)
    return state


def _restore_pond(pond: PondState, saved: SavedPond, now: Now) -> None:
    if saved.empty:
        pond.mode = "empty"
    pond.alarms = _restored_alarms(saved.alarms, now) | pond.alarms
    if saved.handheld and not pond.handheld:
        pond.handheld = replace(saved.handheld, at=now.monotonic + saved.handheld.at)
    if pond.kit_ammonia is None:
        pond.kit_ammonia, pond.kit_until = saved.kit[0], saved.kit[1].monotonic(now)
    pond.nh3_hour, pond.nh3_day = saved.nh3
    for label in pond.probes.keys() & saved.probes.keys():
        probe, was = pond.probes[label], saved.probes[label]
        probe.cleaned_wall, probe.water_temp = was.cleaned_wall, was.water_temp
        if probe.condition == "waiting":
            probe.values, probe.changed_at = was.values, now.monotonic - was.frozen_seconds
    for name in pond.aerators.keys() & saved.running.keys():
        aerator = pond.aerators[name]
        aerator.override, aerator.override_until = "on", saved.running[name].monotonic(now)


def orphans(state: State, snapshot: Snapshot) -> list[Alarm]:
    """Active alarms of ponds that have left the configuration; nothing else would ever end them."""
    gone = (saved for name, pond in snapshot.ponds.items() if name not in state.ponds for saved in pond.alarms.values())
    return [saved.alarm for saved in gone if saved.alarm and saved.alarm.active]


def _saved_pond(pond: PondState, now: Now) -> SavedPond:
    return SavedPond(
        pond.mode == "empty",
        _saved_alarms(pond.alarms, now),
        {
            label: SavedProbe(p.cleaned_wall, p.values, max(0.0, p.heard_at - p.changed_at), p.water_temp)
            for label, p in pond.probes.items()
        },
        {
            name: Deadline.at(aerator.override_until, now)
            for name, aerator in pond.aerators.items()
            if aerator.override == "on"
        },
        replace(pond.handheld, at=pond.handheld.at - now.monotonic) if pond.handheld else None,
        (pond.kit_ammonia, Deadline.at(pond.kit_until, now)),
        (pond.nh3_hour, pond.nh3_day),
    )


def _saved_alarms(alarms: dict[AlarmKind, AlarmState], now: Now) -> dict[AlarmKind, SavedAlarm]:
    return {
        kind: SavedAlarm(
            slot.alarm, slot.level, Deadline.at(slot.shelved_until, now), slot.shelved_up_to, slot.culprits
        )
        for kind, slot in alarms.items()
    }


def _restored_alarms(saved: dict[AlarmKind, SavedAlarm], now: Now) -> dict[AlarmKind, AlarmState]:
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
        for kind, was in saved.items()
    }
