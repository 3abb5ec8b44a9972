"""Room for the saved values while the database takes nothing, as on a full disk."""

import os
import zlib
from contextlib import suppress
from pathlib import Path

from msgspec import DecodeError, msgpack

FILE_NAME = "saved.reserve"
FAILED_NAME = "saved.failed"
SIZE = 2_000_000


class Reserve:
    """A file whose room is taken in advance and written over in place, so that nothing else can use it up."""

    def __init__(self, state_dir: Path) -> None:
        self._path, self._failed = state_dir / FILE_NAME, state_dir / FAILED_NAME
        self._content: dict[str, bytes] | None = None
        self.in_use = False

    def read(self) -> tuple[dict[str, bytes] | None, bool]:
        """Its values, if it holds any, and whether a later save was lost."""
        save_was_lost = os.access(self._failed, os.F_OK)
        self.in_use |= save_was_lost
        with suppress(OSError), self._path.open("rb") as file:
            if any(file.read(1)):
                self.in_use = True
                file.seek(0)
                try:
                    return msgpack.decode(zlib.decompress(file.read()), type=dict[str, bytes]), save_was_lost
                except (zlib.error, DecodeError):
                    return None, True
        return None, save_was_lost

    def take_room(self) -> None:
        with suppress(OSError), self._path.open("ab") as file:
            if file.tell() < SIZE:
                os.posix_fallocate(file.fileno(), 0, SIZE)

    def keep(self, values: dict[str, bytes]) -> bool:
        if values != self._content:
            try:
                self._write(zlib.compress(msgpack.encode(values), 1))
                self._failed.unlink(missing_ok=True)
            except OSError:
                self.note_failure()
                return False
            self._content, self.in_use = values, True
        return True

    def note_failure(self) -> None:
        """An empty file needs no room."""
        self._content, self.in_use = None, True
        with suppress(OSError):
            self._failed.touch()

    def clear(self) -> None:
        try:
            self._write(b"\0")
        except OSError:
            self._path.unlink(missing_ok=True)
        self._failed.unlink(missing_ok=True)
        self._content, self.in_use = None, False

    def _write(self, content: bytes) -> None:
        with open(self._path, "r+b", opener=lambda name, flags: os.open(name, flags | os.O_CREAT, 0o666)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
