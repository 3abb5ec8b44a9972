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
    has_target = any(name in log.table and log.table[name].notna().any() for name in ("do", "ammonia"))
    if not has_target and ("do", "") not in read_options.columns:
        raise InputError(
            "No DO was found: name its column with --column do=NAME, or go on without it with --column do=."
        )
    write_csv(log.table, out)
    click.echo(f"Wrote {out}.")
