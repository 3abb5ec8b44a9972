"""Building a state folder from a backup beside the present one, and then exchanging the two."""

import errno
import os
import shutil
import sqlite3
from collections.abc import Iterable
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from typing import IO

from deploy.backup.capture import NOT_CARRIED, newest_rows, state_files
from deploy.backup.format import Blob, DamagedError, Header, Piece, Rows, read
from gateway.core.errors import InputError, PondcastError
from gateway.store import database


class Restoration:
    """The constructor may run beside the daemon; `put_in_place` and `take_back` may not. Close it in any case."""

    def __init__(self, file: IO[bytes], state_dir: Path, force: bool) -> None:
        header, contents = read(file)
        if header.migrations > len(database.MIGRATIONS):
            raise InputError("The backup was made by a newer pondcast: upgrade this one.")
        if not force:
            _refuse_newer(header, state_dir)
        self._state_dir, self._draft = state_dir, state_dir / ".restoring"
        self.set_aside = next(path for n in count(1) if not (path := state_dir / f"before-restore-{n}").exists())
        self.close()
        try:
            self._draft.mkdir(parents=True)
            _build(self._draft, header, contents)
            for path in self._draft.rglob("*"):
                _own_like(path, state_dir)
        except BaseException:
            self.close()
            raise

    def put_in_place(self) -> None:
        _move(self._state_dir, self.set_aside)
        _move(self._draft, self._state_dir)

    def take_back(self) -> None:
        _move(self._state_dir, self._draft)
        _move(self.set_aside, self._state_dir)
        shutil.rmtree(self.set_aside, ignore_errors=True)

    def close(self) -> None:
        shutil.rmtree(self._draft, ignore_errors=True)


def _refuse_newer(header: Header, state_dir: Path) -> None:
    """Ids count too, because the clock may have been wrong. A history that cannot be read is no obstacle."""
    present = {}
    with suppress(PondcastError):
        present = newest_rows(state_dir)
    for table, (row_id, time) in present.items():
        last_id, last_time = header.newest.get(table, (0, 0.0))
        if time > last_time or row_id > last_id:
            raise InputError(
                f"{state_dir} holds readings or commands that are newer than the backup. "
                "To restore it all the same, add --force: they are then kept aside."
            )


def _build(folder: Path, header: Header, contents: Iterable[Piece | Rows]) -> None:
    """The rows go into the format that they came from, which is then migrated."""
    sqlite3.register_adapter(Blob, lambda blob: blob.data)
    try:
        with closing(database.open_for_writing(folder / database.FILE_NAME, max(1, header.migrations))) as connection:
            connection.executescript("PRAGMA journal_mode = OFF; PRAGMA cache_size = -8000; BEGIN;")
            begun: set[str] = set()
            for record in contents:
                if isinstance(record, Rows):
                    _insert(connection, record, begun)
                elif record.folder == "state":
                    _append(folder / record.name, record.content)
            connection.execute("COMMIT")
        database.open_for_writing(folder / database.FILE_NAME).close()
    except (sqlite3.Error, OverflowError, ValueError) as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            raise PondcastError(f"The backup cannot be unpacked in {folder.parent} ({error}): make room.") from None
        raise DamagedError(error) from None


def _insert(connection: sqlite3.Connection, rows: Rows, begun: set[str]) -> None:
    known = database.columns(connection, rows.table) if rows.table in database.tables(connection) else []
    if not (known and set(rows.columns) <= set(known)):
        raise InputError("The backup holds records that this pondcast does not know: upgrade it.")
    if rows.table not in begun:
        begun.add(rows.table)
        connection.execute(f"DELETE FROM [{rows.table}]")  # what a migration or a trigger has put there
    names, marks = "], [".join(rows.columns), ", ".join("?" * len(rows.columns))
    connection.executemany(f"INSERT INTO [{rows.table}] ([{names}]) VALUES ({marks})", rows.rows)


def _append(path: Path, content: bytes) -> None:
    if any(map(path.match, NOT_CARRIED)):
        raise DamagedError(f"it holds a file named {path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        if error.errno in (errno.EEXIST, errno.EISDIR, errno.ENOTDIR, errno.ENAMETOOLONG):
            raise DamagedError(error.strerror) from None
        raise


def _own_like(path: Path, model: Path) -> None:
    """Whoever restores, the daemon and its operators must be able to write the files."""
    status = model.stat()
    if os.geteuid() == 0:
        os.chown(path, status.st_uid, status.st_gid)
    path.chmod(status.st_mode & (0o2777 if path.is_dir() else 0o666))


def _move(source: Path, target: Path) -> None:
    for path in (*state_files(source), *sorted(source.glob(f"{database.FILE_NAME}*"), reverse=True)):
        destination = target / path.relative_to(source)
        if not destination.parent.exists():
            destination.parent.mkdir(parents=True)
            _own_like(destination.parent, path.parent)
        path.rename(destination)
    os.sync()
