"""Turns a raw table into a series for each pond: in the log's units, in order, on shared times."""

import shlex
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from gateway.core.errors import InputError
from gateway.core.quantities import UNITS
from trainer.logs.channels import Channel
from trainer.logs.clocks import FarmClock
from trainer.logs.import_report import ImportReport, quoted
from trainer.logs.numbers import SENTINELS
from trainer.logs.tables import RawTable
from trainer.logs.units import CONVERSIONS, Values, convert, evident_unit, is_typical, possible
from trainer.logs.zones import NO_TIME, Seconds

LONGEST_HOLD = 6 * 3600  # a state that is logged only when it changes stays true for this long
NEARLY_TOGETHER = 5  # seconds between the rows of one poll
ByChannel = tuple[Seconds, dict[Channel, Values]]


@dataclass
class Series:
    """One pond's readings from one sheet, in the log's units; DO in per cent is still under "saturation"."""

    table: RawTable
    pond: str | None
    time: Seconds
    values: dict[str, Values]


def make_series(table: RawTable, clock: FarmClock, known: float, end: float, report: ImportReport) -> list[Series]:
    """Readings after `known` settle no unit. From `end` on they are blank, and only help to tell the ponds apart."""
    times = [clock.seconds(raw.times, table, report) for raw in table.series]
    pieces: dict[Channel, list[tuple[Seconds, Values]]] = defaultdict(list)
    for raw, time in zip(table.series, times, strict=True):
        for channel, column in raw.values.items():
            raw.values[channel] = column if time.max() < end else np.where(time < end, column, np.nan)
            pieces[channel].append((time, raw.values[channel]))
    units = {channel: _unit(table, channel, _known(pieces.pop(channel), known), report) for channel in list(pieces)}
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
        else:
            report.emptied.add(raw.pond or table.sheet.title)
    if table.is_long:
        ponds = {pond: [_side_by_side(own, report)] for pond, own in ponds.items()}
    return [Series(table, pond, time, _columns(values, units)) for pond, own in ponds.items() for time, values in own]


def _known(pieces: list[tuple[Seconds, Values]], known: float) -> Values:
    """Some of the readings up to that time; of a column that starts later, the first three."""
    firsts = (at for time, values in pieces if known < np.inf for at in np.sort(time[values > 0])[:3])
    last = max([known, *sorted(firsts)[:3]])
    early = (values[(values > 0) & (time <= last)] for time, values in pieces)
    some = np.concatenate([values[:: 1 + len(values) // 50_000] for values in early])
    return some[~np.isin(some, SENTINELS)]


def _unit(table: RawTable, channel: Channel, some: Values, report: ImportReport) -> str | None:
    variable, header = channel.variable, table.headers[channel.index]
    # Beside another column of DO, or called a concentration, large values are more likely µmol/L than per cent.
    guessable = variable != "do" or not (table.has_unused_do or "conc" in header.lower())
    if (unit := channel.unit or (evident_unit(variable, some) if guessable else None)) != channel.unit:
        report.warnings.append(f"{quoted(header)} names no unit; its values fit only {unit}, and were read so.")
    if variable == "do" and len(np.unique(some)) > 2:
        _check_do(table.sheet.title, header, unit, some)
    name = f"{variable} of {channel.pond}" if channel.pond else variable
    report.explain(table.sheet.title, name, quoted(header, 100) + _how(variable, unit))
    return unit


def _check_do(title: str, header: str, unit: str | None, some: Values) -> None:
    start = f"{title}: {quoted(header, 100)} is typically {np.median(some):g}, which"
    if not is_typical("do", unit, some):
        units = [other for other in CONVERSIONS["do"] if is_typical("do", other, some)]
        choices = " or ".join(f"--column {shlex.quote(f'do={header} ({other})')}" for other in units[::-1])
        remedy = f"give its unit with {choices}" if choices and not unit else "correct the unit in its header"
        raise InputError(f"{start} is no DO in {unit or 'mg/L'}: {remedy}, or name another with --column do=NAME.")
    if unit == "%" and np.median(some) > 0.2 and some.max() < 4:
        raise InputError(f"{start} looks like a share and not per cent: multiply the column by 100, or export mg/L.")


def _how(variable: str, unit: str | None) -> str:
    if (variable, unit) == ("do", "%"):
        return ", % saturation converted to mg/L with the temperature (and any salinity), at sea level"
    if unit is None:
        return f", taken as {UNITS[variable]}" if UNITS[variable] else ""
    is_own = CONVERSIONS[variable][unit] == 1 and unit != "K"
    return f", {unit}" if is_own else f", {unit} converted to {UNITS[variable]}"


def _converted(channel: Channel, unit: str | None, raw: Values, report: ImportReport) -> Values:
    values, (low, high) = convert(channel.variable, unit, raw), possible(channel.variable, unit)
    impossible = (values < low) | (values > high)
    if high > SENTINELS[0] and channel.variable != "pressure":
        impossible |= np.isin(raw, SENTINELS)
    if impossible.any():
        report.gap(f"{channel.variable} impossible", impossible.sum(), f"{raw[impossible][0]:g}")
        values = np.where(impossible, np.nan, values)
    if channel.variable in ("do", "ammonia", "salinity") and np.signbit(values).any():
        values = np.where(values <= 0, 0.0, values)  # a probe's offset around a true zero
    return values


def held(time: Seconds, values: Values, at: Seconds, longest: float) -> Values:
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
            columns[channel] = held(time, column, at, np.inf if channel.variable == "aeration" else LONGEST_HOLD)
    report.drop("joined to the row of another quantity", sum(len(time) for time, _ in pieces) - len(at))
    return at, columns


def _columns(values: dict[Channel, Values], units: dict[Channel, str | None]) -> dict[str, Values]:
    percent = [channel for channel in values if (channel.variable, units[channel]) == ("do", "%")]
    columns = {"saturation" if channel in percent else channel.variable: column for channel, column in values.items()}
    if len(aerators := [column for channel, column in values.items() if channel.variable == "aeration"]) > 1:
        columns["aeration"] = np.mean(aerators, axis=0).round(3)
    return columns
