"""Merges all of a pond's series into one, with one row for each time and without the zeros of a logger's reset."""

import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gateway.core.errors import InputError
from gateway.core.quantities import VARIABLES
from trainer.logs.import_report import ImportReport, listing, quoted
from trainer.logs.series import Series
from trainer.logs.units import Values
from trainer.logs.zones import Seconds

Columns = dict[str, Values]
WATER = ("do", "temp", "ph", "ammonia", "salinity", "turbidity")
NEAR_ZERO_DO = 0.5
FASTEST_FALL_TO_ZERO = 1.5  # mg/L in an hour: respiration slows as the oxygen runs out
NEAR_ZERO_TEMP = 3.0
ANOTHER_ROUNDING, CLOSE_READINGS = 0.051, 0.5  # mg/L


def join(pieces: list[Series]) -> tuple[Seconds, Columns]:
    """End to end. Each column is taken out of its pieces, so that the readings are never in memory twice."""
    columns = {
        name: np.concatenate([each.values.pop(name, np.broadcast_to(np.nan, len(each.time))) for each in pieces])
        for name in VARIABLES
        if any(name in each.values for each in pieces)
    }
    return np.concatenate([each.time for each in pieces]), columns


def merge(pond: str, pieces: list[Series], report: ImportReport) -> Series:
    time, columns = join(pieces)
    if (time[1:] < time[:-1]).any():
        time = _keep(np.argsort(time, kind="stable"), time, columns)
    reset = _blank_resets(time, columns, report)
    filled = np.logical_or.reduce([~np.isnan(values) for values in columns.values()])
    report.drop("zeros from a logger's reset", (reset & ~filled).sum())
    report.drop("no reading", (~reset & ~filled).sum())
    report.gap("zeros from a logger's reset", (reset & filled).sum())
    if not filled.all():
        time = _keep(filled, time, columns)
    return replace(pieces[0], pond=pond, time=_one_row_per_time(pond, pieces, time, columns, report), values=columns)


def _keep(rows: NDArray[np.bool_ | np.intp], time: Seconds, columns: Columns) -> Seconds:
    for variable in columns:
        columns[variable] = columns[variable][rows]
    return time[rows]


def _sudden_zeros(time: Seconds, values: Values, near: float, per_hour: float) -> NDArray[np.bool_]:
    """Runs of exact zeros that the reading before them (at the start of a log, after them) does not lead up to."""
    sudden, zeros = np.zeros(len(values), bool), np.flatnonzero(values == 0)
    if not len(zeros) or not len(others := np.flatnonzero((values != 0) & ~np.isnan(values))):
        return sudden
    before = others[np.maximum(np.searchsorted(others, zeros) - 1, 0)]
    first_zero = zeros[np.minimum(np.searchsorted(zeros, before), len(zeros) - 1)]
    hours = np.minimum(abs(time[first_zero] - time[before]) / 3600, 1)
    sudden[zeros] = abs(values[before]) >= near + per_hour * hours
    return sudden


def _blank_resets(time: Seconds, columns: Columns, report: ImportReport) -> NDArray[np.bool_]:
    """Makes gaps of false zeros, and returns the rows in which the whole logger was down."""
    reset = np.zeros(len(time), bool)
    if "temp" in columns:
        cold = _sudden_zeros(time, columns["temp"], NEAR_ZERO_TEMP, 0)
        if "do" in columns:
            reset = (columns["temp"] == 0) & (columns["do"] == 0)
        report.gap("temp suddenly zero", (cold & ~reset).sum())
        columns["temp"][cold] = np.nan
    for variable in WATER if reset.any() else ():
        if variable in columns:
            columns[variable][reset] = np.nan
    if "do" in columns:
        sudden = _sudden_zeros(time, columns["do"], NEAR_ZERO_DO, FASTEST_FALL_TO_ZERO)
        report.gap("do suddenly zero", sudden.sum())
        columns["do"][sudden] = np.nan
    return reset


def _one_row_per_time(
    pond: str, pieces: list[Series], time: Seconds, columns: Columns, report: ImportReport
) -> Seconds:
    """The first reading of each quantity stands."""
    first = np.r_[True, time[1:] != time[:-1]][: len(time)]
    if first.all():
        return time
    shared = np.flatnonzero(~first | np.r_[~first[1:], False])
    apart = np.zeros(len(shared))
    for variable, values in columns.items():
        earliest = pd.Series(values[shared]).groupby(time[shared]).transform("first").to_numpy()
        if variable in ("do", "ammonia"):
            apart = np.fmax(apart, abs(earliest - values[shared]))
        values[shared] = earliest
    differing = apart > ANOTHER_ROUNDING
    if differing.sum() > max(2, 0.2 * len(time)) and not _lost_its_seconds(time[first], apart[differing]):
        raise InputError(_several_series(pond, pieces, time))
    report.drop("a repeated time with another reading (the first is kept)", differing.sum())
    report.drop("a repeated time", (~first).sum() - differing.sum())
    return _keep(first, time, columns)


def _lost_its_seconds(times: Seconds, apart: Values) -> bool:
    """A spreadsheet cuts times to the minute, which leaves one probe's close readings under one time."""
    return len(times) > 1 and bool(np.median(np.diff(times)) <= 60 and np.median(apart) < CLOSE_READINGS)


def _several_series(pond: str, pieces: list[Series], time: Seconds) -> str:
    titles = list(dict.fromkeys(each.sheet.title for each in pieces))
    start = f"The pond {quoted(pond)} has different readings for the same times in {listing(titles, 3)}"
    if len(titles) > 1:
        return f"{start}: if these are different ponds, import each with its own --pond."
    if not (time % 86_400).any():
        return f"{start}, which has dates only: name the time of day with --column time=NAME."
    column = next(iter(pieces[0].possible_pond_columns), "NAME")
    return f"{start}: name the column that tells ponds or probes apart, as in --column {shlex.quote(f'pond={column}')}."
