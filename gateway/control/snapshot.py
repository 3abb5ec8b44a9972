"""What outlives a restart: all that the controller knows of the water, so that it goes on where it left off.

A pause by hand does not, and the relays are asked afresh.
"""

from math import inf
from typing import Any, TypeVar

from msgspec import Struct, structs

from gateway.control import demand, forecast_rules, settings
from gateway.control.aeration import capacity
from gateway.control.probes import quality
from gateway.control.state import AeratorState, AlarmState, PondState, SavedAerator, SavedPond, SavedProbe, State
from gateway.core.alarms import Alarm, AlarmKind
from gateway.core.time import Now

BRIEF_SECONDS = 120  # after a longer stop, what was known of the mains is no longer the present
SAME_BOOT_SECONDS = 2  # the two clocks keep their distance for as long as the computer runs

S = TypeVar("S", bound=Struct)


class PondSnapshot(Struct, frozen=True):
    pond: SavedPond
    probes: dict[str, SavedProbe]
    aerators: dict[str, SavedAerator]


class Snapshot(Struct, frozen=True):
    taken: Now
    ponds: dict[str, PondSnapshot]
    alarms: dict[AlarmKind, AlarmState]
    mains: bool | None = None
    next_start_at: float = -inf
    under_repair: frozenset[str] = frozenset()  # by relay, so that the mark outlives a new name


def take_snapshot(state: State, now: Now) -> Snapshot:
    ponds = {
        name: PondSnapshot(
            _saved_part(pond, SavedPond),
            {label: _saved_part(probe, SavedProbe) for label, probe in pond.probes.items()},
            {label: _saved_part(aerator, SavedAerator) for label, aerator in pond.aerators.items()},
        )
        for name, pond in state.ponds.items()
    }
    under_repair = frozenset(each.config.contact for each in _aerators(state) if each.under_repair)
    return Snapshot(now, ponds, state.alarms, state.mains, state.next_start_at, under_repair)


def restored(state: State, snapshot: Snapshot, now: Now, outdated: bool = False) -> State:
    """The state with a snapshot laid in. `outdated` says that a later one could not be saved.

    Time spent down counts, where the clocks show it. A clock that is behind makes it count as none.
    """
    taken = snapshot.taken
    same_boot = abs(now.wall_at(taken.monotonic) - taken.wall) < SAME_BOOT_SECONDS
    downtime = max(0.0, now.wall - taken.wall)
    snapshot = _shifted(snapshot, now.monotonic - downtime - taken.monotonic)
    state = state.fork()
    state.alarms = _merged(snapshot.alarms, state.alarms, outdated)
    state.next_start_at = max(state.next_start_at, snapshot.next_start_at)
    if same_boot and downtime < BRIEF_SECONDS and state.mains is None and state.config.mains:
        state.mains = snapshot.mains
    state.ponds = {name: pond.fork() for name, pond in state.ponds.items()}
    for aerator in () if outdated else _aerators(state):
        aerator.under_repair |= aerator.config.contact in snapshot.under_repair
    for name in state.ponds.keys() & snapshot.ponds.keys():
        pond = state.ponds[name]
        _restore_pond(pond, snapshot.ponds[name], outdated)
        _restore_probes(pond, snapshot.ponds[name], now.monotonic, downtime, same_boot)
        _restore_aerators(pond, snapshot.ponds[name], outdated)
        capacity.note_installed(pond, state.began.wall)
        pond.ahead = forecast_rules.look_ahead(pond.forecast, state.config.farm.zone)
        demand.follow_forecast(state, pond, now)
    return state


def orphans(state: State, snapshot: Snapshot) -> list[Alarm]:
    """Alarms of ponds that have left the configuration; nothing else would ever end them."""
    gone = (saved.pond for name, saved in snapshot.ponds.items() if name not in state.ponds)
    return [slot.alarm for pond in gone for slot in pond.alarms.values() if slot.alarm]


def _aerators(state: State) -> list[AeratorState]:
    return [aerator for pond in state.ponds.values() for aerator in pond.aerators.values()]


def _restore_pond(pond: PondState, saved: PondSnapshot, outdated: bool) -> None:
    # A slow disk brings the snapshot late. What a person has said since then wins.
    commanded = ("mode", "mode_until", "commanded_at", "settings") if pond.commanded_at > -inf or outdated else ()
    alarms = _merged(saved.pond.alarms, pond.alarms, outdated)
    _lay_over(pond, saved.pond, *commanded, *(name for name in ("handheld", "kit") if getattr(pond, name)))
    pond.alarms = alarms
    pond.stage = min(pond.stage, len(pond.aerators))
    if pond.lower_probe not in pond.probes:
        pond.lower_probe = None
    settings.lay_over_configuration(pond)


def _restore_probes(pond: PondState, saved: PondSnapshot, now: float, downtime: float, same_boot: bool) -> None:
    for label, probe in pond.probes.items():
        if label in saved.probes:
            _lay_over(probe, saved.probes[label])
        elif probe.measures_do:
            probe.trail = pond.trail[-1:]  # a new probe that was left on the bank leaps from the old one's water
        if probe.is_believed and (not same_boot or quality.is_overdue(probe, now, probe.heard_at)):
            probe.condition, probe.misses = "waiting", 0
        elif probe.condition != "waiting":
            probe.awaited_since = min(now, probe.heard_at + downtime)  # it may have spoken while nobody listened


def _restore_aerators(pond: PondState, saved: PondSnapshot, outdated: bool) -> None:
    for name in pond.aerators.keys() & saved.aerators.keys():
        aerator, before = pond.aerators[name], saved.aerators[name]
        kept = ["unsure_since"] if before.unsure_since is None or aerator.confirmed is not None else []
        kept += ["override", "override_until"] if before.override != "on" or aerator.override else []
        kept += ["under_repair"] if outdated or aerator.under_repair else []
        _lay_over(aerator, before, *kept)


def _merged(
    saved: dict[AlarmKind, AlarmState], present: dict[AlarmKind, AlarmState], outdated: bool
) -> dict[AlarmKind, AlarmState]:
    for slot in saved.values() if outdated else ():
        slot.shelved_until = -inf
        if slot.alarm and slot.alarm.acknowledged:
            slot.alarm = structs.replace(slot.alarm, acknowledged=False, calls=slot.alarm.calls + 1)
    return saved | {kind: slot for kind, slot in present.items() if slot.alarm or kind not in saved}


def _saved_part(whole: Struct, saved_type: type[S]) -> S:
    return saved_type(**{name: getattr(whole, name) for name in saved_type.__struct_fields__})


def _lay_over(target: Struct, saved: Struct, *but: str) -> None:
    for name, value in structs.asdict(saved).items():
        if name not in but:
            setattr(target, name, value)


def _shifted(value: Any, seconds: float, is_time: bool = False) -> Any:
    """A copy with every monotonic time moved. The shared types hold only wall times."""
    if isinstance(value, Struct) and type(value).__module__.startswith(__package__):
        return type(value)(
            **{
                name: _shifted(field, seconds, name.endswith(("_at", "_until", "_since")))
                for name, field in structs.asdict(value).items()
            }
        )
    if isinstance(value, dict):
        return {key: _shifted(item, seconds, is_time) for key, item in value.items()}
    if isinstance(value, tuple):
        return tuple(_shifted(item, seconds) for item in value)
    return value + seconds if is_time and value is not None else value
