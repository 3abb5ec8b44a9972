"""The operator's copy of a gateway's ledger. It has the tables of a history, so a report reads both alike."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from deploy.protocol import LedgerRows, Mark
from gateway.core.errors import PondcastError
from gateway.store import database
from gateway.store.ledger import PULLED_COLUMNS, PULLED_NAME, PULLS, Span

# Rows are known by their content, since their ids begin anew with each database. So any of them may come twice.
OWN_TABLES = f"""
PRAGMA journal_mode = DELETE;
CREATE TABLE IF NOT EXISTS {PULLS} (since REAL PRIMARY KEY, until REAL);
CREATE TABLE IF NOT EXISTS marks (name TEXT PRIMARY KEY, row INTEGER, digest TEXT);
CREATE UNIQUE INDEX IF NOT EXISTS one_change ON aerators (pond, name, time);
CREATE UNIQUE INDEX IF NOT EXISTS one_reply ON replies (time, body);
CREATE UNIQUE INDEX IF NOT EXISTS one_setup ON setups (time);
CREATE UNIQUE INDEX IF NOT EXISTS one_uptime ON uptimes (boot, began);
"""
# A gateway that was restored from a backup sends older versions, which must not replace the newer.
ON_CONFLICT = {
    "aerators": "DO UPDATE SET body = excluded.body",
    "setups": "DO UPDATE SET body = excluded.body",
    "alarms": "DO UPDATE SET time = excluded.time, body = excluded.body WHERE excluded.time >= time",
    "uptimes": "DO UPDATE SET ended = max(ended, excluded.ended)",
}


class PulledLedger:
    """Only the holder of the folder's lock may use it."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / PULLED_NAME
        self.is_up_to_date = False

    def marks(self) -> dict[str, Mark | None]:
        marks: dict[str, Mark | None] = dict.fromkeys(PULLED_COLUMNS)
        if self.path.exists():
            with self._opened() as connection:
                marks |= {name: Mark(row, digest) for name, row, digest in connection.execute("SELECT * FROM marks")}
        return marks

    def add(self, rows: LedgerRows) -> None:
        if not (columns := PULLED_COLUMNS.get(rows.table)):
            raise PondcastError(f"The gateway sent rows of {rows.table!r}, which nobody asked for.")
        marks = ", ".join("CAST(? AS BLOB)" if name == "body" else "?" for name in columns)
        insert = f"INSERT INTO {rows.table} ({', '.join(columns)}) VALUES ({marks})"
        with self._opened() as connection:
            connection.executemany(f"{insert} ON CONFLICT {ON_CONFLICT.get(rows.table, 'DO NOTHING')}", rows.rows)
            if mark := rows.through:
                connection.execute("REPLACE INTO marks VALUES (?, ?, ?)", (rows.table, mark.row, mark.digest))

    def cover(self, spans: list[Span]) -> None:
        """All rows of these spans have come."""
        with self._opened() as connection:
            longer = "ON CONFLICT DO UPDATE SET until = max(until, excluded.until)"
            connection.executemany(f"INSERT INTO {PULLS} VALUES (?, ?) {longer}", spans)
        self.is_up_to_date = True

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(database.open_for_writing(self.path)) as connection:
                connection.executescript(f"{OWN_TABLES} BEGIN;")
                yield connection
                connection.execute("COMMIT")
        except sqlite3.Error as error:
            fix = "move it aside, and pull again" if database.is_damage(error) else "make room, and pull again"
            raise PondcastError(f"{self.path} cannot be written ({error}): {fix}.") from None
