"""What a profile file may say, and how its registers become numbers."""

import math
import struct
from functools import cached_property
from typing import Annotated, Any, Literal

from msgspec import Meta, field

from gateway.config.devices import Address, Baud, Factor, Parity, Quantity, Register
from gateway.config.fields import Positive, Section
from gateway.devices.modbus.port import Station

Sensed = Quantity | Literal["saturation"]
# "decimals" is a whole number followed by a register that says how many of its digits are decimals.
FORMATS = {"uint16": ">H", "int16": ">h", "uint32": ">I", "int32": ">i", "float": ">f", "decimals": ">hH"}
MOST_DECIMALS = 6
Evidence = Literal["manual", "third-party", "unconfirmed"]
Order = Literal["ABCD", "CDAB", "BADC", "DCBA"]  # of four bytes on the wire; A is the highest


class Value(Section, frozen=True, kw_only=True, dict=True):
    register: Register
    type: Literal["uint16", "int16", "uint32", "int32", "float", "decimals"]
    order: Order = "ABCD"
    scale: Factor = 1
    offset: Factor = 0

    @cached_property
    def packing(self) -> struct.Struct:
        return struct.Struct(FORMATS[self.type])

    def decode(self, data: bytes, first: int = 0) -> float:
        if self.order != "ABCD" and self.packing.size == 4:
            data, first = bytes(data[first + self.order.index(letter)] for letter in "ABCD"), 0
        numbers: tuple[float, ...] = self.packing.unpack_from(data, first)
        if self.type != "decimals":
            return numbers[0] * self.scale + self.offset
        return numbers[0] / 10 ** numbers[1] * self.scale + self.offset if numbers[1] <= MOST_DECIMALS else math.nan


class Block(Section, frozen=True, kw_only=True):
    """The registers that one request reads."""

    start: Register
    count: Annotated[int, Meta(ge=1, le=64)]
    function: Literal[3, 4] = 3
    values: Annotated[dict[Sensed, Value], Meta(min_length=1)]

    def __post_init__(self) -> None:
        for quantity, value in self.values.items():
            if not self.start <= value.register <= self.start + self.count - value.packing.size // 2:
                raise ValueError(f"the register of `{quantity}` is not among those read; change `start` or `count`")

    def decode(self, data: bytes) -> dict[str, float]:
        """NaN and infinity are left out."""
        numbers: dict[str, float] = {}
        for quantity, value in self.values.items():
            if math.isfinite(number := value.decode(data, 2 * (value.register - self.start))):
                numbers[quantity] = round(float(number), 5)
        return numbers


class Trigger(Section, frozen=True, kw_only=True):
    """A write that starts each measurement."""

    register: Register
    value: Register
    function: Literal[6, 16] = 16
    wait_seconds: Annotated[float, Meta(ge=0, le=2)] = 0.5
    wait_ms_register: Register | None = None  # where the probe says how long it needs


class Profile(Section, frozen=True, kw_only=True):
    title: str
    evidence: Evidence = "unconfirmed"
    source: str = ""
    note: str = ""
    address: Address = 1  # as shipped
    baud: Baud = 9600
    parity: Parity = "none"
    stop_bits: Literal[1, 2] = 1
    do_ceiling: Positive | None = None
    ion_selective: bool = False
    trigger: Trigger | None = None
    # See `upkeep`. The daemon has no use for them, so a mistake in them never stops it.
    addressing: dict[str, Any] | None = None
    calibration: dict[str, Any] | None = None
    blocks: Annotated[tuple[Block, ...], Meta(min_length=1, max_length=8)] = field(name="read")

    def __post_init__(self) -> None:
        named = [quantity for block in self.blocks for quantity in block.values]
        if twice := [quantity for quantity in named if named.count(quantity) > 1]:
            raise ValueError(f"`{twice[0]}` is read twice; keep one")
        if "saturation" in named and "temp" not in named:
            raise ValueError("`saturation` cannot be turned into mg/L without `temp`; add its register")

    @property
    def quantities(self) -> frozenset[str]:
        """The keys of its readings."""
        return frozenset("do" if name == "saturation" else name for block in self.blocks for name in block.values)

    def station(self, address: int) -> Station:
        return Station(address, self.baud, self.parity, self.stop_bits)
