"""What people may ask for, and what they are told."""

from math import inf

from msgspec.structs import replace

from gateway.control.aeration import policy
from gateway.control.alarms import machine
from gateway.control.probes import water
from gateway.control.state import AlarmState, Cycle, Handheld, Mean, PondState, State
from gateway.core.actions import Action, Reply
from gateway.core.alarms import Alarm, AlarmKind
from gateway.core.commands import Acknowledge, Command, Override, Record, SetMode, Shelve
from gateway.core.formatting import clock, mg
from gateway.core.message import Message, say
from gateway.core.time import Now

MAX_OFF_MINUTES = 4 * 60
HANDHELD_TOLERANCE = 0.5  # mg/L, or the share below if that is more
HANDHELD_TOLERANCE_SHARE = 0.1
TEST_KIT_SECONDS = 24 * 3600


class RefusalError(Exception):
    def __init__(self, reason: Message) -> None:
        self.reason = reason


def obey(state: State, command: Command, now: Now) -> list[Action]:
    """Every pond of `state` must be its own copy."""
    changed: list[Alarm] = []
    try:
        _check_source(state, command)
        match command:
            case Acknowledge():
                changed = _acknowledge(state, command, now.monotonic)
                answer = say("Acknowledged: {count}.", count=str(len(changed)))
            case Shelve():
                answer = _shelve(state, command, now)
            case Override():
                answer = _override(state, _pond(state, command.pond), command, now)
            case SetMode():
                answer = _set_mode(_pond(state, command.pond), command, now)
            case Record():
                answer = _record(_pond(state, command.pond), command, now)
    except RefusalError as refusal:
        return [Reply(command, False, refusal.reason)]
    return [*changed, Reply(command, True, answer)]


def _check_source(state: State, command: Command) -> None:
    if command.source in ("cli", "web") or isinstance(command, Acknowledge):
        return
    if isinstance(command, SetMode) and command.mode == "empty":
        raise RefusalError(say("A pond can be marked empty only at the gateway."))
    only_adds = (isinstance(command, Override) and command.state == "on") or (
        isinstance(command, SetMode) and command.mode == "normal"
    )
    if not only_adds and not (state.config.mqtt and state.config.mqtt.allow_stop):
        raise RefusalError(say("This could stop an aerator or hide an alarm; it needs allow_stop = true in [mqtt]."))


def _pond(state: State, name: str) -> PondState:
    if name not in state.ponds:
        raise RefusalError(
            say("There is no pond {pond}; choose from {ponds}.", pond=name, ponds=", ".join(state.ponds))
        )
    return state.ponds[name]


def _kind(name: str, *scopes: str) -> AlarmKind:
    known = {kind.value: kind for kind in AlarmKind if kind.rule.scope in scopes}
    if name not in known:
        raise RefusalError(
            say("There is no such alarm as {kind}; choose from {kinds}.", kind=name, kinds=", ".join(known))
        )
    return known[name]


def _acknowledge(state: State, command: Acknowledge, now: float) -> list[Alarm]:
    kind = None if command.kind is None else _kind(command.kind, "pond", "farm")
    found, changed = False, []
    for slot in state.alarm_slots() if command.pond is None else _pond(state, command.pond).alarms.values():
        alarm = slot.alarm
        if alarm and command.id in (None, alarm.id) and kind in (None, alarm.kind):
            found = True
            if not alarm.acknowledged and machine.is_listed(slot, now):
                slot.alarm, slot.acknowledged_at = replace(alarm, acknowledged=True), now
                changed.append(slot.alarm)
    if command.id is not None and not found:
        raise RefusalError(say("There is no alarm {id}; it may be over.", id=command.id))
    return changed


def _shelve(state: State, command: Shelve, now: Now) -> Message:
    kind = _kind(command.kind, "farm" if command.pond is None else "pond")
    slot = (state.alarms if command.pond is None else _pond(state, command.pond).alarms).setdefault(kind, AlarmState())
    alarm = slot.alarm if slot.alarm and slot.alarm.active else None
    slot.shelved_until = now.monotonic + 60 * command.minutes
    slot.shelved_up_to = "critical" if alarm and alarm.severity == "critical" else "warning"
    if slot.alarm:
        slot.alarm = replace(slot.alarm, shelved_until=None)
    until = clock(state.config.farm.zone, now.wall + 60 * command.minutes)
    if slot.shelved_up_to == "critical":
        return say("Shelved until {time}. It will not ring before then.", time=until)
    return say("Shelved until {time}. It still rings if it turns critical.", time=until)


