"""One RS485 adapter: a request and its answer, whatever the wire does in between."""

import errno
import os
import struct
import termios
import time
from contextlib import suppress
from typing import Literal

import minimalmodbus
import serial
from msgspec import Struct

from gateway.config.devices import Parity, Wired

Cause = Literal["silent", "garbled", "refused", "port"]

READ_COILS, READ_INPUTS, READ_REGISTERS, WRITE_COIL, WRITE_REGISTER, WRITE_REGISTERS = 1, 2, 3, 5, 6, 16
PARITIES = {"none": serial.PARITY_NONE, "even": serial.PARITY_EVEN, "odd": serial.PARITY_ODD}
# USB adapters hand bytes over in bursts up to 16 ms apart; a frame has ended only after longer than that.
QUIET_SECONDS = 0.03
LONGEST_DRAIN_SECONDS = 0.25  # a device that babbles for ever must not hold the bus


IN_USE = "in use by another program"
ADVICE: dict[Cause, str] = {
    "silent": "No answer: check its power, its A and B wires, and its address and speed (`pondcast scan` finds them).",
    "garbled": "Its answers make no sense: check `model`, the cable, and that no other device has its address.",
    "refused": "It answers, but refuses the request: check `model` or `channel`.",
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
    timeout_seconds: float = 0.5
    gap_seconds: float = 0

    def configured(self, wired: Wired) -> "Station":
        line = wired.baud or self.baud, wired.parity or self.parity, wired.stop_bits or self.stop_bits
        return Station(self.address, *line, wired.timeout_seconds, wired.gap_seconds)


class Wire(serial.Serial):
    """Remembers the last exchange, since minimalmodbus does not show what it rejected."""

    sent = heard = b""

    def write(self, data: bytes) -> int | None:  # type: ignore[override]
        self.sent, self.heard = data, b""
        return super().write(data)

    def read(self, size: int = 1) -> bytes:
        data = super().read(size)
        self.heard += data
        return data


class Port:
    """Opens on first use and again after every failure. For one thread at a time."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.problem: str | None = None  # why it cannot be used, with the fix
        self.echoes = False  # some adapters hear their own requests
        self._master: minimalmodbus.Instrument | None = None
        self._unanswered: set[int] = set()

    def open(self) -> minimalmodbus.Instrument:
        if self._master is None:
            try:
                wire = Wire(self.path, exclusive=True, write_timeout=1)
            except (OSError, termios.error) as error:
                self.problem = explain(self.path, error.args[0])
                raise BusError("port") from None
            self._master, self.problem = minimalmodbus.Instrument(wire, 1), None
        return self._master

    def close(self) -> None:
        master, self._master = self._master, None
        if master:
            with suppress(OSError, termios.error):
                master.serial.close()

    def registers(self, station: Station, start: int, count: int, function: int = READ_REGISTERS) -> bytes:
        return self._read(station, function, start, count, 2 * count)

    def bit(self, station: Station, function: int, index: int) -> bool:
        """A coil or an input. Read with its seven neighbours, the only request that every board's manual shows."""
        return bool(self._read(station, function, index - index % 8, 8, 1)[0] >> index % 8 & 1)

    def write(self, station: Station, function: int, address: int, value: int) -> None:
        payload = struct.pack(">HH", address, value)
        if function == WRITE_REGISTERS:
            payload = struct.pack(">HHBH", address, 1, 2, value)
        if self.ask(station, function, payload) != payload[:4]:
            raise BusError("garbled")

    def ask(self, station: Station, function: int, payload: bytes) -> bytes:
        """The payload of the answer. One garbled answer is forgiven."""
        try:
            master = self._tune(station)
            try:
                return self._exchange(master, station, function, payload)
            except BusError as error:
                if error.cause != "garbled":
                    raise
                return self._exchange(master, station, function, payload)
        except (OSError, termios.error):
            self.close()
            self.problem = f"The port {self.path} stopped working: check that the RS485 adapter is plugged in."
            raise BusError("port") from None

    def _read(self, station: Station, function: int, start: int, count: int, size: int) -> bytes:
        answer = self.ask(station, function, struct.pack(">HH", start, count))
        if len(answer) != size + 1 or answer[0] != size:
            raise BusError("garbled")
        return answer[1:]

    def _tune(self, station: Station) -> minimalmodbus.Instrument:
        master = self.open()
        line = {"baudrate": station.baud, "parity": PARITIES[station.parity], "stopbits": station.stop_bits}
        master.serial.apply_settings(line | {"timeout": station.timeout_seconds})  # touches only what differs
        master.address = station.address
        return master

    def _exchange(self, master: minimalmodbus.Instrument, station: Station, function: int, payload: bytes) -> bytes:
        if station.gap_seconds:
            time.sleep(station.gap_seconds)
        master.handle_local_echo = self.echoes
        wire: Wire = master.serial
        try:
            answer: bytes = master._perform_command(function, payload)
        except minimalmodbus.NoResponseError:
            self._unanswered.add(station.address)
            raise BusError("silent") from None
        except minimalmodbus.SlaveReportedException:
            raise BusError("refused") from None
        except minimalmodbus.ModbusException:
            # What was heard may have been another device's late reply, with this one's still to come.
            self._unanswered.add(station.address)
            drain(wire, QUIET_SECONDS)
            self.echoes = wire.heard.startswith(wire.sent)
            raise BusError("garbled") from None
        if station.address in self._unanswered and function < WRITE_COIL:
            # The answer to a read does not say what was asked, so this may answer an older request. Let the line
            # empty, and ask again.
            drain(wire, station.timeout_seconds)
            self._unanswered.remove(station.address)
            return self._exchange(master, station, function, payload)
        return answer


def drain(wire: Wire, quiet_seconds: float) -> None:
    """Listen until nothing has come for a while."""
    timeout, wire.timeout = wire.timeout, quiet_seconds
    deadline = time.monotonic() + quiet_seconds + LONGEST_DRAIN_SECONDS
    while wire.read(wire.in_waiting or 1) and time.monotonic() < deadline:
        pass
    wire.timeout = timeout


def adapter(port: str) -> str:
    """The same for every name of one adapter."""
    return os.path.realpath(port)


def explain(path: str, code: object) -> str:
    if code == errno.ENOENT:
        return f"The port {path} does not exist: plug the RS485 adapter in, or look up its name in /dev/serial/by-id/."
    if code == errno.EACCES:
        return f"The port {path} may not be opened by this user: add the user to the group dialout and log in again."
    if code in (errno.EAGAIN, errno.EBUSY):
        return f"The port {path} is {IN_USE}, perhaps the pondcast daemon: stop that first."
    reason = os.strerror(code) if isinstance(code, int) else "it is not a serial port"
    return f"The port {path} cannot be used ({reason}): look up the adapter's name in /dev/serial/by-id/."
