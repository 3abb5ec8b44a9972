"""Options that the commands on a gateway share."""

from pathlib import Path

import click

from gateway.config.reader import read_config
from gateway.config.schema import Config
from gateway.errors import InputError

USUAL_PLACES = (Path("farm.toml"), Path("/etc/pondcast/farm.toml"))

config_option = click.option(
    "--config",
    "-c",
    "config_path",
    type=click.Path(path_type=Path),
    envvar="PONDCAST_CONFIG",
    help="The farm's configuration. Default: $PONDCAST_CONFIG, ./farm.toml or /etc/pondcast/farm.toml.",
)


def find_config(path: Path | None) -> Config:
    path = path or next((place for place in USUAL_PLACES if place.exists()), None)
    if path is None:
        raise InputError("There is no farm.toml here or in /etc/pondcast: name the configuration with --config.")
    return read_config(path)
