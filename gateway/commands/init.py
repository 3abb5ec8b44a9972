"""`pondcast init`."""

import os
import shlex
import sys
from pathlib import Path

import click

from gateway.commissioning.template import first_configuration
from gateway.config.species import is_salt_water
from gateway.core.errors import InputError
from gateway.system.files import write_whole

SEA_WATER = 35.0  # g/kg. Too much salt makes oxygen read low, which is the safe mistake.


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
@click.option(
    "--normally-closed/--normally-open",
    default=None,
    help="Whether an aerator runs while its relay is released, or while it is on. Asked for if left out.",
)
@click.option(
    "--salinity", type=click.FloatRange(0, 60), help="In g/kg. Asked for if the species may live in salt water."
)
def init(
    path: Path, name: str, timezone: str, species: str, port: str, normally_closed: bool | None, salinity: float | None
) -> None:
    """Write a commented configuration to PATH, or to farm.toml."""
    path = path / "farm.toml" if path.is_dir() else path
    if os.path.lexists(path):
        raise InputError(f"{path} already exists, and was left as it is: give another name.")
    salinity = 0.0 if salinity is None and not is_salt_water(species) else salinity
    if normally_closed is None and sys.stdin.isatty():
        normally_closed = click.confirm("Does the aerator run while its relay is released (normally closed)?", None)
    if salinity is None and sys.stdin.isatty():
        salinity = click.prompt("The pond's salinity in g/kg (0 for fresh water)", type=click.FloatRange(0, 60))
    stated = {"normally_closed": bool(normally_closed), "salinity": SEA_WATER if salinity is None else salinity}
    text = first_configuration(name=name, timezone=timezone, species=species, port=port, **stated)
    write_whole(path, text.encode(), 0o640)  # it will come to hold passwords
    click.echo(f"Wrote {path}, with the time zone {timezone}.")
    if normally_closed is None:
        click.echo(
            "Its `normally_closed = false` is only an example. If it is wrong, the aerator stops when it should run."
        )
    if salinity is None:
        click.echo(f"Its `salinity = {SEA_WATER:g}` is that of sea water: put in the pond's own.")
    click.echo("Next:")
    click.echo(f"  1. Find your probes' addresses:  pondcast scan {shlex.quote(port)}")
    click.echo("  2. Describe your ponds, probes and aerators in the file.")
    click.echo(f"  3. Try them:                     pondcast check {shlex.quote(str(path))}")
