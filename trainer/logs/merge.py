"""Merges all of a pond's series into one, with one row for each time and without the zeros of a logger's reset."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gateway.core.errors import InputError
from gateway.core.quantities import VARIABLES
from trainer.logs.import_report import DoubtError, ImportReport, listing, quoted
from trainer.logs.series import Series, held
from trainer.logs.units import Values, from_saturation
from trainer.logs.zones import Seconds

Columns = dict[str, Values]
_ORDER = (*VARIABLES, "saturation")
WATER = ("do", "temp", "ph", "ammonia", "salinity", "turbidity")
NEAR_ZERO_DO = 0.5
FASTEST_FALL_TO_ZERO = 1.5  # mg/L in an hour: respiration slows as the oxygen runs out
NEAR_ZERO_TEMP = 3.0
ANOTHER_ROUNDING, CLOSE_REPLICATES, CLOSE_READINGS = 0.051, 0.25, 0.5  # mg/L
OLDEST_TEMPERATURE_HOURS = 3


def join(pieces: list[Series]) -> tuple[Seconds, Columns]:
    """End to end. Each column is taken out of its pieces, so that the readings are never in memory twice."""
    columns = {}
    for name in (name for name in _ORDER if any(name in each.values for each in pieces)):
        parts = [each.values.pop(name, np.broadcast_to(np.nan, len(each.time))) for each in pieces]
        columns[name] = np.concatenate(parts) if len(parts) > 1 else parts[0]
    return np.concatenate([each.time for each in pieces]) if len(pieces) > 1 else pieces[0].time, columns


def merge(pond: str, pieces: list[Series], known: float, report: ImportReport) -> Series:
    time, columns = join(pieces)
    if (time[1:] < time[:-1]).any():
        time = _keep(np.argsort(time, kind="stable"), time, columns)
    if "saturation" in columns:
        _convert_saturation(pieces[0].table.sheet.title, time, columns, known, report)
    reset = _blank_resets(time, columns, report)
    filled = np.logical_or.reduce([~np.isnan(values) for values in columns.values()])
    report.drop("zeros from a logger's reset", (reset & ~filled).sum())
    report.drop("no reading", (~reset & ~filled).sum())
    report.gap("zeros from a logger's reset", (reset & filled).sum())
    time = time if filled.all() else _keep(filled, time, columns)
    return replace(pieces[0], pond=pond, time=_without_repeats(pond, pieces, time, columns, report), values=columns)


def _convert_saturation(title: str, time: Seconds, columns: Columns, known: float, report: ImportReport) -> None:
    """With the latest temperature and salinity. The first salinity also serves before its time, if it is `known`."""
    percent, nothing = columns.pop("saturation"), np.full(len(time), np.nan)
    temp, salinity = columns.get("temp", nothing), pd.Series(columns.get("salinity", nothing)).ffill()
    if not (measured := ~np.isnan(temp)).any() and len(time):
        raise InputError(
            f"{title} gives DO as % saturation only, which needs the water's temperature to become mg/L: "
            "export that too, or name it with --column temp=NAME."
        )
    temp = np.where(measured, temp, held(time[measured], temp[measured], time, OLDEST_TEMPERATURE_HOURS * 3600))
    if (salinity := salinity.fillna(next(iter(salinity[time <= known].dropna()), np.nan))).hasnans:
        report.warnings.append(
            f"{title}: where a pond has no salinity, DO in per cent was converted as fresh water. In sea water "
            "that is over a fifth too high: add a column of salinity, or name it with --column salinity=NAME."
        )
    do = from_saturation(percent, temp, salinity.fillna(0).to_numpy())
    reason = f"do in per cent with no temperature in the {OLDEST_TEMPERATURE_HOURS} hours before it"
    report.gap(reason, (np.isnan(do) & ~np.isnan(percent)).sum())
    columns["do"] = np.where(np.isnan(do), columns.get("do", nothing), do)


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


def _without_repeats(pond: str, pieces: list[Series], time: Seconds, columns: Columns, report: ImportReport) -> Seconds:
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
    if differing.sum() > max(2, 0.2 * len(time)):
        _check_one_probe(pond, pieces, time[first], float(np.median(apart[differing])))
        report.warnings.append(f"{quoted(pond)} has close readings for the same times, which were taken for repeats.")
    report.drop("a repeated time with another reading (the first is kept)", differing.sum())
    report.drop("a repeated time", (~first).sum() - differing.sum())
    return _keep(first, time, columns)


def _check_one_probe(pond: str, pieces: list[Series], times: Seconds, apart: float) -> None:
    """One probe gives close readings for one time where a spreadsheet cut off the seconds, and in replicate samples."""
    titles = list(dict.fromkeys(each.table.sheet.title for each in pieces))
    cause = f"The pond {quoted(pond)} has different readings for the same times in {listing(titles, 3)}"
    step = np.median(np.diff(times)) if len(times) > 1 else np.nan
    if step <= 60 and apart < CLOSE_READINGS:
        return
    if len(titles) > 1:
        raise InputError(f"{cause}: if these are different ponds, import each with its own --pond.")
    dates_only = "" if (times % 86_400).any() else ", which has dates only (--column time=NAME adds the time of day)"
    if dates_only or not (step >= 6 * 3600 and apart < CLOSE_REPLICATES):
        remedy = "delete the rows of all but one probe, or name each row's pond in a new column"
        raise DoubtError(cause + dates_only, remedy, pieces[0].table.pond_choices)
