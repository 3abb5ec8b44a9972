"""What a file must state because no default is safe, and what it must not state."""

from typing import Any

from gateway.config.schema import Config
from gateway.config.species import is_salt_water

SEA_WATER_MODELS = {"dfrobot-sen0681"}
LAST_WILL_LEVELS = {"lwt", "will", "online", "availability", "connected"}


def unsafe_statements(config: Config, tables: dict[str, Any]) -> list[str]:
    """One sentence for each kind, so that a file is put right in one go. `tables` shows which keys were written."""
    unwired, unsalted = [], []
    for pond, table in zip(config.ponds, tables["pond"], strict=True):
        aerators = zip(pond.aerators, table.get("aerator", ()), strict=True)
        unwired += [f"{each.name!r} of pond {pond.name!r}" for each, keys in aerators if "normally_closed" not in keys]
        salty = is_salt_water(pond.species) or any(probe.model in SEA_WATER_MODELS for probe in pond.probes)
        unsalted += [repr(pond.name)] if salty and "salinity" not in table else []
    problems = []
    if unwired:
        problems.append(
            f"The wiring of aerator {_first_of(unwired)} is not stated, and a wrong guess would stop it when it should "
            "run. Add `normally_closed = true` if it runs while its relay is released, or `normally_closed = false` if "
            "it runs while its relay is on: to each aerator, or once under [farm]."
        )
    if unsalted:
        problems.append(
            f"The salinity of pond {_first_of(unsalted)} is not stated, and in salt water oxygen would read too high. "
            "Add it in g/kg, such as `salinity = 15`, or `salinity = 0` for fresh water."
        )
    if config.mains and config.mains.topic and config.mains.topic.rpartition("/")[2].lower() in LAST_WILL_LEVELS:
        problems.append(
            f"The topic of [mains], {config.mains.topic!r}, says whether a device is connected, not whether the grid "
            "is there. Name an input that senses the grid (see docs/devices.md), or remove [mains] and generator_kw."
        )
    return problems


def _first_of(names: list[str]) -> str:
    return names[0] + (f" (and {len(names) - 1} more)" if names[1:] else "")
