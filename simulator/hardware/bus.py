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
        self.moves_at_once = False  # it confirms a new address from that address
        self.ignored_functions: set[int] = set()  # the standard asks for a refusal, which cheap devices leave out

    @abstractmethod
    def answer(self, function: int, data: bytes) -> bytes | ExcCodes:
        """What follows the function code in the reply."""


S = TypeVar("S", bound=Slave)


class Slaves:
    """The devices on one pair of wires."""

    def __init__(self) -> None:
        self.slaves: list[Slave] = []
        self.frames: deque[tuple[bytes, bytes]] = deque(maxlen=1000)  # the latest requests, each with its reply
        self._framer = FramerRTU(True, None)
        self._noise = random.Random(0)

    def add(self, slave: S) -> S:
        self.slaves.append(slave)
        return slave

    def _frame(self, listeners: list[Slave], request: bytes) -> bytes:
        """What is on the wires after an RTU request."""
        replies = [reply for slave in listeners if (reply := self._reply(slave, request[1], request[2:-2]))]
        reply = self._noise.randbytes(len(replies[0])) if len(replies) > 1 else b"".join(replies)  # they collide
        self.frames.append((request, reply))
        return reply

    def _reply(self, slave: Slave, function: int, data: bytes) -> bytes:
        slave.requests += 1
        fault, address = slave.fault, slave.address
        if fault == "silent" or function in slave.ignored_functions:
            return b""
        answer = ExcCodes.DEVICE_FAILURE if fault == "refuses" else slave.answer(function, data)
        body = bytes([function | 0x80, answer]) if isinstance(answer, ExcCodes) else bytes([function]) + answer
        frame = self._framer.intern_encode(bytes([slave.address if slave.moves_at_once else address]) + body, 0)
        if fault == "garbage":
            return self._noise.randbytes(len(frame))
        return b"\x00" + frame if fault == "stray byte" else frame


class SimulatedBus(Slaves):
    """`port` is a symbolic link that outlasts unplugging, as those in /dev/serial/by-id/ do.

    The adapter may `echo`, and hands replies over in pieces of `piece_bytes`.
    """

    def __init__(self, port: Path, echo: bool = False) -> None:
        super().__init__()
        self.port, self.echo, self.piece_bytes = str(port), echo, 256
        self._late: list[tuple[float, bytes]] = []
        self._thread: threading.Thread | None = None
        self.plug()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.unplug()

    def go_deaf(self) -> None:
        """Pass nothing on, with no error, until the port is opened again: that clears the flag that is set here."""
        settings = termios.tcgetattr(self._terminal)
        settings[0] |= termios.IGNBRK
        termios.tcsetattr(self._terminal, termios.TCSANOW, settings)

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
                self._hand_over(self._late.pop(0)[1])
                continue
            chunk = os.read(self._wire, 512)
            if self.echo:
                self._hand_over(chunk)
            heard = (heard + chunk)[-FramerRTU.MAX_SIZE :]
            used, _address, _transaction, frame = self._framer.intern_decode(heard)
            request, heard = heard[:used], heard[used:]
            if frame:
                self._dispatch(request)

    def _dispatch(self, request: bytes) -> None:
        flags, *_, speed, _ = termios.tcgetattr(self._terminal)
        listeners = [s for s in self.slaves if s.address == request[0] and getattr(termios, f"B{s.baud}") == speed]
        if flags & termios.IGNBRK or not (reply := self._frame(listeners, request)):
            return
        if listeners[0].delay_seconds:
            self._late.append((time.monotonic() + listeners[0].delay_seconds, reply))
        else:
            self._hand_over(reply)

    def _hand_over(self, data: bytes) -> None:
        for start in range(0, len(data), self.piece_bytes):
            if start:
                time.sleep(0.001)
            os.write(self._wire, data[start : start + self.piece_bytes])
