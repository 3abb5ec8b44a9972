"""`pondcast init`."""

import os
import shlex
from pathlib import Path

import click

from gateway.commissioning.template import first_configuration
from gateway.core.errors import InputError
from gateway.system.files import write_whole


def own_timezone() -> str:
    return os.path.realpath("/etc/localtime").partition("/zoneinfo/")[2] or "UTC"


def first_adapter() -> str:
    return str(min(Path("/dev/serial/by-id").glob("*"), default="/dev/ttyUSB0"))


@click.command()
@click.argument("path", type=click.Path(path_type=Path), default="farm.toml")
@click.option("--name", default="farm", show_default=True, help="The farm's name, as messages will show it.")
@click.option("--timezone", default=own_timezone, show_default="this computer's", help="Such as Asia/Kolkata.")
@click.option("--species", default="tilapia", show_default=True, help="What the first pond holds.")
@click.option("--port", default=first_adapter, show_default="the adapter that is plugged in", help="The RS485 port.")
def init(path: Path, name: str, timezone: str, species: str, port: str) -> None:
    """Write a commented configuration to PATH, or to farm.toml."""
    path = path / "farm.toml" if path.is_dir() else path
    text = first_configuration(name=name, timezone=timezone, species=species, port=port).encode()
    if os.path.lexists(path):
        raise InputError(f"{path} already exists, and was left as it is: give another name.")
    write_whole(path, text, 0o640)  # it will come to hold passwords
    click.echo(f"Wrote {path}, with the time zone {timezone}. Next:")
    click.echo(f"  1. Find your probes' addresses:  pondcast scan {shlex.quote(port)}")
    click.echo("  2. Describe your ponds, probes and aerators in the file.")
    click.echo(f"  3. Try them:                     pondcast check {shlex.quote(str(path))}")
