"""The tables that describe hardware."""

from typing import Annotated, Literal

from msgspec import Meta

from gateway.config.fields import Name, Positive, Section

Address = Annotated[int, Meta(ge=1, le=254)]


class Probe(Section, frozen=True, kw_only=True):
    model: str
    port: str
    address: Address
    name: Name | None = None
    clean_every_days: Annotated[float, Meta(ge=0)] = 7

    @property
    def label(self) -> str:
        """Unique within its pond."""
        return self.name or f"{self.model}@{self.address}"


class Relay(Section, frozen=True, kw_only=True):
    relay: Literal["tasmota", "shelly", "modbus", "mqtt"]
    topic: str | None = None
    channel: int | None = None
    port: str | None = None
    address: Address | None = None


class Aerator(Relay, frozen=True, kw_only=True):
    name: Name
    kw: Positive | None = None
    schedule: tuple[str, ...] = ()  # daily spans such as "13:00-14:30"
    allow_off_without_timer: bool = False


class Mains(Section, frozen=True, kw_only=True):
    """The input that says whether the grid is there."""

    topic: str | None = None
