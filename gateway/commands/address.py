"""`pondcast address`."""

from pathlib import Path

import click

from gateway.commands.installing import open_gateway, ponds_named
from gateway.commands.options import config_option
from gateway.commissioning.address import Addresser, wired_devices
from gateway.config.devices import bridge_of
from gateway.core.errors import InputError, PondcastError


@click.command()
@click.argument("ponds", metavar="[POND]...", nargs=-1)
@click.option("--from", "present", type=click.IntRange(1, 255), help="The address it has now.  [default: as shipped]")
@click.option("--port", "bench", help="Use this adapter, and not each device's own port.")
@config_option
def address(ponds: tuple[str, ...], present: int | None, bench: str | None, config_path: Path | None) -> None:
    """Give each new probe and relay board the address that the configuration has for it, one by one.

    Those that answer at their address already are passed over, so it can be run again. The daemon may keep running.
    """
    try:
        bridge_of(bench or "")
    except ValueError as error:
        raise InputError(f"{bench} is no port: {error}.") from None
    gateway = open_gateway(config_path)
    chosen = {pond.name for pond in ponds_named(gateway.config, ponds)}
    if not (devices := [each for each in wired_devices(gateway.config) if not chosen or each.subject.pond in chosen]):
        raise InputError("Nothing there is on Modbus, so nothing needs an address.")
    if left := Addresser(gateway, bench, present).run(devices):
        raise PondcastError(f"These have no address yet: the {', the '.join(left)}.")
    click.echo("\nDone. When all are connected, run `pondcast check`.")
