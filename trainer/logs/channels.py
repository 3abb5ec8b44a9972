"""Decides which column, or which entity of a long table, supplies each quantity of each pond."""

import re
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from gateway.core.errors import InputError
from gateway.core.quantities import VARIABLES
from trainer.logs.import_report import listing
from trainer.logs.labels import TIME_OF_DAY, WORDS, Label, as_reading, describe, squash
from trainer.logs.layout import Layout
from trainer.logs.numbers import numbers_in
from trainer.logs.options import ReadOptions
from trainer.logs.units import evident_unit, is_typical

Labels = dict[int, Label]
OUTDOORS = frozenset({"outdoor", "outside", "weather", "farm"})
WEATHER = ("light", "wind", "air_temp", "pressure", "humidity", "rain")


@dataclass(frozen=True)
class Channel:
    index: int
    variable: str
    unit: str | None
    pond: str | None = None  # where the header names it


def find_column(name: str, *spellings: Sequence[str]) -> int | None:
    if re.fullmatch(r"#\d{1,4}", name) and 0 < int(name[1:]) <= len(spellings[0]):
        return int(name[1:]) - 1
    headers = [pair for spelling in spellings for pair in enumerate(spelling)]
    return next((at for form in (str, squash) for at, header in headers if form(header) == form(name) != ""), None)


def chosen_by_user(options: ReadOptions, *spellings: Sequence[str]) -> dict[str, int | None]:
    """The --column choices that these headers can satisfy; None leaves a role out."""
    return {role: at for role, name in options.columns if (at := find_column(name, *spellings)) is not None or not name}


def choose_channels(
    title: str, headers: list[str], chosen: dict[str, int | None], layout: Layout | None, taken: set[int]
) -> list[Channel]:
    """Without a `layout`, the headers are the entities of a long table, which name things all over a farm."""
    groups, entities = layout.groups if layout else (), layout is None
    labels = {at: as_reading(header) for at, header in enumerate(headers) if at not in {*taken, *chosen.values()}}
    labels = {at: label for at, label in labels.items() if label.role in VARIABLES and label.role not in chosen}
    roles = Counter(label.role for label in labels.values())
    faults = {at: _fault(own, layout.cells(at)) for at, own in labels.items() if layout and roles[own.role] > 1}
    for role, at in chosen.items():
        if role in VARIABLES and at is not None:
            labels[at] = replace(describe(headers[at]), role=role, rank=-2)
    oxygen = _best({at: label for at, label in labels.items() if label.role == "do"}, faults)
    ponds = _ponds(oxygen, groups, entities)
    if not oxygen and not entities and len({label.pond for label in labels.values()} - {""}) > 1:
        # Such as the sheet of temperatures beside the sheet of DO.
        return [Channel(at, str(own.role), own.unit, own.pond) for at, own in labels.items() if own.pond]
    places = [TIME_OF_DAY.sub("", f"{label.rest} {groups[at] if groups else ''}") for at, label in oxygen.items()]
    if len(oxygen) > 1 and all(WORDS["session"] & set(place.casefold().split()) for place in places):
        raise InputError(
            f"{title} has a column of DO for each part of the day, but not their hours: "
            "head them like 'DO 06:00' and 'DO 16:00'."
        )
    if len(oxygen) > 1 and not ponds:
        first, names = next(iter(oxygen)), [headers[at] for at in oxygen]
        choice = headers[first] if len(set(names)) == len(names) else f"#{first + 1}"
        advice = f"choose one, as in --column {shlex.quote(f'do={choice}')}"
        raise InputError(f"{title} has {len(oxygen)} columns of DO ({listing(names)}): {advice}.")
    channels = []
    for at, pond in (ponds or dict.fromkeys(oxygen or [-1])).items():
        for variable in VARIABLES:
            rivals = {other: label for other, label in labels.items() if label.role == variable}
            if at in oxygen and (ponds or entities) and variable not in chosen:
                rivals = _belonging(rivals, labels[at], groups, at, alone=len(ponds) < 2)
            best = {at: labels[at]} if variable == "do" and at in oxygen else _best(rivals, faults)
            rest = labels[at].rest if at in oxygen else ""  # "Temp 2 m" goes with "DO 2 m"
            ranked = sorted(best, key=lambda index: (best[index].rest != rest, best[index].rank))
            for index in ranked if variable == "aeration" else ranked[:1]:  # every aerator counts towards the share
                channels.append(Channel(index, variable, labels[index].unit, pond))
    return channels


