"""Gives listed ponds their probes and relays, and writes them as a short configuration."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from gateway.commissioning.first_file.template import calling_examples, toml_value
from gateway.config.shorthand import EITHER, Table
from gateway.config.species import is_salt_water
from gateway.core.errors import InputError
from gateway.devices.probes.profiles import load_profile, shipped_models

# No device gets an address that any ships with, so a new one can always be plugged in beside the others.
FIRST_PROBE_ADDRESS, FIRST_BOARD_ADDRESS, LAST_ADDRESS = 11, 201, 247
BOARD_CHANNELS = 8
BUS = "main"
WIRING = "# true if an aerator runs while its relay is released; false if while it is on"


def whole_farm(ponds: list[Table], farm: Table, port: str, model: str, relay: str, normally_closed: bool | None) -> str:
    """What has no safe default and was not given is left as a comment, so the file is refused until it is stated."""
    _give_addresses(ponds, relay)
    defaults: dict[str, Table] = {
        "pond": _taken_out(ponds, ("species", "salinity", "depth_m", "depth_ft")),
        "probe": {"model": model, "bus": BUS},
        "aerator": {"relay": relay} | ({"bus": BUS} if relay == "modbus" else {"topic": "{pond}-{name}"}),
    }
    defaults["aerator"] |= _taken_out([each for pond in ponds for each in pond["aerator"]], ("hp", "kw"))
    lines = ["# A farm, for pondcast. After every change, run `pondcast check` on this file.", "", "[farm]"]
    lines += _keys(farm)
    wiring = (
        "# normally_closed = true" if normally_closed is None else f"normally_closed = {toml_value(normally_closed)}"
    )
    lines += [f"{wiring}  {WIRING}"]
    lines += ["", "[mqtt]", 'host = "localhost"', "", "[[bus]]", *_keys({"name": BUS, "port": port})]
    for kind, keys in defaults.items():
        lines += ["", f"[defaults.{kind}]", *_keys(keys)] if keys else []
    for pond in ponds:
        aerators = pond.pop("aerator")
        lines += [
            "",
            "[[pond]]",
            *_keys(pond | ({"aerator": aerators} if any(aerators) else {"aerators": len(aerators)})),
        ]
        merged = defaults["pond"] | pond
        if is_salt_water(merged["species"]) and "salinity" not in merged:
            lines += ["# salinity = 15  # in g/kg; it must be stated for this species"]
    return "\n".join([*lines, "", calling_examples()])


def _give_addresses(ponds: list[Table], relay: str) -> None:
    probes = [pond.setdefault("probe", [{}])[0] for pond in ponds]
    taken = {load_profile(model).address for model in shipped_models()} | {probe.get("address") for probe in probes}
    free = _free(FIRST_PROBE_ADDRESS, taken)
    for probe in probes:
        probe["address"] = probe.get("address") or next(free)
    if relay == "modbus":
        boards = _free(FIRST_BOARD_ADDRESS, taken | {probe["address"] for probe in probes})
        channels = ((board, channel) for board in boards for channel in range(1, BOARD_CHANNELS + 1))
        for aerator in (each for pond in ponds for each in pond["aerator"]):
            aerator["address"], aerator["channel"] = next(channels)


def _free(first: int, taken: set[Any]) -> Iterator[int]:
    yield from (address for address in range(first, LAST_ADDRESS + 1) if address not in taken)
    raise InputError("There are more devices than one bus has addresses: add the columns 'Port' and 'Address'.")


def _taken_out(tables: list[Table], keys: tuple[str, ...]) -> Table:
    """The commonest value of each key becomes a default, unless a table that says nothing would then inherit it."""
    usual: Table = {}
    stated = [key for key in keys if all(_same_as(key) & table.keys() for table in tables)]
    for (key, value), times in Counter((k, t[k]) for t in tables for k in stated if k in t).most_common():
        if times > 1 and not _same_as(key) & usual.keys():
            usual[key] = value
    for table in tables:
        for key in [key for key, value in usual.items() if table.get(key) == value]:
            del table[key]
    return {key: usual[key] for key in keys if key in usual}


def _same_as(key: str) -> set[str]:
    return next((pair for pair in EITHER if key in pair), {key})


def _keys(table: Table) -> list[str]:
    return [f"{key} = {toml_value(value)}" for key, value in table.items()]
