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

TEMPLATE = Path(__file__).with_suffix(".toml")
CALLING_EXAMPLES = "# [[contact]]"  # from here on


def first_configuration(**values: str | bool | float) -> str:
    """Give `name`, `timezone`, `species`, `port`, `normally_closed` and `salinity`."""
    quoted = {key: toml_value(value) for key, value in values.items()} | _secrets()
    template = Template(TEMPLATE.read_text("utf-8"))
    text = template.substitute(quoted, all_species=comment(SPECIES), all_models=comment(shipped_models()))
    try:
        msgspec.convert(tomllib.loads(text), Config)
    except (ValueError, msgspec.ValidationError) as error:
        problem, _, place = str(error).partition(" - at `$")
        if problem.startswith("Expected") or not place:
            problem = "the name and the port must be short, plain text, and the name must not contain / + or #"
        raise InputError(f"Nothing was written: {problem}.") from None
    return text


def calling_examples() -> str:
    text = TEMPLATE.read_text("utf-8")
    return Template(text[text.index(CALLING_EXAMPLES) :]).substitute(_secrets())


def toml_value(value: object) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{key} = {toml_value(item)}' for key, item in value.items())} }}" if value else "{}"
    if isinstance(value, list):
        return f"[{', '.join(map(toml_value, value))}]"
    if isinstance(value, float):
        return f"{value:g}"
    return json.dumps(value.strip() if isinstance(value, str) else value, ensure_ascii=False)


def _secrets() -> dict[str, str]:
    """An example that is only uncommented must not be a secret that every farm shares."""
    passwords = {key: f'"{secrets.token_hex(6)}"' for key in ("page_password", "manager_password")}
    return passwords | {"ntfy_url": f'"ntfy://pondcast-{secrets.token_hex(10)}"'}


def comment(choices: Iterable[str]) -> str:
    return textwrap.indent(textwrap.fill(", ".join(choices), 106, break_on_hyphens=False), "#   ")
