"""Reads files in the log format into one table."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from gateway.columns import VARIABLES
from gateway.logfile import field_text
from trainer.logs.options import ReadOptions

DEFAULTS = ReadOptions()


@dataclass(frozen=True)
class Log:
    table: pd.DataFrame

    def summary(self) -> str:
        return f"{len(self.table):,} rows from {self.table['pond'].nunique()} ponds."


def read_logs(paths: Sequence[Path], options: ReadOptions = DEFAULTS) -> Log:
    table = pd.concat([pd.read_csv(path, converters={"pond": field_text}) for path in paths])
    table["time"] = pd.to_datetime(table["time"], format="ISO8601")
    reset = (table["do"] == 0) & ~(table["do"].where(table["do"] != 0).ffill() < 0.5)
    table = table[~reset][["time", "pond", *(name for name in VARIABLES if name in table)]]
    return Log(table.sort_values(["pond", "time"], ignore_index=True))
