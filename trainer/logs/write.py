"""Writes logs and forecasts as CSV, by the rules of `gateway.system.log_format`."""

from pathlib import Path

import numpy as np
import pandas as pd

from gateway.system.files import replacing
from gateway.system.log_format import text_field

CHUNK_ROWS = 200_000


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Text stays text, a time carries its offset if it has a zone, and a missing value is an empty cell."""
    with replacing(path) as file:
        file.write(",".join(text_field(str(name)) for name in table) + "\n")
        for start in range(0, len(table), CHUNK_ROWS):
            chunk = table.iloc[start : start + CHUNK_ROWS]
            file.write("\n".join(map(",".join, zip(*(_fields(chunk[name]) for name in table), strict=True))) + "\n")


def _fields(column: pd.Series) -> list[str]:
    """Readings repeat, so each distinct value is spelt once: several times faster than `DataFrame.to_csv`."""
    codes, values = pd.factorize(column)
    if isinstance(values, pd.DatetimeIndex):
        spelt = _time_fields(values)
    elif pd.api.types.is_numeric_dtype(values):
        spelt = list(map(str, values.to_numpy()))
    else:
        spelt = [text_field(str(value)) for value in values]
    fields: list[str] = np.array([*spelt, ""], dtype=object)[codes].tolist()
    return fields


def _time_fields(times: pd.DatetimeIndex) -> list[str]:
    clock = times.tz_localize(None)
    spelt = np.strings.replace(np.datetime_as_string(clock.to_numpy(), unit="s"), "T", " ")
    if times.tz is not None:
        codes, offsets = pd.factorize((clock - times.tz_convert(None)) // pd.Timedelta(minutes=1))
        suffixes = [
            f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}" for minutes in offsets
        ]
        spelt = np.strings.add(spelt, np.array(suffixes, dtype=str)[codes])
    fields: list[str] = spelt.tolist()
    return fields
