"""What every relay driver is given, and what it can be asked."""

from collections.abc import Callable
from typing import Protocol

from msgspec import Struct

from gateway.config.devices import Relay


class Sighting(Struct, frozen=True):
    """A relay's own word on its load, whichever way it is wired."""

    running: bool | None  # None when the relay cannot be reached
    timer_verified: bool = False
    watts: float | None = None
    remark: str = ""  # something for the installer to put right


class Duty(Struct, frozen=True):
    name: str
    relay: Relay
    report: Callable[[Sighting], None]
    lease_seconds: float | None  # None for a siren, which is safe when off and gets no timer
    off_without_timer: bool
    look_only: bool = False  # change no setting


class Driver(Protocol):
    def start(self) -> None:
        """Ask for the relay's state, and see to its timer."""

    def switch(self, off_seconds: float | None) -> None:
        """Run the load, or rest it for this long. A report follows, also when "off" is refused for want of a timer."""
