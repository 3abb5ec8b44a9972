"""Which rows were stored while the clock was in doubt, and moving them to the right time."""

import sqlite3
from contextlib import suppress
from functools import partial
from typing import Any

from msgspec import DecodeError, Struct, json

from gateway.core.time import Now
from gateway.store import upkeep

TABLES_WITH_BODIES = ("aerators", "forecasts", "alarms", "replies", "setups")
DOUBTED_TABLES = ("readings", "uptimes", *TABLES_WITH_BODIES)
ALARM_ENDS = ("answered", "ended")
STANDING_ALARMS = 500  # an alarm that still changes is among the newest so many


class Doubt(Struct, frozen=True):
    since: float  # on the monotonic clock
    offset: float  # the doubted wall clock minus the monotonic clock
    known_until: float  # the end of the history before it, in Unix time
    last_ids: dict[str, int]  # of each table: the rows after it are in doubt
    alarm_times: dict[int, float]  # an earlier alarm is in doubt once it has changed

    @property
    def behind(self) -> float:
        """The least by which the clock is slow."""
        return max(0.0, self.known_until - self.since - self.offset)


def standing_doubt(connection: sqlite3.Connection) -> Doubt | None:
    for (text,) in connection.execute("SELECT value FROM memory WHERE key = 'doubt'").fetchall():
        with suppress(DecodeError, UnicodeDecodeError, TypeError):
            if (doubt := json.decode(text, type=Doubt)).last_ids.keys() >= set(DOUBTED_TABLES):
                return doubt
    return None


def begin_doubt(connection: sqlite3.Connection, now: Now, known_until: float) -> None:
    last_ids = {
        table: connection.execute(f"SELECT coalesce(max(id), 0) FROM {table}").fetchone()[0] for table in DOUBTED_TABLES
    }
    alarm_times = dict(connection.execute("SELECT id, time FROM alarms ORDER BY id DESC LIMIT ?", (STANDING_ALARMS,)))
    doubt = Doubt(now.monotonic, now.wall - now.monotonic, known_until, last_ids, alarm_times)
    upkeep.summarise(connection)
    # Summaries outlive their readings, so a wrong time must not replace one.
    notes = {"doubt": json.encode(doubt).decode(), "summarise_from": known_until // 3600 * 3600}
    connection.executemany("REPLACE INTO memory VALUES (?, ?)", notes.items())


def end_doubt(connection: sqlite3.Connection, seconds: float) -> None:
    """The clock has proved to be slow by this much."""
    if not (doubt := standing_doubt(connection)):
        return
    connection.execute("DELETE FROM memory WHERE key IN ('doubt', 'summarise_from')")
    if seconds:
        connection.create_function("moved", -1, partial(_moved_body, seconds))
        changes = dict.fromkeys(TABLES_WITH_BODIES, "time = time + ?, body = moved(body)")
        for table, change in (changes | {"readings": "time = time + ?", "uptimes": "offset = offset + ?"}).items():
            connection.execute(f"UPDATE {table} SET {change} WHERE id > ?", (seconds, doubt.last_ids[table]))
        changed_since = "UPDATE alarms SET time = time + ?, body = moved(body, ?, time) WHERE id = ? AND time != ?"
        began = doubt.since + doubt.offset
        connection.executemany(changed_since, ((seconds, began, *alarm) for alarm in doubt.alarm_times.items()))
    if seconds or doubt.behind:
        upkeep.summarise_again(connection, doubt.known_until, doubt.last_ids["readings"])


def _moved_body(seconds: float, body: bytes, *doubted: float) -> bytes:
    """Of an alarm from before the doubt, only an answer or an end within the `doubted` span moves."""

    def moved(item: Any, name: str = "") -> Any:
        if isinstance(item, dict):
            return {key: moved(value, key) for key, value in item.items()}
        if not isinstance(item, float):
            return item
        if doubted:
            moves = name in ALARM_ENDS and doubted[0] <= item <= doubted[1]
        else:
            moves = name in ("since", "origin", *ALARM_ENDS) or name.endswith(("_at", "_until"))
        return item + seconds if moves else item

    with suppress(DecodeError, UnicodeDecodeError, TypeError):
        return json.encode(moved(json.decode(body)))
    return body
