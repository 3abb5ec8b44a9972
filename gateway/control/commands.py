"""What people may ask for, and what they are told."""

from math import inf

from msgspec.structs import replace

from gateway.control import records, settings
from gateway.control.aeration import aerators, policy
from gateway.control.alarms import machine
from gateway.control.probes import quality
from gateway.control.refusal import RefusalError
from gateway.control.state import AeratorState, AlarmState, Cycle, Habits, PondState, ProbeState, State
from gateway.core.actions import Action, Reply
from gateway.core.alarms import AlarmKind
from gateway.core.commands import (
    Acknowledge,
    Command,
    Configure,
    Mode,
    Override,
    Record,
    Repair,
    SetMode,
    Shelve,
    Strike,
)
from gateway.core.entries import SETTINGS
from gateway.core.formatting import clock, listing
from gateway.core.message import Message, say, sentences
from gateway.core.time import Now

MAX_OFF_MINUTES = 4 * 60


def obey(state: State, command: Command, now: Now) -> list[Action]:
    """Every pond of `state` must be its own copy."""
    changed: list[Action] = []
    try:
        _check_source(state, command)
        match command:
            case Acknowledge():
                answer = _acknowledge(state, command, now, changed)
            case Shelve():
                answer = _shelve(state, command, now)
            case Override():
                answer = _override(state, command, now)
            case SetMode():
                answer = _set_mode(_pond(state, command.pond), command, _may_stop(state, command), now)
            case Record():
                return [records.record(_pond(state, command.pond), command, now)]
            case Strike():
                answer = records.strike(_pond(state, command.pond), command)
            case Repair():
                answer = _repair(_pond(state, command.pond), command, now.monotonic)
            case Configure():
                answer = _configure(_pond(state, command.pond), command, now.monotonic)
    except RefusalError as refusal:
        return [Reply(command, False, refusal.reason)]
    if isinstance(command, SetMode | Repair | Configure | Strike) and state.health.get(AlarmKind.STORAGE):
        warning = say("This cannot be saved just now, so check it again if the gateway restarts.")
        answer = sentences(answer, warning)
    return [*changed, Reply(command, True, answer)]


def _check_source(state: State, command: Command) -> None:
    if command.source in ("cli", "web"):
        return
    match command:
        case Acknowledge() | Override(state="on") | SetMode(mode="normal"):
            return
        case SetMode(mode="empty"):
            raise RefusalError(say("A pond can be marked empty only at the gateway."))
        case Repair() | Configure() | Strike():
            raise RefusalError(say("This can be changed only at the gateway or on its page."))
    if not _may_stop(state, command):
        raise RefusalError(say("This could stop an aerator or hide an alarm; it needs allow_stop = true in [mqtt]."))


def _may_stop(state: State, command: Command) -> bool:
    return command.source in ("cli", "web") or bool(state.config.mqtt and state.config.mqtt.allow_stop)


def _pond(state: State, name: str) -> PondState:
    matches = [name] if name in state.ponds else [each for each in state.ponds if each.casefold() == name.casefold()]
    if len(matches) != 1:
        known = ", ".join(state.ponds)
        raise RefusalError(say("There is no pond {pond}; choose from {ponds}.", pond=name, ponds=known))
    return state.ponds[matches[0]]


def _aerator(pond: PondState, name: str) -> AeratorState:
    if not pond.aerators:
        raise RefusalError(say("{pond} has no aerator.", pond=pond.config.name))
    if name not in pond.aerators:
        known = ", ".join(pond.aerators)
        raise RefusalError(say("There is no aerator {name}; choose from {known}.", name=name, known=known))
    return pond.aerators[name]


def _kind(name: str, *scopes: str) -> AlarmKind:
    known = {kind.value: kind for kind in AlarmKind if kind.rule.scope in scopes}
    if name not in known:
        kinds = ", ".join(known)
        raise RefusalError(say("There is no such alarm as {kind}; choose from {kinds}.", kind=name, kinds=kinds))
    return known[name]


def _acknowledge(state: State, command: Acknowledge, now: Now, changed: list[Action]) -> Message:
    kind = None if command.kind is None else _kind(command.kind, "pond", "farm")
    slots = state.alarm_slots() if command.pond is None else _pond(state, command.pond).alarms.values()
    matches = [
        (slot, alarm)
        for slot in slots
        for alarm in machine.listed(slot, now.monotonic)
        if command.id in (None, alarm.id) and kind in (None, alarm.kind)
    ]
    if command.id is not None and not matches:
        raise RefusalError(say("There is no alarm {id}; it may be over.", id=command.id))
    covered, missed = [], []
    for slot, alarm in matches:
        if alarm.acknowledged:
            continue
        name = say("{title} ({ponds})", title=alarm.label, ponds=alarm.pond or state.config.farm.name)
        is_newer = command.calls not in (None, alarm.calls) or (
            alarm.active and now.monotonic - slot.called_at < command.older_than
        )
        if is_newer:
            missed.append(name)
        else:
            covered.append(name)
            seen_do = alarm.lowest_do if command.calls is None else command.lowest_do
            changed += machine.acknowledge(slot, alarm, seen_do, command.sender, now)
    done, left = listing(covered), listing(missed)
    answer = say("Acknowledged: {what}.", what=done) if done else say("There is nothing to acknowledge.")
    if not left:
        return answer
    warning = say("Not acknowledged, because it is new or has become worse: {what}.", what=left)
    if not done:
        raise RefusalError(warning)
    return sentences(answer, warning)


