"""The controller's verdict on the farm, which every output only renders. Times are Unix times; ages are seconds."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct

from gateway.core.alarms import Alarm
from gateway.core.commands import Mode
from gateway.core.forecast import Ahead, Forecast, Night
from gateway.core.limits import Limits
from gateway.core.message import Message, say

Level = Literal["critical", "unknown", "warning", "aerate", "waiting", "safe", "empty"]  # worst first
ProbeCondition = Literal["waiting", "good", "doubted", "lost", "stuck", "in_air", "out_of_range"]
FeedReason = Literal["unknown", "low", "forecast", "ammonia", "empty"]  # to hold the feed
PROBE_LABELS: dict[ProbeCondition, Message] = {
    "waiting": say("not read yet"),
    "good": say("working"),
    "doubted": say("being checked"),
    "lost": say("no answer"),
    "stuck": say("stuck"),
    "in_air": say("out of the water"),
    "out_of_range": say("impossible values"),
}


class AeratorCondition(StrEnum):
    """Each row has its name, its words, and whether the aerator runs (None: nobody knows) or has failed."""

    label: Message
    runs: bool | None
    is_fault: bool

    def __new__(cls, name: str, label: Message, runs: bool | None, is_fault: bool = False) -> "AeratorCondition":
        condition = str.__new__(cls, name)
        condition._value_, condition.label, condition.runs, condition.is_fault = name, label, runs, is_fault
        return condition

    ON = "on", say("on"), True
    STOPPING = "stopping", say("stopping"), True
    OFF = "off", say("off"), False
    OFF_BY_HAND = "off_by_hand", say("off by hand"), False
    STARTING = "starting", say("due to start"), False
    AWAITS_POWER = "awaits_power", say("waiting for power"), False
    POWER_UNKNOWN = "power_unknown", say("may have no power"), None
    UNCONFIRMED = "unconfirmed", say("not confirmed"), None
    SILENT = "silent", say("no answer"), None, True
    STAYS_OFF = "stays_off", say("does not start"), False, True
    NO_POWER = "no_power", say("does not turn"), False, True
    TRIPPED = "tripped", say("tripped"), False, True
    TURNS_WHEN_OFF = "turns_when_off", say("turns when switched off"), True, True
    UNDER_REPAIR = "under_repair", say("under repair"), False


class AeratorStatus(Struct, frozen=True):
    pond: str
    name: str
    wanted: bool
    confirmed: bool | None  # the relay's own word; None while it is silent
    reason: Message
    override: Literal["on", "off"] | None = None
    override_until: float | None = None
    watts: float | None = None
    condition: AeratorCondition | None = None  # None in the history of format 1

    @property
    def runs(self) -> bool | None:
        return self.condition.runs if self.condition else self.confirmed

    @property
    def fault(self) -> AeratorCondition | None:
        return self.condition if self.condition and self.condition.is_fault else None


class ProbeStatus(Struct, frozen=True):
    label: str
    condition: ProbeCondition
    age: float | None
    correction: float | None = None  # how far it read above a handheld meter
    last_reading: dict[str, float] = {}  # believed or not: only for telling which probe is which


class Low(Struct, frozen=True):
    """The lowest DO ahead if no aerator runs. It is never above the present one."""

    do: float
    time: float
    q10: float
    q90: float
    may_fall_further: bool  # it is the forecast's last hour


class Shortfall(Struct, frozen=True):
    """A pond that the aerators which can run will not hold above its warning limit."""

    low: float  # with all of them on
    time: float | None  # when it reaches the limit
    kw: float | None  # how much more would hold it, where the configuration allows an answer in kW
    advice: Message


class Demand(Struct, frozen=True):
    """The oxygen that a pond uses at night, in mg/L an hour."""

    nights: tuple[Night, ...]  # of the last weeks, oldest first
    usual: float  # lately
    temp: float  # likewise
    delivered: float | None  # by its aerators and the air, at its warning limit; None while their strength is unknown
    summary: Message


class Feed(Struct, frozen=True):
    """Whether there is oxygen enough to feed a pond."""

    pond: str
    reason: FeedReason | None
    until: float | None  # when the forecast expects the hold to end
    message: Message

    @property
    def hold(self) -> bool:
        return self.reason is not None


class PondStatus(Struct, frozen=True):
    name: str
    species: str
    limits: Limits
    mode: Mode
    level: Level
    headline: Message
    plan: Message | None  # what the aerators will make of the forecast
    alarms: tuple[Alarm, ...]  # its own, and those of the farm that strike it
    values: dict[str, float]  # log columns and `nh3`; what cannot be believed just now is absent
    age: float | None  # of the last believable DO
    caveat: Message | None  # what must be said beside that DO, or in its place
    minutes_left: float | None  # until critical DO, at the present rate of fall
    forecast: Forecast | None  # None once it is too old, or a reading has disproved it
    ahead: Ahead | None  # the part of it that the verdict answers for
    low: Low | None  # in that part
    twelve_hour_low: Low | None
    is_held: bool | None  # above its warning limit all night, if need be by its aerators; None: nobody can tell
    shortfall: Shortfall | None
    demand: Demand | None
    feed: Feed
    has_turned: bool  # the lowest DO of the last hours is behind it
    cleaning_starts_aerator: bool
    salinity: float
    bounds: dict[str, tuple[float, float]]  # within which `Configure` may change each limit, and the salinity
    probes: tuple[ProbeStatus, ...]
    aerators: tuple[AeratorStatus, ...]

    @property
    def sees_the_night(self) -> bool:
        return bool(self.ahead and self.ahead.sees_the_night)

    @property
    def troubled(self) -> bool:
        return self.level in ("critical", "unknown", "warning")


class FarmStatus(Struct, frozen=True):
    name: str
    time: float
    timezone: str
    poll_seconds: float
    level: Level
    headline: Message
    detail: Message | None  # the ponds or alarms behind the headline
    sees_the_night: bool  # the verdict is on the whole night, and not on the next twelve hours
    ponds: tuple[PondStatus, ...]  # worst first
    worst_pond: str | None  # the first of them; with no trouble, the one that comes closest to its warning limit
    alarms: tuple[Alarm, ...]  # active, or critical and cleared but not yet acknowledged; worst first
    mains: bool | None
