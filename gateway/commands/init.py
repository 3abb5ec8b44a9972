"""`pondcast init`."""

import os
import shlex
import sys
from collections import Counter
from pathlib import Path

import click

from gateway.commissioning.first_file.pond_list import read_ponds
from gateway.commissioning.first_file.template import first_configuration
from gateway.commissioning.first_file.whole_farm import whole_farm
from gateway.config.reader import parse_config
from gateway.config.schema import Pond
from gateway.config.species import is_salt_water
from gateway.core.errors import InputError
from gateway.daemon.assembly import assemble
from gateway.system.clock import Clock
from gateway.system.files import write_whole

SEA_WATER = 35.0  # g/kg. Too much salt makes oxygen read low, which is the safe mistake.
SALINITIES = click.FloatRange(0, 60)
PERMISSIONS = 0o640  # it will come to hold passwords


def own_timezone() -> str:
    return os.path.realpath("/etc/localtime").partition("/zoneinfo/")[2] or "UTC"


def first_adapter() -> str:
    return str(min(Path("/dev/serial/by-id").glob("*"), default="/dev/ttyUSB0"))


@click.command()
@click.argument("path", type=click.Path(path_type=Path), default="farm.toml")
@click.option("--from", "ponds", type=click.Path(path_type=Path), metavar="CSV", help="A spreadsheet of the ponds.")
@click.option("--name", default="farm", show_default=True, help="The farm's name, as messages will show it.")
@click.option("--timezone", default=own_timezone, show_default="this computer's", help="Such as Asia/Kolkata.")
@click.option("--species", help="What the first pond holds, or each listed pond that names none.  [default: tilapia]")
@click.option("--port", default=first_adapter, show_default="the adapter that is plugged in", help="The RS485 port.")
@click.option(
    "--normally-closed/--normally-open",
    default=None,
    help="Whether an aerator runs while its relay is released, or while it is on. Asked for if left out.",
)
@click.option("--salinity", type=SALINITIES, help="In g/kg. Asked for if the species may live in salt water.")
@click.option("--model", help="With --from: the oxygen probes' model.  [default: renke-rs-ldo]")
@click.option(
    "--relay",
    type=click.Choice(["tasmota", "shelly", "modbus"], case_sensitive=False),
    help="With --from: the kind of relay.  [default: tasmota]",
)
def init(
    path: Path,
    ponds: Path | None,
    name: str,
    timezone: str,
    species: str | None,
    port: str,
    normally_closed: bool | None,
    salinity: float | None,
    model: str | None,
    relay: str | None,
) -> None:
    """Write a configuration to PATH, or to farm.toml: a commented example, or the whole farm of a spreadsheet.

    The spreadsheet has one row for each pond, under headings such as: Pond, Species, Area (acres), Aerators, HP each.
    """
    path = path / "farm.toml" if path.is_dir() else path
    if os.path.lexists(path):
        raise InputError(f"{path} already exists, and was left as it is: give another name.")
    farm, quoted = {"name": name, "timezone": timezone}, shlex.quote(str(path))
    if ponds:
        _write_farm(path, ponds, farm, species, port, normally_closed, salinity, model or "renke-rs-ldo", relay)
        steps = {
            "Rehearse it": f"demo {quoted}",
            "Install it on the Pi": f"install USER@HOST --config {quoted}",
            "There, give the probes addresses": "address",
            "There, try all devices": "check",
        }
        click.echo("Next:")
        for number, (step, command) in enumerate(steps.items(), 1):
            click.echo(f"  {number}. {step + ':':33} pondcast {command}")
    elif model or relay:
        raise InputError("--model and --relay are for a list of ponds: add --from, or change them in the file.")
    else:
        _write_example(path, farm, species or "tilapia", port, normally_closed, salinity)
        click.echo("Next:")
        click.echo(f"  1. Find your probes' addresses:  pondcast scan {shlex.quote(port)}")
        click.echo("  2. Describe your ponds, probes and aerators in the file.")
        click.echo(f"  3. Try them:                     pondcast check {quoted}")


