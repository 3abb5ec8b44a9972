"""The words of a message to a phone."""

from collections import defaultdict
from collections.abc import Sequence

from gateway.config.outputs import Contact
from gateway.config.schema import Config
from gateway.core.formatting import clock
from gateway.core.message import Message, say
from gateway.core.time import Now
from gateway.locale.languages import translator
from gateway.outputs.phones.outbox import Case, Digest
from gateway.outputs.phones.sender import Button, Letter, Urgency
from gateway.outputs.wording import alarm_title, duration, listing

LATE_SECONDS = 2 * 60
IN_FULL_PER_KIND = 3
MAX_NAMED = 30
MAX_TICKETS = 250  # ntfy takes 4096 bytes


def alarm_letter(config: Config, contact: Contact, cases: Sequence[Case], now: Now) -> Letter:
    """One message for all `cases`, which come worst first."""
    translate = translator(contact.language or config.farm.language)
    ringing = [case for case in cases if case.alarm.ringing]
    waking = [case for case in ringing if case.wakes]
    acknowledged = [case for case in cases if case.stage == "acknowledged"]
    over = [case for case in cases if case.stage == "over"]
    missed = [case for case in over if contact.name not in case.heard]

    lines = _lateness(config, min(_due_at(case, contact.name, now) for case in cases), now)
    for group in _by_kind(ringing):
        lines += _in_full(group)
    if unanswered := [case.rung_at for case in waking if now.monotonic - case.rung_at >= LATE_SECONDS]:
        lines.append(say("Nobody has acknowledged for {time}.", time=duration(now.monotonic - min(unanswered))))
    lines += [say("Acknowledged, not yet over: {what}.", what=_in_brief(group)) for group in _by_kind(acknowledged)]
    for group in _by_kind(over):
        since = clock(config.farm.zone, min(case.alarm.since for case in group))
        until = clock(config.farm.zone, now.wall_at(max(case.changed_at for case in group)))
        lines.append(say("Over: {what}, from {since} to {until}.", what=_in_brief(group), since=since, until=until))

    farm, what = config.farm.name, _in_brief(_by_kind(waking or ringing or acknowledged or over)[0], 3)
    urgency: Urgency
    if waking:
        urgency, title = "wake", say("CRITICAL at {farm}: {what}", farm=farm, what=what)
    elif ringing:
        urgency, title = "normal", say("Warning at {farm}: {what}", farm=farm, what=what)
    elif acknowledged:
        urgency, title = "quiet", say("Acknowledged at {farm}: {what}", farm=farm, what=what)
    else:
        urgency, title = "normal" if missed else "quiet", say("Over at {farm}: {what}", farm=farm, what=what)
    answer = ".".join(case.ticket for case in ringing[:MAX_TICKETS])
    button = Button(translate("Acknowledge"), answer) if ringing else None
    body = "\n".join(line.render(translate) for line in lines)
    return Letter(contact.name, contact.url, title.render(translate), body, urgency, button)


def digest_letter(config: Config, contact: Contact, digest: Digest, now: Now) -> Letter:
    translate = translator(contact.language or config.farm.language)
    lines = [*_lateness(config, digest.written_at, now), *digest.lines]
    body = "\n".join(line.render(translate) for line in lines)
    return Letter(contact.name, contact.url, digest.title.render(translate), body)


def _due_at(case: Case, contact: str, now: Now) -> float:
    """A call that never got through is late from when it was first due, whatever has become of the alarm."""
    if contact not in case.heard:
        return case.called[contact]
    since = case.owed_since(contact)
    return since if since is not None and case.alarm.ringing else now.monotonic


def _lateness(config: Config, due_at: float, now: Now) -> list[Message]:
    if (age := now.monotonic - due_at) < LATE_SECONDS:
        return []
    return [
        say("Sent {age} late: this dates from {time}.", age=duration(age), time=clock(config.farm.zone, now.wall - age))
    ]


def _by_kind(cases: Sequence[Case]) -> list[list[Case]]:
    groups = defaultdict(list)
    for case in cases:
        groups[case.alarm.kind].append(case)
    return list(groups.values())


def _in_full(group: Sequence[Case]) -> list[Message]:
    lines = [case.alarm.message for case in group[:IN_FULL_PER_KIND]]
    if group[IN_FULL_PER_KIND:]:
        lines.append(say("Also: {what}.", what=_in_brief(group[IN_FULL_PER_KIND:])))
    return lines


def _in_brief(group: Sequence[Case], limit: int = MAX_NAMED) -> Message:
    title = alarm_title(group[0].alarm)
    ponds = listing(list(dict.fromkeys(case.alarm.pond for case in group if case.alarm.pond)), limit)
    return say("{title} ({ponds})", title=title, ponds=ponds) if ponds else title
