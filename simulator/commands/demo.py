import signal
from datetime import datetime
from math import inf
from pathlib import Path

import click
from click.core import ParameterSource
from msgspec.structs import replace

from gateway.config.reader import read_config
from gateway.config.species import limits_of
from gateway.core.errors import InputError
from gateway.forecast.bundle import load_bundle
from simulator.demo.own_farm.rehearsal import rehearse
from simulator.demo.replay import replay
from simulator.demo.script import two_days
from simulator.demo.show import show
from trainer.commands.arguments import bundle_option, parse_time
from trainer.logs import ReadOptions, read_logs
from trainer.logs.options import log_options

REPLAY_HOURS, NIGHT_HOURS = 48, 16
ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@click.command()
@click.argument("config", required=False, type=click.Path(path_type=Path))
@click.option("--notify", is_flag=True, help="With CONFIG: ring its phones, with each message marked as a drill.")
@click.option("--exit", "then_exit", is_flag=True, help="End after the summary, and do not leave the page running.")
@click.option("--seconds", type=click.IntRange(0), default=50, show_default=True, help="How long the story takes.")
@bundle_option
@click.option("--replay", "log", type=click.Path(path_type=Path), metavar="LOG", help="Play a recorded log.")
@click.option("--from", "start", callback=parse_time, metavar="TIME", help="Replay from this time, not the end.")
@click.option(
    "--hours",
    type=click.IntRange(1, 24 * 31),
    help=f"Play this many hours.  [default: {REPLAY_HOURS} of a log; {NIGHT_HOURS} of CONFIG with --exit]",
)
@click.option("--species", metavar="NAME", help="Sets the limits in a replay.  [default: tilapia]")
@log_options
def demo(
    config: Path | None,
    notify: bool,
    then_exit: bool,
    seconds: int,
    bundle: Path,
    log: Path | None,
    start: datetime | None,
    hours: int | None,
    species: str | None,
    read_options: ReadOptions,
) -> None:
    """Watch the real daemon guard a simulated farm through a clear day and a cloudy one, or through a log.

    With CONFIG, it guards that farm on simulated hardware, and you type the faults. No real port, broker or state
    folder is touched.
    """
    if config:
        if log or start or species or read_options != ReadOptions():
            raise InputError("CONFIG is rehearsed on simulated water: leave out --replay and its options.")
        _rehearse(config, bundle, hours or (NIGHT_HOURS if then_exit else None), seconds, notify)
        return
    if notify:
        raise InputError("--notify rings the phones of a configuration: name one, as in `pondcast demo farm.toml`.")
    if not log and (start or hours or species or read_options != ReadOptions()):
        raise InputError("Only --exit, --seconds and --bundle apply to the simulated farm: add --replay LOG.")
    species = species or "tilapia"
    try:
        limits_of(species)
    except ValueError as error:
        raise InputError(f"--species: {error}.") from None
    load_bundle(bundle)
    if log:
        recorded = read_logs([log], read_options)
        script = replay(
            recorded.table, log.name, species, recorded.on_clock(start) if start else None, hours or REPLAY_HOURS
        )
        click.echo(f"{recorded.summary()}\n")
    else:
        script = two_days()
    _end_on_signals()
    show(script, bundle, seconds, linger=not then_exit)


def _rehearse(path: Path, bundle: Path, hours: int | None, seconds: int, notify: bool) -> None:
    config = read_config(path)
    if _was_typed("bundle"):
        load_bundle(bundle)
        config = replace(config, farm=replace(config.farm, bundle=str(bundle.absolute())))
    speed = None
    if hours or _was_typed("seconds"):
        speed = 3600 * (hours or NIGHT_HOURS) / seconds if seconds else inf
    _end_on_signals()
    rehearse(config, 3600 * (hours or inf), speed, notify)


def _was_typed(option: str) -> bool:
    return click.get_current_context().get_parameter_source(option) is ParameterSource.COMMANDLINE


def _end_on_signals() -> None:
    for ending in ENDINGS:
        signal.signal(ending, _end_once)


def _end_once(*_: object) -> None:
    """A second signal must not cut the tidying up short."""
    for ending in ENDINGS:
        signal.signal(ending, signal.SIG_IGN)
    raise KeyboardInterrupt
