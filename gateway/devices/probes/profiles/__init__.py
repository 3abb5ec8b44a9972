"""Probe profiles: one TOML file for each model, here or wherever a user keeps their own."""

from pathlib import Path

import msgspec

from gateway.config.toml_file import parse_toml
from gateway.core.errors import InputError
from gateway.devices.probes.profiles.schema import Profile

SHIPPED = Path(__file__).parent


def shipped_models() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def load_profile(model: str) -> Profile:
    if model.lower().endswith(".toml"):
        path = Path(model)
    elif model in shipped_models():
        path = SHIPPED / f"{model}.toml"
    else:
        from difflib import get_close_matches  # the daemon is spared its memory

        near = get_close_matches(model.lower(), shipped_models(), 1)
        choice = f"write {near[0]!r}" if near else f"choose one of {', '.join(shipped_models())}"
        raise InputError(f"The probe model {model!r} is unknown: {choice}, or give the path of your own .toml profile.")
    try:
        tables = parse_toml(path.read_bytes())
    except OSError as error:
        raise InputError(f"The probe profile {path} cannot be read ({error.strerror}): check `model`.") from None
    except ValueError as error:
        raise InputError(f"The probe profile {path} {error}.") from None
    try:
        return msgspec.convert(tables, Profile, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"The probe profile {path} cannot be used ({error}): see docs/devices.md.") from None
