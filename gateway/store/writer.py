"""Writes on a thread of its own, so that a slow, full or broken disk delays nobody."""

import logging
import sqlite3
import threading
import time
from collections import deque
from contextlib import suppress
from functools import partial
from math import inf
from pathlib import Path

from msgspec import Struct, field

from gateway.core.actions import Sample
from gateway.core.message import Message, say
from gateway.core.time import Now
from gateway.store import database, spool, timekeeper, upkeep
from gateway.store.database import Job
from gateway.store.disk import Disk, Item, insert
from gateway.store.reserve import Reserve
from gateway.store.saved import Receipt, SavedValues
from gateway.store.timekeeper import Timekeeper
from gateway.system.clock import Clock

log = logging.getLogger(__name__)

OPEN_SECONDS = 3
CLOSE_SECONDS = 10
RETRY_SECONDS = 2
STALL_SECONDS = 30
ALIVE_SECONDS = 20  # after a kill, the end of the uptime is known to within this
MAX_WAITING = 20_000  # writes held in memory while the disk fails; beyond that the oldest go
MAX_RIDING = 500
MERGE_SECONDS = 15 * 60
MAX_SPOOLED = 2000  # every reader of the history reads the spool whole


class Row(Struct):
    """A reading on its way into the database."""

    id: int | None = None
    sent: bool = False


class Batch(Struct):
    """What is written at once. A `clock_job` ends it, since that has to see the earlier readings and no later ones."""

    samples: deque[tuple[Sample, Row]] = field(default_factory=lambda: deque(maxlen=MAX_WAITING))
    jobs: deque[Job] = field(default_factory=lambda: deque(maxlen=MAX_WAITING))
    clock_job: Job | None = None


