"""The words of a notification. A line is one or more whole sentences."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple
from zlib import crc32

from gateway.config.contacts import Contact
from gateway.config.schema import Config
from gateway.core.alarms import AlarmKind
from gateway.core.formatting import clock, duration, listing, mg
from gateway.core.message import Message, Translate, say
from gateway.core.time import Now
from gateway.outputs.phones.outbox import Digest, Incident
from gateway.outputs.phones.routes import Route
from gateway.outputs.phones.sender import Button, Notification, Urgency

LATE_SECONDS = 2 * 60
IN_FULL_PER_KIND = 3
KINDS_IN_TITLE = 2
MAX_SHOWN = 60
SMS_SHOWN = (MAX_SHOWN, 30, 15, 8, 4, 2, 1)
SMS_PARTS = 4  # what an SMS is shortened to, by leaving alarms out
SMS_LONGEST = 1200  # characters: one alarm arrives whole, in any script
LATIN_PART, OTHER_PART = 153, 67  # the characters in one part

Line = Sequence[Message]


class Words(NamedTuple):
    title: Message
    lines: Sequence[Line]
    urgency: Urgency = "quiet"


class Sms(NamedTuple):
    text: str
    code: int = 0  # the reply that acknowledges...
    covers: Sequence[Incident] = ()  # ...these


class Composer:
    """With `drill`, every notification says first of all that it is one."""

    def __init__(self, config: Config, drill: bool = False) -> None:
        self._farm, self._drill = config.farm, drill

    def notification(self, contact: Contact, words: Words, button: Button | None = None) -> Notification:
        title, *lines = self._rendered(contact, words)
        return Notification(contact.name, contact.url or "", title, "\n".join(lines), words.urgency, button)

    def sms(self, contact: Contact, words: Words) -> Sms:
        """The last lines give way if it is too long."""
        count = len(words.lines)
        while not _fits(text := "\n".join(self._rendered(contact, _first_lines(words, count)))) and count > 1:
            count -= 1
        return Sms(_cut(text))

    def alarm_notification(
        self, route: Route, incidents: Sequence[Incident], in_reserve: bool, now: Now
    ) -> Notification:
        """`incidents` come worst first. The button covers only those that the notification names."""
        words = self._alarm_words(route, incidents, MAX_SHOWN, IN_FULL_PER_KIND, in_reserve, now)
        answer = ".".join(incident.ticket for incident in incidents[:MAX_SHOWN] if incident.alarm.ringing)
        translate = self._translator(route.contact)
        return self.notification(route.contact, words, Button(translate("Acknowledge"), answer) if answer else None)

    def alarm_sms(self, route: Route, incidents: Sequence[Incident], in_reserve: bool, now: Now) -> Sms:
        """As many of `incidents` as fit. The code covers only those, and is the same for as long as they are."""
        layouts = [(shown, in_full) for shown in SMS_SHOWN for in_full in (IN_FULL_PER_KIND, 1)]
        for shown, in_full in layouts:
            words = self._alarm_words(route, incidents, shown, in_full, in_reserve, now)
            covers = [incident for incident in incidents[:shown] if incident.alarm.ringing]
            code = 1000 + crc32(" ".join([route.key, *sorted(each.ticket for each in covers)]).encode()) % 9000
            reply = say("Reply {code} to acknowledge.", code=str(code)).render(self._translator(route.contact))
            text, ending = "\n".join(self._rendered(route.contact, words)), f"\n{reply}" if covers else ""
            if _fits(text + ending):
                break
        return Sms(_cut(text) + ending, code, covers)

    def digest(self, digest: Digest, now: Now) -> Words:
        return Words(digest.title, [*self._lateness(digest.written_at, now), *([line] for line in digest.lines)])

    def test_call(self) -> Words:
        line = say("This is a test. A critical alarm will sound like this: make sure that it would wake you.")
        return Words(say("{farm}: test call", farm=self._farm.name), [[line]], "wake")

    def _translator(self, contact: Contact) -> Translate:
        return self._farm.translator(contact.language)

    def _rendered(self, contact: Contact, words: Words) -> list[str]:
        lines = [[words.title], *words.lines]
        if self._drill:
            lines[:1] = [[say("DRILL: {title}", title=words.title)], [say("This is a drill, not a real alarm.")]]
        return [" ".join(sentence.render(self._translator(contact)) for sentence in line) for line in lines]

    def _alarm_words(
        self, route: Route, incidents: Sequence[Incident], shown: int, in_full: int, in_reserve: bool, now: Now
    ) -> Words:
        pressing = _grouped(incidents, standing)[0]  # lesser news may have been held back to travel with these
        lines = self._lateness(min(_due_at(incident, route, now) for incident in pressing), now)
        for group in _grouped(incidents[:shown], _sameness):
            lines += _in_full(group, in_full) if group[0].alarm.ringing else [self._outcome(group, now)]
        if incidents[shown:]:
            lines.append([say("Alarms that are not shown here: {count}.", count=str(len(incidents) - shown))])
        waited = max((now.monotonic - incident.rung_at for incident in incidents if incident.wakes), default=0)
        if waited >= LATE_SECONDS:
            lines.append([say("Nobody has acknowledged for {time}.", time=duration(waited))])
        if in_reserve:
            lines.append([say("This is outside your duty, but nobody else has taken it.")])
        title, urgency = self._title(route, incidents)
        return Words(title, lines, urgency)

    def _title(self, route: Route, incidents: Sequence[Incident]) -> tuple[Message, Urgency]:
        """It names what is new to this route, or in a reminder what still rings."""
        worst, news = incidents[0], _grouped(incidents, lambda each: (standing(each), each.is_known_to(route)))[0]
        kinds = _grouped(news, lambda incident: incident.alarm.kind)[:KINDS_IN_TITLE]
        farm, what = self._farm.name, tuple(_in_brief(alike, 3) for alike in kinds)
        missed = any(incident.stage == "over" and route.key not in incident.heard for incident in incidents)
        calm: Urgency = "normal" if missed else "quiet"
        if worst.wakes:
            return say("CRITICAL at {farm}: {what}", farm=farm, what=what), "wake"
        if worst.alarm.ringing and worst.alarm.easing:
            return say("Improving at {farm}: {what}", farm=farm, what=what), "normal"
        if worst.alarm.ringing:
            return say("Warning at {farm}: {what}", farm=farm, what=what), "normal"
        if worst.stage == "over":
            return say("Over at {farm}: {what}", farm=farm, what=what), calm
        if worst.alarm.shelved_until is not None:
            return say("Shelved at {farm}: {what}", farm=farm, what=what), calm
        return say("Acknowledged at {farm}: {what}", farm=farm, what=what), calm

    def _outcome(self, group: Sequence[Incident], now: Now) -> Line:
        """What became of alarms that no longer ring, how bad they were, and who answered."""
        first, what, zone = group[0], _in_brief(group), self._farm.zone
        if first.stage == "over":
            since = clock(zone, min(incident.began or incident.alarm.since for incident in group))
            until = clock(zone, max(incident.alarm.ended or now.wall_at(incident.changed_at) for incident in group))
            line = [say("Over: {what}, from {since} to {until}.", what=what, since=since, until=until)]
        elif first.alarm.kind is AlarmKind.UNANSWERED and first.alarm.acknowledged_by == first.alarm.pond:
            return [first.alarm.message]  # the farm itself has answered, and this says what still stands there
        elif first.alarm.shelved_until is not None:
            line = [say("Shelved: {what} until {time}.", what=what, time=clock(zone, first.alarm.shelved_until))]
        else:
            line = [say("Acknowledged, not yet over: {what}.", what=what)]
        line.append(say("At its worst it was critical.") if first.was_critical else say("It was only a warning."))
        lows = [(do, incident.alarm.pond) for incident in group if (do := incident.alarm.lowest_do) is not None]
        if lows:
            do, pond = min(lows, key=lambda low: low[0])
            line.append(
                say("The lowest oxygen was {do} mg/L, in {pond}.", do=mg(do), pond=pond)
                if pond and group[1:]
                else say("The lowest oxygen was {do} mg/L.", do=mg(do))
            )
        if name := first.alarm.acknowledged_by:
            line.append(say("It was acknowledged by {name}.", name=name))
        elif first.stage == "over" and first.was_critical:
            line.append(say("Nobody acknowledged it."))
        return line

    def _lateness(self, due_at: float, now: Now) -> list[Line]:
        if (age := now.monotonic - due_at) < LATE_SECONDS:
            return []
        time = clock(self._farm.zone, now.wall - age)
        return [[say("Sent {age} late: this dates from {time}.", age=duration(age), time=time)]]


def standing(incident: Incident) -> tuple[bool, ...]:
    """Sorts the most pressing first."""
    alarm = incident.alarm
    return not incident.wakes, not alarm.ringing, alarm.ringing and alarm.easing, not alarm.active


def _sameness(incident: Incident) -> Hashable:
    """Incidents share a line only if all that it says is true of each."""
    alarm = incident.alarm
    outcome = None if alarm.ringing else (incident.was_critical, alarm.acknowledged_by, alarm.shelved_until)
    return alarm.kind, standing(incident), outcome


def _due_at(incident: Incident, route: Route, now: Now) -> float:
    """A call that never got through is late from when it was first due, whatever has become of the alarm."""
    if route.key not in incident.heard:
        return incident.called[route.key]
    if incident.alarm.ringing and route.failures and route.key not in incident.woken:
        return route.first_failed_at
    return now.monotonic


def _grouped(incidents: Sequence[Incident], key: Callable[[Incident], Hashable]) -> list[list[Incident]]:
    groups = defaultdict(list)
    for incident in incidents:
        groups[key(incident)].append(incident)
    return list(groups.values())


def _in_full(group: Sequence[Incident], count: int) -> list[Line]:
    lines: list[Line] = [[incident.alarm.message] for incident in group[:count]]
    if rest := group[count:]:
        what = _in_brief(rest)
        lines.append(
            [say("Also improving: {what}.", what=what) if rest[0].alarm.easing else say("Also: {what}.", what=what)]
        )
    return lines


def _in_brief(group: Sequence[Incident], limit: int = MAX_SHOWN) -> Message:
    title = group[0].alarm.label
    ponds = listing(list(dict.fromkeys(incident.alarm.pond for incident in group if incident.alarm.pond)), limit)
    return say("{title} ({ponds})", title=title, ponds=ponds) if ponds else title


def _first_lines(words: Words, count: int) -> Words:
    rest = [[say("The rest is on the farm's page.")]] if words.lines[count:] else []
    return words._replace(lines=[*words.lines[:count], *rest])


def _fits(text: str) -> bool:
    return len(text) <= SMS_PARTS * (LATIN_PART if text.isascii() else OTHER_PART)


def _cut(text: str) -> str:
    return text if len(text) <= SMS_LONGEST else f"{text[:SMS_LONGEST]}..."
