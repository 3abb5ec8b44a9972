"""What the commands that guide an installer share."""

import os
import signal
from contextlib import suppress
from pathlib import Path

from gateway.commands.options import INSTALLED_STATE_DIR, config_place
from gateway.commissioning.access import Gateway
from gateway.config.reader import read_config
from gateway.config.schema import Config, Pond
from gateway.core.errors import InputError, PondcastError
from gateway.daemon import requests
from gateway.devices.inventory import refuse_mistakes


def state_dir_of(config: Config) -> Path:
    """A copy of an installed farm's file, as in the installer's home folder, still leads to that farm's daemon."""
    own = Path(config.farm.state_dir)
    for folder in (own, INSTALLED_STATE_DIR):
        with suppress(PondcastError):
            if (
                os.access(folder / requests.SOCKET_NAME, os.F_OK)
                and requests.brief(folder).farm.name == config.farm.name
            ):
                return folder
    return own


def open_gateway(config_path: Path | None) -> Gateway:
    config = read_config(config_place(config_path))
    refuse_mistakes(config)
    gateway = Gateway(config, state_dir_of(config))
    gateway.refuse_other_wiring()
    gateway.state_dir.mkdir(parents=True, exist_ok=True)
    if not os.access(gateway.state_dir, os.W_OK):
        raise PondcastError(f"You may not write the record in {gateway.state_dir}: join its group, or use sudo.")
    for ending in (signal.SIGHUP, signal.SIGTERM):  # a lost connection tidies up as Ctrl-C does
        signal.signal(ending, signal.default_int_handler)
    return gateway


def ponds_named(config: Config, names: tuple[str, ...]) -> list[Pond]:
    ponds = {pond.name.casefold(): pond for pond in config.ponds} | {pond.name: pond for pond in config.ponds}
    if unknown := [name for name in names if name not in ponds and name.casefold() not in ponds]:
        raise InputError(f"There is no pond {unknown[0]}; choose from {', '.join(pond.name for pond in config.ponds)}.")
    return [ponds.get(name) or ponds[name.casefold()] for name in names]