def _write_example(
    path: Path, farm: dict[str, str], species: str, port: str, normally_closed: bool | None, salinity: float | None
) -> None:
    normally_closed = _wiring(normally_closed)
    if salinity is None:
        salinity = _asked_salinity("The pond's salinity") if is_salt_water(species) else 0.0
    stated = {"normally_closed": bool(normally_closed), "salinity": SEA_WATER if salinity is None else salinity}
    write_whole(path, first_configuration(**farm, species=species, port=port, **stated).encode(), PERMISSIONS)
    click.echo(f"Wrote {path}, with the time zone {farm['timezone']}.")
    if normally_closed is None:
        click.echo(
            "Its `normally_closed = false` is only an example. If it is wrong, the aerator stops when it should run."
        )
    if salinity is None:
        click.echo(f"Its `salinity = {SEA_WATER:g}` is that of sea water: put in the pond's own.")


def _write_farm(
    path: Path,
    sheet: Path,
    farm: dict[str, str],
    species: str | None,
    port: str,
    normally_closed: bool | None,
    salinity: float | None,
    model: str,
    relay: str | None,
) -> None:
    ponds, notes = read_ponds(sheet, species)
    unstated = [pond for pond in ponds if "salinity" not in pond]
    if salinity is None and (unstated := [pond for pond in unstated if is_salt_water(pond["species"])]):
        salinity = _asked_salinity(f"The salinity of {', '.join(pond['name'] for pond in unstated)}")
    for pond in unstated if salinity is not None else ():
        pond["salinity"] = salinity
    normally_closed = _wiring(normally_closed)
    text = whole_farm(ponds, farm, port, model, relay or "tasmota", normally_closed).encode()
    try:
        config = parse_config(text, path, to_run=False)
        assemble(config, lambda _: None, Clock())
    except InputError as error:
        raise InputError(f"Nothing was written. {str(error).removeprefix(f'{path}: ')}") from None
    write_whole(path, text, PERMISSIONS)
    for line in (*map(_described, config.ponds), *notes):
        click.echo(line)
    aerators = sum(len(pond.aerators) for pond in config.ponds)
    click.echo(f"\nWrote {path}: {len(ponds)} ponds and {aerators} aerators, in the time zone {farm['timezone']}.")
    if topics := [aerator.topic for pond in config.ponds for aerator in pond.aerators if aerator.topic]:
        click.echo(f"Give each relay its topic. The first has {topics[0]!r}.")
    click.echo("The limits of each species are proposals: compare docs/configuration.md with your own practice.")
    if normally_closed is None and aerators:
        click.echo("It will be refused until you state the wiring: see `normally_closed` under [farm].")
    if salinity is None and unstated:
        click.echo("It will be refused until you state each `salinity` that it marks.")


def _wiring(normally_closed: bool | None) -> bool | None:
    if normally_closed is None and sys.stdin.isatty():
        return click.confirm("Does the aerator run while its relay is released (normally closed)?", None)
    return normally_closed


def _asked_salinity(whose: str) -> float | None:
    return click.prompt(f"{whose} in g/kg (0 for fresh water)", type=SALINITIES) if sys.stdin.isatty() else None


def _described(pond: Pond) -> str:
    """As it was understood, so that a wrong unit is seen."""
    powers = Counter(f" of {aerator.kw:.3g} kW" if aerator.kw else "" for aerator in pond.aerators)
    aerators = [f"{count} aerator{'s' * (count > 1)}{power}" for power, count in powers.items()] or ["no aerator"]
    area = [f"{pond.area_ha:.3g} ha"] if pond.area_ha else []
    water = [*area, f"{pond.depth_m:.2g} m deep", f"salinity {pond.salinity:g}"]
    return f"{pond.name}: {', '.join([pond.species, *water, *aerators])}, probe at address {pond.probes[0].address}"
