"""The one reader behind `import`, `train`, `backtest`, `compare` and the demo's replay."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, tzinfo
from pathlib import Path

import numpy as np
import pandas as pd

from gateway.core.errors import InputError
from trainer.logs.clocks import FarmClock, set_clock
from trainer.logs.files import LogFile, explaining_damage, find_files, sheets
from trainer.logs.import_report import ImportReport, NoReadingsError, listing
from trainer.logs.merge import join, merge
from trainer.logs.options import ReadOptions
from trainer.logs.ponds import name_ponds
from trainer.logs.series import Series, make_series
from trainer.logs.summary import describe_pond, summarise
from trainer.logs.tables import RawTable, read_tables
from trainer.logs.zones import in_zone

DEFAULTS = ReadOptions()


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


def read_logs(paths: Sequence[Path], options: ReadOptions = DEFAULTS, until: datetime | None = None) -> Log:
    """With `until`, readings at or after that time have no effect on the log."""
    report = ImportReport()
    tables = _tables(find_files(paths), options, report)
    clock = set_clock(tables, options, report)
    end = np.inf if until is None else in_zone(until, clock.zone).timestamp()
    ponds = name_ponds([each for raw in tables for each in make_series(raw, clock, end, report)], options.pond, report)
    starts = np.array([each.time[0] for pieces in ponds.values() for each in pieces])
    if len(starts) and starts.min() >= end:
        first = clock.column(starts).min()
        raise InputError(f"The log begins at {first}, with nothing before --until: set a later time.")
    merged = [merge(pond, [_before(end, each, report) for each in ponds.pop(pond)], report) for pond in list(ponds)]
    if not (merged := [series for series in merged if len(series.time)]):
        reasons = "; ".join(f"{count:,} {reason}" for reason, count in (report.dropped + report.gaps).items())
        raise InputError(f"No reading is left of {report.rows:,} rows ({reasons}): check the file and its units.")
    table = _log_table(merged, clock, report)
    if "do" not in table and ("do", "") not in options.columns:
        report.warnings.append("No DO was found. If a column holds it, add --column do=NAME.")
    if report.dropped["no readable time"] > max(20, 0.1 * report.rows):
        report.warnings.append("Many rows have no readable time: write times like 2024-01-31 14:30.")
    return Log(table, report, clock.zone)


def _tables(files: list[LogFile], options: ReadOptions, report: ImportReport) -> list[RawTable]:
    tables: list[RawTable] = []
    refusals: list[NoReadingsError] = []
    for file in files:
        found, refused = _tables_in(file, options, report)
        if file.named and not found:
            raise refused[0]
        tables += found
        refusals += refused
    if not tables:
        raise refusals[0] if refusals else InputError("Name a log to read.")
    report.warnings += [f"Passed over: {refusal}" for refusal in refusals]
    for role, name in options.columns:
        if not any(role in table.satisfied for table in tables):
            headers = [header for header in tables[0].headers if header]
            raise InputError(f"--column {role}={name} matches nothing: choose among {listing(headers)}.")
    return tables


def _tables_in(
    file: LogFile, options: ReadOptions, report: ImportReport
) -> tuple[list[RawTable], list[NoReadingsError]]:
    found, refused = [], []
    with explaining_damage(file.path):
        try:
            for sheet in sheets(file):
                try:
                    for table in read_tables(sheet, options, report):
                        found.append(table)  # one by one, since a later table may be refused
                except NoReadingsError as refusal:
                    refused.append(refusal)
        except NoReadingsError as refusal:
            refused.append(refusal)
    # Of a workbook's sheets, the one that came furthest says most about what is wrong.
    refused.sort(key=lambda refusal: "--column" not in str(refusal))
    return found, refused if found or refused else [NoReadingsError(f"{file.path} is empty: export it again.")]


def _before(end: float, series: Series, report: ImportReport) -> Series:
    if series.time[-1] < end:
        return series
    kept = int(np.searchsorted(series.time, end))
    report.drop("at or after --until", len(series.time) - kept)
    return replace(series, time=series.time[:kept], values={name: own[:kept] for name, own in series.values.items()})


def _log_table(ponds: list[Series], clock: FarmClock, report: ImportReport) -> pd.DataFrame:
    lengths = [len(series.time) for series in ponds]
    time, columns = join(ponds)
    names = pd.array([str(series.pond) for series in ponds], dtype="str")
    table = pd.DataFrame({"time": clock.column(time), "pond": names.repeat(lengths), **columns}, copy=False)
    for name, length, end in zip(names, lengths, np.cumsum(lengths), strict=True):
        describe_pond(name, table.iloc[end - length : end], report)
    return table
