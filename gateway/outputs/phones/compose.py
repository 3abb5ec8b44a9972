"""The words of a message to a phone."""

from collections import defaultdict
from collections.abc import Sequence

from gateway.config.contacts import Contact
from gateway.config.schema import Config
from gateway.core.formatting import clock, duration, listing
from gateway.core.message import Message, say
from gateway.core.time import Now
from gateway.locale.languages import translator
from gateway.outputs.phones.outbox import Digest, Incident
from gateway.outputs.phones.sender import Button, Notification, Urgency

LATE_SECONDS = 2 * 60
IN_FULL_PER_KIND = 3
MAX_NAMED = 30
MAX_TICKETS = 250  # ntfy takes 4096 bytes


def alarm_notification(config: Config, contact: Contact, incidents: Sequence[Incident], now: Now) -> Notification:
    """One message for all `cases`, which come worst first."""
    translate = translator(contact.language or config.farm.language)
    ringing = [incident for incident in incidents if incident.alarm.ringing]
    waking = [incident for incident in ringing if incident.wakes]
    acknowledged = [incident for incident in incidents if incident.stage == "acknowledged"]
    over = [incident for incident in incidents if incident.stage == "over"]
    missed = [incident for incident in over if contact.name not in incident.heard]

    lines = _lateness(config, min(_due_at(incident, contact.name, now) for incident in incidents), now)
    for group in _by_kind(ringing):
        lines += _in_full(group)
    if unanswered := [incident.rung_at for incident in waking if now.monotonic - incident.rung_at >= LATE_SECONDS]:
        lines.append(say("Nobody has acknowledged for {time}.", time=duration(now.monotonic - min(unanswered))))
    lines += [say("Acknowledged, not yet over: {what}.", what=_in_brief(group)) for group in _by_kind(acknowledged)]
    for group in _by_kind(over):
        since = clock(config.farm.zone, min(incident.alarm.since for incident in group))
        until = clock(config.farm.zone, now.wall_at(max(incident.changed_at for incident in group)))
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
    answer = ".".join(incident.ticket for incident in ringing[:MAX_TICKETS])
    button = Button(translate("Acknowledge"), answer) if ringing else None
    body = "\n".join(line.render(translate) for line in lines)
    return Notification(contact.name, contact.url, title.render(translate), body, urgency, button)


def digest_notification(config: Config, contact: Contact, digest: Digest, now: Now) -> Notification:
    translate = translator(contact.language or config.farm.language)
    lines = [*_lateness(config, digest.written_at, now), *digest.lines]
    body = "\n".join(line.render(translate) for line in lines)
    return Notification(contact.name, contact.url, digest.title.render(translate), body)


def _due_at(incident: Incident, contact: str, now: Now) -> float:
    """A call that never got through is late from when it was first due, whatever has become of the alarm."""
    if contact not in incident.heard:
        return incident.called[contact]
    since = incident.owed_since(contact)
    return since if since is not None and incident.alarm.ringing else now.monotonic


def _lateness(config: Config, due_at: float, now: Now) -> list[Message]:
    if (age := now.monotonic - due_at) < LATE_SECONDS:
        return []
    return [
        say("Sent {age} late: this dates from {time}.", age=duration(age), time=clock(config.farm.zone, now.wall - age))
    ]


def _by_kind(incidents: Sequence[Incident]) -> list[list[Incident]]:
    groups = defaultdict(list)
    for incident in incidents:
        groups[incident.alarm.kind].append(incident)
    return list(groups.values())


def _in_full(group: Sequence[Incident]) -> list[Message]:
    lines = [incident.alarm.message for incident in group[:IN_FULL_PER_KIND]]
    if group[IN_FULL_PER_KIND:]:
        lines.append(say("Also: {what}.", what=_in_brief(group[IN_FULL_PER_KIND:])))
    return lines


def _in_brief(group: Sequence[Incident], limit: int = MAX_NAMED) -> Message:
    title = group[0].alarm.label
    ponds = listing(list(dict.fromkeys(incident.alarm.pond for incident in group if incident.alarm.pond)), limit)
    return say("{title} ({ponds})", title=title, ponds=ponds) if ponds else title
