"""`pondcast compare`."""

from datetime import datetime
from pathlib import Path

import click
from rich import box
from rich.console import Console
from rich.table import Column, Table

from gateway.core.errors import PondcastError
from gateway.forecast.inputs.windows import Role
from trainer import registry
from trainer.commands.arguments import budget_option, check_output, data_argument, parse_time, seed_option
from trainer.comparison.contest import Contest, Entrant, default_start
from trainer.comparison.report import TITLES, Standings
from trainer.logs import ReadOptions, read_logs
from trainer.logs.options import log_options
from trainer.reports.page import Page

USUAL: dict[Role, tuple[str, ...]] = {
    "do": ("blend", "k-bilstm", "pc-relm", "ssa-lstm", "ldo-lstm"),
    "ammonia": ("median", "k-bilstm", "pc-relm", "pso-mdbn"),
}


@click.command(epilog="\b\n" + "\n".join(f"For {target}: {', '.join(names)}." for target, names in USUAL.items()))
@data_argument
@click.option("--out", required=True, type=click.Path(path_type=Path), metavar="PAGE.html", help="The page to write.")
@click.option("--method", "methods", multiple=True, metavar="NAMES", help="The methods to try.  [default: those below]")
@click.option("--target", type=click.Choice(list(USUAL), False), help="What to forecast.  [default: do]")
@click.option("--from", "start", callback=parse_time, metavar="TIME", help="Test from here.  [default: the last fifth]")
@seed_option
@budget_option
@log_options
def compare(
    data: tuple[Path, ...],
    out: Path,
    methods: tuple[str, ...],
    target: Role | None,
    start: datetime | None,
    seed: int,
    budget: float | None,
    read_options: ReadOptions,
) -> None:
    """Train several methods on one split of a farm's logs, and show on one page which suits the farm."""
    roles = _choose([name for listed in methods for name in listed.replace(",", " ").split()], target)
    check_output(out, data)
    log = read_logs(data, read_options, known=start)
    click.echo(log.summary())
    first = log.on_clock(start) if start else default_start(log.table, next(iter(roles.values())))
    contests = {role: Contest(log.table, first, role) for role in dict.fromkeys(roles.values())}

    entered: dict[Role, list[Entrant]] = {}
    failures = []
    for number, (name, role) in enumerate(roles.items(), 1):
        click.echo(f"[{number}/{len(roles)}] Training {name}")
        try:
            entrant = contests[role].enter(name, seed, budget, lambda text: click.echo(f"      {text}"))
            entered.setdefault(role, []).append(entrant)
        except PondcastError as error:
            if number == len(roles) and not entered:
                raise
            failures.append(f"{name} is left out. {error}")
            click.echo(f"      {error}")

    page = Page("Which method suits this farm", f"Trained before {first:%Y-%m-%d %H:%M} and tested from then on.")
    for role, entrants in entered.items():
        standings = Standings(contests[role], entrants)
        standings.add_to(page)
        _show(standings)
    page.heading("The log")
    for failure in failures:
        page.paragraph(failure)
    page.verbatim(log.summary())
    page.write(out)
    click.echo(f"Wrote {out}.")


def _choose(names: list[str], target: Role | None) -> dict[str, Role]:
    """Without --target, methods are compared on a target that they share, and on DO where they can be."""
    if not target:
        roles = [registry.choose(name, None)[1] for name in names]
        target = "ammonia" if "ammonia" in roles and not {"do", "estimate"} & set(roles) else "do"
    return dict(registry.choose(name, target) for name in names or USUAL[target])


def _show(standings: Standings) -> None:
    (name, *measures), rows = standings.overview()
    table = Table(
        Column(name, no_wrap=True),
        *(Column(each, justify="right") for each in measures),
        box=box.SIMPLE_HEAD,
        show_edge=False,
        padding=0,
    )
    for row in rows:
        table.add_row(*row)
    click.echo(f"\n{TITLES[standings.contest.role]}")
    Console().print(table)
    click.echo(standings.verdict())
