"""The one way to keep a value through a restart: typed, versioned, and never lost without a word."""

import logging
import re
import threading
import time
import zlib
from collections.abc import Callable, Mapping
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

from msgspec import Struct, json, msgpack, structs

log = logging.getLogger(__name__)

T = TypeVar("T")
Receipt = Callable[[], None]

SET_ASIDE = "unreadable/"  # then the time, a slash, and the key that the value had
LOSS = re.compile(rf"{SET_ASIDE}(\d{{1,12}})/([^/]*)")
STALE = "stale/"  # then the key of a value that may have missed a save
LOSS_SECONDS = 24 * 3600  # for this long a loss is reported, through restarts too


class Saved(Struct, Generic[T], frozen=True):
    """Declares a value. A new field with a default needs no new version; any other change does.

    Version 1 is JSON under `name`. A later one is under `name@version`: MessagePack, which can hold infinities,
    compressed to spare the card.
    `upgrades` gives each earlier version its type, and the function that turns it into the next.
    """

    name: str
    type: type[T]
    version: int = 1
    upgrades: Mapping[int, tuple[Any, Callable[[Any], Any]]] = {}

    def member(self, label: str) -> "Saved[T]":
        """One of a family of values, which `load_all` finds together. No label has an @ in it."""
        return structs.replace(self, name=f"{self.name}/{label}")

    def keys(self) -> dict[int, str]:
        versions = sorted({*self.upgrades, self.version})
        return {version: f"{self.name}@{version}" if version > 1 else self.name for version in versions}

    def encode(self, value: T) -> bytes:
        return zlib.compress(msgpack.encode(value), 1) if self.version > 1 else json.encode(value)

    def decode(self, content: bytes, version: int) -> T:
        stored_type = self.upgrades[version][0] if version < self.version else self.type
        decode, content = (msgpack.decode, zlib.decompress(content)) if version > 1 else (json.decode, content)
        value: T = decode(content, type=stored_type)
        for step in range(version, self.version):
            value = self.upgrades[step][1](value)
        return value


class SavedValues:
    """The store's saved values. They are served from memory, to any thread, and the store's thread writes them."""

    def __init__(self) -> None:
        self.has_loaded = False
        self._values: dict[str, bytes] = {}
        self._unsaved: dict[str, bytes | None] = {}
        self._receipts: list[Receipt] = []
        self._late: list[Callable[[], None]] = []
        self._held: dict[str, Callable[[], None]] = {}
        self._lock = threading.RLock()
        self._wake: SimpleQueue[None] = SimpleQueue()

    @property
    def loss(self) -> str | None:
        """The names of the values that could not be read lately."""
        losses = filter(None, map(LOSS.match, self._values.copy()))
        names = {loss[2] for loss in losses if abs(time.time() - int(loss[1])) < LOSS_SECONDS}
        return ", ".join(sorted(names)) or None

    def load(self, saved: Saved[T], late: Callable[[T], None] | None = None) -> T | None:
        """None if there is no value, or none yet.

        If a slow disk brings it afterwards, `deliver_late` passes it to `late`, which must merge it with what has
        happened since, and save again. Until then `save` does not overwrite it.
        """

        def deliver() -> None:
            held_save = self._held.pop(saved.name, lambda: None)
            if (value := self.load(saved)) is None:
                held_save()
            elif late:
                late(value)

        with self._lock:
            if late and not self.has_loaded:
                self._held[saved.name] = lambda: None
                self._late.append(deliver)
                return None
            # Saving removes the earlier versions. One that is there again was written after a rollback, and wins.
            for version, key in saved.keys().items():
                if (content := self._values.get(key)) is not None:
                    try:
                        return saved.decode(content, version)
                    except Exception as error:
                        log.error("The saved value %s cannot be read, and is set aside: %s", key, error)
                        self.delete(saved)
                        self._set_aside(key, content)
            return None

    def load_all(self, family: Saved[T], late: Callable[[dict[str, T]], None] | None = None) -> dict[str, T]:
        """The members by label, in order. If the disk is slow, `late` gets all that there are once it has answered."""
        prefix = f"{family.name}/"
        with self._lock:
            if late and not self.has_loaded:
                self._late.append(lambda: late(self.load_all(family)))
            labels = {key.removeprefix(prefix).partition("@")[0] for key in self._values if key.startswith(prefix)}
            return {label: value for label in sorted(labels) if (value := self.load(family.member(label))) is not None}

    def may_be_stale(self, saved: Saved[T]) -> bool:
        """Whether a later save of it may have been lost to a failing disk. This holds until it is saved again."""
        return any(STALE + key in self._values for key in saved.keys().values())

    def deliver_late(self) -> None:
        """The control loop calls this, so that `late` runs on its thread."""
        while self.has_loaded and self._late:
            self._late.pop(0)()

    def save(self, saved: Saved[T], value: T, receipt: Receipt | None = None) -> None:
        """Keep a value through a power cut. `receipt` is called on the store's thread once it is on the disk."""
        *earlier, key = saved.keys().values()
        changes = {**dict.fromkeys(earlier), key: saved.encode(value)}
        with self._lock:
            if saved.name in self._held:
                self._held[saved.name] = lambda: self._put(changes, receipt)
            else:
                self._put(changes, receipt)

    def delete(self, saved: Saved[T]) -> None:
        self._put(dict.fromkeys(saved.keys().values()))

    def _set_aside(self, key: str, content: bytes) -> None:
        self._put({f"{SET_ASIDE}{time.time():.0f}/{key}": content})

    def _put(self, changes: Mapping[str, bytes | None], receipt: Receipt | None = None) -> None:
        with self._lock:
            changes = {**changes, **{STALE + key: None for key in changes if STALE + key in self._values}}
            self._unsaved |= changes
            for key, content in changes.items():
                if content is None:
                    self._values.pop(key, None)
                else:
                    self._values[key] = content
            self._receipts += [receipt] if receipt else []
        self._wake.put(None)

    def _take_loaded(self, stored: Mapping[str, bytes], save_was_lost: bool) -> None:
        with self._lock:
            values = {key: value for key, value in stored.items() if key.removeprefix(STALE) not in self._unsaved}
            if save_was_lost:
                values |= {STALE + key: b"" for key in values if not key.startswith((STALE, SET_ASIDE))}
            self._values, self.has_loaded = values | self._values, True

    def _compare_with(self, stored: Mapping[str, bytes]) -> None:
        with self._lock:
            wanted = dict.fromkeys(stored) | self._values
            self._unsaved = {key: value for key, value in wanted.items() if value != stored.get(key)}
