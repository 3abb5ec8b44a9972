"""An RS485 bus on a pseudo-terminal. pymodbus finds the frames and checks them."""

import os
import random
import select
import termios
import threading
import time
import tty
from abc import ABC, abstractmethod
from collections import deque
from pathlib import Path
from typing import Literal, Self, TypeVar

from pymodbus import ExcCodes
from pymodbus.framer.base import FramerRTU

Fault = Literal["silent", "garbage", "stray byte", "refuses"]


class Slave(ABC):
    """Set `fault`, or `delay_seconds` (real time) for a late reply, at any moment."""

    def __init__(self, address: int, baud: int) -> None:
        self.address, self.baud = address, baud
        self.fault: Fault | None = None
        self.delay_seconds = 0.0
        self.requests = 0

    @abstractmethod
    def answer(self, function: int, data: bytes) -> bytes | ExcCodes:
        """What follows the function code in the reply."""


S = TypeVar("S", bound=Slave)


class SimulatedBus:
    """`port` is a symbolic link that outlasts unplugging, as those in /dev/serial/by-id/ do."""

    def __init__(self, port: Path, echo: bool = False) -> None:
        self.port = str(port)
        self.echo = echo
        self.slaves: list[Slave] = []
        self.frames: deque[tuple[bytes, bytes]] = deque(maxlen=1000)  # the latest requests, each with its reply
        self._framer = FramerRTU(True, None)
        self._noise = random.Random(0)
        self._late: list[tuple[float, bytes]] = []
        self._thread: threading.Thread | None = None
        self.plug()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.unplug()

    def add(self, slave: S) -> S:
        self.slaves.append(slave)
        return slave

    def plug(self) -> None:
        if self._thread is None:
            self._wire, self._terminal = os.openpty()
            self._stop_signal, self._stop = os.pipe()
            tty.setraw(self._terminal)
            Path(self.port).symlink_to(os.ttyname(self._terminal))
            self._thread = threading.Thread(target=self._serve, name="simulated bus", daemon=True)
            self._thread.start()

    def unplug(self) -> None:
        if self._thread:
            Path(self.port).unlink(missing_ok=True)
            os.write(self._stop, b".")
            self._thread.join()
            self._thread = None
            self._late.clear()
            for descriptor in (self._wire, self._terminal, self._stop_signal, self._stop):
                os.close(descriptor)

    def _serve(self) -> None:
        heard = b""
        while True:
            wait = max(0.0, min(self._late)[0] - time.monotonic()) if self._late else None
            ready = select.select([self._wire, self._stop_signal], [], [], wait)[0]
            if self._stop_signal in ready:
                return
            if not ready:
                self._late.sort()
                os.write(self._wire, self._late.pop(0)[1])
                continue
            chunk = os.read(self._wire, 512)
            if self.echo:
                os.write(self._wire, chunk)
            heard = (heard + chunk)[-FramerRTU.MAX_SIZE :]
            used, _address, _transaction, frame = self._framer.intern_decode(heard)
            request, heard = heard[:used], heard[used:]
            if frame:
                self._dispatch(request, frame[0], frame[1], frame[2:])

    def _dispatch(self, request: bytes, address: int, function: int, data: bytes) -> None:
        speed = termios.tcgetattr(self._terminal)[5]
        listeners = [s for s in self.slaves if s.address == address and getattr(termios, f"B{s.baud}") == speed]
        replies = [reply for slave in listeners if (reply := self._reply(slave, function, data))]
        reply = self._noise.randbytes(len(replies[0])) if len(replies) > 1 else b"".join(replies)  # they collide
        self.frames.append((request, reply))
        if reply and listeners[0].delay_seconds:
            self._late.append((time.monotonic() + listeners[0].delay_seconds, reply))
        elif reply:
            os.write(self._wire, reply)

    def _reply(self, slave: Slave, function: int, data: bytes) -> bytes:
        slave.requests += 1
        fault = slave.fault
        if fault == "silent":
            return b""
        answer = ExcCodes.DEVICE_FAILURE if fault == "refuses" else slave.answer(function, data)
        body = bytes([function | 0x80, answer]) if isinstance(answer, ExcCodes) else bytes([function]) + answer
        frame = self._framer.intern_encode(bytes([slave.address]) + body, 0)
        if fault == "garbage":
            return self._noise.randbytes(len(frame))
        return b"\x00" + frame if fault == "stray byte" else frame
