"""Understands one column header: what it names, in which unit, and which words are left over."""

import re
import tomllib
import unicodedata
from dataclasses import dataclass, replace
from functools import lru_cache
from importlib.resources import files
from typing import NamedTuple

from gateway.core.quantities import VARIABLES
from trainer.logs.units import CONVERSIONS

_TABLE = tomllib.loads(files(__package__).joinpath("headers.toml").read_text(encoding="utf-8"))
WORDS = {kind: frozenset(words) for kind, words in _TABLE["words"].items()}
_ATOM = re.compile(r"[%‰\u3400-\u9fff]|\d+|[A-Z]*[^\W\d_A-Z\u3400-\u9fff]+|[A-Z]+")
_SERIAL_NUMBER = re.compile(r"\([^()]*S/N[^()]*\)|\(\d{3,}\)|^(?:sensor|switch|binary_sensor|number|input_\w+)\.")
_POND_NAME = re.compile(
    r"(?<![a-z])(?:pond|tank|cage|raceway)(?:[ _#-]*[a-z]?\d+|[ _#-]+[a-z])(?![a-z\d])"
    r"|[a-z\d一二三四五六七八九十]+[号#]?[鱼虾]?[塘池]塘?|[鱼虾池]?[塘池]\d+",
    re.IGNORECASE,
)
TIME_OF_DAY = re.compile(r"(?i)(?<![\d:+-])\b\d\d?(?:(?:[:.]\d\d)? ?[ap]\.?m\b|:\d\d(?![\d:-]))|\d\d?[点时]$")
_LETTER_APART = re.compile(r"[a-su-z][ _-][a-z]{2}", re.IGNORECASE)  # "A Temp" is not ATemp, but "T air" is Tair
_ALONE = {"min": "minute", "mm": "minute", "MM": "month"}  # beside other words they mean something else
_CIRCUMSTANCES = ("aeration", "light", "wind", "rain")
_LONGEST_PHRASE = 7
_LONGEST_HEADER = 200


class Word(NamedTuple):
    kind: str  # name, unit, filler, preferred, veto or unknown
    meaning: str
    rank: int = 0
    text: str = ""


@dataclass(frozen=True)
class Label:
    role: str | None = None
    rank: int = 0  # lower is a surer name
    units: tuple[str, ...] = ()
    rest: str = ""  # the words not understood
    implied: str | None = None  # without a role: the one quantity that is given in this unit
    pond: str = ""  # as in "Pond 3 DO", with any time of day, as in "DO 06:00"

    @property
    def unit(self) -> str | None:
        """The first unit that this role can be given in."""
        return next((unit for unit in self.units if unit in CONVERSIONS.get(self.role or "", ())), None)


def plain(text: str) -> str:
    """Full-width letters and signs such as ℃ in their ordinary form."""
    return unicodedata.normalize("NFKC", text.replace("º", "°")).strip()


def tidy_name(name: str) -> str:
    """One spelling for accents, and nothing that a terminal would obey."""
    name = re.sub(r"\x1b\[[\d;]*m", "", unicodedata.normalize("NFC", name))
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ufeff\ud800-\udfff]+", " ", name).strip()


def squash(text: str) -> str:
    return "".join(_ATOM.findall(plain(text))).casefold()


def _vocabulary() -> dict[str, Word]:
    words = {squash(text): Word(kind, kind) for kind in ("filler", "preferred", "veto") for text in WORDS[kind]}
    names = {variable: [variable] for variable in VARIABLES} | _TABLE["names"]
    for kind, section in (("unit", _TABLE["units"]), ("name", names)):
        for meaning, spellings in section.items():
            words |= {squash(text): Word(kind, meaning, rank) for rank, text in enumerate(spellings)}
    return words


_VOCABULARY = _vocabulary()
_IMPLIED = {squash(unit): role for role, units in _TABLE["implied"].items() for unit in units}


def _run_together(atom: str) -> list[Word]:
    """A name with its unit or one more word stuck to it, as in tempc, ODOsat and stationcode."""
    for cut in range(len(atom) - 1, 1, -1):
        head, tail = _VOCABULARY.get(atom[:cut]), _VOCABULARY.get(atom[cut:])
        if not head or not tail or head.kind != "name":
            continue
        if tail.meaning in CONVERSIONS.get(head.meaning, ()) or (tail.kind != "name" and len(atom) - cut > 1):
            return [head._replace(text=atom[:cut]), tail._replace(text=atom[cut:])]
    return []


def _words(text: str) -> list[Word]:
    """The longest known phrases, from left to right."""
    atoms, words, start = list(_ATOM.finditer(text)), [], 0
    while start < len(atoms):
        for end in range(min(len(atoms), start + _LONGEST_PHRASE), start, -1):
            phrase = text[atoms[start].start() : atoms[end - 1].end()]
            word = _VOCABULARY.get("".join(atom[0] for atom in atoms[start:end]).casefold())
            if word and not (word.kind == "name" and _LETTER_APART.match(phrase)):
                words.append(word._replace(text=phrase))
                break
        else:
            end, atom = start + 1, atoms[start]
            if words and words[-1].kind == "unknown" and atoms[start - 1].end() == atom.start():
                words[-1] = words[-1]._replace(text=words[-1].text + atom[0])
            else:
                words += _run_together(atom[0].casefold()) or [Word("unknown", "", 0, atom[0])]
        start = end
    return [word for word in words if word.text.casefold() != "in" or word is words[-1]]  # inches only at the end


