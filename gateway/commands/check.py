"""`pondcast check`."""

import logging
import sys
from collections.abc import Iterator
from pathlib import Path
from unicodedata import east_asian_width

import click

from gateway.commissioning.check import Check, Finding
from gateway.commissioning.read_once import read_once
from gateway.config.reader import read_config
from gateway.config.schema import Config
from gateway.core.errors import PondcastError
from gateway.core.status import FarmStatus
from gateway.daemon import requests
from gateway.outputs.phones.test_call import try_contacts

COLOURS = {"ok": "green", "note": "yellow", "FIX": "red"}


def running_daemon(config: Config) -> FarmStatus | None:
    try:
        return requests.status(Path(config.farm.state_dir)).farm
    except PondcastError:
        return None


def ways_to_call(config: Config, ring: bool) -> Iterator[Finding]:
    for name, problem in try_contacts(config, ring).items():
        if problem:
            yield Finding("FIX", "phones", name, problem, "Check its url, and the gateway's internet connection.")
        else:
            yield Finding("ok", "phones", name, "test sent: ask if it rang" if ring else "url valid; --notify rings it")
    if not config.contacts:
        yield Finding("note", "phones", "contact", "none", "No phone will ring for an alarm: add a [[contact]].")
    if not config.alerts.heartbeat_url:
        advice = "Nobody will be told if the gateway itself dies: set heartbeat_url in [alerts]."
        yield Finding("note", "phones", "heartbeat", "none", advice)


def width(text: str) -> int:
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text)


def show(findings: list[Finding]) -> None:
    places, devices = max(width(row.place) for row in findings), max(width(row.device) for row in findings)
    for row in findings:
        mark = click.style(row.mark.ljust(4), fg=COLOURS[row.mark])
        place, device = row.place + " " * (places - width(row.place)), row.device + " " * (devices - width(row.device))
        click.echo(f"{mark}  {place}  {device}  {row.found}")
        if row.advice:
            click.echo(f"{'':{places + 8}}> {row.advice}")


@click.command()
@click.argument("path", metavar="CONFIG", type=click.Path(path_type=Path))
@click.option("--notify", is_flag=True, help="Also ring every contact's phone.")
def check(path: Path, notify: bool) -> None:
    """Read every probe and relay of CONFIG once, and say what to put right.

    It switches nothing and changes no setting, so it is safe beside the running daemon. The exit status is 1 if
    anything is marked FIX.
    """
    logging.disable(logging.WARNING)  # the table says it all
    config = read_config(path)
    findings = [*Check(config, read_once(config), running_daemon(config)).findings(), *ways_to_call(config, notify)]
    show(findings)
    faults = sum(finding.mark == "FIX" for finding in findings)
    click.echo(f"\n{faults} to fix." if faults else "\nNothing to fix.")
    sys.exit(1 if faults else 0)
