"""Sending the readings that an operator does not have yet. Row ids say which; the clock plays no part."""

import hashlib
import itertools
import time
from pathlib import Path

import msgspec

from deploy import framing
from deploy.agent import ledger
from deploy.protocol import Farm, Mark, Pull, Rows
from deploy.settings import gather
from gateway.config.schema import Config
from gateway.core.actions import Sample
from gateway.core.errors import PondcastError
from gateway.store.database import FILE_NAME
from gateway.store.history import BATCH_ROWS, LOG_HEADER, History, log_line
from gateway.store.ledger import Ledger, Span

HELD_BACK = (
    "the readings since the gateway was switched on are held back until its clock is set: "
    "give it internet, or run `sudo date -s TIME` on it"
)


def send_history(config_path: Path, config: Config, request: Pull) -> bool:
    changed = {
        name: content
        for name, content in gather(config_path, config).items()
        if request.settings.get(name) != hashlib.sha256(content).hexdigest()
    }
    framing.send("farm", msgspec.to_builtins(Farm(config.farm.name, LOG_HEADER, changed)))

    databases = _databases(Path(config.farm.state_dir))
    mark = request.after
    holder = next((database for database in reversed(databases) if mark and _holds(database, mark)), None)
    if mark and holder is None:
        framing.note("the gateway's history was replaced or trimmed since the last pull, so all of it was compared")
    covered: list[Span] = []
    for database in databases[databases.index(holder) if holder else 0 :]:
        try:
            spans = ledger.covered(database, time.time())
            _send_rows(database, mark.row if mark and database is holder else 0, config)
            ledger.send_ledger(database, request.ledger, database is not holder or not any(request.ledger.values()))
            covered += spans
        except PondcastError:
            if database is databases[-1]:
                raise
            framing.note(f"part of {database.path.name} on the gateway is past reading")
    framing.send("covered", covered)
    return True


def _databases(state_dir: Path) -> list[Ledger]:
    """The oldest first. One that was set aside as damaged may still hold rows that nobody has fetched."""
    damaged = sorted(state_dir.glob("damaged-*.sqlite"), key=lambda path: (len(path.name), path.name))
    return [*(Ledger(state_dir, path.name) for path in damaged), Ledger(state_dir)]


def _holds(database: History, mark: Mark) -> bool:
    try:
        with database:
            first = next(database.rows(mark.row - 1), None)
    except PondcastError:
        return False
    return first is not None and _mark(*first) == mark


def _mark(row: int, sample: Sample) -> Mark:
    return Mark(row, hashlib.sha256(msgspec.json.encode([sample.time, sample.pond, sample.values])).hexdigest()[:16])


def _send_rows(database: History, after_row: int, config: Config) -> None:
    with database:
        # The log only grows, so it gets no row whose time may yet be corrected.
        last_row = database.last_certain_id() if database.path.name == FILE_NAME else None
        rows, from_the_start = database.rows(after_row), not after_row
        if last_row is not None:
            rows = itertools.takewhile(lambda row: row[0] <= last_row, rows)
            framing.note(HELD_BACK)
        while batch := list(itertools.islice(rows, BATCH_ROWS)):
            lines = [log_line(sample, config.farm.zone) for _, sample in batch]
            framing.send("rows", msgspec.to_builtins(Rows(lines, _mark(*batch[-1]), from_the_start)))
            from_the_start = False
