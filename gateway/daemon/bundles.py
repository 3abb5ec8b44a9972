"""Where a gateway keeps its bundles."""

import os
from pathlib import Path

from gateway.config.schema import Config
from gateway.system.files import write_whole

NONE = "none"


def folder(config: Config) -> Path:
    return Path(config.farm.state_dir) / "bundles"


def current(config: Config) -> Path:
    return folder(config) / "current.bundle"


def previous(config: Config) -> Path:
    return folder(config) / "previous.bundle"


def in_use(config: Config) -> str | None:
    """A path, the word "none", or None for the starter."""
    is_pushed = config.farm.bundle != NONE and os.access(current(config), os.F_OK)
    return str(current(config)) if is_pushed else config.farm.bundle


def adopt(config: Config, bundle: Path) -> Path:
    """Make a copy of `bundle` the current one. A cut at any moment leaves the old or the new, never neither."""
    content = bundle.read_bytes()
    if current(config).exists() and (old := current(config).read_bytes()) != content:
        write_whole(previous(config), old)
    write_whole(current(config), content)
    return current(config)
