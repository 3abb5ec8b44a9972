"""`pondcast import`"""

from pathlib import Path

import click

from gateway.core.errors import InputError
from trainer.logs import ReadOptions, read_logs
from trainer.logs.files import refuse_overwriting
from trainer.logs.options import log_options
from trainer.logs.write import write_csv


@click.command("import")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--out", required=True, metavar="LOG.csv", type=click.Path(path_type=Path), help="The log to write.")
@log_options
def import_(files: tuple[Path, ...], out: Path, read_options: ReadOptions) -> None:
    """Turn logger exports, workbooks or folders of them into one log, and say what was understood."""
    refuse_overwriting(out, files)
    log = read_logs(files, read_options)
    click.echo(log.summary())
    if (why := log.why_no_do()) and not log.has("ammonia") and ("do", "") not in read_options.columns:
        raise InputError(f"{why}, or go on without DO with --column do=.")
    write_csv(log.table, out)
    click.echo(f"Wrote {out}.")
