"""What a profile may say of writing an address and of calibrating. Only the installer's commands read this."""

import struct
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, field

from gateway.config.devices import Address, Register
from gateway.config.fields import Positive, Section
from gateway.core.errors import InputError
from gateway.devices.probes.profiles.schema import Evidence, Order, Profile

HOW_WELL: dict[Evidence, str] = {
    "manual": "is from the maker's manual",
    "third-party": "is from a driver or a copy of the manual, not from the maker",
    "unconfirmed": "is unconfirmed",
}


class Write(Section, frozen=True, kw_only=True):
    evidence: Evidence = "unconfirmed"
    source: str = ""
    register: Register
    function: Literal[6, 16] = 6

    @property
    def how_well(self) -> str:
        source = f" ({self.source})" if self.source else ""
        return f"Register 0x{self.register:04X} {HOW_WELL[self.evidence]}{source}."


class Addressing(Write, frozen=True, kw_only=True):
    high_byte: bool = False
    highest: Address = 247
    baud_register: Register | None = None
    baud_codes: dict[int, Register] = field(default_factory=dict)

    def word(self, address: int) -> int:
        return address << 8 if self.high_byte else address


class Point(Section, frozen=True, kw_only=True):
    standard: Literal["air"] | Annotated[float, Meta(ge=2, le=12)]  # a buffer's pH
    write: Annotated[tuple[Register, ...], Meta(max_length=8)] = ()  # if empty, the standard as a float


class Calibration(Write, frozen=True, kw_only=True):
    """With `command`, the probe is told of each standard while it hangs in it. With `line`, its register holds two
    floats, a gain and an offset. With `offset`, it holds a signed whole number, in steps of `scale`.
    """

    method: Literal["command", "line", "offset"] = "command"
    points: Annotated[tuple[Point, ...], Meta(min_length=1, max_length=3)]
    order: Order = "ABCD"
    scale: Positive = 1
    status_register: Register | None = None  # holds 0 after a calibration that the probe accepts
    settle_seconds: Annotated[float, Meta(gt=0, le=900)] | None = None

    def __post_init__(self) -> None:
        standards = [point.standard for point in self.points]
        most = 1 if self.in_air or self.method == "offset" else 2 if self.method == "line" else 3
        if len(standards) > most or len(set(standards)) < len(standards) or (self.in_air and self.method == "offset"):
            raise ValueError("its points do not suit its method")
        one_register = self.method == "offset" or all(len(point.write) == 1 for point in self.points)
        if self.function == 6 and not one_register:
            raise ValueError("it writes several registers at once, which needs function = 16")

    @property
    def in_air(self) -> bool:
        return any(point.standard == "air" for point in self.points)

    def packed(self, *numbers: float) -> bytes:
        return b"".join(bytes(struct.pack(">f", number)["ABCD".index(at)] for at in self.order) for number in numbers)


W = TypeVar("W", bound=Write)


def addressing_of(profile: Profile) -> Addressing | None:
    return _table(profile, "addressing", profile.addressing, Addressing)


def calibration_of(profile: Profile) -> Calibration | None:
    calibration = _table(profile, "calibration", profile.calibration, Calibration)
    if calibration and not ({"do", "temp"} if calibration.in_air else {"ph"}) <= profile.quantities:
        raise InputError(f"The profile {profile.title!r} calibrates what it does not read: see docs/devices.md.")
    return calibration


def _table(profile: Profile, name: str, table: dict[str, Any] | None, kind: type[W]) -> W | None:
    try:
        return None if table is None else msgspec.convert(table, kind, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"[{name}] of {profile.title!r} cannot be used ({error}): see docs/devices.md.") from None
