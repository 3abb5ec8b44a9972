"""What each contact is still owed, and when it falls due. No I/O and no clock; times are monotonic.

The outbox holds incidents. A notification is written only as it leaves, so whatever arrived together, or piled up in an
outage, reaches a phone as one notification that is true at that moment.
"""

import secrets
from collections.abc import Sequence

from msgspec import Struct, field
from msgspec.structs import replace

from gateway.core.alarms import Alarm
from gateway.core.message import Message
from gateway.core.time import Now

NEXT_CONTACT_SECONDS = 5 * 60
EVERYONE_SECONDS = 15 * 60
UNDELIVERED_SECONDS = 60  # then a critical call moves on, without waiting out that contact's turn
REPEAT_SECONDS = 5 * 60
# After an hour the pace drops, or one unanswered night would use up ntfy.sh's 250 messages a day.
TIRED_AFTER_SECONDS = 60 * 60
TIRED_REPEAT_SECONDS = 15 * 60
# A critical alarm waits for a lull, so that its companions travel with it.
LULL_SECONDS = 3
MAX_GATHER_SECONDS = 10
WARNING_GATHER_SECONDS = 30
WARNING_GAP_SECONDS = 5 * 60
MAX_ENDED_INCIDENTS = 300


class Incident(Struct):
    """One alarm, from its first call until all who were called know that it is over."""

    alarm: Alarm
    ticket: str = ""  # what its button answers; renewed with each round, so an old tap silences nothing newer
    rung_at: float = 0.0
    changed_at: float = 0.0
    was_critical: bool = False
    called: dict[str, float] = {}
    heard: dict[str, tuple[str, float]] = {}  # the stage last delivered to each contact, and when

    @property
    def stage(self) -> str:
        if self.alarm.ringing:
            return self.ticket
        return "acknowledged" if self.alarm.active else "over"

    @property
    def wakes(self) -> bool:
        return self.alarm.wakes_someone

    def owed_since(self, contact: str) -> float | None:
        if contact not in self.called:
            return None
        if contact in self.heard:
            not_worth_a_message = self.stage == "acknowledged" and not self.was_critical
            if not_worth_a_message or self.heard[contact][0] == self.stage:
                return None
        return max(self.called[contact], self.changed_at)

    def cannot_wake(self, contact: str, now: float) -> bool:
        return self.wakes and contact not in self.heard and now - self.called[contact] >= UNDELIVERED_SECONDS

    def needs_repeating(self, contact: str, now: float) -> bool:
        pause = REPEAT_SECONDS if now - self.rung_at < TIRED_AFTER_SECONDS else TIRED_REPEAT_SECONDS
        return self.wakes and contact in self.heard and now - self.heard[contact][1] >= pause


class Digest(Struct):
    title: Message
    lines: tuple[Message, ...]
    written_at: float
    waiting: set[str]


