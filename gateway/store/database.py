"""The database file: its format, and opening it."""

import sqlite3
from pathlib import Path

from gateway.core.quantities import VARIABLES

FILE_NAME = "history.sqlite"
FORMAT = 1  # `PRAGMA user_version`: the oldest format whose release can still use the file
COLUMNS = ", ".join(f"[{name}]" for name in VARIABLES)  # in double quotes, a missing one would be read as its name

# Only ever add to the end, and leave the earlier release a file that it can use: it inserts by position into all of its
# tables but `readings` and `alarms`. Row ids give the order of arrival, whatever the clock does. A `body` is JSON.
MIGRATIONS = (
    f"""
    CREATE TABLE readings (id INTEGER PRIMARY KEY, time REAL NOT NULL, pond TEXT NOT NULL, {COLUMNS});
    CREATE INDEX readings_by_pond ON readings (pond, time);
    CREATE TABLE hours (
        pond TEXT, time INTEGER, do_min REAL, do_mean REAL, do_max REAL, temp REAL, ph REAL, ammonia REAL,
        aeration REAL, PRIMARY KEY (pond, time)
    ) WITHOUT ROWID;
    CREATE TABLE aerators (id INTEGER PRIMARY KEY, time REAL NOT NULL, pond TEXT NOT NULL, name TEXT NOT NULL, body);
    CREATE INDEX aerators_by_pond ON aerators (pond, name, time);
    CREATE TABLE forecasts (id INTEGER PRIMARY KEY, time REAL NOT NULL, pond TEXT NOT NULL, body);
    CREATE TABLE alarms (id INTEGER PRIMARY KEY, alarm TEXT UNIQUE, time REAL NOT NULL, pond TEXT, body);
    CREATE TABLE commands (id INTEGER PRIMARY KEY, time REAL NOT NULL, body);
    CREATE TABLE unsent_readings (id INTEGER PRIMARY KEY);
    CREATE TABLE memory (key TEXT PRIMARY KEY, value BLOB);
    PRAGMA user_version = 1;
    """,
    # One command that 0.1.0 does not know would break its page. What it writes after a rollback is copied over.
    """
    CREATE TABLE replies (id INTEGER PRIMARY KEY, time REAL NOT NULL, body);
    INSERT INTO replies SELECT * FROM commands;
    CREATE TRIGGER copy_command AFTER INSERT ON commands BEGIN
        INSERT INTO replies (time, body) VALUES (new.time, new.body);
    END;
    """,
)
SAVED_VALUES = "FROM memory WHERE typeof(value) = 'blob'"  # the numbers there are the store's own
STAND_INS = {"replies": "SELECT * FROM commands"}  # for readers of a file that has not been migrated


def open_for_writing(path: Path) -> sqlite3.Connection:
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        path.touch()  # by the umask; SQLite's own mode would shut out the operators' group
    connection = sqlite3.connect(path, isolation_level=None)
    try:
        connection.execute("PRAGMA page_size = 1024")  # every commit writes whole pages to the card
        done = _migrations_done(connection)
        connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -256;"
            "PRAGMA journal_size_limit = 4000000; PRAGMA temp_store = MEMORY;"
        )
        # Each is committed together with its number, so a kill leaves it done or not begun.
        for number, script in enumerate(MIGRATIONS[done:], done + 1):
            connection.executescript(f"BEGIN; {script} REPLACE INTO memory VALUES ('migrated', {number}); COMMIT;")
        for name in _missing_columns(connection):
            connection.execute(f"ALTER TABLE readings ADD COLUMN [{name}]")
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def open_for_reading(path: Path) -> sqlite3.Connection | None:
    """None while there is no history yet. An older file is left as it is, and reads as if it had been migrated."""
    if not path.exists():
        return None
    connection = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, check_same_thread=False)
    connection.executescript("PRAGMA cache_size = -256; PRAGMA temp_store = MEMORY;")
    if not _migrations_done(connection):
        return None
    views = {name: rows for name, rows in STAND_INS.items() if not _columns(connection, name)}
    if missing := "".join(f", NULL AS [{name}]" for name in _missing_columns(connection)):
        views["readings"] = f"SELECT *{missing} FROM main.readings"
    connection.executescript("".join(f"CREATE TEMP VIEW {name} AS {rows};" for name, rows in views.items()))
    return connection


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


def _migrations_done(connection: sqlite3.Connection) -> int:
    if (version := connection.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
        raise sqlite3.DatabaseError(f"it has format {version}, from a newer pondcast; upgrade this one")
    counted = "SELECT coalesce(max(value), 1) FROM memory WHERE key = 'migrated'"
    return int(version and connection.execute(counted).fetchone()[0])


def _missing_columns(connection: sqlite3.Connection) -> list[str]:
    present = _columns(connection, "readings")
    return [name for name in VARIABLES if name not in present]


def _columns(connection: sqlite3.Connection, table: str) -> list[str]:
    return [row[1] for row in connection.execute(f"PRAGMA table_info({table})")]
