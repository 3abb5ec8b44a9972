"""Writes on a thread of its own, so that a slow, full or broken disk delays nobody."""

import logging
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct, json

from gateway.core.actions import Reply, Sample
from gateway.core.alarms import Alarm
from gateway.core.forecast import Forecast
from gateway.core.quantities import VARIABLES
from gateway.core.status import AeratorStatus
from gateway.store import database, upkeep
from gateway.store.saved import SavedValues

log = logging.getLogger(__name__)

OPEN_SECONDS = 3
CLOSE_SECONDS = 10
RETRY_SECONDS = 2
STALL_SECONDS = 30
MAX_WAITING = 20_000  # writes held in memory while the disk fails; beyond that the oldest go
MAX_RIDING = 500
TIDY_SECONDS = 15 * 60
ADD_READING = f"INSERT INTO readings (time, pond, {database.COLUMNS}) VALUES (?, ?{', ?' * len(VARIABLES)})"

Job = Callable[[sqlite3.Connection], object]


class Row(Struct):
    """A reading on its way into the database."""

    id: int | None = None


class Store(SavedValues):
    """No method waits for the disk, except the constructor and `close`, and those only briefly."""

    def __init__(self, state_dir: Path, max_mb: int = 2000) -> None:
        super().__init__()
        self.path = state_dir / database.FILE_NAME
        self.damage: str | None = None
        self.last_reading_id = 0
        self.latest_row = Row()
        self.tracks_unsent = False  # whether each reading waits for `mark_sent`
        self._max_bytes = max_mb * 1_000_000
        self._error: str | None = None
        self._jobs: deque[Job] = deque(maxlen=MAX_WAITING)
        self.together = threading.Lock()  # what is added while this is held is committed as one
        self._opened = threading.Event()
        self._closing = False
        self._busy_since: float | None = None
        self._tidied_at = 0.0
        self._connection: sqlite3.Connection | None = None
        self._thread = threading.Thread(target=self._work, name="store", daemon=True)
        self._thread.start()
        self._opened.wait(OPEN_SECONDS)

    @property
    def problem(self) -> str | None:
        since = self._busy_since
        return self._error or (
            "the disk does not answer" if since and time.monotonic() - since > STALL_SECONDS else None
        )

    def add_sample(self, sample: Sample) -> None:
        row, fields = Row(), (sample.time, sample.pond, *map(sample.values.get, VARIABLES))

        def insert(connection: sqlite3.Connection) -> None:
            row.id = connection.execute(ADD_READING, fields).lastrowid
            if self.tracks_unsent:
                connection.execute("INSERT OR IGNORE INTO unsent_readings VALUES (?)", (row.id,))

        self.latest_row = row
        self._submit(insert)
        if abs(sample.time - self._tidied_at) >= TIDY_SECONDS:
            self._tidied_at = sample.time
            self._submit(self._tidy)

    def mark_sent(self, row: Row) -> None:
        """This rides with the next write; until then a crash would only send the reading twice."""
        with self._lock:
            self._jobs.append(
                lambda connection: connection.execute("DELETE FROM unsent_readings WHERE id = ?", (row.id,))
            )
        if len(self._jobs) >= MAX_RIDING:
            self._wake.set()

    def add(self, item: Alarm | AeratorStatus | Forecast | Reply, wall: float) -> None:
        body = json.encode(item)
        match item:
            case Alarm():
                self._execute(
                    "INSERT INTO alarms (alarm, time, pond, body) VALUES (?, ?, ?, ?)"
                    " ON CONFLICT (alarm) DO UPDATE SET time = excluded.time, body = excluded.body",
                    *(item.id, wall, item.pond, body),
                )
            case AeratorStatus():
                self._execute("INSERT INTO aerators VALUES (NULL, ?, ?, ?, ?)", wall, item.pond, item.name, body)
            case Forecast():
                self._execute("INSERT INTO forecasts VALUES (NULL, ?, ?, ?)", wall, item.pond, body)
            case Reply():
                self._execute("INSERT INTO replies VALUES (NULL, ?, ?)", wall, body)

    def close(self) -> None:
        self._submit(self._tidy)
        self._closing = True
        self._wake.set()
        self._thread.join(CLOSE_SECONDS)

    def _execute(self, statement: str, *values: object) -> None:
        self._submit(lambda connection: connection.execute(statement, values))

    def _submit(self, job: Job) -> None:
        with self._lock:
            self._jobs.append(job)
        self._wake.set()

    def _tidy(self, connection: sqlite3.Connection) -> None:
        upkeep.tidy(connection, self._max_bytes)

    def _work(self) -> None:
        while True:
            closing, self._busy_since = self._closing, time.monotonic()
            try:
                self._connection = self._connection or self._open()
                self._write(self._connection)
                self._error = None
            except (sqlite3.Error, OSError) as error:
                if self._recover(error):
                    continue
            self._busy_since = None
            self._opened.set()
            if closing:
                return self._disconnect()
            if self._error:
                time.sleep(RETRY_SECONDS)
            else:
                self._wake.wait()
            self._wake.clear()

    def _open(self) -> sqlite3.Connection:
        connection = self._connection = database.open_for_writing(self.path)
        self.last_reading_id = connection.execute("SELECT coalesce(max(id), 0) FROM readings").fetchone()[0]
        for key, value in connection.execute(f"SELECT key, value {database.SAVED_VALUES}").fetchall():
            with self._lock:
                if key not in self._unsaved:
                    self._values.setdefault(key, value)
        self.has_loaded = True
        return connection

    def _write(self, connection: sqlite3.Connection) -> None:
        with self.together, self._lock:
            jobs, values, receipts = list(self._jobs), self._unsaved, self._receipts
            self._jobs.clear()
            self._unsaved, self._receipts = {}, []
        try:
            # Readings may lose their last seconds to a power cut; saved values may not.
            if values:
                connection.execute("PRAGMA synchronous = FULL")
            connection.execute("BEGIN IMMEDIATE")
            for job in jobs:
                job(connection)
            if values:
                connection.executemany("INSERT OR REPLACE INTO memory VALUES (?, ?)", values.items())
                connection.execute("DELETE FROM memory WHERE value IS NULL")
            connection.execute("COMMIT")
        except sqlite3.Error:
            with self._lock:
                self._jobs = deque([*jobs, *self._jobs], maxlen=MAX_WAITING)
                self._unsaved = values | self._unsaved
            raise
        if values:
            connection.execute("PRAGMA synchronous = NORMAL")
        for receipt in receipts:
            receipt()

    def _recover(self, error: Exception) -> bool:
        """True if a new database has taken the place of a damaged one."""
        self._disconnect()
        if database.is_damage(error) and not self.damage:
            with suppress(OSError):
                self.damage = f"the old one is kept as {database.set_aside(self.path).name}"
                log.error("The history is damaged (%s); %s", error, self.damage)
                with self._lock:
                    self._unsaved = dict(self._values)
                return True
        if not self._error:
            log.error("History cannot be saved in %s: %s", self.path, error)
        self._error = getattr(error, "strerror", None) or str(error)
        return False

    def _disconnect(self) -> None:
        if self._connection:
            with suppress(sqlite3.Error):
                self._connection.close()
        self._connection = None
