"""Everything that the controller can ask for. A mere state, such as an `Alarm`, means: tell people of it."""

from zlib import crc32

from msgspec import Struct

from gateway.core.alarms import Alarm
from gateway.core.commands import Command, Record
from gateway.core.forecast import Forecast
from gateway.core.message import Message
from gateway.core.status import AeratorStatus, Feed


class Switch(Struct, frozen=True):
    """Start an aerator, or rest it for a while. Repeated for as long as it is wanted; there is no plain "off"."""

    pond: str
    aerator: str
    off_seconds: float | None = None  # None starts it; otherwise the relay must start it by itself after this long

    @property
    def on(self) -> bool:
        return self.off_seconds is None


class Siren(Struct, frozen=True):
    on: bool


class Sample(Struct, frozen=True, tag=True):
    """One row of the log: what a round of polls found in a pond. What could not be believed is absent."""

    pond: str
    time: float
    values: dict[str, float]


class Reforecast(Struct, frozen=True):
    """A pond's forecast no longer fits its readings, or the aerators that can run."""

    pond: str
    working_share: float


class Reply(Struct, frozen=True):
    command: Command
    accepted: bool
    message: Message
    probe_do: float | None = None  # what the probe itself read, where a handheld check was compared with it
    entry: str | None = None  # the id of an accepted `Record`

    def entry_id(self, given: float) -> str:
        """Release 0.1.0 stored none."""
        return self.entry or f"{crc32(f'{given} {self.command.pond}'.encode()):08x}"

    def done_at(self, given: float) -> float:
        """Staff may give an entry an earlier time. A later one is only a watch that is ahead."""
        stated = self.command.time if self.accepted and isinstance(self.command, Record) else None
        return min(given, stated or given)


Action = Switch | Siren | Sample | Alarm | AeratorStatus | Reply | Forecast | Reforecast | Feed
