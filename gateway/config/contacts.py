"""The tables that say how people are called."""

import datetime
import re
from collections.abc import Collection, Iterable, Sequence
from typing import Annotated
from urllib.parse import urlsplit

from msgspec import Meta

from gateway.config.duty import ALWAYS, week_of
from gateway.config.fields import Name, Section
from gateway.core.alarms import SEVERITY_RANK, Severity
from gateway.core.time import DUSK_HOUR


def time_of_day(text: str) -> datetime.time:
    hour, minute = text.split(":")
    return datetime.time(int(hour), int(minute))


def international(number: str) -> str:
    """A phone number as the network wants it: a plus and digits."""
    # A number that is copied from a phone's address book brings invisible marks of direction with it.
    bare = re.sub(r"[\s().\-\u2010-\u2015\u200e\u200f\u202a-\u202e]", "", number.replace("(0)", ""))
    if not re.fullmatch(r"\+[1-9][0-9]{6,14}", bare):
        raise ValueError(f"{number!r} is not a phone number with its country's code; write it like '+91 98765 43210'")
    return bare


class Contact(Section, frozen=True, kw_only=True):
    """Someone to call. Contacts are called in the order of the file."""

    name: Name
    url: str | None = None  # an Apprise URL; it holds secrets, so no message may quote it
    phone: str | None = None  # for calls and SMS from the modem
    language: str | None = None  # None for the farm's
    duty: tuple[str, ...] | None = None  # None for always
    ponds: Annotated[tuple[str, ...], Meta(min_length=1)] | None = None  # None for all
    severity: Severity = "warning"  # the lowest that this contact gets
    digests: bool | None = None  # None leaves it to `digest_readers`

    def __post_init__(self) -> None:
        if self.url is None and self.phone is None:
            raise ValueError(f"{self.name!r} cannot be reached; add a `url`, or a `phone` for the modem to call")
        if self.url is not None and "://" not in self.url:
            raise ValueError(f"the url of {self.name!r} names no service; write it like 'ntfy://a-long-secret-topic'")
        if self.phone is not None:
            international(self.phone)
        _ = self.week

    @property
    def week(self) -> int:
        return ALWAYS if self.duty is None else week_of(self.duty)

    def is_on_duty(self, minute_of_week: int) -> bool:
        return bool(self.week >> minute_of_week & 1)

    def takes(self, severity: Severity, pond: str | None) -> bool:
        """`pond` is None for an alarm that concerns no pond more than another."""
        is_mine = pond is None or self.ponds is None or pond in self.ponds
        return is_mine and SEVERITY_RANK[severity] >= SEVERITY_RANK[self.severity]


class Modem(Section, frozen=True, kw_only=True):
    port: Annotated[str, Meta(min_length=1)]
    number: str  # its own, to which it sends the daily test
    ring_seconds: Annotated[float, Meta(ge=0, le=120)] = 40  # 0 for a modem that can only send SMS

    def __post_init__(self) -> None:
        international(self.number)
        if not self.port.isprintable() or not self.port.startswith("/"):
            raise ValueError("the port is not a device of this computer; write it like '/dev/serial/by-id/...'")


def refuse_wrong_contacts(contacts: Iterable[Contact], ponds: Collection[str], modem: Modem | None) -> None:
    for contact in contacts:
        if unknown := [name for name in contact.ponds or () if name not in ponds]:
            raise ValueError(f"contact {contact.name!r} names the pond {unknown[0]!r}, which this farm does not have")
        if contact.phone and not modem:
            raise ValueError(f"contact {contact.name!r} has a `phone`, which only a modem can call; add [modem]")
        if contact.phone and modem and international(contact.phone) == international(modem.number):
            raise ValueError(f"`number` in [modem] is the phone of {contact.name!r}; give that of the modem's own SIM")


def digest_readers(contacts: Sequence[Contact]) -> list[Contact]:
    """Those who ask for the dusk and morning messages or for notices, and the first who takes warnings."""
    first = next((contact for contact in contacts if contact.takes("warning", None)), None)
    return [
        contact
        for contact in contacts
        if contact.digests or (contact.digests is None and (contact is first or contact.severity == "notice"))
    ]


class Alerts(Section, frozen=True, kw_only=True):
    afternoon: str = "13:30"  # while there is still time to cut the feed or fetch an aerator
    dusk: str = f"{DUSK_HOUR}:00"
    morning: str = "07:30"  # or later, once DO has turned
    heartbeat_url: str | None = None
    heartbeat_minutes: Annotated[float, Meta(ge=1, le=60)] = 5

    def __post_init__(self) -> None:
        for key in ("afternoon", "dusk", "morning"):
            try:
                time_of_day(getattr(self, key))
            except (ValueError, OverflowError):
                raise ValueError(f"{key} is not a time of day; write it like '18:00'") from None
        if self.heartbeat_url is not None:
            address = urlsplit(self.heartbeat_url)
            if address.scheme not in ("http", "https") or not address.hostname:
                raise ValueError("heartbeat_url is not a web address; it starts with https:// or http://")
