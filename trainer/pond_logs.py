"""Logs as the gateway would have kept them: each pond's readings in half-hour slots."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gateway.core.actions import Sample
from gateway.core.forecast import Site
from gateway.core.quantities import VARIABLES
from gateway.forecast.clock import zone_of
from gateway.forecast.inputs.series import Array
from gateway.forecast.inputs.slots import (
    COLUMN,
    COLUMNS,
    HISTORY_SLOTS,
    LARGEST_READING,
    NEARLY_ANOXIC,
    SLOT_MINUTES,
    SLOT_SECONDS,
    SLOTS_PER_DAY,
)

CHUNK = 20_000


@dataclass(frozen=True)
class PondLog:
    """Only slots with readings have a `time`, an `hour` and a `row`, their place in `table`.

    The table has room for a whole window before and a day after every such slot. Longer outages are cut short.
    """

    pond: str
    site: Site
    table: Array  # (slot, column)
    row: Array
    time: Array  # Unix time
    hour: Array  # on the farm's clock


def make_pond_log(pond: str, time: Array, values: Mapping[str, Array], site: Site) -> PondLog:
    """`time` is Unix time, rising."""
    minute = np.ceil(time / 60).astype(np.int64)
    slots, place = np.unique(-(-minute // SLOT_MINUTES), return_inverse=True)
    row = HISTORY_SLOTS + np.minimum(np.diff(slots, prepend=slots[0]), HISTORY_SLOTS).cumsum()
    table = np.full((row[-1] + SLOTS_PER_DAY + 1, len(COLUMNS)), np.nan, np.float32)
    for name in values.keys() & VARIABLES:
        kept = np.flatnonzero(_usable(name, values[name]))
        kept = kept[np.diff(minute[kept], append=np.inf) > 0]  # the last of each minute
        if len(kept):
            _summarise(table, name, row[place[kept]], values[name][kept])
    clock = pd.to_datetime(slots * SLOT_SECONDS, unit="s", utc=True).tz_convert(zone_of(site))
    return PondLog(pond, site, table, row, slots * float(SLOT_SECONDS), np.asarray(clock.hour + clock.minute / 60))


def _summarise(table: Array, name: str, rows: Array, readings: Array) -> None:
    """As the gateway's `summarise`, for all the slots of one column."""
    firsts = np.flatnonzero(np.diff(rows, prepend=-1))
    counts, rows, rising = np.diff(firsts, append=len(rows)), rows[firsts], readings[np.lexsort((readings, rows))]
    median = (rising[firsts + (counts - 1) // 2] + rising[firsts + counts // 2]) / 2
    table[rows, COLUMN[name]] = np.add.reduceat(readings, firsts) / counts if name == "aeration" else median
    if name == "do":
        table[rows, COLUMN["last_do"]] = readings[firsts + counts - 1]


def _usable(name: str, readings: Array) -> Array:
    usable: Array = np.abs(readings) < LARGEST_READING
    if name == "do":
        nonzero = pd.Series(readings).where(usable & (readings != 0)).ffill().to_numpy()
        usable &= (readings != 0) | (nonzero < NEARLY_ANOXIC)
    return usable


def pond_logs_of(table: pd.DataFrame) -> list[PondLog]:
    site, names = site_of(table), [name for name in VARIABLES if name in table]
    return [
        make_pond_log(str(pond), unix_times(rows["time"]), {name: rows[name].to_numpy(float) for name in names}, site)
        for pond, rows in table.sort_values("time", kind="stable").groupby("pond")
    ]


def samples_of(table: pd.DataFrame) -> Iterator[Sample]:
    """The rows of all ponds in time order, as a gateway would have read them."""
    table = table.sort_values("time", kind="stable")
    names = [name for name in VARIABLES if name in table]
    for first in range(0, len(table), CHUNK):
        rows = table.iloc[first : first + CHUNK]
        values = (dict(zip(names, row, strict=True)) for row in rows[names].to_numpy().tolist())
        yield from map(Sample, rows["pond"].tolist(), unix_times(rows["time"]).tolist(), values)


def site_of(table: pd.DataFrame) -> Site:
    """A log says nothing of its site but the zone; one without a zone is read as UTC."""
    return Site(timezone=str(table["time"].dt.tz or "UTC"))


def unix_times(times: "pd.Series[pd.Timestamp]") -> Array:
    return ((times - pd.Timestamp(0, tz=times.dt.tz and "UTC")) / pd.Timedelta(seconds=1)).to_numpy()
