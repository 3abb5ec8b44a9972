"""Whose turn it is to be called. No I/O and no clock."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from gateway.config.contacts import Contact
from gateway.core.alarms import Alarm, Severity
from gateway.outputs.phones.outbox import Incident
from gateway.outputs.phones.routes import Route

NEXT_CONTACT_SECONDS = 5 * 60
EVERYONE_SECONDS = 15 * 60
UNDELIVERED_SECONDS = 60  # then a critical call moves on, without waiting out that contact's turn


class Line(NamedTuple):
    """Contacts by name, in the order of calling."""

    responsible: tuple[str, ...]
    reserves: tuple[str, ...] = ()  # all the others, for a critical alarm that the responsible do not answer


class Rota:
    """Who is on duty in one minute of the week."""

    def __init__(self, contacts: Sequence[Contact], minute: int, clock_in_doubt: bool) -> None:
        self.moment = minute, clock_in_doubt
        self._contacts = contacts
        self._by_the_clock = {contact.name for contact in contacts if contact.is_on_duty(minute)}
        # A clock that may be wrong still gives the order, but spares nobody.
        self.on_duty = {contact.name for contact in contacts} if clock_in_doubt else self._by_the_clock
        self._lines: dict[tuple[Severity, str | None], Line] = {}

    def lines(self, alarm: Alarm, severity: Severity) -> list[Line]:
        """An alarm of the whole farm goes to somebody for each pond that it strikes."""
        return list(dict.fromkeys(self._line(severity, pond) for pond in alarm.strikes or (alarm.pond,)))

    def is_duty_of(self, contact: Contact, alarm: Alarm) -> bool:
        ponds = alarm.strikes or (alarm.pond,)
        return contact.name in self.on_duty and any(contact.takes("critical", pond) for pond in ponds)

    def _line(self, severity: Severity, pond: str | None) -> Line:
        if (severity, pond) not in self._lines:
            # Those on duty for other ponds are awake, so they come before this pond's people who are not.
            ranked = sorted(
                self._contacts, key=lambda c: (c.name not in self._by_the_clock, not c.takes(severity, pond))
            )
            mine = [c.name for c in ranked if c.takes(severity, pond) and c.name in self.on_duty]
            others = [c.name for c in ranked if c.name not in mine] if severity == "critical" else []
            self._lines[severity, pond] = Line(tuple(mine), tuple(others)) if mine else Line(tuple(others))
        return self._lines[severity, pond]


def escalate(incident: Incident, rota: Rota, routes: Mapping[str, Sequence[Route]], now: float) -> bool:
    """Bring `called` up to date, from the usable routes of each contact. True if it changed."""
    alarm, before = incident.alarm, incident.called
    is_unheard = incident.was_critical and not incident.heard
    if not alarm.active and (before or incident.heard) and not is_unheard:
        return False
    is_critical = alarm.severity == "critical" or is_unheard
    lines = rota.lines(alarm, "critical" if is_critical else "warning")
    incident.called = dict(before)
    wanted: set[str] = set()
    for line in lines:
        for route in _turns(incident, line, routes, now):
            incident.called.setdefault(route.key, now)
            wanted.add(route.key)
    if alarm.ringing:  # whoever has gone off duty is left in peace
        wanted.update(route.key for line in lines for name in line.responsible for route in routes[name])
        incident.called = {key: since for key, since in incident.called.items() if key in wanted}
    return incident.called != before


def _turns(incident: Incident, line: Line, routes: Mapping[str, Sequence[Route]], now: float) -> Iterator[Route]:
    """The caller notes each route as called before it takes the next."""
    if incident.wakes:
        return _critical_turns(incident, line, routes, now)
    return _quiet_turns(incident, [routes[name] for name in line.responsible if routes[name]], now)


def _critical_turns(
    incident: Incident, line: Line, routes: Mapping[str, Sequence[Route]], now: float
) -> Iterator[Route]:
    turns, reached = _turns_after(now - incident.rung_at), 0
    for name in (*line.responsible, *line.reserves):
        if reached >= turns or (reached and name in line.reserves and turns < math.inf):
            return
        yield from routes[name]
        reached += _may_wake(incident, routes[name], now)


def _quiet_turns(incident: Incident, people: Sequence[Sequence[Route]], now: float) -> Iterator[Route]:
    """One person on duty must know of it, also after a change of shift. It moves on only while it reaches nobody."""
    everyone = [route for routes in people for route in routes]
    told = {key for key, (_stage, at) in incident.heard.items() if at >= incident.rung_at}
    if incident.alarm.ringing:  # whoever heard of it before it grew worse does not know enough
        told &= {route.key for route in everyone if incident.is_known_to(route)}
    if knowing := [route for route in everyone if route.key in told and route.channel != "call"]:
        yield from knowing
        return
    first_called = min((incident.called.get(route.key, now) for route in everyone), default=now)
    waited = now - max(first_called, incident.changed_at)
    for place, routes in enumerate(people):
        if place < (_turns_after(waited) if incident.alarm.ringing else 1):
            yield routes[0]
            if routes[0].failures or routes[0].flaw:  # an SMS costs money, so it is only the second choice
                yield from (route for route in routes if route.channel == "sms")


def _turns_after(waited: float) -> float:
    return math.inf if waited >= EVERYONE_SECONDS else 2 if waited >= NEXT_CONTACT_SECONDS else int(waited >= 0)


def _may_wake(incident: Incident, routes: Sequence[Route], now: float) -> bool:
    """A call alone proves nothing, since a SIM without credit can still dial: its SMS must have left too."""

    def is_good(route: Route) -> bool:
        is_queued = route.channel != "url" and not route.failures
        is_early = now - incident.called[route.key] < UNDELIVERED_SECONDS
        return not route.flaw and (route.key in incident.woken or is_queued or is_early)

    by_url = [is_good(route) for route in routes if route.channel == "url"]
    by_modem = [is_good(route) for route in routes if route.channel != "url"]
    return any(by_url) or (bool(by_modem) and all(by_modem))
