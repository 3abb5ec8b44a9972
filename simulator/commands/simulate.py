import math
import os
import signal
from collections.abc import Iterable, Sequence
from functools import partial
from multiprocessing import get_context
from operator import call
from pathlib import Path

import click
from rich import box
from rich.console import Console
from rich.progress import track
from rich.table import Table
from rich.text import Text

from gateway.config.reader import read_config
from gateway.config.schema import Config
from gateway.core.errors import InputError
from gateway.forecast.bundle import load_bundle
from simulator.study import report
from simulator.study.compare import compare
from simulator.study.seasons import Plan
from trainer.commands.arguments import bundle_option

USUAL_PONDS = 12


@click.command()
@click.argument("config_path", metavar="[CONFIG]", required=False, type=click.Path(path_type=Path))
@click.option("--farms", type=click.IntRange(1, 1000), help="Random farms, or seasons of CONFIG.  [default: 12 ponds]")
@click.option("--days", type=click.IntRange(1, 366), default=30, show_default=True, help="The length of a season.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@bundle_option
@click.option(
    "--respiration",
    type=click.FloatRange(0.05, 6),
    help="How fast DO falls on an unaerated evening, in mg/L an hour.  [default: 0.4 to 1]",
)
@click.option(
    "--forecast-minutes",
    type=click.Choice(["15", "30", "60"]),
    default="60",
    show_default=True,
    help="Between forecasts. A gateway makes one every 15, which takes longer to simulate.",
)
@click.option("--jobs", type=click.IntRange(1, 256), help="Processes to use.  [default: one per core]")
def simulate(
    config_path: Path | None,
    farms: int | None,
    days: int,
    seed: int,
    bundle: Path,
    respiration: float | None,
    forecast_minutes: str,
    jobs: int | None,
) -> None:
    """Compare a night timer, a threshold and pondcast over simulated seasons of random farms, or of CONFIG's ponds."""
    if respiration and math.isnan(respiration):
        raise InputError("--respiration is not a number: give one such as 0.6.")
    config = read_config(config_path, to_run=False) if config_path else None
    if config and not any(pond.aerators for pond in config.ponds):
        raise InputError(f"{config_path} has no aerator, so there is nothing to compare: add a [[pond.aerator]].")
    if "do" not in load_bundle(bundle).models:
        raise InputError(f"{bundle} does not forecast DO: name a bundle that does.")
    farms = farms or max(1, USUAL_PONDS // len(Plan(1, days, seed, config).ponds))
    plan = Plan(farms, days, seed, config, respiration, 60 * int(forecast_minutes))

    console = Console(highlight=False, markup=False)
    size = f"{len(plan.ponds) * days:,} pond-nights in seasons of {days} days"
    console.print(f"Simulated: {config.farm.name if config else 'random farms'}, {size}, seed {seed}.", style="bold")
    if config and (unsized := _unsized(config)):
        console.print(f"Aerators are sized at random in {', '.join(unsized)}: give area_ha and each kw to use yours.")
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    processes = min(jobs or os.cpu_count() or 1, 1 + len(plan.ponds))
    with get_context("spawn").Pool(processes, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
        watched = partial(track, description="Simulating", console=console, transient=True)
        comparison = compare(plan, bundle, lambda jobs: watched(pool.imap(call, jobs), total=len(jobs)))

    console.print(_table(("", *report.HEADINGS), report.table_rows(comparison)))
    if rows := report.pond_rows(comparison):
        console.print(_table(("Under pondcast", "kWh", "Hours low", "Hours critical", "If always on"), rows))
    console.print("\n".join(report.findings(comparison)))
    console.print(_table(("Simulated farms that add", *report.BUYING_HEADINGS), report.buying_rows(comparison)))
    console.print(report.buying_finding(comparison))
    console.print(f"\n{report.LEGEND}", style="dim")


def _unsized(config: Config) -> list[str]:
    return [pond.name for pond in config.ponds if pond.aerators and config.site(pond).transfer_rate is None]


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, padding=0)
    table.add_column(headings[0])
    for heading in headings[1:]:
        table.add_column(heading, justify="right", width=max(7, *map(len, heading.split())))
    for row in rows:
        table.add_row(*map(Text, row), style="bold" if row[0] in ("pondcast", "What pondcast advised") else None)
    return table
