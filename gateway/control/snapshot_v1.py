"""Version 1 of the snapshot, and its upgrade. Version 2 counts time from the moment of saving."""

from math import inf

from msgspec import Struct

from gateway.control.alarms.machine import UNSEEN_SECONDS
from gateway.control.snapshot import PondSnapshot, Snapshot
from gateway.control.state import AlarmState, Correction, Kit, Mean, Point, SavedAerator, SavedPond, SavedProbe
from gateway.core.alarms import Alarm, AlarmKind, Severity
from gateway.core.time import Now


class Deadline(Struct):
    wall: float = 0.0
    seconds: float = 0.0


class AlarmV1(Struct):
    alarm: Alarm | None
    level: float | None
    shelf: Deadline
    shelved_up_to: Severity
    culprits: frozenset[str]


class ProbeV1(Struct):
    cleaned_wall: float
    values: dict[str, float]
    frozen_seconds: float
    water_temp: float | None  # set while in air


class PondV1(Struct):
    empty: bool
    alarms: dict[AlarmKind, AlarmV1]
    probes: dict[str, ProbeV1]
    running: dict[str, Deadline]
    handheld: dict[str, float] | None
    kit: tuple[float | None, Deadline]
    nh3: tuple[dict[str, float], dict[str, float]]


class SnapshotV1(Struct):
    alarms: dict[AlarmKind, AlarmV1]
    ponds: dict[str, PondV1]


def upgrade(old: SnapshotV1) -> Snapshot:
    deadlines = [
        slot.shelf for alarms in (old.alarms, *(pond.alarms for pond in old.ponds.values())) for slot in alarms.values()
    ]
    deadlines += [deadline for pond in old.ponds.values() for deadline in (*pond.running.values(), pond.kit[1])]
    # Only a deadline tells when it was saved. Without one, nothing depends on that.
    wall = next((deadline.wall - deadline.seconds for deadline in deadlines if deadline.seconds), inf)
    return Snapshot(Now(0.0, wall), {name: _pond(pond) for name, pond in old.ponds.items()}, _alarms(old.alarms))


def _pond(old: PondV1) -> PondSnapshot:
    (ammonia, valid), check = old.kit, old.handheld
    pond = SavedPond(
        alarms=_alarms(old.alarms),
        mode="empty" if old.empty else "normal",
        handheld=Point(check["at"], check["do"]) if check else None,
        kit=None if ammonia is None else Kit(ammonia, None, valid.seconds),
        nh3_hour=Mean(**old.nh3[0]),
        nh3_day=Mean(**old.nh3[1]),
    )
    correction = Correction(check["do"], check["gap"]) if check and check["gap"] else None
    probes = {
        label: SavedProbe(
            cleaned_wall=probe.cleaned_wall,
            values=probe.values,
            changed_at=-probe.frozen_seconds,
            correction=correction if "do" in probe.values else None,
            leapt_at=None if probe.water_temp is None else 0.0,
        )
        for label, probe in old.probes.items()
    }
    running = {name: SavedAerator(override="on", override_until=until.seconds) for name, until in old.running.items()}
    return PondSnapshot(pond, probes, running)


def _alarms(old: dict[AlarmKind, AlarmV1]) -> dict[AlarmKind, AlarmState]:
    return {
        kind: AlarmState(
            alarm=slot.alarm if slot.alarm and slot.alarm.active else None,
            unseen=slot.alarm if slot.alarm and not slot.alarm.active and not slot.alarm.acknowledged else None,
            unseen_until=UNSEEN_SECONDS,
            told_at=0.0,
            acknowledged_at=0.0,
            called_do=slot.level,
            culprits_seen_at=dict.fromkeys(slot.culprits, 0.0),
            shelved_until=slot.shelf.seconds or -inf,
            shelved_up_to=slot.shelved_up_to,
        )
        for kind, slot in old.items()
    }
