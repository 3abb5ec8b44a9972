"""`pondcast train`."""

import math
from datetime import datetime
from pathlib import Path

import click

from gateway.core.errors import InputError
from gateway.forecast.bundle import load_bundle
from gateway.forecast.inputs.windows import Role
from gateway.forecast.scoring import MEASURES
from trainer import registry
from trainer.commands.arguments import budget_option, check_output, data_argument, parse_time, seed_option
from trainer.logs import ReadOptions, read_logs
from trainer.logs.options import log_options
from trainer.packing import write_bundle
from trainer.pond_logs import pond_logs_of
from trainer.training import Trained, train_model

FILE = click.Path(path_type=Path)
RULES_OF_THUMB = {"yesterday_mae": "yesterday's curve", "persistence_mae": "persistence"}
METHODS = "\b\nMethods:\n" + "\n".join(f"  {name:10} {entry.summary}" for name, entry in registry.METHODS.items())


@click.command(epilog=METHODS)
@data_argument
@click.option("--out", type=FILE, metavar="BUNDLE", help="The bundle to write.")
@click.option("--into", type=FILE, metavar="BUNDLE", help="Add the model to this bundle, in place of --out.")
@click.option("--until", callback=parse_time, metavar="TIME", help="Use nothing at or after this time.")
@click.option("--method", metavar="NAME", help="One of the methods below.")
@click.option("--target", type=click.Choice(["do", "ammonia"], False), help="What to forecast.  [default: do]")
@seed_option
@budget_option
@log_options
def train(
    data: tuple[Path, ...],
    out: Path | None,
    into: Path | None,
    until: datetime | None,
    method: str | None,
    target: Role | None,
    seed: int,
    budget: float | None,
    read_options: ReadOptions,
) -> None:
    """Train a forecaster on a farm's logs, and write it as a bundle for the gateway."""
    if (out and into) or not (path := out or into):
        raise InputError("Say where the model goes: either --out for a new bundle, or --into for one that exists.")
    method, role = registry.choose(method, target)
    check_output(path, data)
    if into:
        load_bundle(into)

    log = read_logs(data, read_options, until)
    click.echo(log.summary())
    table = log.table

    trained = train_model(pond_logs_of(table), method, role, seed, budget, click.echo)
    manifest = write_bundle(path, [trained], keep_others=bool(into))
    click.echo(f"Wrote {path} ({manifest.name}, {path.stat().st_size / 1e6:.2f} MB).")
    if role == "do" and ("aeration" not in table or table["aeration"].isna().all()):
        click.echo("The log has no `aeration` column: if aerators ran, the model expects them to run as they did.")
    _show_validation(trained)


def _show_validation(trained: Trained) -> None:
    figures = trained.card.validation
    click.echo("On the validation span, in mg/L:")
    for name in (name for name in MEASURES if name in figures):
        others = {f"starter_{name}": "the starter", **(RULES_OF_THUMB if name == "mae" else {})}
        beside = ", ".join(f"{label} {figures[key]:.3f}" for key, label in others.items() if key in figures)
        click.echo(f"  {figures[name]:7.3f}  {MEASURES[name]}" + (f" ({beside})" if beside else ""))
    if figures.get("mae", 0) > min(figures.get(name, math.inf) for name in RULES_OF_THUMB):
        click.echo("This model is no better than a rule of thumb: train on a longer log before you rely on it.")
    elif figures.get("mae", 0) > figures.get("starter_mae", math.inf):
        click.echo("The starter does better than this model here: keep it, or use the default method.")
