"""`pondcast fleet`."""

import logging
import os
import shlex
import signal
from pathlib import Path

import click

from fleet.config import FleetConfig, read_fleet
from fleet.page import FleetPage
from fleet.service import Fleet
from fleet.set_up import CERTIFICATE, broker_of, set_up
from gateway.commands.check import show
from gateway.commissioning.check_phones import ways_to_call
from gateway.core.errors import PondcastError
from gateway.core.formatting import listing
from gateway.daemon.lifecycle import claim


@click.command()
@click.argument("path", metavar="[FILE]", type=Path, default="fleet.toml")
@click.option("--set-up", "only_set_up", is_flag=True, help="Write the broker's files and each farm's login, and end.")
@click.option("--notify", is_flag=True, help="Send each contact a test call, and end.")
def fleet(path: Path, only_set_up: bool, notify: bool) -> None:
    """Serve one page for the farms that FILE lists, until stopped. FILE is fleet.toml unless you name another.

    It calls you when a farm falls silent, or when nobody there answers a critical alarm.
    """
    config = read_fleet(path)
    if only_set_up:
        _set_up(path, config)
    if notify:
        _try_contacts(config)
    if not (only_set_up or notify):
        _run(config)


def _set_up(path: Path, config: FleetConfig) -> None:
    if new := listing(set_up(path, config)):
        click.echo(
            f"New: {new.render()}.\nFor each of them, add {config.folder / 'farms/NAME.toml'} to the end of its "
            f"farm.toml,\nput {config.folder / CERTIFICATE} beside that file, and run `pondcast install`.\n"
        )
    click.echo(
        f"To start the fleet, or to let it take up a change:\n"
        f"  sudo cp {shlex.quote(str(config.folder))}/*.service /etc/systemd/system/\n"
        "  sudo systemctl enable pondcast-fleet\n"
        "  sudo systemctl restart pondcast-fleet"
    )


def _try_contacts(config: FleetConfig) -> None:
    rows = list(ways_to_call(config.as_farm(), ring=True))
    show(rows)
    if any(row.result.mark == "FIX" for row in rows):
        raise PondcastError("Not every contact was reached.")


def _run(config: FleetConfig) -> None:
    stamp = "" if "JOURNAL_STREAM" in os.environ else "%(asctime)s "
    logging.basicConfig(level=logging.INFO, format=f"{stamp}%(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    broker, _lock = broker_of(config), claim(config.folder)
    service = Fleet(config, broker)
    service.outputs.append(FleetPage(service))
    for ending in (signal.SIGTERM, signal.SIGINT):
        signal.signal(ending, lambda *_: service.stop())
    service.run()
