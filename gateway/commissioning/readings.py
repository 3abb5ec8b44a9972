"""Readings as an installer sees them."""

from gateway.control.probes.quality import POSSIBLE, POSSIBLE_OTHERWISE
from gateway.core.quantities import UNITS

NAMES = {"do": "DO", "ph": "pH", "temp": "", "air_temp": "air"}
OWN_UNITS = {"ammonium": UNITS["ammonia"], "light": "", "saturation": "of full"}


def describe(values: dict[str, float]) -> str:
    parts = [
        (NAMES.get(name, name), f"{round(value, 2):g}", OWN_UNITS.get(name, UNITS.get(name, "")))
        for name, value in values.items()
    ]
    return ", ".join(" ".join(filter(None, part)) for part in parts)


def impossible(values: dict[str, float]) -> dict[str, float]:
    """Those that the controller would not believe."""
    limits = {name: POSSIBLE.get(name, POSSIBLE_OTHERWISE) for name in values}
    return {name: values[name] for name, (low, high) in limits.items() if not low <= values[name] <= high}
