import sys
from contextlib import nullcontext
from datetime import datetime
from heapq import merge
from math import inf
from pathlib import Path

import click

from gateway.commands.options import config_option, find_config
from gateway.core.errors import InputError
from gateway.store.history import LOG_HEADER, History, log_line
from gateway.system.files import replacing


@click.command()
@click.argument("config_file", metavar="[CONFIG]", required=False, type=click.Path(path_type=Path))
@click.option("--out", default="-", type=click.Path(dir_okay=False, allow_dash=True), help="Default: standard output.")
@click.option("--pond", "ponds", multiple=True, help="Only this pond; may be repeated.")
@click.option("--from", "since", type=datetime.fromisoformat, metavar="TIME", help="Such as 2027-01-02, farm time.")
@config_option
def export(
    config_file: Path | None, out: str, ponds: tuple[str, ...], since: datetime | None, config_path: Path | None
) -> None:
    """Write the stored readings in the log format that `train` and `backtest` read. The daemon may keep running."""
    farm = find_config(config_file or config_path).farm
    start = since.replace(tzinfo=since.tzinfo or farm.zone).timestamp() if since else -inf
    if Path(out).suffix in (".toml", ".sqlite", ".bundle"):
        raise InputError(f"{out} is no name for a log, and could overwrite something else: end it in .csv.")
    with History(Path(farm.state_dir)) as history:
        if not (stored := history.ponds()):
            raise InputError(f"{farm.state_dir} holds no readings yet: run the gateway first.")
        any_case = {name.casefold(): name for name in stored}
        ponds = tuple(pond if pond in stored else any_case.get(pond.casefold(), pond) for pond in ponds)
        if unknown := [pond for pond in ponds if pond not in stored]:
            raise InputError(f"There are no readings of {unknown[0]!r}: choose from {', '.join(stored)}.")
        series = (history.samples(pond, start) for pond in dict.fromkeys(ponds or stored))
        zone = farm.zone
        with nullcontext(sys.stdout) if out == "-" else replacing(Path(out)) as log:
            log.write(LOG_HEADER)
            log.writelines(log_line(sample, zone) for sample in merge(*series, key=lambda sample: sample.time))