def _override(state: State, pond: PondState, command: Override, now: Now) -> Message:
    if not pond.aerators:
        raise RefusalError(say("{pond} has no aerator.", pond=command.pond))
    if command.aerator is not None and command.aerator not in pond.aerators:
        known = ", ".join(pond.aerators)
        raise RefusalError(say("There is no aerator {name}; choose from {known}.", name=command.aerator, known=known))
    chosen = [aerator for name, aerator in pond.aerators.items() if command.aerator in (None, name)]
    if command.state == "on" and pond.mode == "empty":
        raise RefusalError(say("{pond} is marked empty; set it to normal first.", pond=command.pond))
    if command.state == "off":
        if policy.is_emergency(pond):
            raise RefusalError(say("Oxygen is critical or unknown, so aerators stay on. For work, lock the isolator."))
        if not all(aerator.can_rest for aerator in chosen):
            raise RefusalError(say("The relay's safety timer is not confirmed, so it stays on. Use the isolator."))

    minutes = min(command.minutes, MAX_OFF_MINUTES) if command.state == "off" else command.minutes
    for aerator in chosen:
        aerator.override = None if command.state == "auto" else command.state
        aerator.override_until = now.monotonic + 60 * minutes
    until = clock(state.config.farm.zone, now.wall + 60 * minutes)
    if command.state == "off":
        return say(
            "Off until {time}, or until oxygen is critical or unknown. It can start at any moment: "
            "lock the isolator before anyone enters the water.",
            time=until,
        )
    return say("On until {time}.", time=until) if command.state == "on" else say("Back on automatic.")


def _set_mode(pond: PondState, command: SetMode, now: Now) -> Message:
    if command.mode == "empty" and command.confirm != command.pond:
        raise RefusalError(say("To mark a pond empty, type its name: {pond}.", pond=command.pond))
    if command.mode == "cleaning" and pond.mode == "empty":
        raise RefusalError(say("{pond} is marked empty; set it to normal first.", pond=command.pond))
    if command.mode != pond.mode:
        pond.cycle = Cycle()
    pond.mode, pond.mode_until = command.mode, inf
    if command.mode == "normal":
        return say("{pond} is guarded as normal.", pond=command.pond)
    if command.mode == "cleaning":
        pond.mode_until = now.monotonic + policy.CLEANING_SECONDS
        _note_cleaning(pond, now)
        return say("Aerators are held for 30 minutes while you clean. Put the probe back when done.")
    for aerator in pond.aerators.values():
        aerator.override = None
    return say(
        "{pond} is empty: no aeration and no alarms until it is set to normal. Its aerators still start if the "
        "gateway stops, so lock the isolator before anyone enters the pond.",
        pond=command.pond,
    )


def _record(pond: PondState, command: Record, now: Now) -> Message:
    answers = []
    if command.cleaned:
        _note_cleaning(pond, now)
        pond.handheld = None
        answers.append(say("the cleaning is recorded"))
    if command.do is not None:
        answers.append(_compare_with_handheld(pond, command.do, now.monotonic))
    if command.ammonia is not None:
        answers.append(_take_test_kit(pond, command.ammonia, now.monotonic))
    if not answers:
        raise RefusalError(say("There is nothing to record: give a DO value, an ammonia value or a cleaning."))
    return say("{pond}: {answers}.", pond=command.pond, answers=tuple(answers))


def _note_cleaning(pond: PondState, now: Now) -> None:
    for probe in pond.probes.values():
        probe.cleaned_wall = now.wall
    pond.probes_apart = Mean()


def _compare_with_handheld(pond: PondState, do: float, now: float) -> Message:
    pond.handheld = Handheld(now, do, 0.0)
    heard = [probe for probe in pond.probes.values() if probe.is_heard and "do" in probe.values]
    if not heard or pond.mode == "cleaning":
        return say("recorded, but the probe has no reading to compare it with")
    probe = min(heard, key=lambda probe: probe.values["do"])
    reading = probe.values["do"]
    if abs(reading - do) <= max(HANDHELD_TOLERANCE, HANDHELD_TOLERANCE_SHARE * do):
        # Somebody at the pond vouches for it, so it is not in air either.
        probe.water_temp, probe.steady, probe.trail = None, None, ()
        return say("the probe agrees ({do} mg/L)", do=mg(reading))
    pond.handheld = Handheld(now, do, reading - do)
    if reading < do:
        return say("the probe reads low ({do} mg/L): clean and calibrate it", do=mg(reading))
    return say("the probe reads high ({do} mg/L) and is corrected downwards: clean and calibrate it", do=mg(reading))


def _take_test_kit(pond: PondState, ammonia: float, now: float) -> Message:
    pond.kit_ammonia, pond.kit_until = ammonia, now + TEST_KIT_SECONDS
    fraction, probe = water.unionised_fraction(pond, pond.water.values), pond.water.values.get("ammonia")
    if fraction is None:
        return say("recorded, but without pH and temperature its toxic share is unknown")
    answer = say("that is {nh3} mg/L of toxic NH3-N just now", nh3=f"{ammonia * fraction:.3f}")
    if probe is not None and abs(probe - ammonia) > max(0.25, 0.3 * ammonia):
        return say(
            "{answer}, and the probe disagrees ({value} mg/L): calibrate it", answer=answer, value=f"{probe:.2f}"
        )
    return answer
