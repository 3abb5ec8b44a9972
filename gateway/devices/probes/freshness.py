"""Whether a probe's message is the present, and not a test, a repeat or part of a backlog.

The gateway's clock may be wrong, and so may the sender's. Messages that arrive as far apart as their own times say
are live, whatever the clocks show: a backlog comes in a rush.
"""

from collections import deque
from datetime import UTC, datetime, tzinfo
from math import inf
from typing import Any

from gateway.core.time import Now
from gateway.devices.parsing import dig, follow, number

LATE_SECONDS = 120
# Those of The Things Stack, ChirpStack and Zigbee2MQTT.
TIME_PATHS = ("uplink_message.received_at", "received_at", "time", "last_seen")
# LoRaWAN's frame counters, and Tasmota's time, which has no zone and is often not set.
SERIAL_PATHS = ("fCnt", "uplink_message.f_cnt", "Time")
SERIALS_KEPT = 16
UNIX_MILLISECONDS = 1e12, 1e13
IN_STEP_SECONDS = 5  # messages closer together than this may be a rush


class Freshness:
    def __init__(self, interval: float, time_path: str | None, zone: tzinfo) -> None:
        self._least_wait, self._time_path, self._zone = min(interval / 2, IN_STEP_SECONDS), time_path, zone
        self._serials: deque[tuple[Any, dict[str, float]]] = deque(maxlen=SERIALS_KEPT)
        self._newest = -inf  # of the messages believed, by the sender's clock
        self._last = -inf, -inf  # the message before: its own time, and its arrival on the monotonic clock
        self._agreed: float | None = None  # the monotonic clock minus the sender's, when our wall clock last agreed

    def age(self, document: Any, measured: dict[str, float], now: Now) -> float | str:
        """In seconds, or else a sentence on why the message is not the present."""
        if dig(document, "simulated") is True:
            return "A test message was ignored."
        if (serial := _first(document, SERIAL_PATHS)) is not None:
            if (serial, measured) in self._serials:
                return "A repeated message was ignored."
            self._serials.append((serial, measured))
        stamp = _first(document, (self._time_path,) if self._time_path else TIME_PATHS)
        try:
            moment = _moment(stamp, may_be_seconds=bool(self._time_path))
            sent = moment.replace(tzinfo=moment.tzinfo or self._zone).timestamp()
        except (TypeError, ValueError, OverflowError, OSError):
            return f"A message had no time at {self._time_path!r}: check `time`." if self._time_path else 0.0
        return self._age_by_time(sent, moment.tzinfo is not None, now)

    def _age_by_time(self, sent: float, has_zone: bool, now: Now) -> float | str:
        sent_before, came_before = self._last
        if sent == sent_before:
            return "A repeated message was ignored."
        self._last = sent, now.monotonic
        waited, age = now.monotonic - came_before, now.wall - sent
        slack = min(LATE_SECONDS, max(1, waited / 4))
        in_step = self._least_wait <= waited < inf and abs(sent - sent_before - waited) <= slack
        if abs(age) <= LATE_SECONDS and (sent > self._newest or in_step):
            self._agreed = now.monotonic - max(0.0, age) - sent if has_zone else None
        elif self._agreed is not None and now.monotonic - sent - self._agreed >= -LATE_SECONDS:
            # The sender's clock is known to be good, so a jump of ours changes nothing.
            age = now.monotonic - sent - self._agreed
            if age > LATE_SECONDS or sent <= self._newest:
                return "An old message was ignored."
        elif in_step:
            age, self._agreed = 0.0, None
        else:
            return "An old message was ignored, or else one of the two clocks is wrong: the next message will tell."
        self._newest = sent
        return max(0.0, age)


def _first(document: Any, paths: tuple[str, ...]) -> Any:
    return next((value for path in paths if isinstance(value := follow(document, path), str | int | float)), None)


def _moment(stamp: Any, may_be_seconds: bool) -> datetime:
    """From ISO 8601 or Unix time. A smaller number is often the time since the sender started, so it must be named."""
    if (unix := number(stamp, UNIX_MILLISECONDS[1])) is not None:
        if unix >= UNIX_MILLISECONDS[0] or may_be_seconds:
            return datetime.fromtimestamp(unix / 1000 if unix >= UNIX_MILLISECONDS[0] else unix, UTC)
        raise ValueError(stamp)
    return datetime.fromisoformat(stamp)
