"""Hourly summaries, and keeping the database within its size."""

import sqlite3

from gateway.store.database import reading_id

AGEING_TABLES = ("readings", "forecasts", "aerators", "alarms", "replies", "uptimes")
SUMMARY_SHARE = 0.2  # of the size limit
SUMMARY_ROW_BYTES = 100
MAX_TRIMS = 20

SUMMARISE = """
INSERT OR REPLACE INTO hours
SELECT touched.pond, hour, min("do"), avg("do"), max("do"), avg(temp), avg(ph), avg(ammonia), avg(aeration)
FROM ({hours}) touched CROSS JOIN readings ON readings.pond = touched.pond AND time >= hour AND time < hour + 3600
GROUP BY touched.pond, hour
"""
NEW_HOURS = f"""
SELECT DISTINCT pond, CAST(time / 3600 AS INTEGER) * 3600 AS hour FROM readings NOT INDEXED
WHERE id > coalesce({reading_id("summarised")}, 0)
AND time >= coalesce((SELECT value FROM memory WHERE key = 'summarise_from'), time)
"""
DROP_OLD_FORECASTS = """
DELETE FROM forecasts WHERE id < (SELECT id FROM forecasts
WHERE time >= (SELECT time FROM forecasts ORDER BY id DESC LIMIT 1) - 30 * 86400 ORDER BY id LIMIT 1)
"""
USED_BYTES = """
SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size
"""


def tidy(connection: sqlite3.Connection, max_bytes: int) -> None:
    summarise(connection)
    connection.execute(DROP_OLD_FORECASTS)
    for _ in range(MAX_TRIMS):
        if connection.execute(USED_BYTES).fetchone()[0] <= max_bytes:
            break
        _drop_oldest(connection, max_bytes)


def summarise(connection: sqlite3.Connection) -> None:
    connection.execute(SUMMARISE.format(hours=NEW_HOURS))
    connection.execute("REPLACE INTO memory SELECT 'summarised', coalesce(max(id), 0) FROM readings")


def summarise_again(connection: sqlite3.Connection, since: float, after_id: int) -> None:
    """The readings after this id have moved. None of them was summarised in an hour that ended before `since`."""
    hours = connection.execute("SELECT pond, time FROM hours WHERE time > ?", (since - 3600,)).fetchall()
    connection.execute("DELETE FROM hours WHERE time > ?", (since - 3600,))
    connection.executemany(SUMMARISE.format(hours="SELECT ? AS pond, ? AS hour"), hours)
    connection.execute("REPLACE INTO memory VALUES ('summarised', ?)", (after_id,))
    summarise(connection)


def _drop_oldest(connection: sqlite3.Connection, max_bytes: int) -> None:
    """By row id, not by time: a wrong clock must not be able to wipe the history."""
    for table in AGEING_TABLES:
        first, last = (connection.execute(f"SELECT {end}(id) FROM {table}").fetchone()[0] for end in ("min", "max"))
        if first is not None:
            connection.execute(f"DELETE FROM {table} WHERE id < ?", (first + (last - first) // 100,))
    connection.execute("DELETE FROM unsent_readings WHERE id < (SELECT min(id) FROM readings)")
    kept_hours = int(SUMMARY_SHARE * max_bytes / SUMMARY_ROW_BYTES)
    if (excess := connection.execute("SELECT count(*) FROM hours").fetchone()[0] - kept_hours) > 0:
        connection.execute(
            "DELETE FROM hours WHERE time <= (SELECT time FROM hours ORDER BY time LIMIT 1 OFFSET ?)", (excess,)
        )
