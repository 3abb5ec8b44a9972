"""Reads the configuration file, and explains in one sentence what is wrong with it."""

import re
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import msgspec

from gateway.config.schema import Config
from gateway.config.statements import unsafe_statements
from gateway.config.toml_file import parse_toml, plain
from gateway.core.errors import InputError

MAX_BYTES = 1 << 20
PATH_KEYS = {"state_dir", "bundle", "ca_file", "cert_file", "key_file"}
VERBATIM_KEYS = {"password", "manager_password", "payload_on", "payload_off"}
CHOICE_KEYS = {"relay", "model", "language"}
TYPE_WORDS = {
    "str": "text in quotes",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "array": "a list in [brackets], or tables headed with [[double brackets]]",
    "object": "one table, headed with [single brackets]",
}


def read_config(path: Path, folder: Path | None = None, *, to_run: bool = True) -> Config:
    """Paths in the file start from `folder`, which is its own unless it is a copy.

    A file that is not `to_run` a farm, but only to find its history, need not say how the aerators are wired.
    """
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}): `pondcast init` writes a configuration.") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{path} is over 1 MB, which no configuration is: name the farm's TOML file.")
    try:
        tables = _tidied(parse_toml(data), (folder or path.parent).absolute())
    except ValueError as error:
        raise InputError(f"{path} {error}.") from None
    except RecursionError:
        raise InputError(f"{path} nests its tables too deeply to be a configuration.") from None
    if isinstance(farm := tables.get("farm"), dict):
        farm.setdefault("state_dir", _tidied("state", (folder or path.parent).absolute(), "state_dir"))
    config = _converted(path, tables)
    if config.farm.normally_closed is not None:
        for aerator in (aerator for pond in tables["pond"] for aerator in pond.get("aerator", ())):
            aerator.setdefault("normally_closed", config.farm.normally_closed)
        config = _converted(path, tables)
    if to_run and (problems := unsafe_statements(config, tables)):
        raise InputError(f"{path}: {' '.join(problems)}")
    return config


def _converted(path: Path, tables: dict[str, Any]) -> Config:
    try:
        return msgspec.convert(tables, Config, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{path}: {_explained(str(error), tables)}.") from None


def _tidied(value: Any, folder: Path, key: str = "") -> Any:
    """Forgive what has only one meaning, and make paths relative to the file."""
    if isinstance(value, dict):
        return {name: _tidied(item, folder, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_tidied(item, folder) for item in value]
    if key == "name" and type(value) in (str, int):
        return str(value).strip()
    return _tidied_text(value, folder, key) if isinstance(value, str) else value


def _tidied_text(text: str, folder: Path, key: str) -> Any:
    if key in VERBATIM_KEYS:
        return text
    text = plain(text)
    is_path = (
        (key in PATH_KEYS and text != "none") or text.lower().endswith(".toml") or (key == "port" and text[:1] == ".")
    )
    if is_path:
        return str(folder / Path(text).expanduser())
    if key == "schedule":
        return [text]
    return text.lower() if key in CHOICE_KEYS else text


def _explained(message: str, tables: dict[str, Any]) -> str:
    problem, _, location = message.replace(" - at `key` in `$", " - at `$").partition(" - at `$")
    if "values" in (steps := re.findall(r"\w+", location))[2:]:  # msgspec does not say which of a table's keys it was
        place, expected = _located(steps[: steps.index("values") + 1], tables)
        return f"in {place}, {_explained_values(problem, expected)}"
    place, expected = _located(steps, tables)
    if match := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
        known = [field.encode_name for field in expected.fields]
        close = get_close_matches(match[1].lower(), known, n=1)
        fix = f"did you mean {close[0]!r}? Correct or remove it" if close else f"the keys here are {', '.join(known)}"
        return f"{place} has an unknown key {match[1]!r}; {fix}"
    if match := re.fullmatch(r"Object missing required field `(.*)`", problem):
        return f"{place} lacks {match[1]!r}; add it"
    if "matching regex" in problem:
        return f"{place} must not contain / + # or control characters, since it becomes part of an MQTT topic"
    if problem.startswith("Invalid enum value"):
        return f"{place} must be one of {', '.join(map(str, expected.values))}"
    if match := re.fullmatch(r"Expected `(\w+)[^`]*`(.*?)(, got .*)?", problem):
        bounds = match[2].replace(">=", "at least").replace("<=", "at most").replace(">", "above")
        return f"{place} must be {TYPE_WORDS.get(match[1], match[1])}{',' if bounds else ''}{bounds}"
    return f"in {place}, {problem}"


def _explained_values(problem: str, expected: Any) -> str:
    if problem.startswith("Invalid enum value"):
        return f"{problem.split(maxsplit=3)[3]} is unknown; the quantities are {', '.join(expected.key_type.values)}"
    example = 'do = "object.oxygen" or temp = { path = "object.t", unit = "F" }'
    return f"{problem[0].lower()}{problem[1:]}; write each like {example}, with `scale`, `offset` or `topic` if need be"


def _located(steps: list[str], tables: dict[str, Any]) -> tuple[str, Any]:
    """A place in the file, in words, and the type that belongs there."""
    from msgspec import inspect

    expected: Any = inspect.type_info(Config)
    value: Any = tables
    words: list[str] = []
    for step in steps:
        if step.isdigit():
            value, expected = value[int(step)], expected.item_type
            name = value.get("name") if isinstance(value, dict) else None
            words[-1] += f" {name!r}" if name else f" {int(step) + 1}"
        else:
            value, expected = value[step], next(field.type for field in expected.fields if field.encode_name == step)
            words.append(f"[{step}]" if isinstance(value, dict) else step)
        if isinstance(expected, inspect.UnionType):
            expected = next(kind for kind in expected.types if not isinstance(kind, inspect.NoneType))
    return ", ".join(words) or "the file", expected
