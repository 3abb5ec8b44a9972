"""The one reader behind `import`, `train`, `backtest`, `compare` and the demo's replay."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from pathlib import Path

import numpy as np
import pandas as pd

from gateway.core.errors import InputError
from trainer.logs.clocks import FarmClock, set_clock
from trainer.logs.files import LogFile, explaining_damage, find_files, sheets
from trainer.logs.import_report import DoubtError, ImportReport, NoReadingsError, listing
from trainer.logs.merge import join, merge
from trainer.logs.options import ReadOptions
from trainer.logs.ponds import name_ponds
from trainer.logs.series import Series, make_series
from trainer.logs.summary import describe_pond, summarise
from trainer.logs.tables import RawTable, read_tables
from trainer.logs.zones import in_zone

DEFAULTS = ReadOptions()
MOST_TRIALS = 8


@dataclass(frozen=True)
class Log:
    """`table` has time, pond and the measured columns, sorted by pond and time, with one row for each."""

    table: pd.DataFrame
    report: ImportReport = field(default_factory=ImportReport)
    zone: tzinfo | None = None  # the farm's, where it is known, even if the table's times do not carry it

    def on_clock(self, time: datetime) -> pd.Timestamp:
        """A time that the user gave, comparable with the table's."""
        moment = in_zone(time, self.zone)
        return moment if self.table["time"].dt.tz else moment.tz_localize(None)

    def summary(self) -> str:
        return summarise(self.report, len(self.table))

    def has(self, variable: str) -> bool:
        return variable in self.table and bool(self.table[variable].notna().any())

    def why_no_do(self) -> str:
        """Empty if the log has DO."""
        reasons = ", ".join(f"{count:,} {why}" for why, count in self.report.gaps.items() if why.startswith("do "))
        why = f"No reading of DO is left ({reasons or 'no numbers'})" if "do" in self.table else "No DO was found"
        return "" if self.has("do") else f"{why}: name its column with --column do=NAME"


def read_logs(
    paths: Sequence[Path], options: ReadOptions = DEFAULTS, until: datetime | None = None, known: datetime | None = None
) -> Log:
    """Readings at or after `until` are left out. Those after `known` are read, but change no reading before them."""
    try:
        return _read(paths, options, until, known)
    except DoubtError as refusal:
        cause, remedy, trials = refusal.args
    for advice, advised in trials[:MOST_TRIALS]:  # only advice that works is given
        with suppress(InputError):
            _read(paths, advised, until, known)
            remedy = advice
            break
    raise InputError(f"{cause}: {remedy}.")


def _read(paths: Sequence[Path], options: ReadOptions, until: datetime | None, known: datetime | None) -> Log:
    report = ImportReport()
    tables = _tables(find_files(paths), options, report)
    clock = set_clock(tables, options, report)
    end, seen = (np.inf if time is None else in_zone(time, clock.zone).timestamp() for time in (until, known))
    found = [series for raw in tables for series in make_series(raw, clock, seen, end, report)]
    ponds = name_ponds(found, options.pond, report)
    starts = np.array([each.time[0] for pieces in ponds.values() for each in pieces])
    if len(starts) and starts.min() >= end:
        first = clock.column(starts).min()
        raise InputError(f"The log begins at {first}, with nothing before --until: set a later time.")
    merged = [merge(pond, [_before(end, each, report) for each in own], seen, report) for pond, own in ponds.items()]
    if not (merged := [series for series in merged if len(series.time)]):
        reasons = "; ".join(f"{count:,} {reason}" for reason, count in (report.dropped + report.gaps).items())
        raise InputError(f"No reading is left of {report.rows:,} rows ({reasons}): check the file and its units.")
    with_do = [series for series in merged if not np.isnan(series.values.get("do", np.nan)).all()]
    if lost := sorted({*ponds, *(() if options.pond else report.emptied)} - {each.pond for each in with_do or merged}):
        report.warnings.append(f"No {'DO' if with_do else 'row'} is left for {listing(lost)}: see the counts above.")
    log = Log(_log_table(merged, clock, report), report, clock.zone)
    if ("do", "") not in options.columns and (why := log.why_no_do()):
        report.warnings.append(f"{why}.")
    if report.dropped["no readable time"] > max(2, 0.1 * report.rows):
        report.warnings.append("Many rows have no readable time: write times like 2024-01-31 14:30.")
    return log


def _tables(files: list[LogFile], options: ReadOptions, report: ImportReport) -> list[RawTable]:
    tables: list[RawTable] = []
    refusals: list[NoReadingsError] = []
    for file in files:
        found, refused = len(tables), list[NoReadingsError]()
        with explaining_damage(file.path), _noting(refused):
            for sheet in sheets(file):
                with _noting(refused):
                    tables.extend(read_tables(sheet, options, report))  # keeps those before one that is refused
        # Of a workbook's sheets, the one that came furthest says most about what is wrong.
        refused.sort(key=lambda refusal: "--column" not in str(refusal))
        if file.named and len(tables) == found:
            raise refused[0] if refused else NoReadingsError(f"{file.path} is empty: export it again.")
        refusals += refused
    if not tables:
        raise refusals[0] if refusals else InputError("There is no log to read: name one that is not empty.")
    report.warnings += [f"Passed over: {refusal}" for refusal in refusals]
    for role, name in options.columns:
        if not any(role in table.satisfied for table in tables):
            raise InputError(f"--column {role}={name} matches nothing: choose among {listing(tables[0].headers)}.")
    return tables


@contextmanager
def _noting(refusals: list[NoReadingsError]) -> Iterator[None]:
    try:
        yield
    except NoReadingsError as refusal:
        refusals.append(refusal)


def _before(end: float, series: Series, report: ImportReport) -> Series:
    kept = int(np.searchsorted(series.time, end))
    report.drop("at or after --until", len(series.time) - kept)
    series.time, series.values = series.time[:kept], {name: own[:kept] for name, own in series.values.items()}
    return series


def _log_table(ponds: list[Series], clock: FarmClock, report: ImportReport) -> pd.DataFrame:
    lengths = [len(series.time) for series in ponds]
    time, columns = join(ponds)
    names = pd.array([str(series.pond) for series in ponds], dtype="str")
    table = pd.DataFrame({"time": clock.column(time), "pond": names.repeat(lengths), **columns}, copy=False)
    for name, length, end in zip(names, lengths, np.cumsum(lengths), strict=True):
        describe_pond(name, table.iloc[end - length : end], report)
    return table
