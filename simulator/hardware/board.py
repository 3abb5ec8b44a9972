"""The Waveshare Modbus RTU relay board, with the digital inputs that some of its models have."""

import struct
import time

from pymodbus import ExcCodes
from pymodbus.pdu import pack_bitstring

from simulator.hardware.bus import Slave
from simulator.hardware.contact import Contact, Now

PLAIN, FLASH_ON, FLASH_OFF = 0, 2, 4  # the high byte of a coil's address
ADDRESS_REGISTER = b"\x40\x00"


class SimulatedBoard(Slave):
    """`relays[0]` is channel 1. Whether a plain write ends a flash is unconfirmed, so either can be had.

    A `latching` one, as model (C) is, keeps its relays as they are without power. `feedback` wires inputs to the
    auxiliary contacts of the channels' contactors, and `registers` holds what a current sensor would give.
    """

    def __init__(
        self,
        address: int = 1,
        now: Now = time.monotonic,
        normally_closed: bool = False,
        baud: int = 9600,
        channels: int = 8,
    ) -> None:
        super().__init__(address, baud)
        self.relays = [Contact(now, normally_closed) for _ in range(channels)]
        self.inputs = [False] * channels
        self.knows_flash = True
        self.write_ends_flash = True
        self.latching = self.feedback = False
        self.registers = [0] * 8

    def power_cycle(self) -> None:
        for relay in self.relays:
            relay.set(self.latching and relay.on)

    def answer(self, function: int, data: bytes) -> bytes | ExcCodes:
        if function in (3, 6) and data[:2] == ADDRESS_REGISTER:
            self.address = int.from_bytes(data[2:]) if function == 6 else self.address
            return data if function == 6 else struct.pack(">BH", 2, self.address)
        if function not in (1, 2, 5) and not (function in (3, 4) and any(self.registers)):
            return ExcCodes.ILLEGAL_FUNCTION
        start, value = struct.unpack(">HH", data)
        if function == 5:
            return self._write(start >> 8, start & 0xFF, value) or data
        if function > 2:
            registers = self.registers[start : start + value]
            fits = len(registers) == value
            return struct.pack(f">B{value}H", 2 * value, *registers) if fits else ExcCodes.ILLEGAL_ADDRESS
        inputs = [relay.running for relay in self.relays] if self.feedback else self.inputs
        bits = [relay.on for relay in self.relays] if function == 1 else inputs
        if start + value > len(bits):
            return ExcCodes.ILLEGAL_ADDRESS
        return bytes([(value + 7) // 8]) + pack_bitstring(bits[start : start + value])

    def _write(self, kind: int, index: int, value: int) -> ExcCodes | None:
        if index >= len(self.relays) or kind not in ((PLAIN, FLASH_ON, FLASH_OFF) if self.knows_flash else (PLAIN,)):
            return ExcCodes.ILLEGAL_ADDRESS
        relay = self.relays[index]
        on = relay.on
        if kind != PLAIN and 0 < value <= 0x7FFF:
            relay.set(kind == FLASH_ON, value / 10)
        elif kind != PLAIN or value not in (0xFF00, 0x0000, 0x5500):
            return ExcCodes.ILLEGAL_VALUE
        elif self.write_ends_flash or relay.timer is None:
            relay.set(not on if value == 0x5500 else bool(value))
        return None
