"""Shorter ways to write a farm: defaults, named buses, a number of aerators, and the farm's own units.

They are written out before the schema sees the file, so nothing else knows of them.
"""

import re
from functools import cache
from typing import Annotated, Any

from msgspec import Meta, Struct, defstruct, structs

from gateway.config.devices import Aerator, Port, Probe, Relay, Wired
from gateway.config.fields import Name, Positive, Section
from gateway.config.schema import MAX_PONDS, Pond, refuse_twins
from gateway.config.species import usual_name

Table = dict[str, Any]

MAX_AERATORS = 64  # in one pond
MAX_DEFAULTS_CHARACTERS = 3000  # every device gets a copy
KW_PER_HP, HA_PER_ACRE, M_PER_FT = 0.7457, 0.404686, 0.3048
UNITS = {"hp": ("kw", KW_PER_HP), "area_acres": ("area_ha", HA_PER_ACRE), "depth_ft": ("depth_m", M_PER_FT)}
EITHER = (*({own, metric} for own, (metric, _) in UNITS.items()), {"bus", "port"}, {"aerators", "aerator"})
# The defaults that suit only one kind of pond, probe or relay.
OF_SPECIES = {key for key in Pond.__struct_fields__ if key.startswith(("do_", "nh3_", "ph_", "temp_"))}
OF_SOURCE = {*Probe.__struct_fields__, "bus"} - {"name", "clean_every_days"}
OF_RELAY = {*Relay.__struct_fields__, "bus", "feedback", "metered", "allow_off_without_timer"} - {"normally_closed"}
BLANK = re.compile(r"\{(pond|name|number)\}")


class Bus(Wired, frozen=True, kw_only=True):
    name: Name
    port: Port


@cache
def file_type() -> type[Struct]:
    """What the tables may hold before they are written out, so that a mistake is found where it was typed."""
    probe = _partial(Probe, bus=Name)
    aerator = _partial(Aerator, bus=Name, hp=Positive, feedback=Table)
    count = Annotated[int, Meta(ge=0, le=MAX_AERATORS)]
    devices = {"probe": _several(probe), "aerator": _several(aerator), "aerators": count}
    pond = _partial(Pond, area_acres=Positive, depth_ft=Positive, **devices)
    defaults = _partial(Section, pond=pond, probe=probe, aerator=aerator)
    ponds = Annotated[list[pond], Meta(max_length=MAX_PONDS)]  # type: ignore[valid-type]
    tables = {"defaults": defaults, "bus": list[Bus], "pond": ponds, "weather": _several(probe)}
    return defstruct("File", [(key, kind, None) for key, kind in (tables | {"siren": Table, "mains": Table}).items()])


def _partial(whole: type[Struct], **more: Any) -> type[Struct]:
    kinds = {field.encode_name: field.type for field in structs.fields(whole)} | more
    return defstruct(whole.__name__, [(key, kind, None) for key, kind in kinds.items()], forbid_unknown_fields=True)


def _several(kind: Any) -> Any:
    return Annotated[list[kind], Meta(max_length=MAX_AERATORS)]


def written_out(tables: Table) -> Table:
    """`tables` must fit `file_type`. Raises `ValueError` with a sentence on what does not add up."""
    tables = dict(tables)
    defaults, buses = tables.pop("defaults", {}), tables.pop("bus", [])
    if len(repr(defaults)) > MAX_DEFAULTS_CHARACTERS:
        raise ValueError(f"[defaults] holds over {MAX_DEFAULTS_CHARACTERS} characters; write long values at each pond")
    refuse_twins("buses", (bus["name"].casefold() for bus in buses))
    writer = Writer(defaults, {bus["name"].casefold(): bus for bus in buses})
    if "pond" in tables:
        tables["pond"] = [writer.pond(pond) for pond in tables["pond"]]
    if "weather" in tables:
        tables["weather"] = [writer.plain(sensor, "[[weather]]") for sensor in tables["weather"]]
    return tables | {key: writer.plain(tables[key], f"[{key}]") for key in ("siren", "mains") if key in tables}


