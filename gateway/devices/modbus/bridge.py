"""Modbus over a network, to a device of its own or through a bridge to an RS485 bus.

Cheap bridges hand over the reply to an earlier request, or answer from a cache while the device is dead.
"""

import os
import socket
import time
from collections import defaultdict, deque
from math import inf

from msgspec import structs

from gateway.config.devices import bridge_of
from gateway.devices.modbus.frames import ECHO_TEST, Rtu, Tcp
from gateway.devices.modbus.port import IN_USE, MOST_BYTES, STRAY_BYTES, BusError, Cause, Port, Station

CONNECT_SECONDS = 3
REPLIES_KEPT = 8
PATIENCE = 4  # with the first echo test, in times the reading took
BITS_PER_BYTE, RTU_FRAME_BYTES = 10, 3  # the address and the checksum


class Bridge(Port):
    timeout_seconds = 1.5
    quiet_seconds = 0.3
    retries = 3

    def __init__(self, path: str) -> None:
        place = bridge_of(path)
        assert place
        super().__init__(path, Rtu() if place.passes_rtu else Tcp())
        self._place = place.host, place.port
        self._socket: socket.socket | None = None
        self._connect_at = self._sent_at = self._took = 0.0
        self._replies: defaultdict[int, deque[bytes]] = defaultdict(lambda: deque(maxlen=REPLIES_KEPT))
        self._passes_test: dict[int, bool] = {}  # by address: whether it is a device that answers the echo test

    def open(self) -> None:
        if self._socket:
            return
        if (began := time.monotonic()) < self._connect_at:
            raise BusError("port")
        try:
            self._socket = socket.create_connection(self._place, CONNECT_SECONDS)
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        except (OSError, UnicodeError) as error:
            # After a slow failure, the other devices behind it must not each wait as long.
            self._connect_at = 2 * time.monotonic() - began if isinstance(error, TimeoutError) else 0.0
            raise self._broken(error) from None
        self.problem = None

    def leave_alone(self) -> None:
        """Most bridges serve one client, so a second would throw out the daemon or take its replies."""
        self.problem, self._connect_at = f"The bridge {self.path} is {IN_USE}.", inf

    def close(self) -> None:
        connection, self._socket = self._socket, None
        if connection:
            connection.close()

    def ask(self, station: Station, request: bytes) -> bytes:
        was_open = self._socket is not None
        try:
            return super().ask(station, request)
        except BusError as error:
            if not (was_open and error.cause == "port"):
                raise
        return super().ask(station, request)  # it had closed an idle connection, or has restarted

    def read(self, station: Station, request: bytes) -> bytes:
        """A reply that differs from the recent ones is new. The first, and any that repeats, must prove itself."""
        reply = self.ask(station, request)
        recent = self._replies[station.address]
        if not recent or reply in recent:
            wire_seconds = (len(request) + len(reply) + 2 * RTU_FRAME_BYTES) * BITS_PER_BYTE / station.baud
            if self._is_alive(station, too_fast=self._took < wire_seconds / 2):
                reply = self.ask(station, request)
        self._replies[station.address].append(reply)
        return reply

    def _is_alive(self, station: Station, too_fast: bool) -> bool:
        """Send the device a request that no cache can hold. A refusal is as good as an echo.

        Some devices ignore it. Their silence is held against them only if the reading came faster than RS485 could
        have carried it; otherwise the result is False, and the controller's watch for a stuck probe is what is left.
        """
        passes = self._passes_test.get(station.address)
        if passes is False and not too_fast:
            return False
        if passes is None and not too_fast:  # finding out that a device ignores it must not hold up the first poll
            station = structs.replace(station, timeout_seconds=max(self.quiet_seconds, PATIENCE * self._took))
        try:
            self.ask(station, bytes([ECHO_TEST, 0, 0]) + os.urandom(2))
        except BusError as error:
            if error.cause in ("stale", "port"):
                raise
            if error.cause != "refused":
                if passes or too_fast:
                    raise BusError("stale") from None
                self._passes_test[station.address] = False
                self._unanswered.discard(station.address)
                return False
        self._passes_test[station.address] = True
        return True

    def _send(self, station: Station, frame: bytes) -> None:
        if self._socket and self._receive(0):
            self.close()  # nothing was asked, so it is out of step
        self.open()
        assert self._socket
        try:
            self._socket.settimeout(CONNECT_SECONDS)
            self._sent_at = time.monotonic()
            self._socket.sendall(frame)
        except OSError as error:
            raise self._broken(error) from None

    def _receive(self, seconds: float) -> bytes:
        assert self._socket
        try:
            self._socket.settimeout(seconds)
            if not (heard := self._socket.recv(MOST_BYTES)):
                raise ConnectionError("it closed the connection")
        except (TimeoutError, BlockingIOError):
            return b""
        except OSError as error:
            raise self._broken(error) from None
        return heard

    def _note(self, address: int, answered: bool) -> None:
        self._took = time.monotonic() - self._sent_at
        if not answered:
            self.close()  # a late reply must not arrive on the next connection
            self._replies.pop(address, None)

    def _cause_of_wrong_reply(self, station: Station, addresses: list[int | None], noise: int) -> Cause:
        return "stale" if addresses else "garbled" if noise > STRAY_BYTES else "silent"

    def _broken(self, error: Exception) -> BusError:
        self.close()
        self.problem = (
            f"The bridge {self.path} cannot be reached ({getattr(error, 'strerror', None) or error}): "
            "check its power, its address and port, and that no other program is connected to it."
        )
        return BusError("port")
