import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from datetime import date, datetime
from heapq import merge
from math import inf
from pathlib import Path
from zoneinfo import ZoneInfo

import click

from gateway.commands.options import config_option, find_config
from gateway.core.errors import InputError
from gateway.outputs.report.export import summary_lines
from gateway.outputs.report.period import day_span
from gateway.outputs.report.source import FarmFacts, chosen_ponds, state_source
from gateway.store.history import LOG_HEADER, History, log_line
from gateway.store.ledger import Ledger, Span
from gateway.system.cores import give_way
from gateway.system.files import replacing


@click.command()
@click.argument("config_file", metavar="[CONFIG]", required=False, type=click.Path(path_type=Path))
@click.option("--out", default="-", type=click.Path(dir_okay=False, allow_dash=True), help="Default: standard output.")
@click.option("--pond", "ponds", multiple=True, help="Only this pond; may be repeated.")
@click.option("--from", "since", metavar="TIME", help="Such as 2027-01-02, farm time.")
@click.option("--to", "until", metavar="TIME", help="The last day, or a time at which to stop.")
@click.option("--every", type=click.Choice(["hour", "day"]), help="One row of lows, means and highs for each.")
@config_option
def export(
    config_file: Path | None,
    out: str,
    ponds: tuple[str, ...],
    since: str | None,
    until: str | None,
    every: str | None,
    config_path: Path | None,
) -> None:
    """Write the stored readings in the log format that `train` and `backtest` read. The daemon may keep running."""
    give_way()
    config = find_config(config_file or config_path)
    zone, state_dir = config.farm.zone, Path(config.farm.state_dir)
    start, end = _span("--from", since, zone)[0] if since else -inf, _span("--to", until, zone)[1] if until else inf
    if end <= start:
        raise InputError("--to must come after --from.")
    if Path(out).suffix in (".toml", ".sqlite", ".bundle"):
        raise InputError(f"{out} is no name for a log, and could overwrite something else: end it in .csv.")
    with Ledger(state_dir) as history:
        if not (stored := sorted(history.ponds_in((-inf, inf))) if every else history.ponds()):
            raise InputError(f"{state_dir} holds no readings yet: run the gateway first.")
        chosen = chosen_ponds(ponds, stored)
        if every:
            source = state_source(FarmFacts.of(config), history, time.time())
            lines = summary_lines(source, chosen, (start, min(end, source.until)), every == "hour")
        else:
            lines = _log_lines(history, chosen, (start, end), zone)
        with nullcontext(sys.stdout) if out == "-" else replacing(Path(out)) as log:
            log.writelines(lines)


def _span(option: str, text: str, zone: ZoneInfo) -> Span:
    """A date is the whole of that day."""
    with suppress(ValueError, OverflowError):
        return day_span(date.fromisoformat(text), zone)
    try:
        moment = datetime.fromisoformat(text)
        wall = moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
    except (ValueError, OverflowError):
        raise InputError(f"{option}: {text!r} is not a time like 2027-01-02 or 2027-01-02T06:30.") from None
    return wall, wall


def _log_lines(history: History, ponds: Sequence[str], span: Span, zone: ZoneInfo) -> Iterator[str]:
    yield LOG_HEADER
    samples = merge(*(history.samples(pond, *span) for pond in ponds), key=lambda sample: sample.time)
    yield from (log_line(sample, zone) for sample in samples if sample.time < span[1])
