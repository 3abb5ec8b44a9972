"""Probe profiles: one TOML file for each model, here or wherever a user keeps their own."""

import difflib
import tomllib
from pathlib import Path

import msgspec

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
        near = difflib.get_close_matches(model.lower(), shipped_models(), 1)
        choice = f"write {near[0]!r}" if near else f"choose one of {', '.join(shipped_models())}"
        raise InputError(f"The probe model {model!r} is unknown: {choice}, or give the path of your own .toml profile.")
    try:
        return msgspec.convert(tomllib.loads(path.read_text("utf-8-sig")), Profile, strict=False)
    except (OSError, ValueError, msgspec.ValidationError) as error:
        raise InputError(f"The probe profile {path} cannot be used ({error}): see docs/devices.md.") from None
