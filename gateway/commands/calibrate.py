"""`pondcast calibrate`."""

from pathlib import Path

import click

from gateway.commands.installing import open_gateway, ponds_named
from gateway.commands.options import config_option
from gateway.commissioning.calibrate import Calibrator
from gateway.commissioning.dialogue import pick
from gateway.core.errors import InputError
from gateway.devices.probes import sources_of
from gateway.devices.probes.modbus import ModbusProbe
from gateway.devices.probes.profiles.upkeep import calibration_of


@click.command()
@click.argument("pond")
@click.option("--probe", metavar="NAME", help="Which probe, if the pond has several. Asked for if left out.")
@click.option("--force", is_flag=True, help="Calibrate although it reads far from its standard.")
@config_option
def calibrate(pond: str, probe: str | None, force: bool, config_path: Path | None) -> None:
    """Calibrate a probe of POND, step by step: oxygen in wet air, pH in buffers.

    The daemon keeps running. It does not believe the probe until you say that it is back in the water.
    """
    gateway = open_gateway(config_path)
    [chosen] = ponds_named(gateway.config, (pond,))
    sources = {source.key[1]: source for source in sources_of(gateway.config) if source.key[0] == chosen.name}
    if probe is None and sources:
        probe = pick(f"Which probe ({', '.join(sources)})", list(sources)) if len(sources) > 1 else next(iter(sources))
    if not (source := sources.get(probe or "")):
        raise InputError(f"{chosen.name} has no probe {probe}; choose from {', '.join(sources) or 'none'}.")
    if not (isinstance(source, ModbusProbe) and (calibration := calibration_of(source.profile))):
        raise InputError(
            f"It is not known how to calibrate the {source.name}. Run `pondcast set POND cleaning`, use the maker's "
            "tool, and then run `pondcast set POND normal` and `pondcast record POND --calibrated`."
        )
    Calibrator(gateway, source, calibration, force).run()
