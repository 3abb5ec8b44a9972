"""`pondcast pull`."""

import re
from contextlib import closing
from pathlib import Path
from typing import Any

import click
import msgspec

from deploy import fleet
from deploy.commands.options import FOLDER, ssh_config_option
from deploy.framing import printable
from deploy.link import Link, NoAnswerError
from deploy.protocol import Farm, Rows
from deploy.pulled_folder import PulledFolder


@click.command()
@click.argument("host")
@click.option("--out", type=FOLDER, metavar="FOLDER", help="Where the copy is kept. Default: a folder named HOST.")
@ssh_config_option
def pull(host: str, out: Path | None, ssh_config: Path | None) -> None:
    """Add HOST's new readings to FOLDER/log.csv, and copy its configuration to FOLDER/config/.

    A pull that is cut short keeps what it has, and the next goes on from there.
    """
    link = Link(host, ssh_config)
    folder = out or Path(re.sub(r"[^\w.-]+|^\.", "_", host.rpartition("@")[2]) or "gateway")
    with closing(PulledFolder(folder)) as pulled:

        def listen(kind: str, content: Any) -> None:
            if kind == "farm":
                pulled.begin(msgspec.convert(content, Farm))
            elif kind == "rows":
                pulled.add(msgspec.convert(content, Rows))
            elif kind == "note":
                click.echo(f"Note: {printable(content)}.", err=True)

        try:
            fleet.call(link, pulled.request(), listen=listen)
        except NoAnswerError as error:
            kept = f" {pulled.rows_added:,} rows are kept; pull again for the rest." if pulled.rows_added else ""
            raise NoAnswerError(f"{error}{kept}") from None
        pulled.finish()
    rows = "1 new row" if pulled.rows_added == 1 else f"{pulled.rows_added:,} new rows"
    click.echo(f"{printable(host)}: {rows} in {pulled.log}; the configuration is in {pulled.settings}.")
