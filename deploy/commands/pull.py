"""`pondcast pull`."""

import re
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

import click
import msgspec

from deploy.commands.options import FOLDER, ssh_config_option
from deploy.hosts import call, links_to, on_each
from deploy.link import Link, NoAnswerError
from deploy.protocol import Farm, LedgerRows, Rows
from deploy.pulled_folder import PulledFolder
from gateway.core.errors import InputError, PondcastError
from gateway.core.formatting import printable


@click.command()
@click.argument("hosts", metavar="HOST...", nargs=-1, required=True)
@click.option("--out", type=FOLDER, metavar="FOLDER", help="Where the copy is kept. Default: a folder named HOST.")
@ssh_config_option
def pull(hosts: tuple[str, ...], out: Path | None, ssh_config: Path | None) -> None:
    """Add each HOST's new readings to FOLDER/log.csv, and copy its configuration to FOLDER/config/.

    Its alarms, records and aerator runs come too, for `pondcast report FOLDER`. With several hosts, each has a folder
    of its own name inside FOLDER. A pull that is cut short keeps what it has, and the next goes on from there.
    """
    links = links_to(hosts, ssh_config)
    if len(links) == 1:
        click.echo(_pull(links[0], out or _own_folder(links[0])))
        return
    if len(set(map(_own_folder, links))) < len(links):
        raise InputError("Two of these hosts would share a folder: pull them one by one, each with its own --out.")

    def report(link: Link) -> tuple[str, int]:
        try:
            return _pull(link, (out or Path()) / _own_folder(link)), 0
        except (PondcastError, OSError) as error:
            return f"{printable(link.name)}: FAILED: {error}", getattr(error, "exit_status", 1)

    worst = 0
    for line, exit_status in on_each(links, report):
        click.echo(line)
        worst = max(worst, exit_status)
    sys.exit(worst)


def _own_folder(link: Link) -> Path:
    return Path(re.sub(r"[^\w.-]+|^\.", "_", link.name.rpartition("@")[2]) or "gateway")


def _pull(link: Link, folder: Path) -> str:
    name = printable(link.name)
    with closing(PulledFolder(folder)) as pulled:

        def listen(kind: str, content: Any) -> None:
            if kind == "farm":
                pulled.begin(msgspec.convert(content, Farm))
            elif kind == "rows":
                pulled.add(msgspec.convert(content, Rows))
            elif kind == "ledger":
                pulled.ledger.add(msgspec.convert(content, LedgerRows))
            elif kind == "covered":
                pulled.ledger.cover(msgspec.convert(content, list[tuple[float, float]]))
            elif kind == "note":
                click.echo(f"Note on {name}: {printable(content)}.", err=True)

        try:
            call(link, pulled.request(), listen=listen)
        except NoAnswerError as error:
            kept = f" {pulled.rows_added:,} rows are kept; pull again for the rest." if pulled.rows_added else ""
            raise NoAnswerError(f"{error}{kept}") from None
        pulled.finish()
    if not pulled.ledger.is_up_to_date:
        click.echo(f"Note on {name}: its pondcast sends only readings; upgrade it to get a full report.", err=True)
    rows = "1 new row" if pulled.rows_added == 1 else f"{pulled.rows_added:,} new rows"
    return f"{name}: {rows} in {pulled.log}; the configuration is in {pulled.settings}."
