"""Writes logs and forecasts as CSV, by the rules of `gateway.system.log_format`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gateway.system.files import replacing
from gateway.system.log_format import text_field

CHUNK_ROWS = 200_000


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Text stays text, a time carries its offset if it has a zone, and a missing value is an empty cell."""
    with replacing(path) as file:
        file.write(",".join(text_field(str(name)) for name in table) + "\n")
        for start in range(0, len(table), CHUNK_ROWS):
            chunk = table.iloc[start : start + CHUNK_ROWS]
            rows = zip(*(_fields(chunk[name]).tolist() for name in table), strict=True)
            file.write("\n".join(map(",".join, rows)) + "\n")


def _each(values: Any, spell: Callable[[Any], str]) -> NDArray[np.object_]:
    """Values repeat, so each distinct one is spelt once: several times faster than `DataFrame.to_csv`."""
    codes, distinct = pd.factorize(values)
    plain = distinct.tolist() if values.dtype != np.float32 else np.asarray(distinct)  # which would gain false digits
    return np.asarray(np.array([*map(spell, plain), ""], dtype=object)[codes])


def _fields(column: pd.Series) -> NDArray[np.object_]:
    if not pd.api.types.is_datetime64_any_dtype(column):
        return _each(column, str if pd.api.types.is_numeric_dtype(column) else lambda name: text_field(str(name)))
    codes, times = pd.factorize(pd.DatetimeIndex(column))
    clock = pd.DatetimeIndex(times).tz_localize(None).as_unit("s")
    days, seconds = divmod(clock.to_numpy().view(np.int64), 86_400)
    fields = _each(days, lambda day: str(np.datetime64(day, "D")))
    fields += _each(seconds, lambda at: f" {at // 3600:02}:{at // 60 % 60:02}:{at % 60:02}")
    if column.dt.tz is not None:
        offsets = (clock - pd.DatetimeIndex(times).tz_convert(None).as_unit("s")) // pd.Timedelta(minutes=1)
        fields += _each(offsets, lambda east: f"{'-' if east < 0 else '+'}{abs(east) // 60:02}:{abs(east) % 60:02}")
    return np.append(fields, "")[codes]
