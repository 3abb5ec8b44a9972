"""What each route is still owed, and when it falls due. No I/O and no clock; times are monotonic.

The outbox holds incidents. A notification is written only as it leaves, so whatever arrived together, or piled up in an
outage, reaches a phone as one notification that is true at that moment.
"""

import secrets
from collections.abc import Callable, Collection, Sequence

from msgspec import Struct, field
from msgspec.structs import replace

from gateway.core.alarms import Alarm
from gateway.core.message import Message
from gateway.core.time import Now
from gateway.outputs.phones.routes import CHANNELS, Route, route_key

REPEAT_SECONDS = 5 * 60
# After an hour the pace drops, or one unanswered night would use up ntfy.sh's 250 messages a day.
TIRED_AFTER_SECONDS = 60 * 60
TIRED_REPEAT_SECONDS = 15 * 60
SMS_REPEAT_SECONDS = 30 * 60  # each is paid for, and the calls do the waking
# A critical alarm waits for a lull, so that its companions travel with it.
LULL_SECONDS = 3
MAX_GATHER_SECONDS = 10
WARNING_GATHER_SECONDS = 30
WARNING_GAP_SECONDS = 5 * 60
FOLLOW_UP_SECONDS = 2 * 3600  # for this long, someone off duty hears what became of a critical alarm
MAX_ENDED_INCIDENTS = 300
# After so long a stop, an old alarm begins its round again, once the probes have had time to show if it still holds.
LONG_STOP_SECONDS = 3600
FIRST_READINGS_SECONDS = 30


class Incident(Struct):
    """One alarm, from its first call until all who were called know that it is over. The keys are those of routes.

    A round of calls lasts until somebody answers, or the alarm has not been critical for a while.
    """

    alarm: Alarm
    ticket: str = ""  # what its button answers; renewed when it grows worse, so an old tap silences nothing newer
    rung_at: float = 0.0  # when this round began
    changed_at: float = 0.0
    calmed_at: float | None = None  # when it last stopped being critical with nobody having answered
    began: float | None = None  # on the wall clock, if it has calmed and come straight back
    was_critical: bool = False
    called: dict[str, float] = {}  # whose turn it is, and since when
    woken: dict[str, float] = {}  # when each last rang in this round
    heard: dict[str, tuple[str, float]] = {}  # the stage last delivered to each, and when
    shown_do: dict[str, float | None] = {}  # the lowest DO that each contact was last told, by name
    codes: set[tuple[str, int]] = set()  # the SMS replies that stand for the ticket: from which contact, and what

    @property
    def stage(self) -> str:
        if self.alarm.ringing:
            return self.ticket
        return "acknowledged" if self.alarm.active else "over"

    @property
    def wakes(self) -> bool:
        return self.alarm.wakes_someone

    def is_known_to(self, route: Route) -> bool:
        return route.key in self.heard and self.heard[route.key][0] == self.stage

    def owed_since(self, route: Route) -> float | None:
        """Since when the route has had news waiting, other than a call that must wake someone."""
        key = route.key
        if route.channel == "call" or self.wakes:
            return None
        if key not in self.called and (self.alarm.ringing or key not in self.heard):
            return None
        if key in self.heard:
            not_worth_a_message = self.stage == "acknowledged" and not self.was_critical
            if not_worth_a_message or self.is_known_to(route):
                return None
        since = max(self.called.get(key, self.changed_at), self.changed_at)
        if self.calmed_at is None or key not in self.woken:
            return since
        # Good news waits a little, and longer once it has proved false, or a flickering alarm would flood the phone.
        return max(since, (self.calmed_at if self.began else self.woken[key]) + REPEAT_SECONDS)

    def needs_repeating(self, route: Route, now: float) -> bool:
        """An alarm that grows worse while it is unanswered keeps this pace too."""
        pause = REPEAT_SECONDS if now - self.rung_at < TIRED_AFTER_SECONDS else TIRED_REPEAT_SECONDS
        if not route.rings and self.heard[route.key][0] == self.ticket:
            pause = SMS_REPEAT_SECONDS
        return now - self.woken[route.key] >= pause

    def has_just_calmed(self, now: float) -> bool:
        return self.calmed_at is not None and now - self.calmed_at < REPEAT_SECONDS

    def wake_again(self, key: str, now: float) -> None:
        if self.wakes and key in self.called and self.woken.pop(key, None) is not None:
            self.called[key] = now

    def take_figures(self, alarm: Alarm) -> None:
        lows = [do for do in (self.alarm.lowest_do, alarm.lowest_do) if do is not None]
        self.alarm = replace(self.alarm, message=alarm.message, lowest_do=min(lows, default=None))

    def take(self, alarm: Alarm, now: float) -> None:
        before, self.alarm = self.alarm, replace(alarm, lowest_do=self.alarm.lowest_do)
        self.take_figures(alarm)
        is_new = not self.ticket or not before.ringing or (alarm.rings_critical and not before.rings_critical)
        if alarm.ringing and (is_new or alarm.calls > before.calls):
            self.ticket, self.codes = secrets.token_urlsafe(9), set()
            self.was_critical |= "critical" in (alarm.severity, alarm.worst)
            if is_new and alarm.rings_critical and self.has_just_calmed(now):
                self.began = self.began or before.since
            elif is_new:
                self.rung_at, self.called, self.woken = now, {}, {}
        if alarm.acknowledged or alarm.shelved_until is not None:
            self.calmed_at = None
        elif before.rings_critical and not alarm.rings_critical:
            self.calmed_at = now


