"""Modbus devices that only a configuration can describe: a probe with a profile of one's own, and a wired board."""

import struct
from collections.abc import Callable

from pymodbus import ExcCodes

from gateway.devices.probes.profiles.schema import Profile, Value
from simulator.demo.own_farm.waters import as_sensed
from simulator.farm import BAUD
from simulator.hardware import SimulatedBoard
from simulator.hardware.bus import Slave
from simulator.hardware.contact import Now

MOST_CHANNELS = 64


class ProfileProbe(Slave):
    """It answers as its profile expects, so it cannot show that the profile is right."""

    def __init__(self, profile: Profile, address: int, water: Callable[[], dict[str, float]]) -> None:
        super().__init__(address, BAUD)
        self._profile, self._water = profile, water

    def answer(self, function: int, data: bytes) -> bytes | ExcCodes:
        if function in (6, 16):
            return data[:4]
        asked, sensed = (function, *struct.unpack_from(">HH", data.ljust(4))), as_sensed(self._water())
        for block in (block for block in self._profile.blocks if (block.function, block.start, block.count) == asked):
            registers = bytearray(2 * block.count)
            for quantity, value in block.values.items():
                first = 2 * (value.register - block.start)
                registers[first : first + value.packing.size] = _encoded(value, sensed[quantity])
            return bytes([len(registers)]) + registers
        is_wait = self._profile.trigger and asked == (3, self._profile.trigger.wait_ms_register, 1)
        return b"\2\0\1" if is_wait else ExcCodes.ILLEGAL_ADDRESS


def _encoded(value: Value, number: float) -> bytes:
    raw, size = (number - value.offset) / (value.scale or 1), value.packing.size
    if value.type == "float":
        data = value.packing.pack(max(-1e38, min(1e38, raw)))
    elif value.type == "decimals":
        decimals = 2 if abs(raw) < 300 else 0
        data = _whole(raw * 10**decimals, 2, signed=True) + decimals.to_bytes(2)
    else:
        data = _whole(raw, size, signed=value.type.startswith("int"))
    return bytes(data["ABCD".index(letter)] for letter in value.order) if size == 4 else data


def _whole(number: float, size: int, signed: bool) -> bytes:
    most = 2 ** (8 * size - signed) - 1
    return round(max(-most * signed, min(most, number))).to_bytes(size, signed=signed)


class WiredBoard(SimulatedBoard):
    """Its inputs and registers follow what they are wired to."""

    def __init__(self, address: int, now: Now) -> None:
        super().__init__(address, now, baud=BAUD, channels=MOST_CHANNELS)
        self.bits: dict[int, Callable[[], bool]] = {}
        self.numbers: dict[int, Callable[[], float]] = {}

    def answer(self, function: int, data: bytes) -> bytes | ExcCodes:
        if function in (3, 4) and (number := self.numbers.get(int.from_bytes(data[:2]))):
            return b"\2" + _whole(number(), 2, signed=False)
        for index, bit in self.bits.items() if function == 2 else ():
            self.inputs[index] = bit()
        return super().answer(function, data)