class Writer:
    def __init__(self, defaults: dict[str, Table], buses: dict[str, Table]) -> None:
        self._pond, self._probe, self._aerator = (defaults.get(key, {}) for key in ("pond", "probe", "aerator"))
        self._buses = buses

    def pond(self, own: Table) -> Table:
        species = {usual_name(table["species"]) for table in (own, self._pond) if "species" in table}
        name = own.get("name", "")
        place = f"pond {name!r}"
        pond = self.plain(_over(own, self._pond, OF_SPECIES if len(species) > 1 else set()), place)
        if "aerators" in pond:
            pond["aerator"] = [{}] * int(pond.pop("aerators"))
        for kind, with_defaults in (("probe", self._full_probe), ("aerator", self._full_aerator)):
            pond[kind] = [
                self.plain(with_defaults(device, {"pond": name, "number": str(number)}), f"{place}, {kind} {number}")
                for number, device in enumerate(pond.get(kind, ()), 1)
            ]
        return _metric(pond) | {"aerator": [_metric(aerator) for aerator in pond["aerator"]]}

    def plain(self, table: Table, place: str) -> Table:
        """With a port in place of its bus."""
        table = dict(table)
        for pair in EITHER:
            if pair <= table.keys():
                raise ValueError(f"{place} has both {' and '.join(sorted(pair))}; keep one of the two")
        if isinstance(table.get("feedback"), dict):
            table["feedback"] = self.plain(table["feedback"], f"the feedback of {place}")
        if (name := table.pop("bus", None)) is None:
            return table
        if not (bus := self._buses.get(str(name).casefold())):
            raise ValueError(f"{place} names the bus {name!r}; add a [[bus]] of that name")
        return {key: value for key, value in bus.items() if key != "name"} | table

    def _full_probe(self, own: Table, blanks: dict[str, str]) -> Table:
        kinds = {_is_on_mqtt(own), _is_on_mqtt(self._probe)}
        return _over(own, _filled(self._probe, own, blanks), OF_SOURCE if kinds == {True, False} else set())

    def _full_aerator(self, own: Table, blanks: dict[str, str]) -> Table:
        relays = {table["relay"] for table in (own, self._aerator) if "relay" in table}
        usual = _filled({"name": "aerator-{number}"} | self._aerator, own, blanks)
        return _over(own, usual, OF_RELAY if len(relays) > 1 else set())


def _over(own: Table, defaults: Table, unsuited: set[str]) -> Table:
    stated = {key for pair in EITHER if pair & own.keys() for key in pair}
    return {key: value for key, value in defaults.items() if key not in unsuited | stated} | own


def _metric(table: Table) -> Table:
    metric = {key: round(float(table[own]) * factor, 6) for own, (key, factor) in UNITS.items() if own in table}
    return {key: value for key, value in table.items() if key not in UNITS} | metric


def _is_on_mqtt(probe: Table) -> bool | None:
    if probe.keys() & {"model", "port", "bus", "address"}:
        return False
    return True if probe.keys() & {"topic", "values"} else None


def _filled(defaults: Table, own: Table, blanks: dict[str, str]) -> Table:
    """With {pond}, {number} and {name} filled in."""
    name = own.get("name") or _fill(defaults.get("name", ""), blanks, "name")
    return {key: _fill(value, blanks | {"name": name}, key) for key, value in defaults.items()}


def _fill(value: Any, blanks: dict[str, str], key: str) -> Any:
    if isinstance(value, dict):
        return {inner: _fill(item, blanks, inner) for inner, item in value.items()}
    if not isinstance(value, str):
        return value
    words = {blank: as_topic(word) for blank, word in blanks.items()} if key.endswith("topic") else blanks
    return BLANK.sub(lambda match: words.get(match[1], match[0]), value)


def as_topic(name: str) -> str:
    """A Tasmota takes no space in its topic."""
    return "-".join(name.lower().split())