class Digest(Struct):
    title: Message
    lines: tuple[Message, ...]
    written_at: float
    waiting: set[str]

    def delivered(self, key: str, _now: float) -> None:
        self.waiting.discard(key)


class Outbox(Struct):
    saved: Now = Now(0.0, 0.0)
    incidents: dict[str, Incident] = field(default_factory=dict, name="cases")
    digest: Digest | None = None  # only the newest is worth delivering
    digest_dates: dict[str, str] = {}
    warned_at: dict[str, float] = {}
    unreached: dict[int, Message] = {}  # why each route that is down is so, by its fingerprint

    def resume(self, now: Now) -> None:
        """Carry saved times over to this run's monotonic clock. Time spent down counts, if the wall clock shows it."""
        stopped = max(0.0, now.wall - self.saved.wall)
        shift = now.monotonic - self.saved.monotonic - stopped

        def shifted(times: dict[str, float]) -> dict[str, float]:
            return {key: at + shift for key, at in times.items()}

        for incident in self.incidents.values():
            incident.rung_at += shift
            incident.changed_at += shift
            incident.calmed_at = None if incident.calmed_at is None else incident.calmed_at + shift
            incident.called, incident.woken = shifted(incident.called), shifted(incident.woken)
            incident.heard = {key: (stage, at + shift) for key, (stage, at) in incident.heard.items()}
            if incident.wakes and stopped >= LONG_STOP_SECONDS:
                incident.rung_at, incident.called, incident.woken = now.monotonic + FIRST_READINGS_SECONDS, {}, {}
        self.warned_at = shifted(self.warned_at)
        if self.digest:
            self.digest.written_at += shift

    def note(self, alarm: Alarm, now: float) -> bool:
        """Take in an alarm's latest state. True if that is worth saving."""
        if alarm.severity == "notice":
            alarm = replace(alarm, active=False)  # notices wait for a digest, so for a phone it is over
        incident = self.incidents.get(alarm.id)
        if incident is None:
            if not alarm.ringing:
                return False
            incident = self.incidents[alarm.id] = self._reopened(alarm, now) or Incident(alarm)
        stage, wakes = incident.stage, incident.wakes
        incident.take(alarm, now)
        if incident.stage != stage:
            incident.changed_at = now
        return (incident.stage, incident.wakes) != (stage, wakes)

    def _reopened(self, alarm: Alarm, now: float) -> Incident | None:
        """To a phone, a critical alarm that ends unanswered and comes straight back is still the same one."""
        for earlier in self.incidents.values() if alarm.rings_critical else ():
            last = earlier.alarm
            if (last.pond, last.kind, last.active) == (alarm.pond, alarm.kind, False) and earlier.has_just_calmed(now):
                return self.incidents.pop(last.id)
        return None

    def due(self, route: Route, on_duty: bool, now: float) -> list[Incident]:
        """What the route's next notification holds, if one should leave now."""
        key, incidents = route.key, self.incidents.values()
        waking = [incident for incident in incidents if incident.wakes and key in incident.called]
        owed = [(incident, now - since) for incident in incidents if (since := incident.owed_since(route)) is not None]
        # Every notification repeats all unanswered critical alarms, which keeps their reminders in step.
        notification = waking + [incident for incident, _waited in owed]
        if new := [now - incident.called[key] for incident in waking if key not in incident.woken]:
            return notification if min(new) >= LULL_SECONDS or max(new) >= MAX_GATHER_SECONDS else []
        if any(incident.needs_repeating(route, now) for incident in waking):
            return notification
        if not on_duty:
            owed = [
                (incident, waited)
                for incident, waited in owed
                if incident.was_critical and key in incident.heard and now - incident.heard[key][1] < FOLLOW_UP_SECONDS
            ]
        if any(each.was_critical and each.stage == "acknowledged" and waited >= LULL_SECONDS for each, waited in owed):
            return notification
        if waking:
            return []  # lesser news would ring the phone again, so it travels with the next reminder
        rested = now - self.warned_at.get(key, now - WARNING_GAP_SECONDS) >= WARNING_GAP_SECONDS
        return notification if rested and any(waited >= WARNING_GATHER_SECONDS for _incident, waited in owed) else []

    def on_delivery(self, route: Route, incidents: Sequence[Incident]) -> Callable[[float], None]:
        """What to call once a notification of these incidents is delivered. They may have moved on by then."""
        told = [(each, each.stage, each.wakes, each.woken, each.alarm.lowest_do) for each in incidents]

        def delivered(now: float) -> None:
            for incident, stage, wakes, woken, lowest_do in told:
                incident.heard[route.key] = (stage, now)
                if route.channel != "call":
                    incident.shown_do[route.contact.name] = lowest_do
                if wakes:
                    woken[route.key] = now  # a new round has a new dict, so this cannot count for it
                    continue
                for channel in CHANNELS:  # they may go back to sleep
                    woken.pop(route_key(route.contact.name, channel), None)
                if stage != "acknowledged":
                    self.warned_at[route.key] = now

        return delivered

    def tidy(self, routes: Sequence[Route], now: float) -> None:
        """Forget what is over and told. For a phone that stays dead, the oldest warnings are given up first."""
        ended = [incident for incident in self.incidents.values() if not incident.alarm.active]
        untold = [incident for incident in ended if any(incident.owed_since(route) is not None for route in routes)]
        untold.sort(key=lambda incident: (incident.was_critical, incident.changed_at))
        kept = {incident.alarm.id for incident in untold[-MAX_ENDED_INCIDENTS:]}
        for incident in ended:
            if incident.alarm.id not in kept and not incident.has_just_calmed(now):
                del self.incidents[incident.alarm.id]

    def ringing(self) -> list[Incident]:
        return [incident for incident in self.incidents.values() if incident.alarm.ringing]

    def tapped(self, key: str, tickets: Collection[str], now: float) -> list[Incident]:
        """The alarms that a button acknowledges. One that has grown worse since its notification is sent again."""
        for incident in self.ringing():
            if key in incident.heard and incident.ticket != incident.heard[key][0] in tickets:
                incident.wake_again(key, now)
        return [incident for incident in self.ringing() if incident.ticket in tickets]

    def replied(self, contact: str, codes: Collection[int]) -> list[Incident]:
        """The alarms that an SMS with these numbers in it acknowledges."""
        return [each for each in self.ringing() if any((contact, code) in each.codes for code in codes)]
