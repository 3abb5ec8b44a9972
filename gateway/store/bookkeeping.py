"""Finding and mending damage in the rows that the store keeps for itself.

Whoever reads one of them passes over a damaged one, so the history can be read before it is mended.
"""

import sqlite3

from gateway.store import correction, database
from gateway.store.database import LAST_READING, SOUND_UPTIME, reading_id

RESUMMARISED_READINGS = 50_000  # far more than can have been waiting for their summary


def mend(connection: sqlite3.Connection) -> dict[str, bytes]:
    """Returns what each damaged row held, by its name."""
    last_reading = connection.execute(f"SELECT {LAST_READING}").fetchone()[0]
    # Of each: what makes it sound, and what takes its place if it is not.
    notes = {
        "migrated": (f"value = {(done := database.migrations_done(connection))}", done),
        "merged": (f"value = {reading_id('merged')}", last_reading),
        "summarised": (f"value = {reading_id('summarised')}", max(0, last_reading - RESUMMARISED_READINGS)),
        "doubt": (str(in_doubt := int(bool(correction.standing_doubt(connection)))), None),
        "summarise_from": (f"{in_doubt} AND typeof(value) IN ('integer', 'real')", None),
    }
    found = {}
    for key, (sound, substitute) in notes.items():
        damaged = f"FROM memory WHERE key = '{key}' AND ({sound}) IS NOT TRUE"
        if content := _remove(connection, "value", damaged):
            found[key] = content[0]
            if substitute is not None:
                connection.execute("INSERT INTO memory VALUES (?, ?)", (key, substitute))
    if content := _remove(connection, "value", f"FROM memory WHERE NOT ({database.SOUND_KEY})"):
        found["unnamed"] = b"\n".join(content)
    if content := _remove(connection, "id", f"FROM uptimes WHERE NOT ({SOUND_UPTIME})"):
        found["uptimes"] = b",".join(content)
    return found


def _remove(connection: sqlite3.Connection, column: str, rows: str) -> list[bytes]:
    content = [value for (value,) in connection.execute(f"SELECT CAST(coalesce({column}, '') AS BLOB) {rows}")]
    if content:
        connection.execute(f"DELETE {rows}")
    return content
