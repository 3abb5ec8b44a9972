"""The database file: its format, and opening it."""

import re
import sqlite3
from collections.abc import Callable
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
    "CREATE TABLE uptimes (id INTEGER PRIMARY KEY, boot TEXT, began REAL, ended REAL, offset REAL);",
    "CREATE TABLE setups (id INTEGER PRIMARY KEY, time REAL NOT NULL, body);",
)
SAVED_VALUES = "FROM memory WHERE typeof(value) = 'blob'"  # the other values there are the store's own
LAST_READING = "(SELECT coalesce(max(id), 0) FROM main.readings)"
NOTES = ("migrated", "merged", "summarised", "summarise_from", "doubt")  # the keys of the store's own values
SOUND_KEY = "typeof(key) = 'text'"
SOUND_UPTIME = "typeof(boot) || typeof(began) || typeof(ended) || typeof(offset) = 'textrealrealreal'"


def reading_id(note: str) -> str:
    """SQL for a note that holds a reading's id. It is NULL if the note is absent or damaged."""
    sound = f"typeof(value) = 'integer' AND value BETWEEN 0 AND {LAST_READING}"
    return f"(SELECT value FROM memory WHERE key = '{note}' AND {sound})"


LAST_MERGED = f"coalesce({reading_id('merged')}, {LAST_READING})"
# The times of the first and the last reading that did not come through the spool, if there are any.
FOREIGN_READINGS = f"""
SELECT time, (SELECT time FROM main.readings WHERE id = {LAST_READING}) FROM main.readings
WHERE id > coalesce((SELECT {LAST_MERGED} FROM memory WHERE key = 'merged'), 0) ORDER BY id LIMIT 1
"""

Job = Callable[[sqlite3.Connection], object]


def open_for_writing(path: Path, migrations: int | None = None) -> sqlite3.Connection:
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists():
        path.touch()  # by the umask; SQLite's own mode would shut out the operators' group
    connection = sqlite3.connect(path, isolation_level=None)
    connection.text_factory = _text
    try:
        connection.execute("PRAGMA page_size = 1024")  # every commit writes whole pages to the card
        done = migrations_done(connection)
        connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -256;"
            "PRAGMA journal_size_limit = 4000000; PRAGMA temp_store = MEMORY;"
        )
        # Each is committed together with its number, so a kill leaves it done or not begun.
        for number, script in enumerate(MIGRATIONS[done:migrations], done + 1):
            connection.executescript(f"BEGIN; {script} REPLACE INTO memory VALUES ('migrated', {number}); COMMIT;")
        for name in missing_columns(connection):
            connection.execute(f"ALTER TABLE readings ADD COLUMN [{name}]")
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def open_for_reading(path: Path) -> sqlite3.Connection | None:
    """None while there is no history yet."""
    if not path.exists():
        return None
    address = f"{path.absolute().as_uri()}?mode=ro"
    connection = sqlite3.connect(address, uri=True, isolation_level=None, check_same_thread=False)
    connection.text_factory = _text
    connection.executescript("PRAGMA cache_size = -256; PRAGMA temp_store = MEMORY;")
    return connection if migrations_done(connection) else None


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


def migrations_done(connection: sqlite3.Connection) -> int:
    if (version := connection.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
        raise sqlite3.DatabaseError(f"it has format {version}, from a newer pondcast; upgrade this one")
    if not version:
        return 0
    counted = "SELECT coalesce(max(value), 1) FROM memory WHERE key = 'migrated' AND typeof(value) = 'integer'"
    done, present = int(connection.execute(counted).fetchone()[0]), set(tables(connection))
    # The count can be damaged, and the tables tell what it must at least and can at most be.
    for number, script in enumerate(MIGRATIONS, 1):
        if created := set(re.findall(r"CREATE TABLE (\w+)", script)):
            if not created & present:
                return min(done, number - 1)
            done = max(done, number)
    return done


def missing_columns(connection: sqlite3.Connection) -> list[str]:
    present = columns(connection, "readings")
    return [name for name in VARIABLES if name not in present]


def tables(connection: sqlite3.Connection) -> list[str]:
    return [name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]


def _text(content: bytes) -> str:
    """Garbled text must not keep the rows beside it from being read."""
    return content.decode(errors="replace")


def columns(connection: sqlite3.Connection, table: str) -> list[str]:
    return [row[1] for row in connection.execute(f"PRAGMA main.table_info({table})")]
