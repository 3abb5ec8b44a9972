"""Sending the rows of the ledger that an operator does not have yet, or that may have changed."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from math import inf
from typing import Any

import msgspec

from deploy import framing
from deploy.protocol import LedgerRows, Mark
from gateway.core.alarms import Alarm
from gateway.core.errors import PondcastError
from gateway.store import correction
from gateway.store.database import FILE_NAME
from gateway.store.history import BATCH_ROWS
from gateway.store.ledger import PULLED_COLUMNS, Ledger, Span

SETTLED_SECONDS = 2 * 86400  # an alarm that is over can be acknowledged for a day


def covered(ledger: Ledger, now: float) -> list[Span]:
    """Ask before anything is sent, so that all of it is."""
    with suppress(PondcastError):  # the readings of a damaged database may still be fetched
        doubt, spans = ledger.doubt(), ledger.covered(now if ledger.path.name == FILE_NAME else -inf)
        spans = [(since, doubt.known_until if doubt else until) for since, until in spans]
        return [(since, until) for since, until in spans if until > since]
    return []


def send_ledger(ledger: Ledger, marks: dict[str, Mark | None], with_summaries: bool) -> None:
    """The summaries are only of use where the readings were dropped before the operator had them."""
    doubt = ledger.doubt()
    for table in marks.keys() & PULLED_COLUMNS.keys() - {"hours"}:
        for rows in _batches(ledger, table, marks[table], doubt):
            framing.send("ledger", msgspec.to_builtins(rows))
    hours = ledger.summaries_of_dropped_readings() if with_summaries and "hours" in marks else []
    for start in range(0, len(hours), BATCH_ROWS):
        framing.send("ledger", msgspec.to_builtins(LedgerRows("hours", hours[start : start + BATCH_ROWS])))


def _batches(ledger: Ledger, table: str, mark: Mark | None, doubt: correction.Doubt | None) -> Iterator[LedgerRows]:
    """The mark stays before the first row that may still change."""
    if not (newest := ledger.last_row(table)):
        return
    after = mark.row if mark and [mark] == list(map(_mark, ledger.table_rows(table, mark.row - 1, 1))) else 0
    is_settled = True
    while batch := ledger.table_rows(table, after, BATCH_ROWS):
        after, through, rows = batch[-1][0], None, []
        for row in batch:
            is_certain = not doubt or _is_certain(table, row, doubt)
            is_settled = is_settled and is_certain and not _may_change(table, row, newest)
            through = row if is_settled else through
            rows += [row[1:]] if is_certain else []
        yield LedgerRows(table, rows, _mark(through) if through else None)


def _is_certain(table: str, row: tuple[Any, ...], doubt: correction.Doubt) -> bool:
    has_changed = table == "alarms" and doubt.alarm_times.get(row[0], row[1]) != row[1]
    return row[0] <= doubt.last_ids[table] and not has_changed


def _may_change(table: str, row: tuple[Any, ...], newest: tuple[int, float]) -> bool:
    if table == "alarms" and row[0] > newest[0] - correction.STANDING_ALARMS:
        with suppress(msgspec.DecodeError, TypeError):
            return msgspec.json.decode(row[-1], type=Alarm).active or bool(row[1] > newest[1] - SETTLED_SECONDS)
    return table == "uptimes" and row[0] == newest[0]


def _mark(row: tuple[Any, ...]) -> Mark:
    return Mark(row[0], hashlib.sha256(msgspec.json.encode(row[1:])).hexdigest()[:16])