def _shelve(state: State, command: Shelve, now: Now) -> Message:
    kind = _kind(command.kind, "farm" if command.pond is None else "pond")
    slot = (state.alarms if command.pond is None else _pond(state, command.pond).alarms).setdefault(kind, AlarmState())
    if command.id not in (None, slot.alarm and slot.alarm.id):
        raise RefusalError(say("Not shelved, because that alarm is over."))
    if slot.alarm and command.calls not in (None, slot.alarm.calls):
        raise RefusalError(say("Not shelved, because the alarm has become worse."))
    slot.shelved_until = now.monotonic + 60 * command.minutes
    slot.shelved_up_to = "critical" if slot.alarm and slot.alarm.severity == "critical" else "warning"
    if slot.alarm:
        slot.alarm = replace(slot.alarm, shelved_until=now.wall + 60 * command.minutes)
        slot.told_at, slot.told = -inf, None
    until = clock(state.config.farm.zone, now.wall + 60 * command.minutes)
    if slot.shelved_up_to == "critical":
        return say("Shelved until {time}. It rings before then only if something else fails.", time=until)
    return say("Shelved until {time}. It still rings if it turns critical.", time=until)


def _override(state: State, command: Override, now: Now) -> Message:
    chosen = _chosen(state, command)
    if command.state == "off":
        if any(policy.is_emergency(pond) for pond, _ in chosen):
            raise RefusalError(say("Oxygen is critical or unknown, so aerators stay on. For work, lock the isolator."))
        if not all(aerator.can_rest for _, aerator in chosen):
            raise RefusalError(say("The relay's safety timer is not confirmed, so it stays on. Use the isolator."))
    minutes = min(command.minutes, MAX_OFF_MINUTES) if command.state == "off" else command.minutes
    # Neither a button nor a run of every pond cuts a longer run short.
    only_adds = command.source != "cli" or command.pond is None
    for _, aerator in chosen:
        runs_until = aerator.override_until if only_adds and aerator.override == command.state == "on" else 0
        aerator.override = None if command.state == "auto" else command.state
        aerator.override_until = max(runs_until, now.monotonic + 60 * minutes)
    until = clock(state.config.farm.zone, now.wall_at(min(aerator.override_until for _, aerator in chosen)))
    if command.state == "on":
        return _started(state, chosen, until, _left_out(state, command, chosen))
    if command.state == "auto":
        return say("Back on automatic.")
    answer = say(
        "Off until {time}, or until oxygen is critical or unknown. It can start at any moment: "
        "lock the isolator before anyone enters the water.",
        time=until,
    )
    if minutes < command.minutes:
        return sentences(say("Off lasts 4 hours at most."), answer)
    return answer


def _chosen(state: State, command: Override) -> list[tuple[PondState, AeratorState]]:
    if command.pond is None:
        if command.state == "off" or command.aerator is not None:
            raise RefusalError(say("Name the pond."))
        ponds = [pond for pond in state.ponds.values() if pond.mode != "empty"]
    else:
        ponds = [_pond(state, command.pond)]
        if command.state == "on" and ponds[0].mode == "empty":
            raise RefusalError(say("{pond} is marked empty; set it to normal first.", pond=command.pond))
    chosen = [
        (pond, aerator)
        for pond in ponds
        for aerator in (pond.aerators.values() if command.aerator is None else [_aerator(pond, command.aerator)])
    ]
    if not chosen:
        raise RefusalError(say("{pond} has no aerator.", pond=command.pond or state.config.farm.name))
    if not (available := [(pond, aerator) for pond, aerator in chosen if not aerator.under_repair]):
        raise RefusalError(say("That aerator is under repair. Mark it as repaired first."))
    return available


def _left_out(state: State, command: Override, chosen: list[tuple[PondState, AeratorState]]) -> list[Message]:
    started = {pond.config.name for pond, _ in chosen}
    left = [name for name, pond in state.ponds.items() if pond.mode != "empty" and name not in started]
    names = listing(left, len(left)) if command.pond is None else None
    return [say("Nothing was started in {ponds}: no aerator there can run.", ponds=names)] if names else []


