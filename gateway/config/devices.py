"""The tables that describe hardware."""

from pathlib import PurePath
from typing import Annotated, Literal, NamedTuple
from urllib.parse import urlsplit

from msgspec import Meta, structs

from gateway.config.fields import Name, Positive, Section

Address = Annotated[int, Meta(ge=1, le=255)]
Baud = Literal[1200, 2400, 4800, 9600, 19200, 38400, 57600, 115200]
Parity = Literal["none", "even", "odd"]
Port = Annotated[str, Meta(pattern=r"\A[^\x00-\x1f]+\Z")]
Topic = Annotated[str, Meta(max_length=200, pattern=r"\A[^+#\x00-\x1f\x7f-\x9f]+\Z")]
JsonPath = Annotated[str, Meta(max_length=200)]
Interval = Annotated[float, Meta(ge=1, le=1200)]
Register = Annotated[int, Meta(ge=0, le=0xFFFF)]
Factor = Annotated[float, Meta(ge=-1e6, le=1e6)]
Quantity = Literal[
    "do", "temp", "ph", "ammonia", "ammonium", "salinity", "turbidity",
    "light", "wind", "air_temp", "pressure", "humidity", "rain",
]  # fmt: skip

MODBUS_TCP_PORT = 502
COMMON_LEVELS = {"up", "event", "state", "sensor", "status"}  # of topics; they do not tell devices apart


class BridgePlace(NamedTuple):
    host: str
    port: int
    passes_rtu: bool


def bridge_of(port: str) -> BridgePlace | None:
    """None for a serial port."""
    if "://" not in port:
        return None
    try:
        url = urlsplit(port)
        number = url.port or {"tcp": MODBUS_TCP_PORT}.get(url.scheme)
        if url.scheme in ("tcp", "rtu+tcp") and url.hostname and number and not (url.path.strip("/") or url.username):
            return BridgePlace(url.hostname, number, url.scheme == "rtu+tcp")
    except ValueError:
        pass
    raise ValueError('a port on the network is written like "tcp://192.168.1.7:502" or "rtu+tcp://192.168.1.7:4196"')


class Wired(Section, frozen=True, kw_only=True):
    """How a Modbus device is spoken to. What is left out is as its maker ships it."""

    port: Port | None = None
    baud: Baud | None = None
    parity: Parity | None = None
    stop_bits: Literal[1, 2] | None = None
    timeout_seconds: Annotated[float, Meta(ge=0.02, le=3)] | None = None
    gap_seconds: Annotated[float, Meta(ge=0, le=1)] = 0  # extra silence before each request

    def __post_init__(self) -> None:
        bridge_of(self.port or "")


class Value(Section, frozen=True, kw_only=True):
    """Where a probe on MQTT has one of its numbers."""

    path: JsonPath = ""  # empty if the message is the number itself
    topic: Topic | None = None  # None for the probe's
    unit: str | None = None
    scale: Factor = 1
    offset: Factor = 0


class Probe(Wired, frozen=True, kw_only=True):
    name: Name | None = None
    clean_every_days: Annotated[float, Meta(ge=0)] = 7
    # On Modbus, with `port`:
    model: str | None = None  # a shipped profile's name, or the path of one's own .toml
    address: Address | None = None
    # On MQTT:
    topic: Topic | None = None
    values: dict[Quantity, JsonPath | Value] | None = None
    every_seconds: Interval | None = None
    time: JsonPath | None = None  # where a message says when it was measured, if not in one of the usual places
    broker: Name | None = None  # None for [mqtt]
    corrected: bool = False  # its mg/L already allows for salinity and altitude

    def __post_init__(self) -> None:
        super().__post_init__()
        on_mqtt = self.topic or (self.values and not self.port)
        modbus, mqtt = ["model", "port", "address"], ["topic", "values", "every_seconds"]
        kind, needed = ("MQTT", mqtt) if on_mqtt else ("Modbus", modbus)
        unused = modbus if on_mqtt else [*mqtt, "time", "broker", "corrected"]
        for key in (*needed, *unused):
            if bool(getattr(self, key)) != (key in needed):
                fix = f"needs `{key}`; add it" if key in needed else f"does not use `{key}`; remove it"
                raise ValueError(f"a probe on {kind} {fix}")

    @property
    def label(self) -> str:
        """Unique within its pond."""
        if self.name or not self.topic:
            return self.name or f"{PurePath(str(self.model)).stem}@{self.address}"
        levels = [level for level in self.topic.split("/") if level and level.lower() not in COMMON_LEVELS]
        return levels[-1] if levels else "probe"

    @property
    def topics(self) -> list[str]:
        others = [value.topic for value in (self.values or {}).values() if isinstance(value, Value)]
        return [topic for topic in dict.fromkeys([self.topic, *others]) if topic]


