"""Turns a raw table into a series for each pond: in the log's units, in order, on shared times."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gateway.core.errors import InputError
from gateway.core.quantities import UNITS
from trainer.logs.channels import Channel
from trainer.logs.clocks import FarmClock
from trainer.logs.files import Sheet
from trainer.logs.import_report import ImportReport, quoted
from trainer.logs.labels import describe
from trainer.logs.numbers import SENTINELS
from trainer.logs.tables import RawTable
from trainer.logs.units import CONVERSIONS, POSSIBLE, SAME, Values, convert, evident_unit, from_saturation
from trainer.logs.zones import NO_TIME, Seconds

LONGEST_HOLD = 6 * 3600  # a state that is logged only when it changes stays true for this long
NEARLY_TOGETHER = 5  # seconds between the rows of one poll
POSSIBLE_PERCENT = (-5, 700)
ByChannel = tuple[Seconds, dict[Channel, Values]]


@dataclass
class Series:
    """One pond's readings from one sheet, in the log's units."""

    sheet: Sheet
    pond: str | None
    time: Seconds
    values: dict[str, Values]
    possible_pond_columns: list[str]


def make_series(table: RawTable, clock: FarmClock, end: float, report: ImportReport) -> list[Series]:
    """Readings from `end` on settle no unit and fill no gap. Their rows stay for now, to tell the ponds apart."""
    title = table.sheet.title
    times = [clock.seconds(raw.times, title, report) for raw in table.series]
    for raw, time in zip(table.series, times, strict=True):
        if time.max() >= end:
            raw.values = {channel: np.where(time >= end, np.nan, values) for channel, values in raw.values.items()}
    units = _units(table, report)
    ponds: dict[str | None, list[ByChannel]] = {}
    for time in times:
        raw = table.series.pop(0)  # frees its memory once it has been used
        rows: slice | Seconds = slice(None)
        if (time == NO_TIME).any() or (time[1:] < time[:-1]).any():
            rows = np.argsort(time, kind="stable")[(time == NO_TIME).sum() :]
        report.drop("a date or time that does not exist", len(time) - len(time[rows]))
        values = {each: _converted(each, units[each], raw.values.pop(each)[rows], report) for each in list(raw.values)}
        if len(time[rows]):
            ponds.setdefault(raw.pond, []).append((time[rows], values))
    return [
        Series(table.sheet, pond, time, _columns(title, time, values, units), table.possible_pond_columns)
        for pond, pieces in ponds.items()
        for time, values in ([_side_by_side(pieces, report)] if table.is_long else pieces)
    ]


def _units(table: RawTable, report: ImportReport) -> dict[Channel, str | None]:
    title, units = table.sheet.title, {}
    channels = dict.fromkeys(channel for raw in table.series for channel in raw.values)
    oxygen = [channel for channel in channels if channel.variable == "do"]
    for channel in channels:
        variable, header = channel.variable, quoted(table.headers[channel.index], 100)
        pieces = [raw.values[channel] for raw in table.series if channel in raw.values]
        some = np.concatenate([piece[:: 1 + len(piece) // 50_000] for piece in pieces])
        # Beside another column of DO, or called a concentration, large values are more likely µmol/L than per cent.
        rivals = sum(describe(other).role == "do" for other in table.headers) > len(oxygen)
        guessable = variable != "do" or not (rivals or "conc" in header.lower())
        units[channel] = unit = channel.unit or (evident_unit(variable, some) if guessable else None)
        if unit != channel.unit:
            report.warnings.append(f"{header} names no unit; its values only make sense as {unit}, and were read so.")
        some = convert(variable, unit, some[(some > 0) & ~np.isin(some, SENTINELS)])
        typical = np.median(some) if variable == "do" and len(set(some)) > 2 else np.nan
        if typical > (POSSIBLE_PERCENT[1] if unit == "%" else 35):
            raise InputError(
                f"{title}: {header} is typically {typical:g}, which is no DO in {unit or 'mg/L'}: correct "
                "the unit in its header, or name another column with --column do=NAME."
            )
        if unit == "%" and typical > 0.2 and some.max() < 4:
            raise InputError(
                f"{title}: {header} is typically {typical:g}, which looks like a share and not per cent: "
                "multiply the column by 100, or export mg/L."
            )
        name = f"{variable} of {channel.pond}" if channel.pond else variable
        meanings = report.meanings.get(title, {})
        report.explain(title, name + " " * sum(key.strip() == name for key in meanings), header + _how(variable, unit))
    return units


def _how(variable: str, unit: str | None) -> str:
    if (variable, unit) == ("do", "%"):
        return ", % saturation converted to mg/L with the temperature (and any salinity), at sea level"
    if unit is None:
        return f", taken as {UNITS[variable]}" if UNITS[variable] else ""
    return f", {unit}" if CONVERSIONS[variable][unit] == SAME else f", {unit} converted to {UNITS[variable]}"


def _converted(channel: Channel, unit: str | None, raw: Values, report: ImportReport) -> Values:
    values, is_percent = convert(channel.variable, unit, raw), (channel.variable, unit) == ("do", "%")
    low, high = POSSIBLE_PERCENT if is_percent else POSSIBLE.get(channel.variable, (-np.inf, np.inf))
    impossible = (values < low) | (values > high)
    if high > SENTINELS[0] and channel.variable != "pressure":
        impossible |= np.isin(raw, SENTINELS)
    if impossible.any():
        report.gap(f"{channel.variable} impossible", impossible.sum(), f"{raw[impossible][0]:g}")
        values = np.where(impossible, np.nan, values)
    if channel.variable in ("do", "ammonia", "salinity") and np.signbit(values).any():
        values = np.where(values <= 0, 0.0, values)  # a probe's offset around a true zero
    return values


def _held(time: Seconds, values: Values, at: Seconds, longest: float) -> Values:
    """The latest value at each of the times `at`, if it is at most `longest` seconds old."""
    latest = np.searchsorted(time, at + NEARLY_TOGETHER, side="right") - 1
    same = np.searchsorted(time, at, side="right") - 1
    latest = np.where((same >= 0) & (time[same] == at), same, latest)
    return np.where((latest >= 0) & (at - time[latest] <= longest), values[latest], np.nan)


def _side_by_side(pieces: list[ByChannel], report: ImportReport) -> ByChannel:
    """A long table as one row for each reading of DO, with the state of everything else at that time."""
    series: dict[Channel, tuple[Seconds, Values]] = {}
    for time, values in pieces:
        for channel, column in values.items():
            earlier_time, earlier = series.get(channel, (time[:0], column[:0]))
            order = np.argsort(np.r_[earlier_time, time], kind="stable")
            series[channel] = np.r_[earlier_time, time][order], np.r_[earlier, column][order]
    leader = min(series, key=lambda channel: (channel.variable != "do", channel.variable != "ammonia"))
    at, columns = series[leader][0], {leader: series[leader][1]}
    for channel, (time, column) in series.items():
        if channel.variable == "rain":  # an amount, which holding would multiply
            columns[channel] = np.diff(np.r_[0, np.nancumsum(column)][np.searchsorted(time, at, "right")], prepend=0)
        elif channel != leader:
            columns[channel] = _held(time, column, at, np.inf if channel.variable == "aeration" else LONGEST_HOLD)
    report.drop("joined to the row of another quantity", sum(len(time) for time, _ in pieces) - len(at))
    return at, columns


def _columns(
    title: str, time: Seconds, values: dict[Channel, Values], units: dict[Channel, str | None]
) -> dict[str, Values]:
    columns = {channel.variable: column for channel, column in values.items()}
    if len(aerators := [column for channel, column in values.items() if channel.variable == "aeration"]) > 1:
        columns["aeration"] = np.mean(aerators, axis=0).round(3)
    if any(channel.variable == "do" and units[channel] == "%" for channel in values):
        known = pd.notna(columns.get("temp", np.full(len(time), np.nan)))
        if not known.any():
            raise InputError(
                f"{title} gives DO as % saturation only, which needs the water's temperature to become mg/L: "
                "export that too, or name it with --column temp=NAME."
            )
        temp = _held(time[known], columns["temp"][known], time, 3600)
        columns["do"] = from_saturation(columns["do"], temp, columns.get("salinity"))
    return columns
