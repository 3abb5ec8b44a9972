"""Everything that can happen to the controller."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from gateway.forecast.messages import Forecast

Mode = Literal["normal", "cleaning", "empty"]
Minutes = Annotated[float, Meta(gt=0, le=12 * 60)]
Remark = Annotated[str, Meta(max_length=200)]


class Now(Struct, frozen=True):
    monotonic: float  # measures every interval
    wall: float  # Unix time, for people and schedules only: it may be wrong, and may jump


class ProbeTraits(Struct, frozen=True):
    """What the controller has to know of a probe model before it has ever answered."""

    quantities: frozenset[str]
    ion_selective: bool = False


class Reading(Struct, frozen=True):
    """One answer of one probe, in the log's units, with DO already corrected for salinity and altitude.

    Keys are log columns, where `ammonia` is total ammonia, or `ammonium` for a probe that senses NH4-N alone.
    """

    pond: str | None  # None for the farm's weather sensors
    probe: str  # its label
    values: dict[str, float]
    at_ceiling: bool = False  # its DO is at the top of its range, where the water may hold more


class ProbeFailed(Struct, frozen=True):
    """A poll gave no reading. Every poll of every probe ends in this or in a `Reading`."""

    pond: str | None
    probe: str
    cause: Literal["silent", "garbled", "refused", "port"]


class RelayReport(Struct, frozen=True):
    """What a relay itself last said. It follows every `Switch`, and any change that the relay announces."""

    pond: str
    aerator: str
    on: bool | None  # None when the relay cannot be reached
    timer_verified: bool = False  # its dead-man timer was set and read back since it last connected
    watts: float | None = None


class MainsReport(Struct, frozen=True):
    present: bool


class Health(Struct, frozen=True):
    """A part of the gateway reports a problem, or with None that it works again."""

    part: Literal[
        "storage", "database", "forecaster", "broker", "configuration", "page", "alerts", "clock", "mains", "siren"
    ]
    problem: str | None


class Shutdown(Struct, frozen=True):
    """The daemon is about to stop."""


class Order(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="command"):
    """Something that a person asks for. Each is answered by one `Reply`."""

    source: Literal["cli", "web", "mqtt", "phone"] = "cli"
    by: Remark = ""


class Acknowledge(Order, frozen=True, kw_only=True, tag="ack"):
    """Acknowledge the alarms that match all that is given."""

    id: str | None = None
    pond: str | None = None
    kind: str | None = None


class Shelve(Order, frozen=True, kw_only=True, tag="shelve"):
    pond: str | None = None
    kind: str
    minutes: Minutes
    reason: Remark = ""


class Override(Order, frozen=True, kw_only=True, tag="aerator"):
    pond: str
    aerator: str | None = None  # None for all of the pond's
    state: Literal["on", "off", "auto"]
    minutes: Minutes = 60


class SetMode(Order, frozen=True, kw_only=True, tag="mode"):
    pond: str
    mode: Mode
    confirm: str = ""  # `empty` needs the pond's name typed here


class Record(Order, frozen=True, kw_only=True, tag="record"):
    """What staff did at the pond."""

    pond: str
    do: Annotated[float, Meta(ge=0, le=50)] | None = None  # a handheld meter
    ammonia: Annotated[float, Meta(ge=0, le=100)] | None = None  # a test kit: total ammonia as N
    cleaned: bool = False


Command = Acknowledge | Shelve | Override | SetMode | Record
Event = Reading | ProbeFailed | RelayReport | MainsReport | Forecast | Health | Shutdown | Command
