"""The tables that describe hardware."""

from pathlib import PurePath
from typing import Annotated, Literal

from msgspec import Meta

from gateway.config.fields import Name, Positive, Section

Address = Annotated[int, Meta(ge=1, le=254)]
Baud = Literal[1200, 2400, 4800, 9600, 19200, 38400, 57600, 115200]
Parity = Literal["none", "even", "odd"]
Port = Annotated[str, Meta(pattern=r"\A[^\x00-\x1f]+\Z")]
Topic = Annotated[str, Meta(max_length=200, pattern=r"\A[^+#\x00-\x1f\x7f-\x9f]+\Z")]


class Wired(Section, frozen=True, kw_only=True):
    """How a device on RS485 is spoken to. What is left out is as its maker ships it."""

    baud: Baud | None = None
    parity: Parity | None = None
    stop_bits: Literal[1, 2] | None = None
    timeout_seconds: Annotated[float, Meta(ge=0.02, le=3)] = 0.5
    gap_seconds: Annotated[float, Meta(ge=0, le=1)] = 0  # extra silence before each request


class Probe(Wired, frozen=True, kw_only=True):
    model: str  # a shipped profile's name, or the path of one's own .toml
    port: Port
    address: Address
    name: Name | None = None
    clean_every_days: Annotated[float, Meta(ge=0)] = 7

    @property
    def label(self) -> str:
        """Unique within its pond."""
        return self.name or f"{PurePath(self.model).stem}@{self.address}"


class Relay(Wired, frozen=True, kw_only=True):
    relay: Literal["tasmota", "shelly", "modbus", "mqtt"]  # each is a module of devices/relays/
    topic: Topic | None = None
    channel: Annotated[int, Meta(ge=0, le=32)] | None = None  # as the device numbers them: Shelly from 0, others from 1
    port: Port | None = None
    address: Address | None = None
    normally_closed: bool = False  # the load runs while the relay is released
    # Only for relay = "mqtt":
    state_topic: Topic | None = None
    availability_topic: Topic | None = None  # for a relay that publishes its state only when it changes
    state_key: str = "state"  # where the state is, if it comes as JSON
    state_on: str = "ON"
    state_off: str = "OFF"
    payload_on: str = "ON"
    payload_off: str = "OFF"

    def __post_init__(self) -> None:
        if self.topic and self.topic == self.state_topic:
            raise ValueError("a command would pass for its own confirmation; give the relay's own `state_topic`")


class Aerator(Relay, frozen=True, kw_only=True):
    name: Name
    kw: Positive | None = None
    schedule: tuple[str, ...] = ()  # daily spans such as "13:00-14:30"
    allow_off_without_timer: bool = False
    metered: bool = True  # false where the relay's meter sees only a contactor's coil


class Mains(Wired, frozen=True, kw_only=True):
    """The input that says whether the grid is there."""

    topic: Topic | None = None
    state_key: str = "state"  # where the state is, if it comes as JSON
    port: Port | None = None
    address: Address = 1
    input: Annotated[int, Meta(ge=1, le=64)] = 1
    invert: bool = False  # the input is on during a power cut

    def __post_init__(self) -> None:
        if (self.topic is None) == (self.port is None):
            raise ValueError("the mains input is either an MQTT `topic` or a Modbus `port`; give one of the two")
