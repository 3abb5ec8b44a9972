"""The newest readings, in a file that is only appended to.

A commit for each reading would write whole pages, 40 times the reading's size. So each goes here at once, where a kill
cannot lose it, and they move into the database in batches. `History` reads both.
"""

import errno
import os
import sqlite3
from contextlib import suppress
from pathlib import Path

from msgspec import DecodeError, Struct, json

from gateway.core.quantities import VARIABLES
from gateway.store import database
from gateway.store.database import COLUMNS, LAST_MERGED, LAST_READING, SOUND_UPTIME

FILE_NAME = "newest.spool"
TABLES = {
    "spooled": f"id INTEGER PRIMARY KEY, unsent, time, pond, {COLUMNS}",
    "spooled_sent": "id INTEGER PRIMARY KEY",
    "spooled_alive": "began, ended",
}
# A file that was merged but not yet emptied adds nothing. After another release's readings, these get later ids.
NEW_ID = f"id + {LAST_READING} - {LAST_MERGED}"
NOT_MERGED = f"FROM spooled WHERE id > {LAST_MERGED}"
NEW_READINGS = f"SELECT {NEW_ID} AS id, time, pond, {COLUMNS} {NOT_MERGED}"
NEW_UNSENT = f"SELECT {NEW_ID} {NOT_MERGED} AND unsent"
NEW_END = """(
SELECT alive.ended FROM spooled_alive AS alive
WHERE alive.began = uptimes.began AND uptimes.id = (SELECT max(id) FROM main.uptimes)
)"""


class Line(Struct, array_like=True):
    alive: tuple[float, float] | None  # the start and present end of the daemon's uptime, on the monotonic clock
    readings: list[tuple[int, float, str, dict[str, float], bool]]  # id, time, pond, values, and whether it is unsent
    sent: list[int]


class Spool:
    """The writing end."""

    def __init__(self, path: Path) -> None:
        self.path, self._file = path, path.open("ab", buffering=0)
        self.size = 0  # lines and readings since it was last emptied

    def append(self, line: Line) -> None:
        content = b"\n" + json.encode(line)  # the break comes first, so that a torn line spoils no other
        if self._file.write(content) < len(content):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        self.size += len(line.readings) or 1

    def empty(self) -> None:
        self._file.truncate(0)
        self.size = 0

    def close(self) -> None:
        self._file.close()


def version(path: Path) -> tuple[int, int]:
    with suppress(FileNotFoundError):
        status = path.stat()
        return status.st_size, status.st_mtime_ns
    return 0, 0


def load(connection: sqlite3.Connection, path: Path) -> None:
    """Put the file's content in the connection's temporary tables."""
    lines, decoder = [], json.Decoder(Line)
    with suppress(FileNotFoundError):
        for text in path.read_bytes().split(b"\n"):
            with suppress(DecodeError, UnicodeDecodeError):
                lines.append(decoder.decode(text.rstrip(b"\0")))  # a power cut can leave zeros at the end
    sent = {row_id for line in lines for row_id in line.sent}
    readings = {reading[0]: reading for line in lines for reading in line.readings}
    measured = {name for reading in readings.values() for name in reading[3]}
    names = [name for name in VARIABLES if name in measured]  # binding an absent value costs more than a number
    columns = ", ".join(["id, unsent, time, pond", *(f"[{name}]" for name in names)])
    rows = (
        (row_id, int(unsent and row_id not in sent), time, pond, *map(values.get, names))
        for row_id, time, pond, values, unsent in readings.values()
    )
    connection.execute("SAVEPOINT loading")
    for name, definition in TABLES.items():
        connection.execute(f"CREATE TEMP TABLE IF NOT EXISTS {name} ({definition})")
        connection.execute(f"DELETE FROM {name}")
    connection.executemany(f"INSERT INTO spooled ({columns}) VALUES (?, ?, ?, ?{', ?' * len(names)})", rows)
    connection.executemany("INSERT INTO spooled_sent VALUES (?)", zip(sent - readings.keys()))
    connection.executemany("INSERT INTO spooled_alive VALUES (?, ?)", [line.alive for line in lines[-1:] if line.alive])
    connection.execute("RELEASE loading")


def merge(connection: sqlite3.Connection, path: Path) -> None:
    """Move the file's content into the database. Empty the file once this is committed and synced."""
    load(connection, path)
    connection.execute(f"INSERT OR IGNORE INTO unsent_readings {NEW_UNSENT}")
    connection.execute("DELETE FROM unsent_readings WHERE id IN spooled_sent")
    connection.execute(f"INSERT INTO readings (id, time, pond, {COLUMNS}) {NEW_READINGS} ORDER BY 1")
    connection.execute(f"REPLACE INTO memory VALUES ('merged', {LAST_READING})")
    connection.execute(f"UPDATE uptimes SET ended = {NEW_END} WHERE id = (SELECT max(id) FROM uptimes) AND {NEW_END}")


def add_views(connection: sqlite3.Connection) -> None:
    """Let a reader see the spool's readings as `new_readings`, and an older file as if it had been migrated."""
    missing = database.missing_columns(connection)
    stored = ", ".join(f"NULL AS [{name}]" if name in missing else f"[{name}]" for name in VARIABLES)
    ended = f"max(ended, coalesce({NEW_END}, ended))"
    views = {
        "readings": f"SELECT id, time, pond, {stored} FROM main.readings",
        "new_readings": NEW_READINGS,
        "uptimes": f"SELECT id, boot, began, {ended} AS ended, offset FROM main.uptimes WHERE {SOUND_UPTIME}",
    }
    if not database.columns(connection, "uptimes"):
        views["uptimes"] = "SELECT 0 AS id, '' AS boot, 0 AS began, 0 AS ended, 0 AS offset WHERE 0"
    if not database.columns(connection, "setups"):
        views["setups"] = "SELECT 0 AS id, 0 AS time, '' AS body WHERE 0"
    if not database.columns(connection, "replies"):
        views["replies"] = "SELECT * FROM commands"
    connection.executescript("".join(f"CREATE TEMP VIEW {name} AS {rows};" for name, rows in views.items()))
