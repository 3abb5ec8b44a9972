"""Everything that can happen to the controller."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from gateway.core.alarms import AlarmKind
from gateway.core.commands import Command
from gateway.core.forecast import Forecast
from gateway.core.message import Message


class ProbeTraits(Struct, frozen=True):
    """What the controller has to know of a probe before its first reading."""

    quantities: frozenset[str]
    source: str  # the port, bridge or broker that its readings come through; probes that share it fail together
    interval: float  # seconds from one reading to the next
    ion_selective: bool = False
    corrects_itself: bool = False  # its DO is taken as it comes, whatever the pond's salinity


FarmTraits = Mapping[tuple[str | None, str], ProbeTraits]  # by pond (None for weather sensors) and probe


class Reading(Struct, frozen=True):
    """What one probe measured, in the log's units, with DO already corrected for salinity and altitude.

    Keys are log columns, where `ammonia` is total ammonia, or `ammonium` for a probe that senses NH4-N alone.
    """

    pond: str | None  # None for the farm's weather sensors
    probe: str  # its label, which names its source
    values: dict[str, float]
    time: float  # when it was measured, on the monotonic clock
    at_ceiling: bool = False  # its DO is at the top of its range, where the water may hold more


class ProbeFailed(Struct, frozen=True):
    """A reading that was due did not come. A probe that just falls silent is found by its `interval`."""

    pond: str | None
    probe: str
    cause: Literal["silent", "garbled", "refused", "stale", "port"]  # stale: from a bridge's cache


class RelayReport(Struct, frozen=True):
    """What a relay itself last said. It follows every `Switch`, and any change that the relay announces."""

    pond: str
    aerator: str
    on: bool | None  # None when the relay cannot be reached
    timer_verified: bool = False  # its dead-man timer was set and read back since it last connected
    watts: float | None = None
    turning: bool | None = None  # by a contactor's auxiliary contact or a current sensor, where there is one
    tripped: bool = False  # the relay cut the motor to protect it, and a person must reset it
    rebooted: bool = False  # it is off because it has just restarted, not because somebody switched it


class MainsReport(Struct, frozen=True):
    present: bool | None  # None once the last word is too old to count


class Health(Struct, frozen=True):
    """A part of the gateway reports a problem, or with None that it works again."""

    part: AlarmKind
    problem: Message | None


class FailedProofs(Struct, frozen=True):
    """All the devices that the installer found faulty, and that nobody has proved or configured anew since."""

    found: Mapping[str | None, Mapping[str, str]]  # by pond (None for the farm's own) and device


class SirenTest(Struct, frozen=True):
    """An installer wants to hear the siren."""


class Shutdown(Struct, frozen=True):
    """The daemon is about to stop."""


Event = (
    Reading
    | ProbeFailed
    | RelayReport
    | MainsReport
    | Forecast
    | Health
    | FailedProofs
    | SirenTest
    | Shutdown
    | Command
)
