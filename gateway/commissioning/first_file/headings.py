"""What the columns of a list of ponds are called, and the units in which farmers give their numbers."""

import re
import unicodedata
from typing import NamedTuple

# For each column with a unit: its spellings, the key that the configuration has for it, and the factor to that key.
UNITS = {
    "area": {
        "ha|hect[aá]r(?:e|ea)s?|公顷": ("area_ha", 1.0),
        "ac|acres?": ("area_acres", 1.0),
        r"m\^?2|sq\.? ?m|square met(?:re|er)s?|平方米": ("area_ha", 1e-4),
        "mu|亩": ("area_ha", 1 / 15),
        "rai": ("area_ha", 0.16),
    },
    "depth": {"m|met(?:re|er|ro)s?|米": ("depth_m", 1.0), "cm": ("depth_m", 0.01), "ft|feet|foot": ("depth_ft", 1.0)},
    "salinity": {"ppt|psu|g/kg|g/l|‰": ("salinity", 1.0), "%": ("salinity", 10.0)},
    "power": {r"h\.?p|horse ?power": ("hp", 1.0), "kw|千瓦": ("kw", 1.0), "w|watts?": ("kw", 0.001)},
}
AERATOR = "(?:aerators?|paddle ?wheels?|paddles?|aireador(?:es)?)"
HEADINGS = {
    "name": "(?:pond|tank|estanque|piscina)s?(?: (?:name|no|nr|number|id|code))?|name(?: of pond)?|池塘(?:名称)?|塘号",
    "species": "species(?: name)?|fish|stock|crop|culture|especie|(?:养殖)?品种",
    "area": "(?:(?:pond|water|surface|water spread) )?(?:area|size|extent)|área|superficie|面积",
    "depth": "(?:(?:pond|water|mean|average|avg) )?depth|profundidad|水深",
    "salinity": "salinity|salinidad|盐度",
    "aerators": f"(?:(?:no|nos|nr|number) (?:of )?)?{AERATOR}(?: (?:count|nos|qty|number))?|增氧机(?:数量|台数)?",
    "aerator": f"{AERATOR} (?:name|id)",
    "power": f"(?:{AERATOR} )?(?:power|rating|size|capacity|motor)?(?: ?(?:each|per {AERATOR}))?|potencia|功率",
    "total": f"total(?: {AERATOR}| aeration)?(?: power)?|(?:aeration|power) total|总功率",
    "address": "(?:(?:do )?probe |modbus )?address",
    "model": "(?:do )?probe(?: model)?",
    "topic": "(?:relay )?topic",
    "port": "port",
}


class Unit(NamedTuple):
    key: str
    factor: float


class Column(NamedTuple):
    index_in_row: int
    heading: str
    unit: Unit | None


def plain(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", cell).lower().split())


def unit_of(kind: str, word: str) -> Unit | None:
    spellings = UNITS.get("power" if kind in ("aerators", "total") else kind, {})
    bare = plain(word).strip(" .()[]")
    return next((Unit(*unit) for spelt, unit in spellings.items() if re.fullmatch(spelt, bare)), None)


def meaning(heading: str) -> tuple[str, Unit | None] | None:
    """Which column it is, and its unit. A unit alone, such as "Acres", names its column too."""
    text = plain(heading).replace("_", " ")
    for kind, spellings in UNITS.items():
        for spelt, unit in spellings.items():
            rest, found = re.subn(f"(?:in |en )?(?<![a-z])(?:{spelt})(?![a-z0-9])", " ", text)
            words = _words(rest)
            if found and kind == "power" and re.fullmatch(HEADINGS["total"], words):
                return "total", Unit(*unit)
            if found and (re.fullmatch(HEADINGS[kind], words) or (not words and kind == "area")):
                return kind, Unit(*unit)
            if found and kind == "power" and re.fullmatch(AERATOR + "( each)?", words):
                return kind, Unit(*unit)
    words = _words(text)
    if words in ("", "total", "each"):
        return None
    return next(((kind, None) for kind, pattern in HEADINGS.items() if re.fullmatch(pattern, words)), None)


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text))
