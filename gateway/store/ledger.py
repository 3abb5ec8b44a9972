"""The history as a report reads it: by the period, and knowing what it no longer holds.

The ledger is all of the history but the readings and the forecasts. A pulled folder has it in a file of its own.
"""

from collections.abc import Sequence
from math import inf
from operator import itemgetter
from typing import Any

from gateway.core.actions import Reply
from gateway.core.alarms import Alarm
from gateway.store import database
from gateway.store.correction import STANDING_ALARMS, Doubt, standing_doubt
from gateway.store.history import History, Hour, _decoded
from gateway.store.setup import Setup

PULLED_NAME = "ledger.sqlite"
PULLS = "pulls"  # the table of a pulled ledger that lists the spans which its pulls have covered
PULLED_COLUMNS = {
    "aerators": ("time", "pond", "name", "body"),
    "alarms": ("time", "alarm", "pond", "body"),
    "replies": ("time", "body"),
    "setups": ("time", "body"),
    "uptimes": ("boot", "began", "ended", "offset"),
    "hours": ("pond", *Hour._fields),
}
AGEING = ("aerators", "alarms", "replies", "uptimes")
READINGS = ("readings", "new_readings")
IN_SPAN = "pond = ? AND time >= ? AND time < ?"
MAPPED_BYTES = 1 << 30

Span = tuple[float, float]  # its start, and the moment after its end


