"""Options that the commands on a gateway share."""

from pathlib import Path

import click

from gateway.config.reader import read_config
from gateway.config.schema import Config
from gateway.core.errors import InputError
from gateway.daemon.requests import SOCKET_NAME

USUAL_PLACES = (Path("farm.toml"), Path("/etc/pondcast/farm.toml"))
INSTALLED_STATE_DIR = Path("/var/lib/pondcast")

config_option = click.option(
    "--config",
    "-c",
    "config_path",
    type=click.Path(path_type=Path),
    envvar="PONDCAST_CONFIG",
    help="The farm's configuration. Default: $PONDCAST_CONFIG, ./farm.toml or /etc/pondcast/farm.toml.",
)


def config_place(path: Path | None) -> Path:
    path = path or next((place for place in USUAL_PLACES if place.exists()), None)
    if path is None:
        raise InputError("There is no farm.toml here or in /etc/pondcast: name the configuration with --config.")
    return path


def find_config(path: Path | None) -> Config:
    return read_config(config_place(path), to_run=False)


def find_state_dir(path: Path | None) -> Path:
    """Where the daemon listens. It runs on after a bad edit of its configuration, and must stay within reach."""
    path = config_place(path)
    try:
        return Path(read_config(path, to_run=False).farm.state_dir)
    except InputError:
        for usual in (path.with_name("state"), INSTALLED_STATE_DIR if path == USUAL_PLACES[-1] else None):
            if usual and (usual / SOCKET_NAME).exists():
                return usual
        raise
