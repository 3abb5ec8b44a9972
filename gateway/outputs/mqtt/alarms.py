"""The outbox of alarms: each is stored before it is sent, and sent until the broker has it."""

import threading
import time
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from gateway.store.saved import Saved
from gateway.store.writer import Store
from gateway.system.broker_link import MqttLink

STORING_SECONDS = 1.0  # after this an alarm goes out from memory
MAX_UNSENT = 10_000


class Unsent(Struct):
    topic: str
    payload: bytes
    due: float = 0.0
    under_way: bool = False


UNSENT = Saved("unsent-alarm", Unsent)


class AlarmOutbox:
    def __init__(self, store: Store, link: MqttLink) -> None:
        self._store, self._link = store, link
        self._lock = threading.RLock()
        self._unsent: dict[str, Unsent] = {}
        self._topics: set[str] = set()
        self._serial = time.time_ns() // 1000  # so that no key is used twice, even if the old ones could not be read
        self._take_saved(store.load_all(UNSENT, self._take_saved))

    def add(self, topic: str, payload: bytes) -> None:
        with self._lock:
            self._serial += 1
            self._topics.add(topic)
            key, unsent = f"{self._serial:018}", Unsent(topic, payload)
            self._unsent[key] = waiting = replace(
                unsent, due=0 if self._store.problem else time.monotonic() + STORING_SECONDS
            )
            self._store.save(UNSENT.member(key), unsent, partial(self._stored, waiting))
            if len(self._unsent) > MAX_UNSENT:
                self._done(min(self._unsent.copy()))
        self.flush()

    def flush(self) -> None:
        """In order, since the topics are retained: the last word must be the newest."""
        with self._lock:
            for key, unsent in self._unsent.copy().items() if self._link.connected else ():
                if not unsent.under_way:
                    if unsent.due > time.monotonic():
                        return
                    unsent.under_way = self._link.deliver(unsent.topic, unsent.payload, True, partial(self._done, key))
                    if not unsent.under_way:
                        return

    def waiting_topics(self) -> set[str]:
        return {unsent.topic for unsent in self._unsent.copy().values()}

    def connection_lost(self) -> None:
        for unsent in self._unsent.copy().values():
            unsent.under_way = False

    def _take_saved(self, saved: dict[str, Unsent]) -> None:
        with self._lock:
            self._serial = max([self._serial, *map(int, saved)])
            # The topics are retained, so what a slow disk brings must not follow a newer message.
            for key in [key for key, each in saved.items() if each.topic in self._topics and key not in self._unsent]:
                self._store.delete(UNSENT.member(key))
                del saved[key]
            self._unsent = saved | self._unsent

    def _stored(self, unsent: Unsent) -> None:
        unsent.due = 0.0
        self.flush()

    def _done(self, key: str) -> None:
        # No lock: paho holds its own while it reports a delivery, and `flush` takes the two the other way round.
        self._unsent.pop(key, None)
        self._store.delete(UNSENT.member(key))
