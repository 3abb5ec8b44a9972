"""Arguments that `train`, `backtest` and `compare` share."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import click
import pandas as pd

from gateway.errors import InputError
from trainer.logs.sources import refuse_overwriting

data_argument = click.argument("data", nargs=-1, required=True, type=click.Path(path_type=Path))
seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**31 - 1), default=0, metavar="N", help="Seeds all random choices."
)
budget_option = click.option(
    "--budget", type=click.FloatRange(1), metavar="SECONDS", help="How long a method may search."
)


def parse_time(context: click.Context, option: click.Parameter, text: str | None) -> datetime | None:
    try:
        return None if text is None else datetime.fromisoformat(text.strip())
    except ValueError:
        raise InputError(f"{option.opts[0]} {text!r} is not a time: write 2026-01-17 or '2026-01-17 18:00'.") from None


def on_clock_of(table: pd.DataFrame, time: datetime) -> pd.Timestamp:
    """A time without an offset is on the farm's clock. So is any time, if the log has no zone to convert it to."""
    stamp, zone = pd.Timestamp(time), table["time"].dt.tz
    if stamp.tz and zone:
        return stamp.tz_convert(zone)
    return stamp.tz_localize(zone, ambiguous=True, nonexistent="shift_forward")


def check_output(out: Path, inputs: Sequence[Path]) -> None:
    """Called before the work, so that none is wasted."""
    if out.is_dir():
        raise InputError(f"{out} is a folder: give the name of a file to write.")
    refuse_overwriting(out, inputs)
