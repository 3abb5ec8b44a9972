"""From troubles to alarms: delays, acknowledgements, shelves, and calling again when matters get worse."""

from math import inf
from zlib import crc32

from msgspec.structs import replace

from gateway.control.state import AlarmState, State, Trouble, Troubles
from gateway.core.alarms import SEVERITY_RANK, Alarm, AlarmKind
from gateway.core.formatting import clock
from gateway.core.message import say
from gateway.core.time import Now

FURTHER_FALL = 0.5
STILL_CRITICAL_SECONDS = 20 * 60
REWORD_SECONDS = 30 * 60
UNSEEN_SECONDS = 24 * 3600  # how long a critical alarm that cleared by itself waits to be seen


def advance(
    state: State, pond: str | None, alarms: dict[AlarmKind, AlarmState], met: Troubles, now: Now
) -> list[Alarm]:
    """Bring one pond's alarms, or the farm's own, up to date. Returns those that people must be told of."""
    changed = []
    for kind in dict.fromkeys((*met, *alarms)):
        trouble = met.get(kind)
        if trouble is None and kind not in alarms:
            continue
        slot = alarms.setdefault(kind, AlarmState())
        before = slot.alarm
        if trouble is not None:
            _hold(state, pond, kind, slot, trouble, now)
        elif kind not in met:
            _ease(kind, slot, now.monotonic)
        _apply_shelf(slot, now)

        if slot.alarm and (_has_changed(before, slot.alarm) or _is_outdated(slot, trouble, now.monotonic)):
            slot.told_at, slot.told = now.monotonic, trouble.what if trouble else slot.told
            changed.append(slot.alarm)
        if not is_listed(slot, now.monotonic) and slot.met_at is None and now.monotonic >= slot.shelved_until:
            del alarms[kind]
    return changed


def is_listed(slot: AlarmState, now: float) -> bool:
    alarm = slot.alarm
    if alarm is None or alarm.active:
        return alarm is not None
    return alarm.severity == "critical" and not alarm.acknowledged and now - slot.told_at < UNSEEN_SECONDS


def _hold(state: State, pond: str | None, kind: AlarmKind, slot: AlarmState, trouble: Trouble, now: Now) -> None:
    rule, time = kind.rule, now.monotonic
    slot.trouble = trouble
    slot.met_at = time if slot.met_at is None else slot.met_at
    due = slot.met_at + rule.delay
    severity = trouble.severity
    if severity != "critical":
        slot.critical_at = None
    elif rule.critical_delay is not None:
        slot.critical_at = time if slot.critical_at is None else slot.critical_at
        due = slot.critical_at + rule.critical_delay
    if time < due:
        state.wake_at = min(state.wake_at, due)

    alarm = slot.alarm if slot.alarm and slot.alarm.active else None
    if alarm is None and time < due:
        return
    since = alarm.since if alarm else now.wall_at(slot.met_at)
    text = say(
        "{place}: {what} (since {since}). {advice}",
        place=pond or state.config.farm.name,
        what=trouble.what,
        since=clock(state.config.farm.zone, since),
        advice=trouble.advice,
    )
    if alarm is None:
        identity = crc32(repr((state.config.farm.name, pond, kind.value, now)).encode())
        slot.alarm, slot.level = Alarm(f"{identity:08x}", pond, kind, severity, since, text), trouble.level
        slot.eased_at, slot.culprits = None, trouble.culprits
    elif SEVERITY_RANK[severity] < SEVERITY_RANK[alarm.severity]:
        slot.alarm = replace(alarm, message=text, severity=severity if _has_eased(kind, slot, time) else alarm.severity)
    elif (severity != alarm.severity and time >= due) or _is_worse(slot, alarm, trouble, time):
        slot.alarm = replace(alarm, message=text, severity=severity, acknowledged=False, calls=alarm.calls + 1)
        slot.eased_at, slot.level, slot.culprits = None, trouble.level, slot.culprits | trouble.culprits
    else:
        slot.alarm, slot.eased_at = replace(alarm, message=text), None
        if alarm.wakes_someone:
            slot.culprits |= trouble.culprits
    if slot.alarm.strikes != trouble.strikes:
        slot.alarm = replace(slot.alarm, strikes=trouble.strikes)


def _is_worse(slot: AlarmState, alarm: Alarm, trouble: Trouble, now: float) -> bool:
    if trouble.severity != alarm.severity or alarm.wakes_someone:
        return False
    if trouble.culprits - slot.culprits:
        return True
    if trouble.level is None or not alarm.acknowledged:
        return False
    if slot.level is not None and trouble.level <= slot.level - FURTHER_FALL:
        return True
    return alarm.severity == "critical" and now - slot.acknowledged_at >= STILL_CRITICAL_SECONDS


def _ease(kind: AlarmKind, slot: AlarmState, now: float) -> None:
    slot.met_at = slot.critical_at = None
    if slot.alarm and slot.alarm.active and _has_eased(kind, slot, now):
        slot.alarm = replace(slot.alarm, active=False)


def _has_eased(kind: AlarmKind, slot: AlarmState, now: float) -> bool:
    slot.eased_at = now if slot.eased_at is None else slot.eased_at
    if now - slot.eased_at < kind.rule.clear_delay:
        return False
    slot.eased_at = None
    return True


def _apply_shelf(slot: AlarmState, now: Now) -> None:
    if not (alarm := slot.alarm):
        return
    shelved = now.monotonic < slot.shelved_until and SEVERITY_RANK[alarm.severity] <= SEVERITY_RANK[slot.shelved_up_to]
    if shelved and alarm.shelved_until is None:
        slot.alarm = replace(alarm, shelved_until=now.wall_at(slot.shelved_until))
    elif not shelved and alarm.shelved_until is not None:
        slot.alarm = replace(alarm, shelved_until=None, acknowledged=False, calls=alarm.calls + 1)
        slot.shelved_until = -inf


def _has_changed(before: Alarm | None, after: Alarm) -> bool:
    return before is None or replace(before, message=after.message) != after


def _is_outdated(slot: AlarmState, trouble: Trouble | None, now: float) -> bool:
    """The figures that people were last told of an active alarm are no longer true."""
    if not (trouble and slot.alarm and slot.alarm.active):
        return False
    return trouble.what != slot.told and now - slot.told_at >= REWORD_SECONDS
