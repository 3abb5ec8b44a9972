"""The outbox of alarms: each is stored before it is sent, and sent until the broker has it."""

import logging
import threading
import time
from functools import partial

from msgspec import DecodeError, Struct, json

from gateway.store.writer import Store
from gateway.system.broker_link import MqttLink

log = logging.getLogger(__name__)

KEY_PREFIX = "unsent-alarm/"
STORING_SECONDS = 1.0  # after this a letter goes out from memory
MAX_LETTERS = 10_000


class Letter(Struct):
    topic: str
    payload: bytes
    due: float = 0.0
    under_way: bool = False


class AlarmOutbox:
    def __init__(self, store: Store, link: MqttLink) -> None:
        self._store, self._link = store, link
        self._lock = threading.RLock()
        self._letters: dict[str, Letter] = {}
        self._serial = time.time_ns() // 1000  # so that no key is used twice, even if the old ones could not be read
        for key, value in sorted(store.recall_all(KEY_PREFIX).items()):
            try:
                self._serial = max(self._serial, int(key.removeprefix(KEY_PREFIX)))
                self._letters[key] = json.decode(value, type=Letter)
            except (DecodeError, ValueError):
                log.error("An alarm that waited to be sent was damaged on the disk")
                store.forget(key)

    def post(self, topic: str, payload: bytes) -> None:
        with self._lock:
            self._serial += 1
            key, letter = f"{KEY_PREFIX}{self._serial:018}", Letter(topic, payload)
            stored = json.encode(letter)
            letter.due = 0.0 if self._store.problem else time.monotonic() + STORING_SECONDS
            self._letters[key] = letter
            self._store.remember(key, stored, partial(self._stored, letter))
            if len(self._letters) > MAX_LETTERS:
                self._done(min(self._letters.copy()))
        self.flush()

    def flush(self) -> None:
        """In order, since the topics are retained: the last word must be the newest."""
        with self._lock:
            for key, letter in self._letters.copy().items() if self._link.connected else ():
                if not letter.under_way:
                    if letter.due > time.monotonic():
                        return
                    letter.under_way = self._link.deliver(letter.topic, letter.payload, True, partial(self._done, key))
                    if not letter.under_way:
                        return

    def waiting_topics(self) -> set[str]:
        return {letter.topic for letter in self._letters.copy().values()}

    def connection_lost(self) -> None:
        for letter in self._letters.copy().values():
            letter.under_way = False

    def _stored(self, letter: Letter) -> None:
        letter.due = 0.0
        self.flush()

    def _done(self, key: str) -> None:
        # No lock: paho holds its own while it reports a delivery, and `flush` takes the two the other way round.
        self._letters.pop(key, None)
        self._store.forget(key)
