"""The first configuration of a farm."""

import json
import secrets
import textwrap
import tomllib
from collections.abc import Iterable
from pathlib import Path
from string import Template

import msgspec

from gateway.config.schema import Config
from gateway.config.species import SPECIES
from gateway.core.errors import InputError
from gateway.devices.probes.profiles import shipped_models


def first_configuration(**values: str | bool | float) -> str:
    """Give `name`, `timezone`, `species`, `port`, `normally_closed` and `salinity`."""
    template = Template(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    trimmed = {key: value.strip() if isinstance(value, str) else value for key, value in values.items()}
    quoted = {key: json.dumps(value, ensure_ascii=False) for key, value in trimmed.items()}  # as TOML writes them
    # An example that is only uncommented must not be a secret that every farm shares.
    quoted |= {"ntfy_url": f'"ntfy://pondcast-{secrets.token_hex(10)}"', "page_password": f'"{secrets.token_hex(6)}"'}
    text = template.substitute(quoted, all_species=comment(SPECIES), all_models=comment(shipped_models()))
    try:
        msgspec.convert(tomllib.loads(text), Config)
    except (ValueError, msgspec.ValidationError) as error:
        problem, _, place = str(error).partition(" - at `$")
        if problem.startswith("Expected") or not place:
            problem = "the name and the port must be short, plain text, and the name must not contain / + or #"
        raise InputError(f"Nothing was written: {problem}.") from None
    return text


def comment(choices: Iterable[str]) -> str:
    return textwrap.indent(textwrap.fill(", ".join(choices), 106, break_on_hyphens=False), "#   ")