def _subjects(words: list[Word], unbracketed: str) -> list[int]:
    """The names that a header may be about, likeliest first: "DO probe temperature", but "DO after aeration"."""
    names = [place for place, word in enumerate(words) if word.kind == "name" and word.meaning in VARIABLES]
    links = [place for place, word in enumerate(words) if word.text.casefold() in WORDS["relation"]]
    names = [at for at in names if at < min(links, default=len(words))] or names
    weak = {at for at in names if words[at].text.casefold() in WORDS["weak"]}
    firm = {at for at in names if words[at].meaning not in _CIRCUMSTANCES}
    names = [at for at in names if at in firm or not (firm - weak or at - 1 in links)]
    return sorted(names, key=lambda at: (at in weak, words[at].text not in unbracketed, -at))


def _measured(words: list[Word], unbracketed: str, pond: str) -> Label | None:
    """By the likeliest name that suits the units after it."""
    for place in _subjects(words, unbracketed):
        name = words[place]
        # A letter before the name is no unit: F_Temp is a flag.
        own = CONVERSIONS.get(name.meaning, ())
        before = [word for word in words[:place] if word.meaning == "%" or (len(word.text) > 2 and word.meaning in own)]
        units = [word for word in before + words[place:] if word.kind == "unit"]
        known = (name.meaning, "filler", "preferred", "value", "unit", "quantity")
        rest = " ".join(word.text for word in words if word not in units and word.meaning not in known)
        rank = -1 if any(word.kind == "preferred" for word in words) else name.rank
        label = Label(name.meaning, rank, _ordered(units), rest, pond=pond)
        spelling = name.text.casefold()
        doubtful = spelling in WORDS["weak"] and (rest or (len(spelling) == 1 and not label.unit))
        if not doubtful and (label.unit or not label.units):
            return label
    return None


def _ordered(units: list[Word]) -> tuple[str, ...]:
    found = tuple(dict.fromkeys(word.meaning for word in units))
    # "DO saturation (mg/L)" is what the water could hold.
    return ("other",) if "other" in found or {"%", "mg/L"} <= set(found) else found


def _structural(words: list[Word]) -> Label | None:
    names = [word for word in words if word.kind == "name" and word.meaning not in VARIABLES]
    rest = " ".join(word.text for word in words if word not in names and word.kind != "filler")
    for role in ("zone", "time", "date"):
        if name := next((word for word in names if word.meaning == role), None):
            return Label(role, name.rank, rest=rest)
    return Label(names[0].meaning, names[0].rank) if names and not rest else None


def is_nameless(cell: str) -> bool:
    """Whether a row has no pond's name, or a footer's word such as "Average" in its place."""
    return all(word.text.casefold() in WORDS["footer"] for word in _words(plain(cell[:_LONGEST_HEADER])))


def pond_in(text: str) -> str:
    return found[0] if (found := _POND_NAME.search(plain(text[:_LONGEST_HEADER]))) else ""


@lru_cache(maxsize=20_000)
def describe(header: str) -> Label:
    text = _SERIAL_NUMBER.sub(" ", plain(header))[:_LONGEST_HEADER]
    pond = pond_in(text)
    remainder = text.replace(pond, " ", 1) if pond else text
    if (hour := TIME_OF_DAY.search(remainder)) and not re.search(r"(?i)utc|gmt|ch\W?\d|s/?n", remainder):
        pond, remainder = f"{pond} {hour[0]}".strip(), remainder.replace(hour[0], " ", 1)
    words = _words(remainder)
    units = Label(units=_ordered([word for word in words if word.kind == "unit"]))
    if role := _ALONE.get(text.lstrip("#")) or _ALONE.get(squash(text)):
        return Label(role)
    if any(word.kind == "veto" for word in words):
        return units
    if re.fullmatch(r"°[CF](?:[- ]\d\w*)?", text):  # some meters write the unit, and at most a serial number
        return Label("temp", len(_TABLE["names"]["temp"]), units.units[:1])
    structural = _structural(words)
    if structural and structural.role in ("time", "date") and not units.units:
        return structural
    others = [word.text for word in words if word.kind != "unit"]
    if others and others[-1].casefold() in WORDS["companion"]:
        return structural or units
    implied = next(filter(None, (_IMPLIED.get(squash(word.text)) for word in words)), None)
    implied = None if implied == "do" and others else implied
    return _measured(words, text.partition("(")[0], pond) or structural or replace(units, implied=implied, pond=pond)


def as_reading(header: str) -> Label:
    """For a header that is known to be one: a row of units must not pass for names."""
    label = describe(header)
    return replace(label, role=label.role or label.implied)
