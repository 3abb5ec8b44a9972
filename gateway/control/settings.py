"""A pond's limits and salinity, as people change them without touching the configuration."""

from msgspec import structs

from gateway.config.schema import Pond
from gateway.control.state import PondState, Setting
from gateway.core.limits import Limits

MAX_SALINITY = 45.0


def configured_values(pond: Pond) -> dict[str, float]:
    return structs.asdict(pond.limits) | {"salinity": pond.salinity}


def bounds(pond: Pond) -> dict[str, tuple[float, float]]:
    """How far each may be taken from the file's value. A slip of the finger must not switch the protection off."""

    def around(key: str, value: float) -> tuple[float, float]:
        if key == "salinity":
            return 0.0, max(MAX_SALINITY, value)
        if key.startswith("nh3"):
            return value / 4, 2 * value
        if key.startswith("do"):
            return max(value - 1, 2 * value / 3), min(value + 3, 15)
        reach, lowest, highest = (1, 0, 14) if key.startswith("ph") else (5, -2, 45)
        return max(lowest, value - reach), min(highest, value + reach)

    spans = {key: around(key, value) for key, value in configured_values(pond).items()}
    return {key: (round(low, 3), round(high, 3)) for key, (low, high) in spans.items()}


def change(pond: PondState, values: dict[str, float]) -> None:
    """Raises `ValueError` for limits that contradict one another."""
    configured = configured_values(pond.configured)
    values = configured_values(pond.config) | values
    Limits(**{key: value for key, value in values.items() if key != "salinity"})
    pond.settings = {key: Setting(value, configured[key]) for key, value in values.items() if value != configured[key]}
    changed = {key: setting.value for key, setting in pond.settings.items()}
    pond.config = structs.replace(pond.configured, **changed) if changed else pond.configured


def lay_over_configuration(pond: PondState) -> None:
    """After a restart, when the file may have changed."""
    configured = configured_values(pond.configured)
    saved, pond.settings, pond.config = pond.settings, {}, pond.configured
    kept = {key: setting.value for key, setting in saved.items() if setting.configured == configured[key]}
    try:
        change(pond, kept)
    except ValueError:
        change(pond, {key: value for key, value in kept.items() if key == "salinity"})