def _started(state: State, chosen: list[tuple[PondState, AeratorState]], until: str, more: list[Message]) -> Message:
    """The command stands either way, but nobody is told that a dead aerator runs."""
    failed = [
        say("{title} ({ponds})", title=f"{pond.config.name}/{aerator.config.name}", ponds=aerator.condition.label)
        for pond, aerator in chosen
        if aerator.condition.runs is not True
        and (aerator.condition.is_fault or aerator.condition is aerators.UNCONFIRMED)
    ]
    answer = say("On until {time}.", time=until)
    if state.mains is False:
        answer = say("Switched on until {time}, but the mains power is off. See that it turns.", time=until)
    if not (names := listing(failed)):
        return sentences(answer, *more)
    warning = say("Not known to run: {aerators}. The gateway keeps trying. Go and start it by hand.", aerators=names)
    if len(failed) == len(chosen):
        raise RefusalError(sentences(warning, *more))
    return sentences(answer, warning, *more)


def _set_mode(pond: PondState, command: SetMode, may_stop: bool, now: Now) -> Message:
    """Only a sender that `may_stop` an aerator can have a probe believed, since that stops them too."""
    name, before = pond.config.name, pond.mode
    if command.mode == "empty" and command.confirm.strip().casefold() != name.casefold():
        raise RefusalError(say("To mark a pond empty, type its name: {pond}.", pond=name))
    if before == "empty" and (command.mode == "cleaning" or command.probe):
        raise RefusalError(say("{pond} is marked empty; set it to normal first.", pond=name))
    probes = records.probes_named(pond, command.probe)
    if command.mode != before:
        pond.cycle = Cycle()
    pond.mode, pond.mode_until, pond.commanded_at = command.mode, inf, now.monotonic
    if command.mode == "normal":
        if (slot := pond.alarms.get(AlarmKind.EMPTY_POND_ALIVE)) and slot.alarm:
            machine.acknowledge(slot, slot.alarm, None, command.sender, now)  # this is what it asked for
        _believe_again(probes if may_stop else [], before)
        return say("{pond} is guarded as normal.", pond=name)
    if command.mode == "cleaning":
        pond.mode_until = now.monotonic + policy.CLEANING_SECONDS
        if command.probe:
            probes[0].lifted = True
        else:
            records.note_cleaning(pond, probes, now.wall)
        if policy.cleaning_starts_aerator(pond):
            return say("Stand clear: an aerator is about to start, because oxygen may fall low while you clean.")
        return say(
            "Aerators stay as they are for 30 minutes, unless oxygen is low. Put the probe back when done. "
            "Lock the isolator before you enter the water."
        )
    pond.habits = Habits()  # the next crop's water will have its own
    for aerator in pond.aerators.values():
        aerator.override = None
    return say(
        "{pond} is empty: no aeration and no alarms until it is set to normal. Its aerators still start if the "
        "gateway stops, so lock the isolator before anyone enters the pond.",
        pond=name,
    )


def _believe_again(probes: list[ProbeState], before: Mode) -> None:
    for probe in probes:
        if before == "empty":
            quality.start_afresh(probe)
        elif before == "cleaning" or probe.lifted:
            quality.put_back(probe)


def _repair(pond: PondState, command: Repair, now: float) -> Message:
    aerator = _aerator(pond, command.aerator)
    if aerator.under_repair != command.under_repair:
        aerator.override, aerator.no_power_at, aerator.foreign_off_at = None, None, -inf
    aerator.under_repair, pond.commanded_at = command.under_repair, now
    if not command.under_repair:
        return say("{aerator} is back in use, and can start at any moment.", aerator=command.aerator)
    answer = say(
        "{aerator} is under repair: the gateway will not start it or count on it. Its relay still starts it if the "
        "gateway stops, so lock the isolator.",
        aerator=command.aerator,
    )
    if pond.in_service or pond.mode == "empty":
        return answer
    return sentences(say("{pond} now has no aerator that can run.", pond=pond.config.name), answer)


def _configure(pond: PondState, command: Configure, now: float) -> Message:
    bounds, before = settings.bounds(pond.configured), settings.configured_values(pond.config)
    for key, value in command.values.items():
        if key not in bounds:
            raise RefusalError(say("There is no setting {key}; choose from {keys}.", key=key, keys=", ".join(bounds)))
        if not bounds[key][0] <= value <= bounds[key][1]:
            low, high = (f"{bound:g}" for bound in bounds[key])
            raise RefusalError(
                say(
                    "{field}: this can be set from {low} to {high}. More needs a change of the configuration.",
                    field=SETTINGS[key].label,
                    low=low,
                    high=high,
                )
            )
    try:
        settings.change(pond, command.values)
    except ValueError:
        raise RefusalError(
            say("These limits contradict each other. Aerating comes before the warning, and that before critical.")
        ) from None
    pond.commanded_at = now
    changes = tuple(
        SETTINGS[key].shown(f"{before[key]:g} → {value:g}")
        for key, value in command.values.items()
        if value != before[key]
    )
    return say("These settings have changed. {changes}.", changes=changes) if changes else say("Nothing has changed.")
