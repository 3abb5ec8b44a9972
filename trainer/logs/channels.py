"""Decides which column, or which entity of a long table, supplies each quantity of each pond."""

import re
import shlex
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from gateway.core.errors import InputError
from gateway.core.quantities import VARIABLES
from trainer.logs.import_report import listing
from trainer.logs.labels import POSITIONS, SESSIONS, TIME_OF_DAY, Label, describe, squash
from trainer.logs.options import ReadOptions

OUTDOORS = frozenset({"outdoor", "outside", "weather", "farm"})
WEATHER = ("light", "wind", "air_temp", "pressure", "humidity", "rain")


@dataclass(frozen=True)
class Channel:
    index: int
    variable: str
    unit: str | None
    pond: str | None = None  # where the header names it


def chosen_by_user(options: ReadOptions, *spellings: Sequence[str]) -> dict[str, int | None]:
    """The --column choices that these headers can satisfy; None leaves a role out."""
    chosen: dict[str, int | None] = {}
    for role, name in options.columns:
        if not name:
            chosen[role] = None
        elif re.fullmatch(r"#\d{1,4}", name) and 0 < int(name[1:]) <= len(spellings[0]):
            chosen[role] = int(name[1:]) - 1
        else:
            found = [at for headers in spellings for at, header in enumerate(headers) if header == name] or [
                at for headers in spellings for at, header in enumerate(headers) if squash(header) == squash(name)
            ]
            if found:
                chosen[role] = found[0]
    return chosen


def choose_channels(
    title: str,
    headers: Sequence[str],
    chosen: dict[str, int | None],
    *,
    groups: Sequence[str] = (),
    empty: Collection[int] = (),
    taken: Collection[int] = (),
    entities: bool = False,
) -> list[Channel]:
    """`empty` columns lose to any other; `entities` says that the headers name things all over a farm."""
    labels = {at: describe(header) for at, header in enumerate(headers) if at not in {*taken, *chosen.values()}}
    labels = {at: label for at, label in labels.items() if label.role in VARIABLES and label.role not in chosen}
    for role, at in chosen.items():
        if role in VARIABLES and at is not None:
            labels[at] = replace(describe(headers[at]), role=role, rank=-2)
    oxygen = _best({at: label for at, label in labels.items() if label.role == "do"}, empty)
    ponds = _ponds(oxygen, groups, entities)
    if not oxygen and not entities and len({label.pond for label in labels.values()} - {""}) > 1:
        # Such as the sheet of temperatures beside the sheet of DO.
        return [
            Channel(at, label.role, label.unit, label.pond) for at, label in labels.items() if label.role and label.pond
        ]
    places = [TIME_OF_DAY.sub("", f"{label.rest} {groups[at] if groups else ''}") for at, label in oxygen.items()]
    if len(oxygen) > 1 and all(SESSIONS.intersection(place.casefold().split()) for place in places):
        raise InputError(
            f"{title} has a column of DO for each part of the day, but not their hours: "
            "head them like 'DO 06:00' and 'DO 16:00'."
        )
    if len(oxygen) > 1 and not ponds:
        first, names = next(iter(oxygen)), [headers[at] for at in oxygen]
        choice = headers[first] if len(set(names)) == len(names) else f"#{first + 1}"
        raise InputError(
            f"{title} has {len(oxygen)} columns of DO ({listing(names)}): "
            f"choose one, as in --column {shlex.quote(f'do={choice}')}."
        )
    channels = []
    for at, pond in (ponds or dict.fromkeys(oxygen or [-1])).items():
        for variable in VARIABLES:
            rivals = {other: label for other, label in labels.items() if label.role == variable}
            if at in oxygen and (ponds or entities) and variable not in chosen:
                rivals = _belonging(rivals, labels[at], groups, at, alone=len(ponds) < 2)
            best = {at: labels[at]} if variable == "do" and at in oxygen else _best(rivals, empty)
            # Every aerator counts towards the share that runs.
            for index in best if variable == "aeration" else sorted(best, key=lambda index: best[index].rank)[:1]:
                channels.append(Channel(index, variable, labels[index].unit, pond))
    return channels


def _best(rivals: dict[int, Label], empty: Collection[int]) -> dict[int, Label]:
    """Those that no other beats: filled, a concentration, of the water, corrected, with no unknown word and a unit."""
    saturations = {label.rest for label in rivals.values() if label.unit == "%"}
    unpaired = saturations - {label.rest for label in rivals.values() if label.unit != "%"}

    def demerit(at: int) -> tuple[bool, ...]:
        label = rivals[at]
        # Beside "DO %", something like "DO charge" is not the concentration.
        obscure = bool(unpaired and label.rest and not label.unit)
        maybe_air = label.role == "temp" and label.rank >= describe("temperature").rank
        converted = label.unit not in (None, "mg/L") if label.role == "do" else label.unit == "°F"
        first = (at in empty, obscure, label.unit == "%", maybe_air)
        return *first, label.rank >= 0, bool(label.rest), converted, label.unit is None

    least = min(map(demerit, rivals), default=())
    # Ponds side by side all count, even one whose column starts empty.
    return {
        at: label
        for at, label in rivals.items()
        if demerit(at) == least or (label.pond and demerit(at)[1:] == least[1:])
    }


def _ponds(oxygen: dict[int, Label], groups: Sequence[str], entities: bool) -> dict[int, str | None]:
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
    return not any(map(str.isdigit, rest)) and not any(word in POSITIONS or len(word) == 1 for word in words)


def _belonging(
    rivals: dict[int, Label], oxygen: Label, groups: Sequence[str], at: int, alone: bool
) -> dict[int, Label]:
    """The rivals named like this pond's DO; failing that, those that name no other place."""

    def place(label: Label) -> set[str]:
        return set((label.pond or label.rest).casefold().split())

    if groups and not place(oxygen):
        own = {other: label for other, label in rivals.items() if groups[other] == groups[at]}
    else:
        own = {other: label for other, label in rivals.items() if place(label) == place(oxygen)}
        own = own or {
            other: label
            for other, label in rivals.items()
            if place(oxygen) and place(label) > place(oxygen) - {"pond"} > set()
        }
    return own or {
        other: label
        for other, label in rivals.items()
        if (label.role in WEATHER and (not place(label) or place(label) & OUTDOORS))
        or (not place(label) and (place(oxygen) or alone))
        or (alone and (label.role not in ("temp", *WEATHER) or place(label) & {"pond", *place(oxygen)}))
    }
