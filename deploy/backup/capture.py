"""Reading all that a gateway has, while its daemon runs."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Literal

from deploy.backup.format import MAX_ROWS, PIECE_BYTES, Blob, End, Header, Newest, Piece, Record, Rows, encode
from deploy.installer.system import CONFIG, STATE
from deploy.settings import MAIN, REFUSED, gather
from gateway.config.reader import read_config
from gateway.config.schema import Config
from gateway.core.errors import InputError, PondcastError
from gateway.daemon.lifecycle import SPARE_NAME, runnable
from gateway.store import database
from gateway.store.history import History

NOT_CARRIED = (".*", "daemon.*", "*.toml", "*.sqlite*", "incoming-*", "*.backup")


def capture(config_path: Path) -> Iterator[bytes]:
    try:
        yield from filter(None, encode(_records(*_in_force(config_path))))
    except sqlite3.Error as error:
        raise PondcastError(f"The history cannot be read ({error}): `pondcast pull` fetches what is left.") from None


def state_files(state_dir: Path) -> list[Path]:
    """All but the database, and what is made anew."""
    files = (*state_dir.glob("*"), *state_dir.glob("bundles/*"))
    return sorted(path for path in files if path.is_file() and not any(map(path.match, NOT_CARRIED)))


def newest_rows(state_dir: Path) -> Newest:
    newest = {}
    with History(state_dir) as history, history.connected() as connection:
        for name, table in (("readings", "readings"), ("readings", "new_readings"), ("replies", "replies")):
            last = f"SELECT id, time FROM {table} ORDER BY id DESC LIMIT 1"
            if connection and (row := connection.execute(last).fetchone()):
                newest[name] = row
    return newest


def _records(config: Config, settings: dict[str, bytes]) -> Iterator[Record]:
    state_dir = Path(config.farm.state_dir)
    newest = newest_rows(state_dir)
    pieces = [piece for file in settings.items() for piece in _cut("settings", *file)]
    # The files come before the database, so that a reading which leaves the spool meanwhile is in one of the two.
    for path in state_files(state_dir):
        with suppress(FileNotFoundError):
            pieces += _cut("state", path.relative_to(state_dir).as_posix(), path.read_bytes())
    if not (connection := database.open_for_reading(state_dir / database.FILE_NAME)):
        raise PondcastError(f"{state_dir} holds no history yet, so there is nothing to back up.")
    with closing(connection):
        connection.execute("BEGIN")
        yield Header(config.farm.name, time.time(), database.migrations_done(connection), newest)
        yield from pieces
        for table in database.tables(connection):
            cursor = connection.execute(f"SELECT * FROM [{table}]")
            columns = [column[0] for column in cursor.description]
            while rows := cursor.fetchmany(MAX_ROWS):
                if table != "readings":  # by far the largest, and it has no bytes
                    rows = [tuple(Blob(0, cell) if isinstance(cell, bytes) else cell for cell in row) for row in rows]
                yield Rows(table, columns, rows)
    yield End()


def _in_force(path: Path) -> tuple[Config, dict[str, bytes]]:
    """The configuration that the daemon runs on, and its files. After a refused edit, that is the last good one."""
    try:
        config = runnable(path)
    except InputError:
        spare = (STATE if path == CONFIG else path.with_name("state")) / SPARE_NAME
        if spare.exists() and path.exists():
            config = read_config(spare, path.parent, to_run=False)
            return config, gather(path, config) | {MAIN: spare.read_bytes(), REFUSED: path.read_bytes()}
        config = read_config(path, to_run=False)
    return config, gather(path, config)


def _cut(folder: Literal["settings", "state"], name: str, content: bytes) -> list[Piece]:
    starts = range(0, len(content) or 1, PIECE_BYTES)
    return [Piece(folder, name, content[start : start + PIECE_BYTES]) for start in starts]
