"""What happened at the ponds and what people did about it, from the alarms and the replies."""

from collections import defaultdict
from collections.abc import Iterator
from math import inf
from typing import NamedTuple

from msgspec.structs import replace

from gateway.core.alarms import Alarm, AlarmKind
from gateway.core.commands import Acknowledge, Command, Record, SetMode, Shelve
from gateway.outputs.report import spans
from gateway.outputs.report.source import Source
from gateway.store.ledger import Span

ONE_CLEANING_SECONDS = 3600  # staff may both begin a cleaning and record it


class Entry(NamedTuple):
    """An accepted command, at the time that it speaks of. A `Strike` stands in place of what it struck out."""

    time: float
    command: Command
    probe_do: float | None = None
    struck: Record | None = None

    @property
    def sender(self) -> str:
        return (self.struck or self.command).sender


class Answer(NamedTuple):
    time: float
    by: str
    shelved: bool = False


class Incident(NamedTuple):
    alarm: Alarm
    end: float | None  # None while it stands
    end_is_exact: bool  # otherwise it ended no later than that
    answer: Answer | None

    def concerns(self, pond: str) -> bool:
        return pond == self.alarm.pond or pond in self.alarm.strikes


class Diary:
    def __init__(self, source: Source, frame: Span) -> None:
        self._frame = frame
        alarms = list(_with_ends(source.ledger.alarms_since(frame[0])))
        alarms = [each for each in alarms if each.alarm.since < frame[1] and (each.end or inf) > frame[0]]
        since = min([frame[0], *(each.alarm.since for each in alarms)])
        self._entries: dict[str, list[Entry]] = defaultdict(list)
        self._answers: list[tuple[float, Acknowledge | Shelve]] = []
        strikes = source.ledger.strikes(since)
        for time, reply in source.ledger.replies_since(since):
            if not reply.accepted:
                continue
            if isinstance(command := reply.command, Acknowledge | Shelve):
                self._answers.append((time, command))
            elif isinstance(command, Record) and (strike := strikes.get(reply.entry_id(time))):
                self._entries[command.pond].append(Entry(reply.done_at(time), strike, struck=command))
            elif command.pond:
                self._entries[command.pond].append(Entry(reply.done_at(time), command, reply.probe_do))
        self._names = {*source.farm.ponds, *(name for _, setup in source.setups for name in setup.ponds)}

        serious = [each for each in alarms if (each.alarm.worst or each.alarm.severity) != "notice"]
        answered = (_up_to_date(each, source)._replace(answer=self._answer(each)) for each in serious)
        self.incidents = sorted(answered, key=lambda incident: incident.alarm.since)
        cuts = (each for each in alarms if each.alarm.kind is AlarmKind.POWER_CUT)
        wait = AlarmKind.POWER_CUT.rule.clear_delay
        self.power_cuts = spans.joined((cut.alarm.since, (cut.end or inf) - wait) for cut in cuts)

    def entries(self, pond: str) -> list[Entry]:
        return [entry for entry in self._all_entries(pond) if self._frame[0] <= entry.time < self._frame[1]]

    def empty(self, pond: str) -> list[Span]:
        """When it was marked empty."""
        modes = [(time, each.mode) for time, each, *_ in self._all_entries(pond) if isinstance(each, SetMode)]
        ends = [time for time, _ in modes[1:]] + [inf]
        return spans.joined((start, end) for (start, mode), end in zip(modes, ends, strict=False) if mode == "empty")

    def _all_entries(self, pond: str) -> list[Entry]:
        """A command holds the pond's name as it was typed, and capitals do not matter there."""
        typed = (name for name in self._entries if name == pond or (name not in self._names and _same(name, pond)))
        return sorted((entry for name in typed for entry in self._entries[name]), key=lambda entry: entry.time)

    def _answer(self, incident: Incident) -> Answer | None:
        alarm = incident.alarm
        if alarm.answered is not None:
            return Answer(alarm.answered, alarm.acknowledged_by or "")
        own = [
            (time, command)
            for time, command in self._answers
            if alarm.since <= time <= (incident.end or inf) and _covers(command, alarm)
        ]
        # Release 0.1.0 kept only that it was acknowledged. A command tells the rest if it can have been no other.
        acks = [(time, each) for time, each in own if isinstance(each, Acknowledge)]
        if acks and (acks[0][1].id or (alarm.acknowledged and len(acks) == 1)):
            return Answer(acks[0][0], acks[0][1].sender)
        return next((Answer(time, each.sender, True) for time, each in own if isinstance(each, Shelve)), None)


def cleanings(entries: list[Entry]) -> list[float]:
    times: list[float] = []
    for time, command, *_ in entries:
        is_recorded = isinstance(command, Record) and (command.cleaned or command.calibrated)
        # With a probe named, an installer has only lifted it.
        is_begun = isinstance(command, SetMode) and command.mode == "cleaning" and not command.probe
        if (is_recorded or is_begun) and not (times and time - times[-1] < ONE_CLEANING_SECONDS):
            times.append(time)
    return times


def _with_ends(alarms: list[tuple[float, Alarm]]) -> Iterator[Incident]:
    """One whose end was never stored, as after a lost snapshot, was over when the next of its kind began."""
    following: dict[tuple[str | None, AlarmKind], float] = {}
    for changed, alarm in reversed(alarms):
        end = following.get((alarm.pond, alarm.kind)) if alarm.active else alarm.ended or changed
        following[alarm.pond, alarm.kind] = alarm.since
        yield Incident(alarm, end, alarm.ended is not None, None)


def _up_to_date(incident: Incident, source: Source) -> Incident:
    """A standing alarm is stored only now and then, so the readings may know a lower oxygen."""
    alarm = incident.alarm
    if incident.end is not None or alarm.lowest_do is None:
        return incident
    ponds, span = (alarm.pond,) if alarm.pond else alarm.strikes, (alarm.since, source.until)
    read = (do for pond in ponds for do in source.readings.columns(pond, span, ["do"])[1] if isinstance(do, float))
    return incident._replace(alarm=replace(alarm, lowest_do=min(alarm.lowest_do, min(read, default=inf))))


def _covers(command: Acknowledge | Shelve, alarm: Alarm) -> bool:
    if command.id:
        return command.id == alarm.id
    any_pond = isinstance(command, Acknowledge) and command.pond is None
    return command.kind in (None, alarm.kind) and (any_pond or _same(command.pond or "", alarm.pond or ""))


def _same(typed: str, name: str) -> bool:
    return typed.casefold() == name.casefold()
