"""The tables that say how people are called."""

import datetime
from typing import Annotated
from urllib.parse import urlsplit

from msgspec import Meta

from gateway.config.fields import Name, Section
from gateway.core.time import DUSK_HOUR
from gateway.locale.languages import Language


def time_of_day(text: str) -> datetime.time:
    hour, minute = text.split(":")
    return datetime.time(int(hour), int(minute))


class Contact(Section, frozen=True, kw_only=True):
    """Someone to call. Contacts are called in the order of the file."""

    name: Name
    url: str  # an Apprise URL; it holds secrets, so no message may quote it
    language: Language | None = None  # None for the farm's
    digests: bool | None = None  # None: only the first contact gets the dusk and morning messages

    def __post_init__(self) -> None:
        if "://" not in self.url:
            raise ValueError(f"the url of {self.name!r} names no service; write it like 'ntfy://a-long-secret-topic'")


class Alerts(Section, frozen=True, kw_only=True):
    dusk: str = f"{DUSK_HOUR}:00"  # so that the 12 hours of the forecast reach dawn
    morning: str = "07:30"
    heartbeat_url: str | None = None
    heartbeat_minutes: Annotated[float, Meta(ge=1, le=60)] = 5

    def __post_init__(self) -> None:
        for key in ("dusk", "morning"):
            try:
                time_of_day(getattr(self, key))
            except (ValueError, OverflowError):
                raise ValueError(f"{key} is not a time of day; write it like '18:00'") from None
        if self.heartbeat_url is not None:
            address = urlsplit(self.heartbeat_url)
            if address.scheme not in ("http", "https") or not address.hostname:
                raise ValueError("heartbeat_url is not a web address; it starts with https:// or http://")
