"""Reads the history, from any thread or process, while the daemon writes it."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from math import inf
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar
from zoneinfo import ZoneInfo

from msgspec import DecodeError, json

from gateway.core.actions import Reply, Sample
from gateway.core.alarms import Alarm
from gateway.core.commands import Strike
from gateway.core.errors import PondcastError
from gateway.core.quantities import VARIABLES
from gateway.core.status import AeratorStatus
from gateway.store import correction, database, spool
from gateway.system.log_format import text_field, time_field

T = TypeVar("T")
BATCH_ROWS = 2000  # no read stays open for long, since the write-ahead log cannot be emptied under one
OUTAGE_SECONDS = 60  # a restart is no outage
LOG_HEADER = ",".join(("time", "pond", *VARIABLES)) + "\n"


class Hour(NamedTuple):
    time: int  # its start
    do_min: float | None
    do_mean: float | None
    do_max: float | None
    temp: float | None
    ph: float | None
    ammonia: float | None
    aeration: float | None


class Outage(NamedTuple):
    start: float
    end: float


def log_line(sample: Sample, zone: ZoneInfo) -> str:
    values = ("" if (value := sample.values.get(name)) is None else repr(value) for name in VARIABLES)
    return ",".join((time_field(sample.time, zone), text_field(sample.pond), *values)) + "\n"


class History:
    """Cheap to make; use one for each request or thread. With no database yet, everything is empty."""

    def __init__(self, state_dir: Path, name: str = database.FILE_NAME) -> None:
        self.path = state_dir / name
        self._connection: sqlite3.Connection | None = None
        self._spool = self.path.with_name(spool.FILE_NAME if name == database.FILE_NAME else f"{name}.spool")
        self._spool_seen: object = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def ponds(self) -> list[str]:
        """Every pond that has readings, those that have left the configuration too."""
        names = [""]
        while found := self._query("SELECT pond FROM readings WHERE pond > ? ORDER BY pond LIMIT 1", names[-1]):
            names.append(found[0][0])
        return sorted({*names[1:], *(name for (name,) in self._query("SELECT DISTINCT pond FROM new_readings"))})

    def rows(self, after_id: int = 0) -> Iterator[tuple[int, Sample]]:
        """Every pond's readings with their row ids, in the order of arrival."""
        while batch := self._query(f"{_readings('id > ?1')} ORDER BY id LIMIT ?2", after_id, BATCH_ROWS):
            yield from ((row[0], _sample(row)) for row in batch)
            after_id = batch[-1][0]

    def samples(self, pond: str, since: float = -inf, until: float = inf) -> Iterator[Sample]:
        """One pond's readings in the order of time, both ends included."""
        after_id = 0
        statement = _readings("pond = ?1 AND time BETWEEN ?2 AND ?3 AND (time, id) > (?2, ?4)")
        while batch := self._query(f"{statement} ORDER BY time, id LIMIT ?5", pond, since, until, after_id, BATCH_ROWS):
            yield from map(_sample, batch)
            after_id, since = batch[-1][:2]

    def means(self, pond: str, since: float, until: float, seconds: float) -> list[Sample]:
        """One pond's readings averaged over spans of this length, each stamped with the time of its last."""
        averages = ", ".join(f'avg("{name}")' for name in VARIABLES)
        statement = f"SELECT 0, max(time), pond, {averages} FROM ({_readings('pond = ?1 AND time BETWEEN ?2 AND ?3')})"
        grouped = f"{statement} GROUP BY CAST((time - 0.001) / ?4 AS INTEGER) ORDER BY 2"
        return [_sample(row) for row in self._query(grouped, pond, since, until, seconds)]

    def lows(self, pond: str, since: float, until: float, seconds: float) -> list[tuple[float, float]]:
        """The lowest DO in each span of this length, with the time at which it was read."""
        rows = _readings('pond = ?1 AND time BETWEEN ?2 AND ?3 AND "do" IS NOT NULL')
        statement = f'SELECT time, min("do") FROM ({rows}) GROUP BY CAST(time / ?4 AS INTEGER) ORDER BY 1'
        return self._query(statement, pond, since, until, seconds)

    def extremes(self, pond: str, variable: str, since: float, until: float) -> tuple[float, float] | None:
        """The lowest and the highest reading of a log column."""
        rows = _readings("pond = ?1 AND time BETWEEN ?2 AND ?3")
        found = self._query(f"SELECT min([{variable}]), max([{variable}]) FROM ({rows})", pond, since, until)
        return next(((low, high) for low, high in found if low is not None), None)

    def unsent(self, after_id: int, through_id: int, limit: int) -> list[tuple[int, Sample]]:
        stored = "SELECT id FROM unsent_readings WHERE id > ?1 AND id <= ?2 AND id NOT IN spooled_sent"
        waiting = f"{stored} UNION ALL {spool.NEW_UNSENT} AND {spool.NEW_ID} BETWEEN ?1 + 1 AND ?2 ORDER BY 1 LIMIT ?3"
        rows = self._query(f"{_readings(f'id IN ({waiting})')} ORDER BY id", after_id, through_id, limit)
        return [(row[0], _sample(row)) for row in rows]

    def hours(self, pond: str, since: float = -inf) -> list[Hour]:
        """Summaries, at most a quarter of an hour behind. They outlive the readings."""
        statement = f"SELECT {', '.join(Hour._fields)} FROM hours WHERE pond = ? AND time >= ? ORDER BY time"
        return list(map(Hour._make, self._query(statement, pond, since)))

    def aerator_changes(
        self, pond: str, name: str, since: float, until: float = inf
    ) -> list[tuple[float, AeratorStatus]]:
        """In the order of time, beginning with the state that it was in at `since`."""
        mine = "FROM aerators WHERE pond = ?1 AND name = ?2"
        first = f"coalesce((SELECT max(time) {mine} AND time <= ?3), ?3)"
        statement = f"SELECT time, body {mine} AND time BETWEEN {first} AND ?4 ORDER BY time, id"
        return _decoded(self._query(statement, pond, name, since, until), AeratorStatus)

    def alarms(self, pond: str | None = None, limit: int = 50) -> list[tuple[float, Alarm]]:
        """The newest first, each as it last stood and with the time of that change."""
        statement = "SELECT time, body FROM alarms WHERE ?1 IS NULL OR pond = ?1 ORDER BY id DESC LIMIT ?2"
        return _decoded(self._query(statement, pond, limit), Alarm)

    def commands(self, limit: int = 50) -> list[tuple[float, Reply]]:
        """What people asked for and were told, the newest first."""
        return _decoded(self._query("SELECT time, body FROM replies ORDER BY id DESC LIMIT ?", limit), Reply)

    def alarms_during(
        self, since: float, until: float, newest: float = inf, pond: str | None = None
    ) -> list[tuple[float, Alarm]]:
        """Those that began before `until` and last changed after `since`, in the order of their beginnings.

        With `pond`, those of other ponds are left out. Neither this nor `commands_during` has an index, so what is
        asked often should look only at the `newest` rows.
        """
        began = f"(time < ?2 OR {_field('since')} < ?2)"
        rows = f"FROM alarms WHERE {_among_newest('alarms')} AND time >= ?1 AND coalesce(pond = ?4, 1) AND {began}"
        return _decoded(self._query(f"SELECT time, body {rows} ORDER BY id", since, until, newest, pond), Alarm)

    def commands_during(
        self, since: float, until: float, newest: float = inf, pond: str | None = None
    ) -> list[tuple[float, Reply]]:
        """Each with the time at which it was given. A record for an earlier time belongs to that time's span."""
        done = f"min(time, coalesce({_field('command.time')}, time))"
        own = f"coalesce(folded({_field('command.pond')}) = ?4, 1)" if pond else "?4 IS NULL"
        rows = f"FROM replies WHERE {_among_newest('replies')} AND time >= ?1 AND {own} AND {done} BETWEEN ?1 AND ?2"
        found = self._query(f"SELECT time, body {rows} ORDER BY id", since, until, newest, _folded(pond))
        return _decoded(found, Reply)

    def strikes(self, since: float, newest: float = inf) -> dict[str, Strike]:
        """What has been struck out since then, by the entry's id. The first to do so counts."""
        rows = f"""FROM replies WHERE {_among_newest("replies")} AND time >= ?1 AND instr(CAST(body AS TEXT), ?2)"""
        found = _decoded(self._query(f"SELECT time, body {rows} ORDER BY id DESC", since, '"strike"', newest), Reply)
        commands = (reply.command for _, reply in found if reply.accepted)
        return {command.entry: command for command in commands if isinstance(command, Strike)}

    def starts(self, since: float, until: float) -> list[float]:
        """When a daemon began, or found its clock set."""
        statement = "SELECT began + offset AS time FROM uptimes WHERE time BETWEEN ? AND ? ORDER BY id"
        return [time for (time,) in self._query(statement, since, until)]

    def outages(self, since: float, until: float) -> list[Outage]:
        """When no daemon ran, cut to this span, which must not reach into the future. Nothing is known of 0.1.0's."""
        uptimes = self._query("SELECT boot, began, ended, offset FROM uptimes ORDER BY id")
        gaps = [
            Outage(ended + offset, began + next_offset)
            for (boot, _, ended, offset), (next_boot, began, _, next_offset) in pairwise([*uptimes, ("", until, 0, 0)])
            if not boot or boot != next_boot or began - ended >= OUTAGE_SECONDS  # or only the clock was set
        ]
        long_gaps = (gap for gap in gaps if gap.end - gap.start >= OUTAGE_SECONDS)
        return [Outage(max(start, since), min(end, until)) for start, end in long_gaps if end > since and start < until]

    def last_certain_id(self) -> int | None:
        """While the clock is in doubt, the readings after this one may still be given other times."""
        with self.connected() as connection:
            doubt = correction.standing_doubt(connection) if connection else None
        return doubt.last_ids["readings"] if doubt else None

    @contextmanager
    def connected(self) -> Iterator[sqlite3.Connection | None]:
        """The spool is read before the database, so a reading that moves from one to the other is seen once."""
        try:
            if not self._connection and (connection := database.open_for_reading(self.path)):
                spool.add_views(connection)
                connection.create_function("folded", 1, _folded, deterministic=True)
                self._connection, self._spool_seen = connection, None
            if self._connection and (version := spool.version(self._spool)) != self._spool_seen:
                spool.load(self._connection, self._spool)
                self._spool_seen = version
            yield self._connection
        except (sqlite3.Error, PermissionError) as error:
            raise PondcastError(f"The history in {self.path} cannot be read: {error}.") from None

    def _query(self, statement: str, *values: object) -> list[Any]:
        with self.connected() as connection:
            return connection.execute(statement, values).fetchall() if connection else []


def _readings(condition: str) -> str:
    """From the database and the spool. One view over both would keep some versions of SQLite from using the index."""
    return " UNION ALL ".join(f"SELECT * FROM {table} WHERE {condition}" for table in ("readings", "new_readings"))


def _among_newest(table: str) -> str:
    return f"id > (SELECT max(id) FROM {table}) - ?3"


def _folded(name: object) -> str | None:
    """A command may name its pond in any case."""
    return name.casefold() if isinstance(name, str) else None


def _field(path: str) -> str:
    """Of a row's body, which may be damaged."""
    return f"CASE WHEN json_valid(CAST(body AS TEXT)) THEN json_extract(CAST(body AS TEXT), '$.{path}') END"


def _sample(row: tuple[Any, ...]) -> Sample:
    values = {name: value for name, value in zip(VARIABLES, row[3:], strict=True) if value is not None}
    return Sample(row[2], row[1], values)


def _decoded(rows: list[tuple[float, bytes]], kind: type[T]) -> list[tuple[float, T]]:
    """A row that is damaged, or that only a later release understands, is left out."""
    items = []
    for time, body in rows:
        with suppress(DecodeError, UnicodeDecodeError, TypeError):
            items.append((time, json.decode(body, type=kind)))
    return items
