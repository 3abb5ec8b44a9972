"""From troubles to alarms: delays, acknowledgements, shelves, and calling again when matters get worse."""

from math import inf
from zlib import crc32

from msgspec.structs import replace

from gateway.control.state import AlarmState, PondState, State, Trouble, Troubles
from gateway.core.alarms import SEVERITY_RANK, Alarm, AlarmKind
from gateway.core.formatting import clock
from gateway.core.message import Message, say
from gateway.core.time import Now

FURTHER_FALL = 0.5
STILL_CRITICAL_SECONDS = 20 * 60
SETTLING_SECONDS = 25  # after a start, relays that have not yet answered only seem well
MENDED_SECONDS = 10  # a culprit that has been well for this long is a new one if it fails again
REWORD_SECONDS = 30 * 60
UNSEEN_SECONDS = 24 * 3600  # how long a critical alarm that ended by itself waits to be seen


def advance(
    state: State, pond: str | None, alarms: dict[AlarmKind, AlarmState], met: Troubles, now: Now
) -> list[Alarm]:
    """Bring one pond's alarms, or the farm's own, up to date. Returns those that people must be told of."""
    changed, time = [], now.monotonic
    for kind in met | alarms:
        trouble = met.get(kind)
        if trouble is None and kind not in alarms:
            continue
        slot = alarms.get(kind) or alarms.setdefault(kind, AlarmState())
        before = slot.alarm
        if trouble:
            _hold(state, pond, kind, slot, trouble, now)
        elif kind in met:
            _suspend(state, slot, kind is AlarmKind.LOW_DO and pond is not None and _is_disbelieved(state.ponds[pond]))
        elif ended := _ease(state, kind, slot, now):
            changed.append(ended)
        if alarm := slot.alarm:
            alarm = slot.alarm = _with_shelf(slot, alarm, now)
            if before is None or _standing(before) != _standing(alarm) or _is_outdated(slot, alarm, time):
                slot.told_at, slot.told = time, alarm.message
                changed.append(alarm)
        elif slot.met_at is None and time >= max(slot.shelved_until, slot.unseen_until):
            del alarms[kind]
    return changed


def listed(slot: AlarmState, now: float) -> list[Alarm]:
    return [alarm for alarm in (slot.unseen if now < slot.unseen_until else None, slot.alarm) if alarm]


def acknowledge(slot: AlarmState, alarm: Alarm, seen_do: float | None, by: str, now: Now) -> list[Alarm]:
    """The one that stands comes last, since the last word on a kind is taken for its present state."""
    seen = replace(alarm, acknowledged=True, acknowledged_by=by, answered=alarm.answered or now.wall)
    if not alarm.active:
        slot.unseen, slot.unseen_until = None, -inf
        return [seen, slot.alarm] if slot.alarm else [seen]
    slot.alarm, slot.acknowledged_at = seen, now.monotonic
    if seen_do is not None and slot.called_do is not None and slot.trouble and slot.trouble.do is not None:
        slot.called_do = min(slot.called_do, max(seen_do, slot.trouble.do))
    return [seen]


def _hold(state: State, pond: str | None, kind: AlarmKind, slot: AlarmState, trouble: Trouble, now: Now) -> None:
    rule, time, alarm = kind.rule, now.monotonic, slot.alarm
    slot.met_at = time if slot.met_at is None else slot.met_at
    due = slot.met_at + rule.delay
    if trouble.severity != "critical":
        slot.critical_at = None
    elif rule.critical_delay is not None:
        slot.critical_at = time if slot.critical_at is None else slot.critical_at
        due = min(slot.critical_at + rule.critical_delay, inf if alarm else due)
    if time < due:
        state.wake_at = min(state.wake_at, due)
        if alarm is None:
            return
    if alarm is None:
        identity = crc32(repr((state.config.farm.name, pond, kind.value, now)).encode())
        alarm = Alarm(f"{identity:08x}", pond, kind, trouble.severity, now.wall_at(slot.met_at), trouble.what)
        slot.trouble, slot.struck, slot.culprits_seen_at, slot.called_do = None, (), {}, trouble.do
        slot.eased_at, slot.called_at = None, time
    else:
        alarm = _regraded(slot, alarm, trouble, time, time >= due)
    if trouble.culprits or slot.culprits_seen_at:
        _note_culprits(state, slot, trouble if trouble.severity == alarm.severity else None, time)
    slot.alarm, slot.trouble = _described(state, slot, alarm, trouble), trouble


def _regraded(slot: AlarmState, alarm: Alarm, trouble: Trouble, now: float, is_due: bool) -> Alarm:
    rise = SEVERITY_RANK[trouble.severity] - SEVERITY_RANK[alarm.severity]
    if rise < 0:
        if not _has_eased(alarm.kind, slot, now):
            return alarm
        return replace(alarm, severity=trouble.severity, worst=alarm.worst or alarm.severity)
    slot.eased_at = None
    has_spread = not rise and not trouble.culprits <= slot.culprits_seen_at.keys()
    if not (is_due if rise else has_spread or _has_deepened(slot, alarm, trouble, now)):
        return alarm
    slot.called_do, slot.called_at = trouble.do, now
    if has_spread and alarm.severity == "critical":
        slot.shelved_until = -inf  # a shelf covers no more than an acknowledgement does
    worst = alarm.worst if alarm.worst and SEVERITY_RANK[alarm.worst] > SEVERITY_RANK[trouble.severity] else None
    return replace(alarm, severity=trouble.severity, worst=worst, acknowledged=False, calls=alarm.calls + 1)


