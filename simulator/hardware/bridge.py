"""A bridge from a network to an RS485 bus, on loopback. pymodbus finds the frames and builds them."""

import select
import socket
import threading
import time
from contextlib import suppress
from typing import Self

from pymodbus import ExcCodes
from pymodbus.framer.base import FramerRTU, FramerSocket

from gateway.config.web import LOOPBACK
from simulator.hardware.bus import Slaves


class SimulatedBridge(Slaves):
    """It speaks Modbus TCP, or with `passes_rtu` hands RTU frames through. A new client throws out the one before.

    Faults of cheap ones: with `caches` it answers for a dead device from its last reply. With `replays_every` n, each
    nth request gets the reply to the one before. While it `lags`, every request does.
    """

    def __init__(self, passes_rtu: bool = False) -> None:
        super().__init__()
        self.caches = self.lags = False
        self.reports_silence = False  # with exception 0x0B; most just stay silent
        self.replays_every = self.connections = 0
        self.piece_bytes = 512
        self._network = FramerRTU(True, None) if passes_rtu else FramerSocket(True, None)
        self._cache: dict[bytes, bytes] = {}
        self._last_reply, self._requests, self._number = b"", 0, 0
        self._client: socket.socket | None = None
        self._thread: threading.Thread | None = None
        self.plug()
        self.port = f"{'rtu+tcp' if passes_rtu else 'tcp'}://{LOOPBACK}:{self._number}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.unplug()

    def plug(self) -> None:
        if self._thread is None:
            self._server = socket.create_server((LOOPBACK, self._number))
            self._number = self._server.getsockname()[1]
            self._stop, self._stop_signal = socket.socketpair()
            self._thread = threading.Thread(target=self._serve, name="simulated bridge", daemon=True)
            self._thread.start()

    def unplug(self) -> None:
        if self._thread:
            self._stop.close()
            self._thread.join()
            self._thread = None

    def hang_up(self) -> None:
        """As it does with a connection that has been idle."""
        if client := self._client:
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

    def _serve(self) -> None:
        heard = b""
        with self._server, self._stop_signal:
            while self._stop_signal not in (ready := self._ready()):
                if self._server in ready:
                    self._take(self._server.accept()[0])
                    heard, self.connections = b"", self.connections + 1
                    continue
                try:
                    heard = self._hear(ready[0], heard)
                except OSError:
                    self._take(None)
            self._take(None)

    def _ready(self) -> list[socket.socket]:
        return select.select([self._server, self._stop_signal, *filter(None, [self._client])], [], [])[0]

    def _take(self, client: socket.socket | None) -> None:
        if self._client:
            self._client.close()
        self._client = client
        if client:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def _hear(self, client: socket.socket, heard: bytes) -> bytes:
        if not (more := client.recv(512)):
            raise ConnectionError
        heard += more
        used, _, transaction, request = self._network.intern_decode(heard)
        if request and (reply := self._ask(request)):
            # It stamps whatever it has with the present request's number, so that the number proves nothing.
            frame = self._network.intern_encode(reply, transaction)
            for start in range(0, len(frame), self.piece_bytes):
                time.sleep(0.001 if start else 0)
                client.sendall(frame[start : start + self.piece_bytes])
        return heard[used:]

    def _ask(self, request: bytes) -> bytes:
        """Both begin with the device's address."""
        listeners = [slave for slave in self.slaves if slave.address == request[0]]
        frame = self._frame(listeners, self._framer.intern_encode(request, 0))
        if reply := frame[-len(frame.lstrip(b"\0")) : -2] if frame else b"":
            time.sleep(listeners[0].delay_seconds)
            self._cache[request] = reply
        elif self.caches and request[1] <= 4:
            reply = self._cache.get(request, b"")
        if not reply and self.reports_silence:
            reply = bytes([request[0], request[1] | 0x80, ExcCodes.GATEWAY_NO_RESPONSE])
        self._requests += 1
        earlier, self._last_reply = self._last_reply, reply
        return earlier if self.lags or (self.replays_every and self._requests % self.replays_every == 0) else reply
