"""Modbus on the wire: wrapping a request, and finding replies in whatever has been heard. There is no I/O here.

A request or reply is a function code and its data. RTU puts an address before it and a checksum after it; Modbus TCP
puts a header before it.
"""

import struct
from functools import lru_cache, reduce
from typing import Protocol

READ_COILS, READ_INPUTS, READ_REGISTERS = 1, 2, 3
WRITE_COIL, WRITE_REGISTER, ECHO_TEST, WRITE_REGISTERS = 5, 6, 8, 16
EXCEPTION = 0x80  # added to the function code of a refusal

Frame = tuple[int | None, bytes]  # the address and the reply; no address if it is known to answer another request
CRC_TABLE = [reduce(lambda crc, _: crc >> 1 ^ 0xA001 * (crc & 1), range(8), byte) for byte in range(256)]
TCP_HEADER = struct.Struct(">HHHB")  # transaction, protocol 0, length, address


class Framing(Protocol):
    def wrap(self, address: int, request: bytes) -> bytes: ...

    def unwrap(self, heard: bytes) -> tuple[list[Frame], int]:
        """The whole frames among the bytes heard since the last `wrap`, and how many bytes belong to none."""


def crc(data: bytes) -> int:
    """It is 0 for a frame that ends in its own checksum."""
    value = 0xFFFF
    for byte in data:
        value = value >> 8 ^ CRC_TABLE[(value ^ byte) & 0xFF]
    return value


@lru_cache(maxsize=2048)  # a farm asks the same few things all day
def _rtu_frame(address: int, request: bytes) -> bytes:
    frame = bytes([address]) + request
    return frame + crc(frame).to_bytes(2, "little")


def reply_size(request: bytes) -> int:
    function, count = request[0], int.from_bytes(request[3:5])
    return 2 + (count + 7) // 8 if function <= READ_INPUTS else 2 + 2 * count if function < WRITE_COIL else 5


def answers(reply: bytes, request: bytes) -> bool:
    if reply[0] == request[0] | EXCEPTION:
        return len(reply) == 2
    if request[0] >= WRITE_COIL:
        return reply == request[:5]
    return reply[0] == request[0] and len(reply) == reply_size(request) == reply[1] + 2


class Rtu:
    """A frame is found by its checksum, so stray bytes around it do no harm."""

    def __init__(self) -> None:
        self._sent = b""
        self._echoes = False  # some adapters hear their own requests

    def wrap(self, address: int, request: bytes) -> bytes:
        self._sent = _rtu_frame(address, request)
        return self._sent

    def unwrap(self, heard: bytes) -> tuple[list[Frame], int]:
        # The reply to a write can be the same as its echo, so only a read can show whether there is one.
        if self._sent[1] < WRITE_COIL:
            self._echoes = self._sent in heard
        if self._echoes:
            heard = heard.replace(self._sent, b"", 1)
        frames: list[Frame] = []
        start, noise = 0, len(heard)
        while start + 5 <= len(heard):
            function = heard[start + 1]
            size = 5 if function & EXCEPTION else 5 + heard[start + 2] if function < WRITE_COIL else 8
            frame = heard[start : start + size]
            if len(frame) == size and not crc(frame):
                frames.append((frame[0], frame[1:-2]))
                start, noise = start + size, noise - size
            else:
                start += 1
        return frames, noise


class Tcp:
    """Each request has a number, which its reply repeats."""

    def __init__(self) -> None:
        self._transaction = 0

    def wrap(self, address: int, request: bytes) -> bytes:
        self._transaction = self._transaction % 0xFFFF + 1
        return TCP_HEADER.pack(self._transaction, 0, len(request) + 1, address) + request

    def unwrap(self, heard: bytes) -> tuple[list[Frame], int]:
        frames: list[Frame] = []
        while len(heard) > TCP_HEADER.size:
            transaction, protocol, length, address = TCP_HEADER.unpack_from(heard)
            if protocol or not 3 <= length <= len(heard) - 6:
                break
            frames.append((address if transaction == self._transaction else None, heard[TCP_HEADER.size : 6 + length]))
            heard = heard[6 + length :]
        return frames, len(heard)