def _fault(label: Label, cells: list[str]) -> str | None:
    """What the first rows show against a column."""
    variable, numbers = str(label.role), numbers_in(cells, str(label.role))
    if not len(numbers):
        return "empty"
    unit = label.unit or (None if variable == "do" else evident_unit(variable, numbers[numbers > 0]))
    return None if is_typical(variable, unit, numbers) else "impossible"


def _best(rivals: Labels, faults: dict[int, str | None]) -> Labels:
    """Those that no other beats: filled, a concentration, of the water, corrected, with no unknown word and a unit."""
    saturations = {label.rest for label in rivals.values() if label.unit == "%"}
    unpaired = saturations - {label.rest for label in rivals.values() if label.unit != "%"}

    def demerit(at: int) -> tuple[bool, ...]:
        label = rivals[at]
        # Beside "DO %", something like "DO charge" is not the concentration.
        obscure = bool((unpaired or "impossible" in map(faults.get, rivals)) and label.rest and not label.unit)
        maybe_air = label.role == "temp" and label.rank >= describe("temperature").rank
        converted = label.unit not in (None, "mg/L") if label.role == "do" else label.unit == "°F"
        first = (faults.get(at) == "empty", obscure, faults.get(at) == "impossible", label.unit == "%", maybe_air)
        return *first, label.rank >= 0, bool(label.implied), bool(label.rest), converted, label.unit is None

    least = min(map(demerit, rivals), default=())
    # Ponds side by side all count, even one whose column starts empty.
    best = [at for at in rivals if demerit(at) == least]
    return {at: own for at, own in rivals.items() if (demerit(at)[3:] == least[3:] if own.pond else at in best)}


def _ponds(oxygen: Labels, groups: Sequence[str], entities: bool) -> dict[int, str | None]:
    """The pond behind each DO column, if the headers tell ponds apart."""
    names = {at: label.pond or label.rest for at, label in oxygen.items()}
    if len(oxygen) < 2:
        return {at: name for at, name in names.items() if name and (entities or oxygen[at].pond)}
    if groups and not any(names.values()):
        names = {at: groups[at] for at in oxygen}
        if any(re.search(r"\d{5}|sensor|probe", name, re.IGNORECASE) for name in names.values()):
            return {}
    elif not entities and not all(label.pond or _is_place(label.rest) for label in oxygen.values()):
        return {}
    return dict(names) if all(names.values()) and len(set(names.values())) == len(names) else {}


def _is_place(rest: str) -> bool:
    words = rest.casefold().split()
    return not any(map(str.isdigit, rest)) and not any(word in WORDS["position"] or len(word) == 1 for word in words)


def _belonging(rivals: Labels, oxygen: Label, groups: Sequence[str], at: int, alone: bool) -> Labels:
    """The rivals named like this pond's DO; failing that, those that name no other place."""

    def place(label: Label) -> set[str]:
        return set((label.pond or label.rest).casefold().split())

    if groups and not place(oxygen):
        own = {other: label for other, label in rivals.items() if groups[other] == groups[at]}
    else:
        own = {other: label for other, label in rivals.items() if place(label) == place(oxygen)}
        if not own and (words := place(oxygen) - {"pond"}):
            own = {other: label for other, label in rivals.items() if place(label) > words}
    return own or {
        other: label
        for other, label in rivals.items()
        if (label.role in WEATHER and (not place(label) or place(label) & OUTDOORS))
        or (not place(label) and (place(oxygen) or alone))
        or (alone and (label.role not in ("temp", *WEATHER) or place(label) & {"pond", *place(oxygen)}))
    }
