"""Tells systemd that we are ready, and that the control loop still turns."""

import os
import socket
import time
from contextlib import suppress


def notify(message: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
            sender.setblocking(False)
            sender.sendto(message.encode(), "\0" + address[1:] if address[0] == "@" else address)


class Watchdog:
    def __init__(self) -> None:
        self._interval = int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6 / 4
        self._due = 0.0

    def feed(self) -> None:
        if self._interval and time.monotonic() >= self._due:
            self._due = time.monotonic() + self._interval
            notify("WATCHDOG=1")
