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

    @property
    def sender(self) -> str:
        return f"{self.by} ({self.source})" if self.by else self.source


class Acknowledge(BaseCommand, frozen=True, kw_only=True, tag="ack"):
    """Acknowledge the alarms that match all that is given."""

    id: str | None = None
    pond: str | None = None
    kind: str | None = None
    calls: int | None = None  # as the alarm was shown; one that has called again since is not covered
    lowest_do: float | None = None  # as the alarm was shown; a further fall counts from there
    older_than: Annotated[float, Meta(ge=0, le=3600)] = 0  # seconds; for a button that cannot name what it showed


class Shelve(BaseCommand, frozen=True, kw_only=True, tag="shelve"):
    pond: str | None = None
    kind: str
    minutes: Minutes
    reason: Remark = ""
    id: str | None = None  # with `calls`, the alarm as it was shown
    calls: int | None = None


class Override(BaseCommand, frozen=True, kw_only=True, tag="aerator"):
    pond: str | None  # None for every stocked pond
    aerator: str | None = None  # None for all of the pond's
    state: Literal["on", "off", "auto"]
    minutes: Minutes = 60


class SetMode(BaseCommand, frozen=True, kw_only=True, tag="mode"):
    pond: str
    mode: Mode
    confirm: str = ""  # `empty` needs the pond's name typed here
    probe: str | None = None  # with `cleaning`, it is out of the water until somebody says that it is back


class Record(BaseCommand, frozen=True, kw_only=True, tag="record"):
    """What staff did at the pond."""

    pond: str
    do: Annotated[float, Meta(ge=0, le=50)] | None = None  # a handheld meter
    ammonia: Annotated[float, Meta(ge=0, le=100)] | None = None  # a test kit: total ammonia as N
    ph: Annotated[float, Meta(ge=2, le=12)] | None = None
    salinity: Annotated[float, Meta(ge=0, le=60)] | None = None
    feed_kg: Annotated[float, Meta(ge=0, le=100_000)] | None = None
    note: Annotated[str, Meta(max_length=500)] = ""
    cleaned: bool = False
    calibrated: bool = False
    probe: str | None = None  # the one that was cleaned or calibrated; None for all
    in_water: bool = False  # the probes hang in the water and read true, whatever the gateway suspects
    time: float | None = None  # Unix time, if it was done earlier


class Strike(BaseCommand, frozen=True, kw_only=True, tag="strike"):
    """Withdraw an entry that was made by mistake."""

    pond: str
    entry: Remark  # its id


class Repair(BaseCommand, frozen=True, kw_only=True, tag="repair"):
    pond: str
    aerator: str
    under_repair: bool = True


class Configure(BaseCommand, frozen=True, kw_only=True, tag="configure"):
    """Change a pond's limits or its salinity, by their keys in the configuration."""

    pond: str
    values: dict[str, float]


Command = Acknowledge | Shelve | Override | SetMode | Record | Strike | Repair | Configure
