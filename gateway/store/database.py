"""The database file: its format, and opening it."""

import sqlite3
from pathlib import Path

from gateway.core.quantities import VARIABLES

FILE_NAME = "history.sqlite"
FORMAT_VERSION = 1
COLUMNS = ", ".join(f'"{name}"' for name in VARIABLES)

# Row ids give the order of arrival, which a clock that jumps cannot disturb. `body` is the item as JSON.
SCHEMA = f"""
BEGIN;
CREATE TABLE readings (id INTEGER PRIMARY KEY, time REAL NOT NULL, pond TEXT NOT NULL, {COLUMNS});
CREATE INDEX readings_by_pond ON readings (pond, time);
CREATE TABLE hours (
    pond TEXT, time INTEGER, do_min REAL, do_mean REAL, do_max REAL, temp REAL, ph REAL, ammonia REAL, aeration REAL,
    PRIMARY KEY (pond, time)
) WITHOUT ROWID;
CREATE TABLE aerators (id INTEGER PRIMARY KEY, time REAL NOT NULL, pond TEXT NOT NULL, name TEXT NOT NULL, body BLOB);
CREATE INDEX aerators_by_pond ON aerators (pond, name, time);
CREATE TABLE forecasts (id INTEGER PRIMARY KEY, time REAL NOT NULL, pond TEXT NOT NULL, body BLOB);
CREATE TABLE alarms (id INTEGER PRIMARY KEY, alarm TEXT UNIQUE, time REAL NOT NULL, pond TEXT, body BLOB);
CREATE TABLE commands (id INTEGER PRIMARY KEY, time REAL NOT NULL, body BLOB);
CREATE TABLE unsent_readings (id INTEGER PRIMARY KEY);
CREATE TABLE memory (key TEXT PRIMARY KEY, value BLOB);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class NewerFormatError(sqlite3.Error):
    pass


def open_for_writing(path: Path) -> sqlite3.Connection:
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        path.touch()  # by the umask; SQLite's own mode would shut out the operators' group
    connection = sqlite3.connect(path, isolation_level=None)
    try:
        # Every commit writes whole pages to the card, so they are small.
        connection.execute("PRAGMA page_size = 1024")
        is_new = _version(connection) == 0
        connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -256;"
            "PRAGMA journal_size_limit = 4000000; PRAGMA temp_store = MEMORY;"
        )
        if is_new:
            connection.executescript(SCHEMA)
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def open_for_reading(path: Path) -> sqlite3.Connection | None:
    """None while there is no history yet."""
    if not path.exists():
        return None
    connection = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, check_same_thread=False)
    connection.execute("PRAGMA cache_size = -256")
    return connection if _version(connection) else None


def is_damage(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def set_aside(path: Path) -> Path:
    """Keep a damaged database, with its write-ahead log, for whoever wants to recover it."""
    number = 1
    while (kept := path.with_name(f"damaged-{number}.sqlite")).exists():
        number += 1
    for suffix in ("-wal", "-shm", ""):
        if (part := path.with_name(path.name + suffix)).exists():
            part.rename(kept.with_name(kept.name + suffix))
    return kept


def _version(connection: sqlite3.Connection) -> int:
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT_VERSION:
        raise NewerFormatError(f"it has format {version}, from a newer pondcast; upgrade this one")
    return version