def _has_deepened(slot: AlarmState, alarm: Alarm, trouble: Trouble, now: float) -> bool:
    if not (trouble.follows_do and alarm.acknowledged and trouble.do is not None):
        return False
    if slot.called_do is not None and trouble.do <= slot.called_do - FURTHER_FALL:
        return True
    return alarm.severity == "critical" and now - slot.acknowledged_at >= STILL_CRITICAL_SECONDS


def _note_culprits(state: State, slot: AlarmState, trouble: Trouble | None, now: float) -> None:
    is_settling = now - state.began.monotonic < SETTLING_SECONDS
    recent = {name: at for name, at in slot.culprits_seen_at.items() if is_settling or now - at < MENDED_SECONDS}
    slot.culprits_seen_at = recent | dict.fromkeys(trouble.culprits if trouble else (), now)


def _described(state: State, slot: AlarmState, alarm: Alarm, trouble: Trouble) -> Alarm:
    last, do = slot.trouble, trouble.do if trouble.lowest_do is None else trouble.lowest_do
    if do is not None and (alarm.lowest_do is None or do < alarm.lowest_do):
        alarm = replace(alarm, lowest_do=do)
    if trouble.strikes != alarm.strikes:
        slot.struck = tuple(dict.fromkeys(slot.struck + trouble.strikes))
        alarm = replace(alarm, strikes=trouble.strikes)
    if slot.is_worded and last and (last.what, last.advice) == (trouble.what, trouble.advice):
        return alarm
    slot.is_worded = True
    return replace(alarm, message=_message(state, alarm, trouble.what, trouble.advice), easing=False)


def _suspend(state: State, slot: AlarmState, ends_easing: bool) -> None:
    """Nobody can tell whether it still holds, and the message must not pretend to."""
    alarm, trouble = slot.alarm, slot.trouble
    if alarm and trouble and trouble.do is not None and (slot.is_worded or (ends_easing and alarm.easing)):
        what = say("when it was last known: {what}", what=trouble.what)
        slot.alarm = replace(alarm, message=_message(state, alarm, what, trouble.advice), easing=False)
        slot.is_worded, slot.eased_at = False, None if ends_easing else slot.eased_at


def _is_disbelieved(pond: PondState) -> bool:
    """What looked like a recovery may have been the probe leaving the water."""
    return pond.mode == "normal" and not pond.water.awaited and (pond.water.doubted or pond.water.unknown)


def _ease(state: State, kind: AlarmKind, slot: AlarmState, now: Now) -> Alarm | None:
    """Returns the alarm once it has ended."""
    slot.met_at = slot.critical_at = None
    if not (alarm := slot.alarm):
        return None
    _note_culprits(state, slot, None, now.monotonic)
    if not _has_eased(kind, slot, now.monotonic):
        if not alarm.easing:
            what = say('the alarm "{alarm}" seems to be over', alarm=alarm.label)
            text = _ending(state, alarm, what, say("The alarm ends if it stays so."))
            slot.alarm, slot.is_worded = replace(alarm, message=text, easing=True), False
        return None
    since, until = (clock(state.config.farm.zone, wall) for wall in (alarm.since, now.wall))
    lasted = say("It lasted from {since} to {until}.", since=since, until=until)
    text = _ending(state, alarm, say('the alarm "{alarm}" is over', alarm=alarm.label), lasted)
    severity, slot.alarm = alarm.worst or alarm.severity, None
    ended = replace(
        alarm, active=False, easing=False, severity=severity, message=text, ended=now.wall, strikes=slot.struck
    )
    if severity == "critical" and not alarm.acknowledged:
        slot.unseen, slot.unseen_until = ended, now.monotonic + UNSEEN_SECONDS
    return ended


def _has_eased(kind: AlarmKind, slot: AlarmState, now: float) -> bool:
    slot.eased_at = now if slot.eased_at is None else slot.eased_at
    if now - slot.eased_at < kind.rule.clear_delay:
        return False
    slot.eased_at = None
    return True


def _with_shelf(slot: AlarmState, alarm: Alarm, now: Now) -> Alarm:
    shelved = now.monotonic < slot.shelved_until and SEVERITY_RANK[alarm.severity] <= SEVERITY_RANK[slot.shelved_up_to]
    if shelved and alarm.shelved_until is None:
        return replace(alarm, shelved_until=now.wall_at(slot.shelved_until))
    if not shelved and alarm.shelved_until is not None:
        slot.shelved_until, slot.called_at = -inf, now.monotonic
        return replace(alarm, shelved_until=None, acknowledged=False, calls=alarm.calls + 1)
    return alarm


def _message(state: State, alarm: Alarm, what: Message, advice: Message) -> Message:
    farm = state.config.farm
    since = clock(farm.zone, alarm.since)
    return say(
        "{place}: {what} (since {since}). {advice}",
        place=alarm.pond or farm.name,
        what=what,
        since=since,
        advice=advice,
    )


def _ending(state: State, alarm: Alarm, what: Message, more: Message) -> Message:
    """It has no "since", which would be read as the time of the end."""
    return say("{pond}: {text}. {advice}", pond=alarm.pond or state.config.farm.name, text=what, advice=more)


def _standing(alarm: Alarm) -> tuple[object, ...]:
    return alarm.severity, alarm.calls, alarm.shelved_until, alarm.easing, alarm.strikes


def _is_outdated(slot: AlarmState, alarm: Alarm, now: float) -> bool:
    """The figures that people were last told are no longer true."""
    return now - slot.told_at >= REWORD_SECONDS and alarm.message != slot.told
