"""Reads the configuration file, and explains in one sentence what is wrong with it."""

import re
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import msgspec

from gateway.config.schema import Config
from gateway.core.errors import InputError

MAX_BYTES = 1 << 20
PATH_KEYS = {"state_dir", "bundle", "ca_file", "cert_file", "key_file"}
CHOICE_KEYS = {"relay", "model", "language"}
TYPE_WORDS = {
    "str": "text in quotes",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "array": "a list in [brackets], or tables headed with [[double brackets]]",
    "object": "one table, headed with [single brackets]",
}


def read_config(path: Path, folder: Path | None = None) -> Config:
    """Paths in the file start from `folder`, which is its own unless it is a copy."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}): `pondcast init` writes a configuration.") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{path} is over 1 MB, which no configuration is: name the farm's TOML file.")
    try:
        tables = tomllib.loads(data.decode("utf-8-sig"))
        if isinstance(tables.get("farm"), dict):
            tables["farm"].setdefault("state_dir", "state")
        tables = _tidied(tables, (folder or path.parent).absolute())
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it again with the encoding UTF-8.") from None
    except (ValueError, RecursionError) as error:
        hint = 'text needs straight "quotes", numbers a decimal point, and each key may stand only once'
        raise InputError(f"{path} is not valid TOML: {error}; {hint}.") from None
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
    is_path = (
        (key in PATH_KEYS and text != "none") or text.lower().endswith(".toml") or (key == "port" and text[:1] == ".")
    )
    if is_path and key != "password":
        return str(folder / Path(text).expanduser())
    if key == "schedule":
        return [text]
    return text.strip().lower() if key in CHOICE_KEYS else text


def _explained(message: str, tables: dict[str, Any]) -> str:
    problem, _, location = message.partition(" - at `$")
    place, expected = _located(re.findall(r"\w+", location), tables)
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
