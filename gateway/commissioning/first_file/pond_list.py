"""Turns the rows of a spreadsheet into [[pond]] tables, which still lack what no spreadsheet says."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from gateway.commissioning.first_file.headings import UNITS, Unit, plain, unit_of
from gateway.commissioning.first_file.spreadsheet import Row, Sheet, read_sheet
from gateway.config.schema import MAX_PONDS
from gateway.config.shorthand import MAX_AERATORS, Table
from gateway.config.species import SPECIES, limits_of, usual_name
from gateway.core.errors import InputError

NUMBER = r"(?:\d[\d.,' ]*?|[.,]\d+)"
PIECES = r"(?: ?(?:nos?\.?|pcs|units?|aerators?|paddle ?wheels?|台))?"
TIMES = r" ?(?:[x×*@]|of) ?"
FRACTION = re.compile(
    r"(?<![\d.,/])(?:(\d{1,3})[ -])?([1-7])[/\u2044]([2348])(?![\d.,/])|(?<![\d.,])(\d{1,3})? ?([¼½¾⅓⅔])"
)
BRACKETS = r"\(([^()]*)\)"
NONE = ("none", "nil", "no", "zero")
LONGEST_CELL, MOST_MISTAKES = 200, 20
BELIEVABLE = {
    "area_ha": (0.0001, 500),
    "area_acres": (0.0002, 1200),
    "depth_m": (0.1, 20),
    "depth_ft": (0.3, 60),
    "salinity": (0, 60),
    "hp": (0.02, 100),
    "kw": (0.01, 75),
}
EXAMPLE_UNITS = {"area": "ha, acres or m2", "depth": "m or ft", "power": "HP or kW"}
TOPIC_SAFE = str.maketrans({"#": " ", "/": "-", "+": "-"})


def read_ponds(path: Path, species: str | None) -> tuple[list[Table], list[str]]:
    """The ponds, and notes on how the file was read. `species` is for the rows that name none."""
    sheet = read_sheet(path)
    ponds: dict[str, Table] = {}
    mistakes = list(islice(_fill(ponds, sheet, species), MOST_MISTAKES + 1))
    if mistakes[MOST_MISTAKES:]:
        mistakes[-1] = "There are more. Correct these, and run it again."
    if mistakes:
        raise InputError(f"{path}, " + "\n".join(mistakes))
    if not ponds:
        raise InputError(f"{path} has headings, but no pond below them.")
    if (power := sheet.columns.get("power")) and not re.search("each|per", plain(power.heading)):
        sheet.notes.append(
            f"{power.heading!r} was read as the power of one aerator. For a pond's sum, write 'Total HP'."
        )
    return list(ponds.values()), sheet.notes


def _fill(ponds: dict[str, Table], sheet: Sheet, species: str | None) -> Iterator[str]:
    """Yields each mistake."""
    name, spoilt = "", set()
    for written in sheet.rows:
        row = written._replace(cells=dict(_tidied(written.cells)))
        mistakes = list(_unclear_cells(sheet, row))
        try:
            # A merged cell leaves the pond's name only on the row of its first aerator.
            name = _name(sheet, row) if "name" in row.cells or not (name and _aerator_name(row)) else name
            if not (mistakes or name in spoilt):
                _add(ponds, name, sheet, row, species)
        except ValueError as error:
            mistakes.append(str(error))
        spoilt |= {name} if mistakes else set()
        yield from (f"line {row.line}: {mistake}." for mistake in mistakes)


def _tidied(cells: dict[str, str]) -> Iterator[tuple[str, str]]:
    for kind, cell in cells.items():
        if kind in ("name", "aerators") or plain(cell) not in NONE:
            yield kind, cell
        elif kind == "salinity":
            yield kind, "0"


def _unclear_cells(sheet: Sheet, row: Row) -> Iterator[str]:
    if row.has_surplus:
        yield "it has more cells than headings. Put a number like 1,5 in quotes"
    elif max(map(len, row.cells.values()), default=0) > LONGEST_CELL:
        yield f"a cell has over {LONGEST_CELL} characters; look for a quote mark that is not closed"
    else:
        alone = ((_facts, row._replace(cells={kind: cell})) for kind, cell in row.cells.items())
        for read, part in (*alone, (_aerators, row)):
            try:
                read(sheet, part)
            except ValueError as error:
                yield str(error)


def _name(sheet: Sheet, row: Row) -> str:
    if not (written := row.cells.get("name")):
        raise ValueError("it names no pond; add the name, or remove the row")
    if (name := " ".join(written.translate(TOPIC_SAFE).split())) != written:
        sheet.notes.append(f"The pond {written!r} is named {name!r}, since a name cannot contain / + or #.")
    return name


def _add(ponds: dict[str, Table], name: str, sheet: Sheet, row: Row, species: str | None) -> None:
    facts, aerators = _facts(sheet, row), _aerators(sheet, row)
    if pond := ponds.get(name.casefold()):
        if not _aerator_name(row):
            raise ValueError(f"the pond {name!r} is listed twice; give it one row, or add a column 'Aerator name'")
        if clash := [key for key, value in facts.items() if pond.setdefault(key, value) != value]:
            raise ValueError(f"the {clash[0]} of the pond {name!r} differs from its row above; make them agree")
        pond["aerator"] += aerators
    elif len(ponds) == MAX_PONDS:
        raise ValueError(f"a farm can have {MAX_PONDS} ponds at most")
    elif not (species := facts.get("species", species)):
        raise ValueError(f"the pond {name!r} has no species; fill in the column 'Species', or add --species")
    else:
        limits_of(species)
        pond = ponds[name.casefold()] = {"name": name, "species": usual_name(species), **facts, "aerator": aerators}
    if len(pond["aerator"]) > MAX_AERATORS:
        raise ValueError(f"a pond can have {MAX_AERATORS} aerators at most")


def _facts(sheet: Sheet, row: Row) -> Table:
    cells = row.cells
    facts: Table = {"species": _species(cells["species"])} if "species" in cells else {}
    for kind in ("area", "depth", "salinity"):
        if kind in cells:
            facts |= _measure(kind, cells[kind], sheet.columns[kind].unit)
    probe: Table = {key: cells[key] for key in ("model", "port") if key in cells}
    if "address" in cells:
        probe["address"] = _whole(cells["address"], "an address from 1 to 247", 1, 247)
    return facts | ({"probe": [probe]} if probe else {})


def _species(cell: str) -> str:
    """Of a mixed stock, such as "rohu + catla", the one that needs the most oxygen.

    Brackets may hold a strain, as in "Tilapia (GIFT)", or the species itself, as in "Carp (rohu)".
    """

    def names(text: str) -> list[str]:
        return [usual_name(part) for part in re.split(r"[,;/+&、]|\b(?:and|with)\b", text) if part.strip()]

    inside = [name for text in re.findall(BRACKETS, plain(cell)) for name in names(text) if name in SPECIES]
    outside = names(re.sub(BRACKETS, " ", plain(cell)))
    if inside and len(outside) == 1 and outside[0] not in SPECIES:
        outside = []
    return max(inside + outside or [cell], key=lambda name: limits_of(name).do_aerate)


def _aerator_name(row: Row) -> str | None:
    """A column headed "Aerator" may hold names, or how many there are."""
    cell = row.cells.get("aerators", "")
    is_name = cell[:1].isalpha() and plain(cell) not in NONE and "aerator" not in row.cells
    return cell if is_name and re.search(r"\d", cell) and " x " not in plain(cell) else row.cells.get("aerator")


def _aerators(sheet: Sheet, row: Row) -> list[Table]:
    cells, units = row.cells, {kind: column.unit for kind, column in sheet.columns.items()}
    if name := _aerator_name(row):
        aerators: list[Table] = [{"name": name}]
    elif "aerators" in cells:
        groups = re.split(r"[+;&]|, | and ", _decimal(cells["aerators"]))
        aerators = [each for group in groups for each in _group(group.strip(), units.get("power"))]
    elif re.search(TIMES, cells.get("power", "").lower()):
        return [each for group in _decimal(cells["power"]).split("+") for each in _group(group.strip(), units["power"])]
    elif cells.keys() & {"power", "total"} and re.search("[1-9]", cells.get("power", cells.get("total", ""))):
        raise ValueError("it gives a power, but no number of aerators; fill in a column 'Aerators'")
    else:
        return []
    power: dict[str, Any] = {}
    if aerators and "power" in cells:
        power = _measure("power", cells["power"], units["power"])
    elif aerators and "total" in cells:
        power = _measure("power", cells["total"], units["total"], shared_by=len(aerators))
    topic = {"topic": cells["topic"]} if "topic" in cells else {}
    channels = [{"channel": n + 1} if topic and len(aerators) > 1 else {} for n in range(len(aerators))]
    return [
        aerator | ({} if aerator.keys() & {"hp", "kw"} else power) | topic | channel
        for aerator, channel in zip(aerators, channels, strict=True)
    ]


def _group(text: str, unit: Unit | None) -> list[Table]:
    """Such as "4", "4 x 2 HP" or "2 HP x 4"."""
    if text in NONE:
        return []
    power = rf"(?P<power>{NUMBER} ?(?:{'|'.join(UNITS['power'])})\.?)"
    count = rf"(?P<count>\d+(?:[.,]0+)?){PIECES}"
    for shape in (
        count,
        f"{count}{TIMES}{power}{PIECES}",
        f"{power}{TIMES}{count}",
        f"{count}{TIMES}(?P<power>{NUMBER})",
    ):
        if match := re.fullmatch(shape, text):
            each = _measure("power", match["power"], unit) if "power" in match.groupdict() else {}
            return [dict(each) for _ in range(_whole(match["count"], f"0 to {MAX_AERATORS} aerators", 0, MAX_AERATORS))]
    raise ValueError(f"{text!r} does not say how many aerators there are; write it like 4, or 4 x 2 HP")


def _whole(text: str, what: str, lowest: int, highest: int) -> int:
    if not (match := re.fullmatch(r"(\d{1,6})([.,]0+)?", plain(text))) or not lowest <= int(match[1]) <= highest:
        raise ValueError(f"{text!r} is not {what}")
    return int(match[1])


def _decimal(cell: str, may_be_under_one: bool = True) -> str:
    """With 1.5 for "1 1/2" or "1½". A depth of "3/4" more likely means 3 or 4, and stays unclear."""

    def number(match: re.Match[str]) -> str:
        whole, part = match[1] or match[4], unicodedata.numeric(match[5]) if match[5] else int(match[2]) / int(match[3])
        return f" {int(whole or 0) + part:g}" if part < 1 and (whole or match[5] or may_be_under_one) else match[0]

    return plain(FRACTION.sub(number, cell))


def _measure(kind: str, cell: str, unit: Unit | None, shared_by: int = 1) -> dict[str, float]:
    """A unit in the cell counts before that of its column."""
    match = re.fullmatch(rf"({NUMBER}) ?([^\d.,' ].*)?", _decimal(cell, kind in ("area", "power")))
    if not match or (match[2] and not unit_of(kind, match[2])):
        raise ValueError(f"the {kind} {cell!r} is not one number in a known unit; write it like 1.5")
    unit = unit_of(kind, match[2]) if match[2] else unit or unit_of(kind, "ppt")
    if not unit:
        raise ValueError(f"the {kind} {cell!r} has no unit; add {EXAMPLE_UNITS[kind]} to the column's heading")
    digits = match[1].replace("'", "").replace(" ", "")
    # Only square metres and watts come in thousands, so 1,250 and 1.250 are plain in any language.
    if unit.factor <= 0.001:
        digits = re.sub(r"[.,](?=\d{3}(?:[.,]|\Z))", "", digits)
    if not re.fullmatch(r"\d*[.,]?\d*", digits):
        raise ValueError(f"the {kind} {cell!r} is not one number; write it like 1.5")
    value, (lowest, highest) = float(digits.replace(",", ".")) * unit.factor / shared_by, BELIEVABLE[unit.key]
    if not lowest <= value <= highest:
        raise ValueError(f"the {kind} {cell!r} is hard to believe; check it, and its unit")
    return {unit.key: round(value, 4)}
