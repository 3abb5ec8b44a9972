"""A request and its reply, whatever the wire does in between. The wire is an `Adapter` or a `Bridge`."""

import struct
import time
from abc import ABC, abstractmethod
from typing import Literal

from msgspec import Struct

from gateway.config.devices import Parity, Wired
from gateway.devices.modbus.frames import (
    EXCEPTION,
    READ_REGISTERS,
    WRITE_COIL,
    WRITE_REGISTERS,
    Framing,
    answers,
    reply_size,
)

Cause = Literal["silent", "garbled", "refused", "stale", "port"]

LONGEST_DRAIN_SECONDS = 0.25  # a device that babbles for ever must not hold the bus
MOST_BYTES = 600  # two of the longest frames, and an echo
STRAY_BYTES = 3  # so few are no attempt at a reply
NO_DEVICE_BEHIND_BRIDGE = (0x0A, 0x0B)  # exception codes

IN_USE = "in use by another program"
ADVICE: dict[Cause, str] = {
    "silent": "No answer: check its power, its A and B wires, and its address and speed (`pondcast scan` finds them).",
    "garbled": "Its answers make no sense: check `model`, the cable, and that no other device has its address.",
    "refused": "It answers, but refuses the request: check `model` or `channel`.",
    "stale": "Its answers are old ones: check the device, and switch off the bridge's storage (cache) mode.",
    "port": "Its port cannot be used.",
}


class BusError(Exception):
    def __init__(self, cause: Cause) -> None:
        super().__init__(cause)
        self.cause: Cause = cause


class Station(Struct, frozen=True):
    """Where a device is on its bus, and how it speaks."""

    address: int
    baud: int = 9600
    parity: Parity = "none"
    stop_bits: int = 1
    timeout_seconds: float | None = None  # None for what is usual on its port
    gap_seconds: float = 0

    def configured(self, wired: Wired) -> "Station":
        line = wired.baud or self.baud, wired.parity or self.parity, wired.stop_bits or self.stop_bits
        return Station(self.address, *line, wired.timeout_seconds, wired.gap_seconds)


class Master(ABC):
    """What can be asked of the devices on one bus."""

    path: str

    @abstractmethod
    def ask(self, station: Station, request: bytes) -> bytes: ...

    def registers(self, station: Station, start: int, count: int, function: int = READ_REGISTERS) -> bytes:
        return self.read(station, struct.pack(">BHH", function, start, count))[2:]

    def bit(self, station: Station, function: int, index: int) -> bool:
        """A coil or an input. Read with its seven neighbours, the only request that every board's manual shows."""
        return bool(self.read(station, struct.pack(">BHH", function, index - index % 8, 8))[2] >> index % 8 & 1)

    def write(self, station: Station, function: int, address: int, value: int | bytes) -> None:
        """Bytes may fill several registers, with function 16."""
        data = value.to_bytes(2) if isinstance(value, int) else value
        sizes = struct.pack(">HB", len(data) // 2, len(data)) if function == WRITE_REGISTERS else b""
        self.ask(station, struct.pack(">BH", function, address) + sizes + data)

    def read(self, station: Station, request: bytes) -> bytes:
        return self.ask(station, request)


class Port(Master):
    """Opens on first use and again after every failure. For one thread at a time."""

    timeout_seconds: float
    quiet_seconds: float  # a frame has ended after this much silence
    retries: int  # after a reply that is garbled or stale

    def __init__(self, path: str, framing: Framing) -> None:
        self.path, self._framing = path, framing
        self.problem: str | None = None  # why it cannot be used, with the fix
        self._unanswered: set[int] = set()

    @abstractmethod
    def open(self) -> None:
        """Like `_send` and `_receive`, it fails by setting `problem` and raising `BusError("port")`."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _send(self, station: Station, frame: bytes) -> None:
        """Throw away what has been heard so far, and send."""

    @abstractmethod
    def _receive(self, seconds: float) -> bytes:
        """Whatever comes first, or nothing."""

    @abstractmethod
    def _note(self, address: int, answered: bool) -> None:
        """How the last request ended."""

    def ask(self, station: Station, request: bytes) -> bytes:
        retries = self.retries
        while True:
            try:
                reply = self._exchange(station, request)
            except BusError as error:
                if error.cause not in ("garbled", "stale") or not retries:
                    raise
                retries -= 1
                continue
            if station.address not in self._unanswered or request[0] >= WRITE_COIL:
                return reply
            # The reply to a read does not say what was asked, so this may answer the request that went unanswered.
            # Let the line empty, and ask again.
            self._unanswered.remove(station.address)
            quiet = station.timeout_seconds or self.timeout_seconds
            deadline = time.monotonic() + quiet + LONGEST_DRAIN_SECONDS
            while self._receive(quiet) and time.monotonic() < deadline:
                pass

    def _exchange(self, station: Station, request: bytes) -> bytes:
        if station.gap_seconds:
            time.sleep(station.gap_seconds)
        self._send(station, self._framing.wrap(station.address, request))
        try:
            reply = self._await_reply(station, request)
            if reply[0] & EXCEPTION and reply[1] in NO_DEVICE_BEHIND_BRIDGE:
                raise BusError("silent")
        except BusError:
            self._unanswered.add(station.address)
            self._note(station.address, answered=False)
            raise
        self._note(station.address, answered=True)
        if reply[0] & EXCEPTION:
            raise BusError("refused")
        return reply

    def _await_reply(self, station: Station, request: bytes) -> bytes:
        wait = station.timeout_seconds or self.timeout_seconds
        deadline, heard = time.monotonic() + wait, b""
        cause: Cause = "silent"
        while wait > 0 and (more := self._receive(wait)):
            heard = (heard + more)[-MOST_BYTES:]
            frames, noise = self._framing.unwrap(heard)
            for address, reply in frames:
                if address == station.address and answers(reply, request):
                    return reply
            cause = self._cause_of_wrong_reply(station, [address for address, _ in frames], noise)
            wait = deadline - time.monotonic()
            if noise >= reply_size(request) + 3:
                wait = min(wait, self.quiet_seconds)
        raise BusError(cause)

    def _cause_of_wrong_reply(self, station: Station, addresses: list[int | None], noise: int) -> Cause:
        return "garbled" if noise > STRAY_BYTES or station.address in addresses else "silent"
