"""An RS485 adapter on a serial port."""

import errno
import os
import select
import termios
import time
from contextlib import suppress

import serial

from gateway.devices.modbus.frames import Rtu
from gateway.devices.modbus.port import IN_USE, MOST_BYTES, BusError, Port, Station

PARITIES = {"none": serial.PARITY_NONE, "even": serial.PARITY_EVEN, "odd": serial.PARITY_ODD}
SILENT_BITS, SHORTEST_SILENCE_SECONDS = 3.5 * 11, 0.00175  # between two frames, by the Modbus standard


class Adapter(Port):
    """pyserial opens and tunes the port. Its reads and writes cost several times the CPU of the system's own."""

    timeout_seconds = 0.5
    quiet_seconds = 0.03  # USB adapters hand bytes over in bursts up to 16 ms apart
    retries = 1

    def __init__(self, path: str) -> None:
        super().__init__(path, Rtu())
        self._serial: serial.Serial | None = None
        self._descriptor, self._heard_at = -1, 0.0
        self._tuned_to: tuple[int, str, int] | None = None
        self._silent: set[int] = set()  # the addresses that were asked in vain since anything last answered

    def open(self) -> None:
        if self._serial is None:
            try:
                self._serial = serial.Serial(self.path, exclusive=True)
            except (OSError, termios.error) as error:
                self.problem = explain(self.path, error.args[0])
                raise BusError("port") from None
            self._descriptor, self._tuned_to, self.problem = self._serial.fileno(), None, None
            self._readable = select.poll()
            self._readable.register(self._descriptor, select.POLLIN)

    def close(self) -> None:
        port, self._serial = self._serial, None
        if port:
            with suppress(OSError, termios.error):
                port.close()

    def _send(self, station: Station, frame: bytes) -> None:
        self.open()
        assert self._serial
        try:
            if self._tuned_to != (line := (station.baud, station.parity, station.stop_bits)):
                self._serial.apply_settings({"baudrate": line[0], "parity": PARITIES[line[1]], "stopbits": line[2]})
                self._tuned_to = line
            silence = max(SILENT_BITS / station.baud, SHORTEST_SILENCE_SECONDS)
            if (left := self._heard_at + silence - time.monotonic()) > 0:
                time.sleep(left)
            termios.tcflush(self._descriptor, termios.TCIOFLUSH)
            os.write(self._descriptor, frame)
        except (OSError, termios.error):
            raise self._broken() from None

    def _receive(self, seconds: float) -> bytes:
        if not self._readable.poll(1000 * seconds):
            return b""
        with suppress(OSError):
            if heard := os.read(self._descriptor, MOST_BYTES):
                self._heard_at = time.monotonic()
                return heard
        raise self._broken()

    def _note(self, address: int, answered: bool) -> None:
        """An adapter can go deaf, without any error, until it is opened again."""
        if answered:
            self._silent.clear()
        elif address not in self._silent:
            self._silent.add(address)
        elif self._serial:
            self._silent.clear()
            self.close()
            self.open()

    def _broken(self) -> BusError:
        self.close()
        self.problem = f"The port {self.path} stopped working: check that the RS485 adapter is plugged in."
        return BusError("port")


def explain(path: str, code: object) -> str:
    if code == errno.ENOENT:
        return f"The port {path} does not exist: plug the RS485 adapter in, or look up its name in /dev/serial/by-id/."
    if code == errno.EACCES:
        return f"The port {path} may not be opened by this user: add the user to the group dialout and log in again."
    if code in (errno.EAGAIN, errno.EBUSY):
        return f"The port {path} is {IN_USE}, perhaps the pondcast daemon: stop that first."
    reason = os.strerror(code) if isinstance(code, int) else "it is not a serial port"
    return f"The port {path} cannot be used ({reason}): look up the adapter's name in /dev/serial/by-id/."