class Outbox(Struct):
    saved: Now = Now(0.0, 0.0)
    incidents: dict[str, Incident] = field(default_factory=dict, name="cases")
    digest: Digest | None = None  # only the newest is worth delivering
    digest_dates: dict[str, str] = {}
    warned_at: dict[str, float] = {}

    def resume(self, now: Now) -> None:
        """Carry saved times over to this run's monotonic clock. Time spent down counts, if the wall clock shows it."""
        shift = now.monotonic - self.saved.monotonic - max(0.0, now.wall - self.saved.wall)
        for incident in self.incidents.values():
            incident.rung_at += shift
            incident.changed_at += shift
            incident.called = {contact: at + shift for contact, at in incident.called.items()}
            incident.heard = {contact: (stage, at + shift) for contact, (stage, at) in incident.heard.items()}
        self.warned_at = {contact: at + shift for contact, at in self.warned_at.items()}
        if self.digest:
            self.digest.written_at += shift

    def note(self, alarm: Alarm, now: float) -> bool:
        """Take in an alarm's latest state. True if there is something new to say."""
        if alarm.severity == "notice":
            alarm = replace(alarm, active=False)  # notices wait for a digest, so for a phone it is over
        incident = self.incidents.get(alarm.id)
        if incident is None:
            if not alarm.ringing:
                return False
            incident = self.incidents[alarm.id] = Incident(alarm)
        before, stage, incident.alarm = incident.alarm, incident.stage, alarm
        turned_critical = alarm.severity == "critical" != before.severity
        if alarm.ringing and (
            not incident.ticket or not before.ringing or alarm.calls > before.calls or turned_critical
        ):
            if not incident.ticket or not before.ringing or turned_critical:
                incident.rung_at, incident.called, incident.heard = now, {}, {}
            incident.ticket = secrets.token_urlsafe(9)
            incident.was_critical |= alarm.severity == "critical"
        if incident.stage == stage:
            return False
        incident.changed_at = now
        return True

    def escalate(self, contacts: Sequence[str], now: float) -> bool:
        """Bring in whoever's turn has come. A warning moves on only while it has reached nobody."""
        changed = False
        for incident in self.incidents.values():
            waited = now - incident.rung_at if incident.wakes or not incident.heard else 0.0
            if not incident.alarm.ringing and incident.called:
                continue
            turns = len(contacts) if waited >= EVERYONE_SECONDS else 2 if waited >= NEXT_CONTACT_SECONDS else 1
            for contact in contacts:
                if contact not in incident.called:
                    incident.called[contact], changed = now, True
                if not incident.cannot_wake(contact, now):
                    turns -= 1
                if not turns:
                    break
        return changed

    def due(self, contact: str, now: float) -> list[Incident]:
        """What the contact's next notification holds, if one should leave now."""
        mine = [incident for incident in self.incidents.values() if contact in incident.called]
        owed = [(incident, now - since) for incident in mine if (since := incident.owed_since(contact)) is not None]
        # Every notification repeats all unanswered critical alarms, which keeps their reminders in step.
        notification = [incident for incident in mine if incident.wakes or incident.owed_since(contact) is not None]
        if urgent := [waited for incident, waited in owed if incident.wakes]:
            return notification if min(urgent) >= LULL_SECONDS or max(urgent) >= MAX_GATHER_SECONDS else []
        if any(incident.needs_repeating(contact, now) for incident in mine):
            return notification
        if any(
            incident.was_critical and incident.stage == "acknowledged" and waited >= LULL_SECONDS
            for incident, waited in owed
        ):
            return notification
        rested = now - self.warned_at.get(contact, now - WARNING_GAP_SECONDS) >= WARNING_GAP_SECONDS
        return notification if rested and any(waited >= WARNING_GATHER_SECONDS for _case, waited in owed) else []

    def delivered(self, contact: str, stages: dict[str, str], now: float) -> None:
        """`stages` are those that the notification described, which a incident may have left since."""
        incidents = [self.incidents[alarm_id] for alarm_id in stages if alarm_id in self.incidents]
        for incident in incidents:
            incident.heard[contact] = (stages[incident.alarm.id], now)
        if any(incident.stage != "acknowledged" and not incident.wakes for incident in incidents):
            self.warned_at[contact] = now

    def tidy(self, contacts: Sequence[str]) -> None:
        """Forget what is over and told. For a phone that stays dead, the oldest warnings are given up first."""
        ended = [incident for incident in self.incidents.values() if not incident.alarm.active]
        untold = [
            incident for incident in ended if any(incident.owed_since(contact) is not None for contact in contacts)
        ]
        untold.sort(key=lambda incident: (incident.was_critical, incident.changed_at))
        kept = {incident.alarm.id for incident in untold[-MAX_ENDED_INCIDENTS:]}
        for incident in ended:
            if incident.alarm.id not in kept:
                del self.incidents[incident.alarm.id]

    def answered_by(self, answer: str) -> list[Alarm]:
        """The alarms that a button's answer acknowledges."""
        tickets = answer.split(".")
        return [
            incident.alarm
            for incident in self.incidents.values()
            if incident.alarm.ringing and incident.ticket in tickets
        ]
