"""What happened at a pond, or on the whole farm: alarms, outages, what people did, and how that ended."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import tzinfo
from functools import lru_cache, partial
from itertools import pairwise
from math import inf
from pathlib import Path
from typing import NamedTuple

from gateway.core import formatting
from gateway.core.actions import Reply
from gateway.core.alarms import Alarm, AlarmKind
from gateway.core.commands import Acknowledge, Command, Configure, Override, Record, Repair, SetMode, Shelve, Strike
from gateway.core.entries import SETTINGS
from gateway.core.formatting import duration, listing, mg
from gateway.core.message import Message, say
from gateway.core.status import FarmStatus
from gateway.outputs.labels import SEVERITIES, recorded, struck_by, who
from gateway.outputs.web.plots import ReadableHistory
from gateway.store.history import History

ROUNDING_SECONDS = 10  # of an override's end, as the status gives it
SAME_MOMENT_SECONDS = 1


class Entry(NamedTuple):
    time: float
    pond: str | None
    icon: str
    title: Message
    lines: tuple[Message, ...] = ()  # facts
    remark: Message | None = None  # the gateway's answer
    by: Message | None = None
    id: str | None = None  # of what staff entered, unless it is struck out


class Diary:
    """Of one pond, or with None of the farm. It looks only at the `newest` so many alarms and commands."""

    def __init__(
        self,
        history: History,
        status: FarmStatus,
        zone: tzinfo,
        pond: str | None,
        since: float,
        until: float,
        newest: float = inf,
    ) -> None:
        self._history, self._status, self._pond = history, status, pond
        self._since, self._until, self._newest = since, min(until, status.time), newest
        self._clock = partial(formatting.clock, zone)
        self._replies = history.commands_during(since, self._until, newest, pond)
        self._strikes = history.strikes(since, newest)

    def records(self) -> list[tuple[float, Record]]:
        """What staff entered, in the order in which it was done, without what is struck out."""
        found = [
            (reply.done_at(time), reply.command)
            for time, reply in self._replies
            if reply.accepted and isinstance(reply.command, Record) and reply.entry_id(time) not in self._strikes
        ]
        return sorted(found, key=lambda pair: pair[0])

    def entries(self, only_records: bool = False) -> list[Entry]:
        """The newest first."""
        found = list(self._commands(only_records))
        if not only_records:
            found += [*self._overrides_ended(), *self._alarms(), *self._outages()]
        return sorted(found, key=lambda entry: entry.time)[::-1]

    def _concerns(self, name: str | None) -> bool:
        return self._pond is None or (name or "").casefold() == self._pond.casefold()

    def _alarms(self) -> Iterator[Entry]:
        stored = self._history.alarms_during(self._since, self._until + SAME_MOMENT_SECONDS, self._newest, self._pond)
        # A standing alarm is stored only now and then, so the status knows better.
        alarms = {alarm.id: (time, alarm) for time, alarm in stored}
        alarms |= {alarm.id: (self._status.time, alarm) for alarm in self._status.alarms if alarm.active}
        answers = defaultdict(list)
        for time, reply in self._replies:
            if reply.accepted and isinstance(reply.command, Acknowledge):
                answers[reply.command.id].append((time, reply.command.sender))
        for changed, alarm in alarms.values():
            struck = self._concerns(alarm.pond) or self._pond in alarm.strikes
            severity = alarm.worst or alarm.severity
            if struck and severity != "notice" and self._since <= alarm.since <= self._until:
                title = say("{severity}: {alarm}", severity=SEVERITIES[severity], alarm=alarm.label)
                ended = None if alarm.active else alarm.ended or changed
                lines = (
                    *self._extremes(alarm, ended),
                    self._ending(alarm, ended),
                    *self._answers(alarm, answers[alarm.id]),
                )
                yield Entry(alarm.since, alarm.pond, severity, title, lines)

    def _extremes(self, alarm: Alarm, ended: float | None) -> Iterator[Message]:
        pond = alarm.pond or self._pond
        variable = {AlarmKind.PH: "ph", AlarmKind.TEMPERATURE: "temp", AlarmKind.NH3: "ammonia"}.get(alarm.kind, "do")
        low, high = alarm.lowest_do if pond == alarm.pond else None, None  # a farm's alarm has the lowest of any pond
        if pond and ended and low is None:
            low, high = _measured(self._history.path.parent, pond, variable, alarm.since, ended) or (None, None)
        if low is None:
            return
        if variable == "do" or high is None:
            yield say("The lowest oxygen was {do} mg/L.", do=mg(low))
        elif variable == "ph":
            yield say("The pH was between {low} and {high}.", low=mg(low), high=mg(high))
        elif variable == "temp":
            yield say("The water was between {low} and {high} °C.", low=mg(low), high=mg(high))
        else:
            yield say("The highest total ammonia was {ammonia} mg/L.", ammonia=f"{high:.2f}")

    def _ending(self, alarm: Alarm, ended: float | None) -> Message:
        if ended is None:
            stands = any(each.id == alarm.id for each in self._status.alarms)
            return say("It is not over yet.") if stands else say("Its end was not recorded.")
        return say("It ended at {time}, after {span}.", time=self._clock(ended), span=duration(ended - alarm.since))

    def _answers(self, alarm: Alarm, answers: list[tuple[float, str]]) -> Iterator[Message]:
        for time, sender in answers:
            yield say("Acknowledged at {time} by: {who}.", who=who(sender), time=self._clock(time))
        if alarm.acknowledged_by not in (None, *(sender for _, sender in answers)):
            yield say("Acknowledged by: {who}", who=who(alarm.acknowledged_by or ""))
        if not alarm.acknowledged and alarm.answered:
            yield say("It called again after that, and nobody has answered.")
        elif not (answers or alarm.acknowledged):
            yield say("Nobody has acknowledged it.")

    def _outages(self) -> Iterator[Entry]:
        for start, end in self._history.outages(-inf, self._status.time):
            # One that lasts until now is only a disk that takes nothing, since this daemon runs.
            if end < self._status.time and end > self._since and start <= self._until:
                lines = (
                    say("It was back at {time}, after {span}.", time=self._clock(end), span=duration(end - start)),
                    say("Nothing is known of the oxygen or the aerators in that time."),
                )
                yield Entry(start, None, "unknown", say("The gateway was off"), lines)

    def _overrides_ended(self) -> Iterator[Entry]:
        starts = self._history.starts(self._since, self._until)
        for pond in (pond for pond in self._status.ponds if self._concerns(pond.name)):
            together = defaultdict(list)
            for aerator in pond.aerators:
                changes = self._history.aerator_changes(pond.name, aerator.name, self._since, self._until)
                for (last, before), (time, after) in pairwise(changes):
                    if before.override and not after.override:
                        restarted = any(last <= start <= time for start in starts)
                        together[time, before.override, before.override_until or time, restarted].append(aerator.name)
            for (time, override, due, restarted), names in together.items():
                titles = {
                    "on": say("The run by hand ended: {aerators}", aerators=listing(names) or ""),
                    "off": say("The stop by hand ended: {aerators}", aerators=listing(names) or ""),
                }
                why = self._why_ended(pond.name, override, time, due, restarted)
                yield Entry(min(time, due), pond.name, "waiting", titles[override], (why,))

    def _why_ended(self, pond: str, override: str, time: float, due: float, restarted: bool) -> Message:
        if time >= due - ROUNDING_SECONDS:
            return say("Its time was up.")
        for given, reply in self._replies:
            if abs(given - time) < SAME_MOMENT_SECONDS and reply.accepted and _ends_overrides(reply.command, pond):
                ender = who(reply.command.sender)
                return say(
                    "It was to last until {time}, and was ended early by: {who}.", time=self._clock(due), who=ender
                )
        if restarted or override == "on":
            return say("It was to last until {time}, but the gateway restarted.", time=self._clock(due))
        return say("It was to last until {time}, but oxygen became critical or unknown.", time=self._clock(due))

    def _commands(self, only_records: bool) -> Iterator[Entry]:
        for time, reply in self._replies:
            command = reply.command
            if only_records and not (isinstance(command, Record) and reply.accepted):
                continue
            is_beside_its_subject = isinstance(command, Strike) or (isinstance(command, Acknowledge) and command.id)
            is_for_every_pond = (
                isinstance(command, Override) and command.pond is command.aerator is None and command.state != "off"
            )
            if (self._concerns(command.pond) or is_for_every_pond) and not (is_beside_its_subject and reply.accepted):
                title, lines, remark = _described(time, reply)
                icon = "hand" if reply.accepted else "refused"
                entry = reply.entry_id(time) if isinstance(command, Record) and reply.accepted else None
                if strike := self._strikes.get(entry or ""):
                    icon, remark, entry = "struck", struck_by(strike), None
                yield Entry(reply.done_at(time), command.pond, icon, title, lines, remark, who(command.sender), entry)


@lru_cache(maxsize=256)
def _measured(state_dir: Path, pond: str, variable: str, since: float, until: float) -> tuple[float, float] | None:
    with ReadableHistory(state_dir) as history:
        return history.extremes(pond, variable, since, until)


def _ends_overrides(command: Command, pond: str) -> bool:
    match command:
        case Override(state="auto") | Repair() | SetMode(mode="empty"):
            return (command.pond or pond).casefold() == pond.casefold()
    return False


def _described(given: float, reply: Reply) -> tuple[Message, tuple[Message, ...], Message | None]:
    command, answer = reply.command, reply.message
    if not reply.accepted:
        return say("A command was refused"), (answer,), None
    match command:
        case Record():
            compared = any(value is not None for value in (command.do, command.ph, command.ammonia, command.salinity))
            return (
                say("Entered by hand"),
                tuple(recorded(command, given - reply.done_at(given))),
                answer if compared else None,
            )
        case Override():
            which = command.aerator or (say("every aerator") if command.pond else say("every pond"))
            titles = {
                "on": say("Started by hand: {aerators}", aerators=which),
                "off": say("Stopped by hand: {aerators}", aerators=which),
                "auto": say("Back to automatic: {aerators}", aerators=which),
            }
            return titles[command.state], () if command.state == "auto" else (answer,), None
        case SetMode():
            titles = {
                "cleaning": say("Probe cleaning began"),
                "empty": say("Marked as harvested"),
                "normal": say("Guarded as normal again"),
            }
            return titles[command.mode], (), None
        case Shelve():
            reason = (say("Reason: {text}", text=command.reason),) if command.reason else ()
            return say("Shelved: {alarm}", alarm=AlarmKind[command.kind.upper()].rule.label), (answer, *reason), None
        case Repair():
            title = say("Under repair: {aerator}", aerator=command.aerator)
            return title if command.under_repair else say("Repaired: {aerator}", aerator=command.aerator), (), None
        case Configure():
            values = tuple(SETTINGS[key].shown(f"{value:g}") for key, value in command.values.items())
            return say("Settings changed"), values, answer
    return answer, (), None
