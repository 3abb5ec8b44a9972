"""What every relay driver declares, is given, and can be asked."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from importlib import import_module

from msgspec import Struct

from gateway.config.devices import Relay
from gateway.devices.connections import Connections


class RelayState(Struct, frozen=True):
    """A relay's own word on its load, whichever way it is wired."""

    running: bool | None  # None when the relay cannot be reached
    timer_verified: bool = False
    watts: float | None = None
    remark: str = ""  # something for the installer to put right
    tripped: bool = False  # it cut the load to protect it
    rebooted: bool = False  # the load is off because the relay has restarted


class Load(Struct, frozen=True):
    """An aerator or the siren."""

    name: str
    relay: Relay
    lease_seconds: float | None  # None for a siren, which is safe when off and gets no timer
    off_without_timer: bool
    read_only: bool = False  # change no setting
    on_device: Sequence[Relay] = ()  # the aerators on the same device, itself included


Report = Callable[[RelayState], None]


class Driver(ABC):
    needs: tuple[str, ...] = ("topic",)  # the keys that say where the relay is
    first_channel = 1
    has_timer = True
    one_wiring = False  # the timers of all its channels work in the same direction

    def __init__(self, load: Load, connections: Connections, report: Report) -> None:
        self.load, self.relay, self.report = load, load.relay, report
        self.channel = self.channel_of(load.relay)

    @classmethod
    def channel_of(cls, relay: Relay) -> int:
        return cls.first_channel if relay.channel is None else relay.channel

    @classmethod
    def contact(cls, relay: Relay) -> Hashable:
        """What tells the contacts of one device apart."""
        return cls.channel_of(relay)

    @classmethod
    def topics(cls, relay: Relay) -> tuple[list[str], list[str]]:
        """The topic filters that the device itself reads, and those that it writes."""
        return [], []

    @abstractmethod
    def start(self) -> None:
        """Ask for the relay's state, and see to its timer."""

    @abstractmethod
    def switch(self, off_seconds: float | None) -> None:
        """Run the load, or rest it for this long. A report follows, also when "off" is refused for want of a timer."""

    @property
    def busy(self) -> bool:
        return False

    def stop(self) -> None:  # noqa: B027
        """Hear no more."""


def driver_of(relay: Relay) -> type[Driver]:
    driver: type[Driver] = import_module(f"gateway.devices.relays.{relay.relay}").RelayDriver
    return driver