class Input(Wired, frozen=True, kw_only=True):
    """Something that is on or off: the grid, or an aerator that turns."""

    invert: bool = False
    above: Factor | None = None  # it gives a number, and is on above this
    # On Modbus, with `port`:
    address: Address | None = None
    input: Annotated[int, Meta(ge=1, le=64)] = 1
    register: Register | None = None  # in place of `input`, for a number
    function: Literal[3, 4] = 3  # that reads the register
    # On MQTT:
    topic: Topic | None = None
    state_key: JsonPath = "state"  # where the state is, if it comes as JSON
    every_seconds: Interval | None = None  # None if it speaks only when it changes
    availability_topic: Topic | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.topic and self.port:
            raise ValueError("an input is either an MQTT `topic` or a Modbus `port`; remove one of the two")
        if not self.topic and (self.register is None) != (self.above is None):
            raise ValueError("a `register` holds a number, and `above` says when that counts as on; give both")


class Mains(Input, frozen=True, kw_only=True):
    """On while the grid is there."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.topic or self.port):
            raise ValueError("the mains input is either an MQTT `topic` or a Modbus `port`; give one of the two")


class Relay(Wired, frozen=True, kw_only=True):
    relay: Literal["tasmota", "shelly", "modbus", "mqtt"]  # each is a module of devices/relays/
    topic: Topic | None = None
    channel: Annotated[int, Meta(ge=0, le=32)] | None = None  # as the device numbers them: Shelly from 0, others from 1
    address: Address | None = None
    normally_closed: bool = False  # the load runs while the relay is released; a file must state it for an aerator
    # Only for relay = "mqtt":
    state_topic: Topic | None = None
    availability_topic: Topic | None = None  # for a relay that publishes its state only when it changes
    state_key: JsonPath = "state"  # where the state is, if it comes as JSON
    state_on: str = "ON"
    state_off: str = "OFF"
    payload_on: str = "ON"
    payload_off: str = "OFF"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.topic and self.topic == self.state_topic:
            raise ValueError("a command would pass for its own confirmation; give the relay's own `state_topic`")

    @property
    def contact(self) -> str:
        """Which relay this is, whatever its load is called."""
        return f"{self.topic or self.port} {self.address} {self.channel}"


class Aerator(Relay, frozen=True, kw_only=True):
    name: Name
    kw: Positive | None = None
    schedule: tuple[str, ...] = ()  # daily spans such as "13:00-14:30"
    allow_off_without_timer: bool = False
    metered: bool = True  # false where the relay's meter sees only a contactor's coil
    feedback: Input | None = None  # on while it turns
    on_generator: bool = True  # false where the wiring keeps it from running on the generator

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.feedback and not (self.feedback.topic or self.feedback.port):
            if not self.port:
                raise ValueError("`feedback` is either an MQTT `topic` or a Modbus `port`; give one of the two")
            board = {
                key: getattr(self.feedback, key) or getattr(self, key) for key in (*Wired.__struct_fields__, "address")
            }
            structs.force_setattr(self, "feedback", structs.replace(self.feedback, **board))
