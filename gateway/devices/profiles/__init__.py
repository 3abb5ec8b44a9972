"""Probe profiles: one TOML file for each model, here or wherever a user keeps their own."""

import difflib
import tomllib
from pathlib import Path

import msgspec

from gateway.config.schema import Config
from gateway.core.errors import InputError
from gateway.core.events import FarmTraits, ProbeTraits
from gateway.devices.profiles.schema import Profile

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


def profiles_of(config: Config) -> dict[str, Profile]:
    probes = [*(probe for pond in config.ponds for probe in pond.probes), *config.weather]
    return {model: load_profile(model) for model in dict.fromkeys(probe.model for probe in probes)}


def probe_traits(config: Config) -> FarmTraits:
    profiles = profiles_of(config)
    places = [*((pond.name, pond.probes) for pond in config.ponds), (None, config.weather)]
    return {
        (place, probe.label): ProbeTraits(
            profiles[probe.model].quantities, probe.port, config.farm.poll_seconds, profiles[probe.model].ion_selective
        )
        for place, probes in places
        for probe in probes
    }
