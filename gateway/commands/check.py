"""`pondcast check`."""

import logging
import sys
from pathlib import Path
from unicodedata import east_asian_width

import click

from gateway.commands.installing import state_dir_of
from gateway.commands.options import config_option, config_place
from gateway.commissioning.check import findings
from gateway.commissioning.check_languages import language_findings
from gateway.commissioning.check_phones import ways_to_call
from gateway.commissioning.check_record import record_findings
from gateway.commissioning.finding import Finding
from gateway.commissioning.read_once import Readout
from gateway.config.reader import read_config
from gateway.core.errors import PondcastError
from gateway.core.status import FarmStatus
from gateway.daemon import requests

COLOURS = {"ok": "green", "note": "yellow", "FIX": "red"}


def running_daemon(state_dir: Path) -> FarmStatus | None:
    try:
        return requests.status(state_dir).farm
    except PondcastError:
        return None


def width(text: str) -> int:
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text)


def show(rows: list[Finding]) -> None:
    places, devices = max(width(row.place) for row in rows), max(width(row.device) for row in rows)
    for row in rows:
        mark = click.style(row.result.mark.ljust(4), fg=COLOURS[row.result.mark])
        place, device = row.place + " " * (places - width(row.place)), row.device + " " * (devices - width(row.device))
        click.echo(f"{mark}  {place}  {device}  {row.result.found}")
        for advice in row.result.advice.splitlines():
            click.echo(f"{'':{places + 8}}> {advice}")


@click.command()
@click.argument("path", metavar="[CONFIG]", required=False, type=click.Path(path_type=Path))
@click.option("--notify", is_flag=True, help="Also ring every contact's phone, and try the modem's credit.")
@click.option("--wait", is_flag=True, help="Wait for the next message of each slow sensor on MQTT.")
@config_option
def check(path: Path | None, notify: bool, wait: bool, config_path: Path | None) -> None:
    """Read every probe and relay once, and say what to put right.

    It switches nothing and changes no setting, so it is safe beside the running daemon. The exit status is 1 if
    anything is marked FIX.
    """
    logging.disable(logging.WARNING)  # the table says it all
    config = read_config(config_place(path or config_path))
    state_dir = state_dir_of(config)
    seen = Readout(config, running_daemon(state_dir), wait)
    seen.read(lambda seconds: click.echo(f"Waiting up to {seconds / 60:.0f} min for the sensors on MQTT.", err=True))
    rows = [
        *findings(seen),
        *record_findings(config, state_dir),
        *language_findings(config),
        *ways_to_call(config, notify),
    ]
    show(rows)
    faults = sum(row.result.mark == "FIX" for row in rows)
    click.echo(f"\n{faults} to fix." if faults else "\nNothing to fix.")
    sys.exit(1 if faults else 0)
