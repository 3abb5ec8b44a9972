"""`pondcast scan`."""

import re
import sys
from pathlib import Path
from typing import get_args

import click

from gateway.commands.installing import state_dir_of
from gateway.commands.options import config_option, find_config
from gateway.commissioning.access import SharedPort
from gateway.commissioning.scan import Find, Scanner
from gateway.config.devices import Baud, Parity, bridge_of
from gateway.core.errors import InputError, PondcastError
from gateway.devices.modbus.port import Station

USUAL_ADDRESSES = "1-32,55"
# Most devices answer a read of register 0, if only to refuse it. Some ignore all but their own registers; asking
# for those too is slow, so only the first addresses get it.
THOROUGH_ADDRESSES = 10


def parse_addresses(text: str) -> list[int]:
    addresses: list[int] = []
    for part in text.split(","):
        match = re.fullmatch(r"\s*(\d{1,3})\s*(?:-\s*(\d{1,3})\s*)?", part)
        if not match or not 1 <= int(match[1]) <= int(match[2] or match[1]) <= 254:
            raise InputError(f"{text!r} names no addresses from 1 to 254: write them like {USUAL_ADDRESSES}.")
        addresses += range(int(match[1]), int(match[2] or match[1]) + 1)
    return list(dict.fromkeys(addresses))


def daemon_of(config_path: Path | None) -> Path | None:
    """A scan often comes before there is a configuration."""
    try:
        return state_dir_of(find_config(config_path))
    except InputError:
        if config_path:
            raise
        return None


def show(find: Find, bridged: bool) -> None:
    heading = f"address = {find.station.address}" + ("" if bridged else f", baud = {find.station.baud}")
    if find.garbled:
        click.echo(f"{heading}: garbled. Two devices may share this address: connect them one at a time.")
    elif not find.candidates:
        click.echo(f"{heading}: it answers, but no shipped profile fits. See docs/devices.md to write one.")
    else:
        click.echo(f"{heading}: {'it looks like' if len(find.candidates) == 1 else 'it could be any of'}")
        click.echo("\n".join(f"    {candidate}" for candidate in find.candidates))


@click.command()
@click.argument("port")
@click.option("--addresses", default=USUAL_ADDRESSES, show_default=True, help="Those to try; 1-254 for all.")
@click.option(
    "--baud", "bauds", type=click.Choice(get_args(Baud)), multiple=True, default=(4800, 9600), show_default=True
)
@click.option("--parity", type=click.Choice(get_args(Parity)), default="none", show_default=True)
@click.option("--stop-bits", type=click.IntRange(1, 2), default=1, show_default=True)
@click.option("--timeout", type=click.IntRange(20, 3000), default=200, show_default=True, help="For an answer, in ms.")
@config_option
def scan(
    port: str,
    addresses: str,
    bauds: tuple[int, ...],
    parity: Parity,
    stop_bits: int,
    timeout: int,
    config_path: Path | None,
) -> None:
    """Find what answers at PORT: an RS485 adapter, tcp://HOST:502 or rtu+tcp://HOST:PORT.

    Nothing is written to any device. On a port of the running daemon, it asks through the daemon, between its polls.
    """
    wanted = parse_addresses(addresses)
    try:
        bridged, line = bool(bridge_of(port)), SharedPort(port, daemon_of(config_path))
        line.try_out()
    except ValueError as error:
        raise InputError(f"{port} is no port: {error}.") from None
    scanner, found = Scanner(line), 0
    tried = f"addresses {addresses}" + ("" if bridged else f" at {' and '.join(map(str, bauds))} baud")
    bauds = (max(get_args(Baud)),) if bridged else bauds  # a bridge has its own, which is not known here
    click.echo(f"Trying {tried}.")
    wipe = "\r\x1b[K" if sys.stderr.isatty() else ""
    for index, address in enumerate(wanted):
        for baud in bauds:
            click.echo(wipe and f"address {address}...", nl=False, err=True)
            find = scanner.visit(Station(address, baud, parity, stop_bits, timeout / 1000), index < THOROUGH_ADDRESSES)
            click.echo(wipe, nl=False, err=True)
            if find:
                found += 1
                show(find, bridged)
    if not found:
        more = "the bridge's speed, and swapping tcp:// and rtu+tcp://" if bridged else "--baud"
        raise PondcastError(
            f"Nothing answered on {tried}: check the power, swap wires A and B, or try --addresses 1-254 and {more}."
        )
    click.echo(f"Found {found}. If one is missing, try --addresses 1-254, --baud or a longer --timeout.")
