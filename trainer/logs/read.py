"""The one reader behind `import`, `train`, `backtest`, `compare` and the demo's replay."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from pathlib import Path

import numpy as np
import pandas as pd

from gateway.core.errors import InputError
from gateway.core.quantities import VARIABLES
from trainer.logs.account import Account, NoReadingsError, listing
from trainer.logs.clocks import FarmClock, set_clock
from trainer.logs.extract import Extract, extract
from trainer.logs.merge import Columns, merge
from trainer.logs.options import ReadOptions
from trainer.logs.parts import make_parts
from trainer.logs.ponds import name_ponds
from trainer.logs.sources import Source, reading, sheets, survey
from trainer.logs.summary import Span, describe_pond, summarise
from trainer.logs.until import blank_from, cut_at
from trainer.logs.zones import Seconds, in_zone

DEFAULTS = ReadOptions()


@dataclass(frozen=True)
class Log:
    """`table` has time, pond and the measured columns, sorted by pond and time, with one row for each."""

    table: pd.DataFrame
    account: Account = field(default_factory=Account)
    spans: list[Span] = field(default_factory=list)
    zone: tzinfo | None = None  # the farm's, where it is known, even if the table's times do not carry it

    def on_clock(self, time: datetime) -> pd.Timestamp:
        """A time that the user gave, comparable with the table's."""
        stamp = in_zone(time, self.zone)
        return stamp if self.table["time"].dt.tz else stamp.tz_localize(None)

    def summary(self) -> str:
        return summarise(self.account, self.spans)


def read_logs(paths: Sequence[Path], options: ReadOptions = DEFAULTS, until: datetime | None = None) -> Log:
    """With `until`, readings at or after that time have no effect on the log."""
    account = Account()
    extracts = _extracts(survey(paths), options, account)
    clock = set_clock(extracts, options, account)
    end = None if until is None else in_zone(until, clock.zone).timestamp()
    if end is not None:
        blank_from(end, extracts, clock)
    parts = name_ponds([part for each in extracts for part in make_parts(each, clock, account)], options.pond, account)
    if end is not None:
        parts = cut_at(end, parts, clock, account)
    ponds = {pond: merge(pond, own, account) for pond, own in parts.items()}
    ponds = {pond: series for pond, series in ponds.items() if len(series[0])}
    if not ponds:
        reasons = "; ".join(f"{count:,} {reason}" for reason, count in (account.dropped + account.gaps).items())
        raise InputError(f"No reading is left of {account.rows:,} rows ({reasons}): check the file and its units.")
    del parts
    table, spans, start = _table(ponds, clock), [], 0
    for pond, (time, _) in ponds.items():
        spans.append(describe_pond(pond, table.iloc[start : start + len(time)], account))
        start += len(time)
    if "do" not in table and ("do", "") not in options.columns:
        account.warnings.append("No DO was found. If a column holds it, add --column do=NAME.")
    if account.dropped["no readable time"] > max(20, 0.1 * account.rows):
        account.warnings.append("Many rows have no readable time: write times like 2024-01-31 14:30.")
    return Log(table, account, spans, clock.zone)


def _extracts(sources: list[Source], options: ReadOptions, account: Account) -> list[Extract]:
    extracts: list[Extract] = []
    refusals: list[NoReadingsError] = []
    for source in sources:
        found, refused = _from_source(source, options, account)
        if source.named and not found:
            raise refused[0]
        extracts += found
        refusals += refused
    if not extracts:
        raise refusals[0] if refusals else InputError("Name a log to read.")
    account.warnings += [f"Passed over: {refusal}" for refusal in refusals]
    for role, name in options.columns:
        if not any(role in each.satisfied for each in extracts):
            headers = [header for header in extracts[0].headers if header]
            raise InputError(f"--column {role}={name} matches nothing: choose among {listing(headers)}.")
    return extracts


def _from_source(source: Source, options: ReadOptions, account: Account) -> tuple[list[Extract], list[NoReadingsError]]:
    found, refused = [], []
    with reading(source.path):
        try:
            for sheet in sheets(source):
                try:
                    for table in extract(sheet, options, account):
                        found.append(table)  # one by one, since a later table may be refused
                except NoReadingsError as refusal:
                    refused.append(refusal)
        except NoReadingsError as refusal:
            refused.append(refusal)
    # Of a workbook's sheets, the one that came furthest says most about what is wrong.
    refused.sort(key=lambda refusal: "--column" not in str(refusal))
    return found, refused if found or refused else [NoReadingsError(f"{source.path} is empty: export it again.")]


def _table(ponds: dict[str, tuple[Seconds, Columns]], clock: FarmClock) -> pd.DataFrame:
    """Built a column at a time, letting go of the pieces, so that the readings are never in memory twice."""
    lengths = [len(time) for time, _ in ponds.values()]
    table = {
        "time": pd.Series(clock.column(np.concatenate([time for time, _ in ponds.values()]))),
        "pond": pd.Series(pd.array(list(ponds), dtype="str").repeat(lengths), copy=False),
    }
    for variable in VARIABLES:
        pieces = [columns.pop(variable, None) for _, columns in ponds.values()]
        if any(piece is not None for piece in pieces):
            whole = [
                np.full(length, np.nan) if piece is None else piece
                for piece, length in zip(pieces, lengths, strict=True)
            ]
            table[variable] = pd.Series(np.concatenate(whole), copy=False)
    return pd.DataFrame(table, copy=False)
