"""The ways to each contact, and how each has fared."""

import math
from typing import Literal, get_args
from zlib import crc32

from msgspec import Struct

from gateway.config.contacts import Contact, Modem
from gateway.core.message import Message

FIRST_RETRY_SECONDS = 10
MAX_RETRY_SECONDS = {True: 30, False: 5 * 60}  # by whether the notification has to wake someone
UNREACHABLE_SECONDS = 10 * 60

Channel = Literal["url", "sms", "call"]
CHANNELS: tuple[Channel, ...] = get_args(Channel)


def route_key(contact: str, channel: Channel) -> str:
    """A route's name in the saved outbox. No contact has a slash in their name."""
    return contact if channel == "url" else f"{contact}/{channel}"


class Route(Struct):
    """One way to one contact. A call has no words, so it goes only with an SMS, and only to wake someone."""

    contact: Contact
    channel: Channel
    rings: bool = True  # false for an SMS that has a call beside it
    busy: bool = False
    checked: bool = False
    wrong_url: bool = False
    flaw: Message | None = None  # why a notification may be lost although the service takes it
    problem: Message | None = None
    is_down: bool = False
    failures: int = 0
    tried_at: float = -math.inf
    first_failed_at: float = math.inf
    last_failed_at: float = -math.inf

    @property
    def key(self) -> str:
        return route_key(self.contact.name, self.channel)

    @property
    def fingerprint(self) -> int:
        """It changes with the address, and does not give that away."""
        return crc32(repr((self.key, self.contact.url if self.channel == "url" else self.contact.phone)).encode())

    @property
    def fault(self) -> Message | None:
        """What is wrong with it, once that is more than a passing failure."""
        return self.problem if self.wrong_url or self.is_down else self.flaw

    def may_try(self, now: float, urgent: bool = False) -> bool:
        pause = min(FIRST_RETRY_SECONDS << min(self.failures, 10) >> 1, MAX_RETRY_SECONDS[urgent])
        return not self.failures or now - self.last_failed_at >= pause

    def note_outcome(self, problem: Message | None, now: float) -> None:
        self.problem = problem
        if problem:
            self.failures += 1
            self.first_failed_at, self.last_failed_at = min(self.first_failed_at, now), now
            self.is_down |= now - self.first_failed_at >= UNREACHABLE_SECONDS
        else:
            self.failures, self.first_failed_at, self.is_down = 0, math.inf, False


def routes_to(contact: Contact, modem: Modem | None) -> list[Route]:
    """The cheapest first."""
    routes = [Route(contact, "url")] if contact.url else []
    if contact.phone and modem:
        routes.append(Route(contact, "sms", rings=not modem.ring_seconds))
        routes += [Route(contact, "call")] if modem.ring_seconds else []
    return routes
