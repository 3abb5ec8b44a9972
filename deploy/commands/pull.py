"""`pondcast pull`."""

import re
from contextlib import closing
from pathlib import Path
from typing import Any

import click
import msgspec

from deploy import fleet
from deploy.archive import Archive
from deploy.commands.options import ssh_config_option
from deploy.link import Link, NoAnswerError
from deploy.protocol import Farm, Rows
from deploy.wire import printable


@click.command()
@click.argument("host")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Where this gateway's copy is kept. Default: a folder named after HOST.",
)
@ssh_config_option
def pull(host: str, out: Path | None, ssh_config: Path | None) -> None:
    """Add HOST's new readings to FOLDER/log.csv, and copy its configuration to FOLDER/config/.

    A pull that is cut short keeps what it has, and the next goes on from there.
    """
    link = Link(host, ssh_config)
    folder = out or Path(re.sub(r"[^\w.-]+|^\.", "_", host.rpartition("@")[2]) or "gateway")
    with closing(Archive(folder)) as archive:

        def listen(kind: str, content: Any) -> None:
            if kind == "farm":
                archive.begin(msgspec.convert(content, Farm))
            elif kind == "rows":
                archive.add(msgspec.convert(content, Rows))
            elif kind == "note":
                click.echo(f"Note: {printable(content)}.", err=True)

        try:
            fleet.call(link, archive.request(), listen=listen)
        except NoAnswerError as error:
            kept = f" {archive.rows_added:,} rows are kept; pull again for the rest." if archive.rows_added else ""
            raise NoAnswerError(f"{error}{kept}") from None
        archive.finish()
    rows = "1 new row" if archive.rows_added == 1 else f"{archive.rows_added:,} new rows"
    click.echo(f"{printable(host)}: {rows} in {archive.log}; the configuration is in {archive.settings}.")
