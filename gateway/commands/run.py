import logging
import os
from pathlib import Path

import click

from gateway.daemon.lifecycle import Lifecycle


@click.command()
@click.argument("config", type=click.Path(path_type=Path))
def run(config: Path) -> None:
    """Guard the ponds of CONFIG until stopped. A stop leaves the aerators on; SIGHUP reloads CONFIG."""
    stamp = "" if "JOURNAL_STREAM" in os.environ else "%(asctime)s "
    logging.basicConfig(level=logging.INFO, format=f"{stamp}%(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    Lifecycle(config).run()
