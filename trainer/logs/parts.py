"""Turns a sheet's streams into each pond's readings: in the log's units, in order, on shared times."""

import numpy as np
import pandas as pd

from gateway.core.errors import InputError
from gateway.core.quantities import UNITS
from trainer.logs.account import Account, quoted
from trainer.logs.channels import Channel
from trainer.logs.clocks import FarmClock
from trainer.logs.extract import Extract
from trainer.logs.labels import describe
from trainer.logs.numbers import SENTINELS
from trainer.logs.ponds import Part
from trainer.logs.units import CONVERSIONS, POSSIBLE, SAME, Values, convert, evident_unit, from_saturation
from trainer.logs.zones import NO_TIME, Seconds

LONGEST_HOLD = 6 * 3600  # a state that is logged only when it changes stays true for this long
NEARLY_TOGETHER = 5  # seconds between the rows of one poll
POSSIBLE_PERCENT = (-5, 700)
Series = tuple[Seconds, Values]


def make_parts(extract: Extract, clock: FarmClock, account: Account) -> list[Part]:
    title, units = extract.sheet.title, _units(extract, account)
    tables: dict[str | None, list[tuple[Seconds, dict[Channel, Values]]]] = {}
    while extract.streams:  # each is let go as soon as it has been used
        stream = extract.streams.pop(0)
        time = clock.seconds(stream, title, account)
        rows: slice | Seconds = slice(None)
        if (time == NO_TIME).any() or (time[1:] < time[:-1]).any():
            rows = np.argsort(time, kind="stable")[(time == NO_TIME).sum() :]
        account.drop("a date or time that does not exist", len(time) - len(time[rows]))
        values = {each: _converted(each, units[each], raw[rows], account) for each, raw in stream.values.items()}
        if len(time[rows]):
            tables.setdefault(stream.pond, []).append((time[rows], values))
    parts = []
    for pond, streams in tables.items():
        for time, values in [_side_by_side(streams, account)] if extract.is_long else streams:
            columns = _columns(title, time, values, units)
            parts.append(Part(extract.sheet, pond, time, columns, extract.possible_pond_columns))
    return parts


def _units(extract: Extract, account: Account) -> dict[Channel, str | None]:
    title, units = extract.sheet.title, {}
    channels = dict.fromkeys(channel for stream in extract.streams for channel in stream.values)
    oxygen = [channel for channel in channels if channel.variable == "do"]
    for channel in channels:
        variable, header = channel.variable, quoted(extract.headers[channel.index], 100)
        pieces = [stream.values[channel] for stream in extract.streams if channel in stream.values]
        sample = np.concatenate([piece[:: 1 + len(piece) // 50_000] for piece in pieces])
        # Beside another column of DO, or called a concentration, large values are more likely µmol/L than per cent.
        rivals = sum(describe(other).role == "do" for other in extract.headers) > len(oxygen)
        guessable = variable != "do" or not (rivals or "conc" in header.lower())
        units[channel] = unit = channel.unit or (evident_unit(variable, sample) if guessable else None)
        if unit != channel.unit:
            account.warnings.append(f"{header} names no unit; its values only make sense as {unit}, and were read so.")
        sample = convert(variable, unit, sample[(sample > 0) & ~np.isin(sample, SENTINELS)])
        if (
            variable == "do"
            and len(set(sample)) > 2
            and np.median(sample) > (POSSIBLE_PERCENT[1] if unit == "%" else 35)
        ):
            raise InputError(
                f"{title}: {header} is typically {np.median(sample):g}, which is no DO in {unit or 'mg/L'}: correct "
                "the unit in its header, or name another column with --column do=NAME."
            )
        if (variable, unit) == ("do", "%") and len(set(sample)) > 2 and np.median(sample) > 0.2 and sample.max() < 4:
            raise InputError(
                f"{title}: {header} is typically {np.median(sample):g}, which looks like a share and not per cent: "
                "multiply the column by 100, or export mg/L."
            )
        name = f"{variable} of {channel.pond}" if channel.pond else variable
        meanings = account.meanings.get(title, {})
        account.explain(title, name + " " * sum(key.strip() == name for key in meanings), header + _how(variable, unit))
    return units


def _how(variable: str, unit: str | None) -> str:
    if (variable, unit) == ("do", "%"):
        return ", % saturation converted to mg/L with the temperature (and any salinity), at sea level"
    if unit is None:
        return f", taken as {UNITS[variable]}" if UNITS[variable] else ""
    return f", {unit}" if CONVERSIONS[variable][unit] == SAME else f", {unit} converted to {UNITS[variable]}"


def _possible(channel: Channel, unit: str | None) -> tuple[float, float]:
    return POSSIBLE_PERCENT if (channel.variable, unit) == ("do", "%") else POSSIBLE[channel.variable]


def _converted(channel: Channel, unit: str | None, raw: Values, account: Account) -> Values:
    values, (low, high) = convert(channel.variable, unit, raw), _possible(channel, unit)
    impossible = (values < low) | (values > high)
    if high > SENTINELS[0] and channel.variable != "pressure":
        impossible |= np.isin(raw, SENTINELS)
    if impossible.any():
        account.gap(f"{channel.variable} impossible", impossible.sum(), f"{raw[impossible][0]:g}")
        values = np.where(impossible, np.nan, values)
    if channel.variable in ("do", "ammonia", "salinity") and np.signbit(values).any():
        values = np.where(values <= 0, 0.0, values)  # a probe's offset around a true zero
    return values


def _held(series: Series, at: Seconds, longest: float) -> Values:
    time, values = series
    latest = np.searchsorted(time, at + NEARLY_TOGETHER, side="right") - 1
    same = np.searchsorted(time, at, side="right") - 1
    latest = np.where((same >= 0) & (time[same] == at), same, latest)
    return np.where((latest >= 0) & (at - time[latest] <= longest), values[latest], np.nan)


def _side_by_side(
    streams: list[tuple[Seconds, dict[Channel, Values]]], account: Account
) -> tuple[Seconds, dict[Channel, Values]]:
    """A long table as one row for each reading of DO, with the state of everything else at that time."""
    series: dict[Channel, Series] = {}
    for time, values in streams:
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
            columns[channel] = _held((time, column), at, np.inf if channel.variable == "aeration" else LONGEST_HOLD)
    account.drop("joined to the row of another quantity", sum(len(time) for time, _ in streams) - len(at))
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
        temp = _held((time[known], columns["temp"][known]), time, 3600)
        columns["do"] = from_saturation(columns["do"], temp, columns.get("salinity"))
    return columns