class Store(SavedValues):
    """No method waits for the disk, except the constructor and `close`, and those only briefly.

    The daemon gives its clock. Without one, no uptime is recorded and no time is corrected.
    """

    def __init__(self, state_dir: Path, max_mb: int = 2000, clock: Clock | None = None) -> None:
        super().__init__()
        self.path = state_dir / database.FILE_NAME
        self.damage: Message | None = None
        self.last_reading_id = 0
        self.latest_row = Row()
        self.tracks_unsent = False  # whether each reading waits for `mark_sent`
        self.together = threading.Lock()  # what is added while this is held is committed as one
        self._max_bytes = max_mb * 1_000_000
        self._error: str | None = None
        self._batches = deque([Batch()])
        self._sent: deque[Row] = deque(maxlen=MAX_WAITING)
        self._opened = threading.Event()
        self._closing = False
        self._busy_since: float | None = None
        self._merged_at = self._alive_at = -inf
        self._reserve = Reserve(state_dir)
        self._disk: Disk | None = None
        self._timekeeper = Timekeeper(clock, self._end_batch) if clock else None
        self._thread = threading.Thread(target=self._work, name="store", daemon=True)
        self._thread.start()
        self._opened.wait(OPEN_SECONDS)

    @property
    def problem(self) -> Message | None:
        stalled = (since := self._busy_since) and time.monotonic() - since > STALL_SECONDS
        if error := self._error:
            return say("the history cannot be written to the disk ({detail})", detail=error)
        return say("the disk does not answer") if stalled else None

    @property
    def clock_in_doubt(self) -> bool:
        return bool(self._timekeeper and self._timekeeper.in_doubt)

    @property
    def loss_problem(self) -> Message | None:
        return say("these saved values could not be read: {names}", names=names) if (names := self.loss) else None

    @property
    def clock_problem(self) -> Message | None:
        return self._timekeeper.problem if self._timekeeper else None

    def take_correction(self) -> bool:
        """True once after the times of rows were corrected by minutes or more."""
        if not (self._timekeeper and self._timekeeper.corrected):
            return False
        self._timekeeper.corrected = False
        return True

    def keep_time(self, now: Now) -> None:
        """The control loop calls this with each `now`, before it stores anything under that time."""
        if self._timekeeper:
            self._timekeeper.keep_time(now)
        if now.monotonic >= self._alive_at:
            self._alive_at = now.monotonic + ALIVE_SECONDS
            self._wake.put(None)

    def add_sample(self, sample: Sample) -> None:
        self.latest_row = row = Row()
        with self._lock:
            self._batches[-1].samples.append((sample, row))
        self._wake.put(None)

    def mark_sent(self, row: Row) -> None:
        """This rides with the next write; until then a crash would only send the reading twice."""
        row.sent = True
        self._sent.append(row)
        if len(self._sent) >= MAX_RIDING:
            self._wake.put(None)

    def add(self, item: Item, wall: float) -> None:
        with self._lock:
            self._batches[-1].jobs.append(partial(insert, item, wall))
        self._wake.put(None)

    def close(self) -> None:
        if self._timekeeper:
            self._timekeeper.end()
        self._closing = True
        self._wake.put(None)
        self._thread.join(CLOSE_SECONDS)

    def _end_batch(self, clock_job: Job) -> None:
        with self._lock:
            self._batches[-1].clock_job = clock_job
            self._batches.append(Batch())
        self._wake.put(None)

    def _work(self) -> None:
        while True:
            while not self._wake.empty():
                self._wake.get()
            closing, self._busy_since = self._closing, time.monotonic()
            try:
                disk = self._disk or self._open()
                while self._write(disk, closing):
                    pass
                self._error = None
            except Exception as error:  # whatever a damaged file brings about, this thread goes on and reports it
                if self._recover(error):
                    continue
            self._busy_since = None
            if not self._opened.is_set():
                self._opened.set()
            if closing:
                return self._disconnect()
            if self._error:
                time.sleep(RETRY_SECONDS)
            else:
                self._wake.get()

    def _open(self) -> Disk:
        disk = self._disk = Disk(self.path)
        stored = disk.saved_values()
        if not self.has_loaded:
            values, save_was_lost = self._reserve.read()
            # The reserve is newer than the database, unless a release that knows no reserve has run since.
            if values is None or disk.connection.execute(database.FOREIGN_READINGS).fetchone():
                values = stored
            self._take_loaded(values, save_was_lost)
        self._reserve.take_room()
        self._compare_with(stored)  # the file may be a new one, or have missed some saves
        for name, content in disk.mend().items():
            log.error("The history's own record %s was damaged, and is mended", name)
            self._set_aside(name, content)
        timekeeper.note_foreign_uptime(disk.connection)
        disk.commit((), {}, merges=True)
        self.last_reading_id = disk.last_reading_id()
        return disk

    def _write(self, disk: Disk, closing: bool) -> bool:
        """Write the first batch. True if another waits."""
        with self.together, self._lock:
            batch = self._batches.popleft()
            if not self._batches:
                self._batches.append(Batch())
            values, self._unsaved = self._unsaved, {}
            # A receipt also stands for the rows that came before it, and some of those may be in a later batch.
            receipts, self._receipts = ([], self._receipts) if batch.clock_job else (self._receipts, [])
            if self._reserve.in_use:
                whole = self._values.copy()
        newest = batch.samples[-1][0].time if batch.samples else self._merged_at
        merges = abs(newest - self._merged_at) >= MERGE_SECONDS or disk.spool.size >= MAX_SPOOLED
        merges |= closing or batch.clock_job is not None
        try:
            self._append(disk, batch)
            if self._reserve.in_use:
                self._reserve.keep(whole)  # first, so that it is never older than the database
            if merges:
                disk.commit([*batch.jobs, batch.clock_job or self._tidy], values, merges=True)
            elif batch.jobs or values:
                disk.commit(batch.jobs, values)
        except Exception:
            self._put_back(batch, receipts)
            raise
        if merges:
            self._merged_at, self.last_reading_id = newest, disk.last_reading_id()
        if self._reserve.in_use:
            self._reserve.clear()
        if batch.clock_job and self._timekeeper:
            self._timekeeper.committed(disk.connection)
        for receipt in receipts:
            receipt()
        return batch.clock_job is not None

    def _append(self, disk: Disk, batch: Batch) -> None:
        marks = (self._sent.popleft() for _ in range(len(self._sent)))
        sent = [row.id for row in marks if row.id]
        readings = [
            (row_id, sample.time, sample.pond, sample.values, self.tracks_unsent and not row.sent)
            for row_id, (sample, row) in enumerate(batch.samples, self.last_reading_id + 1)
        ]
        disk.spool.append(spool.Line(self._timekeeper.alive if self._timekeeper else None, readings, sent))
        while batch.samples:
            batch.samples.popleft()[1].id = self.last_reading_id = self.last_reading_id + 1

    def _tidy(self, connection: sqlite3.Connection) -> None:
        upkeep.tidy(connection, self._max_bytes)

    def _put_back(self, batch: Batch, receipts: list[Receipt]) -> None:
        """The values need no such care: `_open` finds which of them the database lacks."""
        with self._lock:
            if not batch.clock_job:
                later = self._batches.popleft()
                batch.samples += later.samples
                batch.jobs += later.jobs
                batch.clock_job = later.clock_job
            self._batches.appendleft(batch)
            self._receipts[:0] = receipts

    def _recover(self, error: Exception) -> bool:
        """True if a new database has taken the place of a damaged one."""
        self._disconnect()
        if database.is_damage(error) and not self.damage:
            with suppress(OSError):
                self.damage = say("the damaged history is kept as {file}", file=database.set_aside(self.path).name)
                log.error("The history is damaged (%s); %s", error, self.damage.render())
                return True
        if not self._error:
            log.error("History cannot be saved in %s: %s", self.path, error)
        self._error = getattr(error, "strerror", None) or str(error)
        self._use_reserve()
        return False

    def _use_reserve(self) -> None:
        if not self.has_loaded:
            values, save_was_lost = self._reserve.read()
            if values is None:
                self._reserve.note_failure()  # the daemon runs on without the values, and can save none
                return
            self._take_loaded(values, save_was_lost)
        with self.together, self._lock:
            whole, receipts, self._receipts = self._values.copy(), self._receipts, []
        if self._reserve.keep(whole):
            for receipt in receipts:
                receipt()

    def _disconnect(self) -> None:
        if disk := self._disk:
            self._disk = None
            with suppress(sqlite3.Error, OSError):
                disk.close()
