"""Arguments that the commands on logs and bundles share."""

import math
import os
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import click

from gateway.core.errors import InputError
from gateway.forecast.bundle import STARTER
from trainer.logs.files import refuse_overwriting

YEARS = (1900, 2200)  # any log lies between them, and pandas can count in them

data_argument = click.argument("data", nargs=-1, required=True, type=click.Path(path_type=Path))
seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**31 - 1), default=0, metavar="N", help="Seeds all random choices."
)


def _check_budget(context: click.Context, option: click.Parameter, seconds: float | None) -> float | None:
    if seconds is not None and not 1 <= seconds < math.inf:
        raise InputError(f"--budget {seconds:g} is no time to search for: give seconds, 1 or more.")
    return seconds


budget_option = click.option(
    "--budget", type=float, callback=_check_budget, metavar="SECONDS", help="How long a method may search."
)


def bundle_path(context: click.Context, option: click.Parameter, name: str) -> Path:
    return STARTER if name == "starter" else Path(name)


bundle_option = click.option(
    "--bundle", default="starter", show_default=True, callback=bundle_path, metavar="BUNDLE", help="Forecast with this."
)


def parse_time(context: click.Context, option: click.Parameter, text: str | None) -> datetime | None:
    if text is None:
        return None
    try:
        time = datetime.fromisoformat(text.strip())
    except ValueError:
        raise InputError(f"{option.opts[0]} {text!r} is not a time: write 2026-01-17 or '2026-01-17 18:00'.") from None
    earliest, latest = (datetime(year, 1, 1, tzinfo=time.tzinfo) for year in YEARS)
    return min(max(time, earliest), latest)


def check_output(out: Path, inputs: Sequence[Path]) -> None:
    """Called before the work, so that none is wasted."""
    if out.is_dir():
        raise InputError(f"{out} is a folder: give the name of a file to write.")
    refuse_overwriting(out, inputs)
    if not out.exists():
        folder = next(parent for parent in out.resolve().parents if parent.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise InputError(
                f"{out} cannot be written, since {folder} is no folder that you may write in: choose another."
            )
