"""What people can ask of the controller."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Mode = Literal["normal", "cleaning", "empty"]
Minutes = Annotated[float, Meta(gt=0, le=12 * 60)]
Remark = Annotated[str, Meta(max_length=200)]


class BaseCommand(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="command"):
    """Something that a person asks for. Each is answered by one `Reply`."""

    source: Literal["cli", "web", "mqtt", "phone"] = "cli"
    by: Remark = ""


class Acknowledge(BaseCommand, frozen=True, kw_only=True, tag="ack"):
    """Acknowledge the alarms that match all that is given."""

    id: str | None = None
    pond: str | None = None
    kind: str | None = None


class Shelve(BaseCommand, frozen=True, kw_only=True, tag="shelve"):
    pond: str | None = None
    kind: str
    minutes: Minutes
    reason: Remark = ""


class Override(BaseCommand, frozen=True, kw_only=True, tag="aerator"):
    pond: str
    aerator: str | None = None  # None for all of the pond's
    state: Literal["on", "off", "auto"]
    minutes: Minutes = 60


class SetMode(BaseCommand, frozen=True, kw_only=True, tag="mode"):
    pond: str
    mode: Mode
    confirm: str = ""  # `empty` needs the pond's name typed here


class Record(BaseCommand, frozen=True, kw_only=True, tag="record"):
    """What staff did at the pond."""

    pond: str
    do: Annotated[float, Meta(ge=0, le=50)] | None = None  # a handheld meter
    ammonia: Annotated[float, Meta(ge=0, le=100)] | None = None  # a test kit: total ammonia as N
    cleaned: bool = False


Command = Acknowledge | Shelve | Override | SetMode | Record