class Ledger(History):
    """It maps the file, which halves the time to read a month. A bad card then kills it, so the daemon has none."""

    def close(self) -> None:
        """The next question opens it again."""
        self.__exit__()

    def columns(self, pond: str, span: Span, names: Sequence[str]) -> list[Sequence[Any]]:
        """The times, in order and in whole seconds as a log has them, and then each quantity."""
        fields, rows, spooled = ", ".join(f"[{name}]" for name in names), [], []
        own = f"SELECT CAST(time AS INTEGER), {fields} FROM {{}} WHERE {IN_SPAN} ORDER BY time"
        with self.connected() as connection:
            if connection:  # in one transaction, so that no reading is missed as it leaves the spool
                connection.executescript(f"PRAGMA mmap_size = {MAPPED_BYTES}; BEGIN;")
                rows, spooled = (connection.execute(own.format(each), (pond, *span)).fetchall() for each in READINGS)
                connection.execute("COMMIT")
        if spooled:
            rows = sorted(rows + spooled, key=itemgetter(0))
        return list(zip(*rows, strict=True)) or [()] * (1 + len(names))

    def summaries(self, pond: str, span: Span) -> list[Hour]:
        statement = f"SELECT {', '.join(Hour._fields)} FROM hours WHERE {IN_SPAN} ORDER BY time"
        return list(map(Hour._make, self._query(statement, pond, *span)))

    def ponds_in(self, span: Span) -> set[str]:
        """Those that have readings in the span, or summaries of readings."""
        rows = self._query("SELECT DISTINCT pond FROM hours WHERE time >= ? AND time < ?", *span)
        statements = [f"SELECT 1 FROM {table} WHERE {IN_SPAN} LIMIT 1" for table in READINGS]
        read = {pond for pond in self.ponds() if any(self._query(each, pond, *span) for each in statements)}
        return read | {pond for (pond,) in rows}

    def next_time(self, ponds: Sequence[str], since: float) -> float:
        """Of the first reading from then on, or the middle of the first summary."""
        firsts = [f"SELECT min(time) FROM {table} WHERE pond = ?1 AND time >= ?2" for table in READINGS]
        firsts.append("SELECT min(time) + 1800 FROM hours WHERE pond = ?1 AND time >= ?2 - 1800")
        rows = (row for pond in ponds for statement in firsts for row in self._query(statement, pond, since))
        return min((time for (time,) in rows if time is not None), default=inf)

    def extent(self) -> Span:
        """From the first to the last reading, dropped ones included."""
        times = [row[1] for table in READINGS for row in (self.first_row(table), self.last_row(table)) if row]
        ends = self._query("SELECT min(time), max(time) FROM hours")
        times += [time for row in ends for time in row if time is not None]
        return min(times, default=inf), max(times, default=-inf)

    def setups(self) -> list[tuple[float, Setup]]:
        return _decoded(self._query("SELECT time, body FROM setups ORDER BY time, id"), Setup)

    def aerators(self, pond: str) -> dict[str, float]:
        """Each that the pond has ever had, with the time of its last change."""
        return dict(self._query("SELECT name, max(time) FROM aerators WHERE pond = ? GROUP BY name", pond))

    def alarms_since(self, since: float) -> list[tuple[float, Alarm]]:
        """Those that changed since then, and the ones before them that may still have stood."""
        first = "coalesce((SELECT min(id) FROM alarms WHERE time >= ?), (SELECT max(id) FROM alarms))"
        rows = self._query(f"SELECT time, body FROM alarms WHERE id >= {first} - ? ORDER BY id", since, STANDING_ALARMS)
        return _decoded(rows, Alarm)

    def replies_since(self, since: float) -> list[tuple[float, Reply]]:
        """With every earlier change of a mode, because an empty pond stays so."""
        statement = """SELECT time, body FROM replies WHERE time >= ? OR instr(CAST(body AS TEXT), '"mode"')"""
        return _decoded(self._query(f"{statement} ORDER BY time, id", since), Reply)

    def covered(self, now: float) -> list[Span]:
        """The times for which the ledger is whole: where it shows no alarm, there was none."""
        with self.connected() as connection:
            if connection and PULLS in database.tables(connection):
                return connection.execute(f"SELECT since, until FROM {PULLS} ORDER BY since").fetchall()
        if not (firsts := {table: row for table in (*AGEING, *READINGS) if (row := self.first_row(table))}):
            return []
        trimmed = [time for table, (row_id, time) in firsts.items() if table in AGEING and row_id > 1]
        since = max(trimmed) if trimmed else min(time for _, time in firsts.values())
        last = max(row[1] for row in map(self.last_row, firsts) if row)
        # Without uptimes nothing tells what happened after the last row.
        return [(since, max(last, now) if "uptimes" in firsts else last)]

    def doubt(self) -> Doubt | None:
        """While it stands, the times since the boot may be wrong. Nothing corrects a database that was set aside."""
        with self.connected() as connection:
            return standing_doubt(connection) if connection and self.path.name == database.FILE_NAME else None

    def without_uptimes(self) -> list[Span]:
        """When release 0.1.0 ran, which did not record its outages."""
        uptimes = self._query("SELECT boot, began, ended FROM uptimes ORDER BY began")
        return [(began, ended) for boot, began, ended in uptimes if not boot] if uptimes else [(-inf, inf)]

    def table_rows(self, table: str, after_id: int, limit: int) -> list[tuple[Any, ...]]:
        """For a pull. Each has its id first, and its body as text."""
        columns = ", ".join(PULLED_COLUMNS[table]).replace("body", "CAST(body AS TEXT)")
        return self._query(f"SELECT id, {columns} FROM {table} WHERE id > ? ORDER BY id LIMIT ?", after_id, limit)

    def summaries_of_dropped_readings(self) -> list[tuple[Any, ...]]:
        """With the rest of the day on which the dropping stopped."""
        row_id, time = self.first_row("readings") or (1, 0)
        statement = f"SELECT {', '.join(PULLED_COLUMNS['hours'])} FROM hours WHERE time < ?"
        return self._query(statement, time + 2 * 86400) if row_id > 1 else []

    def first_row(self, table: str, order: str = "ASC") -> tuple[int, float] | None:
        """Its id and its time."""
        time = "began + offset" if table == "uptimes" else "time"
        return next(iter(self._query(f"SELECT id, {time} FROM {table} ORDER BY id {order} LIMIT 1")), None)

    def last_row(self, table: str) -> tuple[int, float] | None:
        return self.first_row(table, "DESC")
