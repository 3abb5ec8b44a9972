"""The open database and spool. Only the store's thread uses them, since any of this can wait or fail."""

import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from msgspec import DecodeError, json, structs

from gateway.core.actions import Reply
from gateway.core.alarms import Alarm
from gateway.core.forecast import Forecast
from gateway.core.status import AeratorStatus
from gateway.store import bookkeeping, database, spool
from gateway.store.database import Job
from gateway.store.setup import Setup

Item = Alarm | AeratorStatus | Forecast | Reply | Setup


class Disk(ExitStack):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self.connection = self.enter_context(closing(database.open_for_writing(path)))
        self.spool = self.enter_context(closing(spool.Spool(path.with_name(spool.FILE_NAME))))

    def last_reading_id(self) -> int:
        return int(self.connection.execute(f"SELECT {database.LAST_READING}").fetchone()[0])

    def saved_values(self) -> dict[str, bytes]:
        """One that is neither bytes nor text comes as no bytes, which cannot be read and so are reported."""
        content = "CAST(CASE WHEN typeof(value) IN ('blob', 'text') THEN value ELSE '' END AS BLOB)"
        rows = self.connection.execute(f"SELECT key, {content} FROM memory WHERE {database.SOUND_KEY}")
        return {key: value for key, value in rows if key not in database.NOTES}

    def mend(self) -> dict[str, bytes]:
        self.connection.execute("BEGIN IMMEDIATE")
        damaged = bookkeeping.mend(self.connection)
        self.connection.execute("COMMIT")
        return damaged

    def commit(self, jobs: Iterable[Job], values: Mapping[str, bytes | None], merges: bool = False) -> None:
        """A power cut may take the last seconds of the history, but no saved value and nothing that left the spool."""
        connection = self.connection
        connection.execute(f"PRAGMA synchronous = {'FULL' if values or merges else 'NORMAL'}")
        connection.execute("BEGIN IMMEDIATE")
        if merges:
            spool.merge(connection, self.spool.path)
        for job in jobs:
            job(connection)
        for key, value in values.items():
            if value is None:
                connection.execute("DELETE FROM memory WHERE key = ?", (key,))
            else:
                connection.execute("REPLACE INTO memory VALUES (?, ?)", (key, value))
        connection.execute("COMMIT")
        if merges:
            with suppress(OSError):  # the jobs are done, and must not be tried again
                self.spool.empty()


def insert(item: Item, wall: float, connection: sqlite3.Connection) -> None:
    body = json.encode(item)
    match item:
        case Alarm():
            # Its times stay as they are stored, because they may have been corrected.
            for (stored,) in connection.execute("SELECT body FROM alarms WHERE alarm = ?", (item.id,)).fetchall():
                with suppress(DecodeError, UnicodeDecodeError, TypeError):
                    old = json.decode(stored, type=Alarm)
                    answered, ended = old.answered or item.answered, item.ended and (old.ended or item.ended)
                    body = json.encode(structs.replace(item, since=old.since, answered=answered, ended=ended))
            connection.execute(
                "INSERT INTO alarms (alarm, time, pond, body) VALUES (?, ?, ?, ?)"
                " ON CONFLICT (alarm) DO UPDATE SET time = excluded.time, body = excluded.body",
                (item.id, wall, item.pond, body),
            )
        case AeratorStatus():
            connection.execute("INSERT INTO aerators VALUES (NULL, ?, ?, ?, ?)", (wall, item.pond, item.name, body))
        case Forecast():
            connection.execute("INSERT INTO forecasts VALUES (NULL, ?, ?, ?)", (wall, item.pond, body))
        case Reply():
            connection.execute("INSERT INTO replies VALUES (NULL, ?, ?)", (wall, body))
        case Setup():
            last = "(SELECT body FROM setups ORDER BY id DESC LIMIT 1)"
            connection.execute(f"INSERT INTO setups SELECT NULL, ?1, ?2 WHERE ?2 IS NOT {last}", (wall, body))
