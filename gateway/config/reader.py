"""Reads the configuration file."""

from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from gateway.config.schema import Config
from gateway.config.statements import unsafe_statements
from gateway.config.toml_file import parse_toml, plain
from gateway.core.errors import InputError

MAX_BYTES = 1 << 20
PATH_KEYS = {"state_dir", "language_dir", "bundle", "ca_file", "cert_file", "key_file"}
VERBATIM_KEYS = {"password", "manager_password", "payload_on", "payload_off"}
CHOICE_KEYS = {"relay", "model", "language", "severity"}
SHORTHAND_KEYS = {"defaults", "bus", "aerators", "hp", "area_acres", "depth_ft"}

T = TypeVar("T")


def read_config(path: Path, folder: Path | None = None, *, to_run: bool = True) -> Config:
    """Paths in the file start from `folder`, which is its own unless it is a copy.

    A file that is not `to_run` a farm, but only to find its history, need not say how the aerators are wired.
    """
    return parse_config(read_limited(path), path, folder, to_run=to_run)


def read_limited(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}): `pondcast init` writes a configuration.") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{path} is over 1 MB, which no configuration is: name the farm's TOML file.")
    return data


def parse_tables(data: bytes, path: Path, folder: Path | None = None) -> Any:
    try:
        return _tidied(parse_toml(data), (folder or path.parent).absolute())
    except ValueError as error:
        raise InputError(f"{path} {error}.") from None
    except RecursionError:
        raise InputError(f"{path} nests its tables too deeply to be a configuration.") from None


def parse_config(data: bytes, path: Path, folder: Path | None = None, *, to_run: bool = True) -> Config:
    """As if `data` were saved at `path`."""
    tables = parse_tables(data, path, folder)
    if isinstance(farm := tables.get("farm"), dict):
        farm.setdefault("state_dir", _tidied("state", (folder or path.parent).absolute(), "state_dir"))
        farm.setdefault("language_dir", str((folder or path.parent).absolute()))
    if _has_shorthand(tables):
        from gateway.config import shorthand  # only a farm that uses it pays for it

        converted(path, tables, shorthand.file_type())
        try:
            tables = shorthand.written_out(tables)
        except ValueError as error:
            raise InputError(f"{path}: {error}.") from None
    _match_pond_names(tables)
    config = converted(path, tables, Config)
    if config.farm.normally_closed is not None:
        for aerator in (aerator for pond in tables["pond"] for aerator in pond.get("aerator", ())):
            aerator.setdefault("normally_closed", config.farm.normally_closed)
        config = converted(path, tables, Config)
    if to_run and (problems := unsafe_statements(config, tables)):
        raise InputError(f"{path}: {' '.join(problems)}")
    # A copy is the last resort, and a .po file that has gone must not leave the ponds unguarded.
    if to_run and not folder:
        refuse_unknown_languages(path, config)
    return config


def refuse_unknown_languages(path: Path, config: Config) -> None:
    for code in config.spoken:
        if lacking := config.farm.languages.lacks(code):
            raise InputError(f"{path}: {lacking}")


def converted(path: Path, tables: dict[str, Any], kind: type[T]) -> T:
    try:
        return msgspec.convert(tables, kind, strict=False)
    except msgspec.ValidationError as error:
        from gateway.config.mistakes import explained

        raise InputError(f"{path}: {explained(str(error), tables, kind)}.") from None


def _match_pond_names(tables: dict[str, Any]) -> None:
    """A contact may name its ponds in any letter case."""
    with suppress(AttributeError, KeyError, TypeError):  # the schema says what is wrong with such tables
        names = [pond["name"] for pond in tables["pond"]]
        known = {name.casefold(): name for name in names} | {name: name for name in names}
        for contact in (contact for contact in tables["contact"] if "ponds" in contact):
            contact["ponds"] = [known.get(name) or known.get(name.casefold(), name) for name in contact["ponds"]]


def _has_shorthand(value: Any) -> bool:
    if isinstance(value, dict):
        return bool(value.keys() & SHORTHAND_KEYS) or any(map(_has_shorthand, value.values()))
    return isinstance(value, list) and any(map(_has_shorthand, value))


def _tidied(value: Any, folder: Path, key: str = "") -> Any:
    """Forgive what has only one meaning, and make paths relative to the file."""
    if isinstance(value, dict):
        return {name: _tidied(item, folder, name) for name, item in value.items()}
    if key == "ponds":
        return [_tidied(item, folder, "name") for item in (value if isinstance(value, list) else [value])]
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
    if key in ("schedule", "duty"):
        return [text]
    return text.lower() if key in CHOICE_KEYS else text
