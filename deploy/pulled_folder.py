"""The operator's copy of one gateway: a log that only grows, the ledger, and the configuration."""

import hashlib
import os
import sqlite3
import time
from pathlib import Path, PurePosixPath

import msgspec
from msgspec.structs import replace

from deploy.protocol import Farm, Mark, Pull, Rows
from deploy.pulled_ledger import PulledLedger
from gateway.core.errors import InputError, PondcastError
from gateway.system.files import replacing, write_whole

TAIL_BYTES = 4096


class Progress(msgspec.Struct, frozen=True):
    farm: str | None = None
    mark: Mark | None = None
    size: int = 0  # of the log, when it held all rows up to the mark
    tail: str = ""  # a digest of its last bytes then
    appending: bool = False  # bytes past `size` are an append of ours that was cut short
    comparing: bool = False  # until a pull ends, rows may come that the log has already
    widening: bool = False  # the log is being replaced by the same rows with more columns


class PulledFolder:
    def __init__(self, folder: Path) -> None:
        self.log, self.settings = folder / "log.csv", folder / "config"
        self.ledger, self.rows_added = PulledLedger(folder), 0
        self._folder = folder
        self._padding = ""  # for the columns that the log has and the gateway lacks
        self._seen: set[int] | None = None
        self._store: sqlite3.Connection | None = None
        self._progress = Progress()
        if folder.is_dir():
            self._open()

    def request(self) -> Pull:
        files = [file for file in self.settings.rglob("*") if file.is_file()]
        digests = {file.relative_to(self.settings).as_posix(): _digest(file.read_bytes()) for file in files}
        return Pull(self._progress.mark, digests, self.ledger.marks())

    def begin(self, farm: Farm) -> None:
        if self._store is None:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._open()
        if self._progress.farm not in (None, farm.name):
            raise InputError(
                f"{self._folder} holds the farm {self._progress.farm!r}, and this gateway guards {farm.name!r}: "
                "check the host, or name another folder with --out."
            )
        self._save(farm=farm.name)
        for name, content in farm.settings.items():
            self._keep_setting(name, content)
        if not self._progress.size:
            self._append(farm.header, None)
        with self.log.open("rb") as log:
            ours, theirs = (header.rstrip("\n").split(",") for header in (log.readline().decode(), farm.header))
        if ours[: len(theirs)] != theirs[: len(ours)]:
            raise PondcastError(f"The gateway logs other columns than {self.log} has: move that file aside.")
        if len(theirs) > len(ours):
            self._widen(farm.header, len(theirs) - len(ours))
        self._padding = "," * (len(ours) - len(theirs))

    def add(self, rows: Rows) -> None:
        lines = [f"{line[:-1]}{self._padding}\n" for line in rows.lines] if self._padding else rows.lines
        if rows.from_the_start:
            self._seen = None
            self._save(comparing=True)
        if self._progress.comparing:
            if self._seen is None:
                with self.log.open(encoding="utf-8", newline="") as log:
                    self._seen = set(map(hash, log))
            lines = [line for line in lines if hash(line) not in self._seen]
        self._append("".join(lines), rows.through)
        self.rows_added += len(lines)

    def finish(self) -> None:
        self._save(comparing=False)

    def close(self) -> None:
        if self._store:
            self._store.close()

    def _open(self) -> None:
        """SQLite is here for its lock and its atomic writes, which work on every system."""
        path = self._folder / ".progress"
        try:
            self._store = sqlite3.connect(path, timeout=0, isolation_level=None)
            self._store.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE;"
                "CREATE TABLE IF NOT EXISTS progress (id INTEGER PRIMARY KEY, body BLOB); COMMIT;"
            )
            saved = self._store.execute("SELECT body FROM progress").fetchone()
        except sqlite3.Error as error:
            raise PondcastError(f"{path} cannot be used ({error}): is another pull into it under way?") from None
        self._progress = msgspec.json.decode(saved[0], type=Progress) if saved else Progress()
        self._mend_log()

    def _mend_log(self) -> None:
        progress = self._progress
        if not self.log.exists():
            self._progress = Progress(progress.farm)
            return
        size = self.log.stat().st_size
        if progress.widening:
            self._save(widening=False, size=size, tail=self._tail(size))
            return
        is_whole = size >= progress.size and (not progress.size or self._tail(progress.size) == progress.tail)
        if not is_whole or (size > progress.size and not progress.appending):
            raise InputError(
                f"{self.log} is not as the last pull left it: move it aside, and pull fetches all that the gateway "
                "still has. Edit only copies."
            )
        if size > progress.size:
            os.truncate(self.log, progress.size)

    def _widen(self, header: str, more: int) -> None:
        """A later release adds its columns at the end."""
        self._save(widening=True)
        with replacing(self.log, binary=True) as wider, self.log.open("rb") as log:
            log.readline()
            wider.write(header.encode())
            wider.writelines(line[:-1] + b"," * more + b"\n" for line in log)
        self._mend_log()

    def _append(self, text: str, mark: Mark | None) -> None:
        self._save(appending=True)
        with self.log.open("ab") as log:
            log.write(text.encode())
            log.flush()
            os.fsync(log.fileno())
            size = log.tell()
        self._save(appending=False, mark=mark, size=size, tail=self._tail(size))

    def _tail(self, size: int) -> str:
        with self.log.open("rb") as log:
            log.seek(max(0, size - TAIL_BYTES))
            return _digest(log.read(min(size, TAIL_BYTES)))

    def _save(self, **changes: object) -> None:
        assert self._store
        self._progress = replace(self._progress, **changes)
        try:
            self._store.execute("INSERT OR REPLACE INTO progress VALUES (1, ?)", [msgspec.json.encode(self._progress)])
        except sqlite3.Error as error:
            raise PondcastError(f"{self._folder} cannot be written ({error}): make room, and pull again.") from None

    def _keep_setting(self, name: str, content: bytes) -> None:
        """Readable by this user alone, and hidden from git. The copy that it replaces is kept."""
        path = self.settings / PurePosixPath(name)
        if not path.resolve().is_relative_to(self.settings.resolve()):
            raise PondcastError(f"The gateway sent a file named {name!r}, which lies outside {self.settings}.")
        self.settings.mkdir(0o700, exist_ok=True)
        self.settings.chmod(0o700)
        write_whole(self.settings / ".gitignore", b"*\n")
        if path.exists():
            write_whole(self.settings / "earlier" / time.strftime("%Y%m%d-%H%M%S") / name, path.read_bytes(), 0o600)
        write_whole(path, content, 0o600)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
