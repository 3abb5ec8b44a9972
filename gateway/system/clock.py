"""Time as the daemon sees it. The simulator passes in a faster clock."""

import subprocess
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Literal, TypeVar

from gateway.core.time import Now

T = TypeVar("T")
MAX_SLEEP_SECONDS = 1.0  # the outputs and the watchdog are served between waits
RTC_AGREES_SECONDS = 120

# What vouches for the wall clock. Without systemd, as in a container, the host is taken to look after it.
TimeSource = Literal["network", "rtc", "host", "none"]


class Clock:
    @cached_property
    def boot_id(self) -> str:
        """The monotonic clock starts again when this changes."""
        with suppress(OSError):
            return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return str(time.time())

    def source(self) -> TimeSource:
        """This can take seconds. The sandbox forbids asking the kernel directly, so systemd is asked."""
        if not Path("/run/systemd/system").is_dir():
            return "host"
        with suppress(OSError, subprocess.SubprocessError):
            question = ["timedatectl", "show", "--property=NTPSynchronized", "--value"]
            if subprocess.run(question, capture_output=True, timeout=60).stdout.strip() == b"yes":
                return "network"
        # A real-time clock that has lost its power shows an old date, which the system moves forward as it boots.
        for rtc in Path("/sys/class/rtc").glob("*/since_epoch"):
            with suppress(OSError, ValueError):
                if abs(int(rtc.read_text()) - time.time()) < RTC_AGREES_SECONDS:
                    return "rtc"
        return "none"

    def now(self) -> Now:
        return Now(time.monotonic(), time.time())

    def wait(self, inbox: "SimpleQueue[T]", until: float, busy: bool) -> T | None:
        """The next item of the inbox, or None at the latest when the monotonic time `until` has come.

        `busy` says that an answer from a device or the forecaster is on its way: a fast clock holds still for it.
        """
        try:
            return inbox.get(timeout=min(MAX_SLEEP_SECONDS, max(0.0, until - time.monotonic())))
        except Empty:
            return None
