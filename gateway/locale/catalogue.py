"""Reads one .po file. What is wrong in it is left out and named, so that no translation can stop a message."""

import gettext
import json
import re
from collections.abc import Callable
from pathlib import Path
from string import Formatter

import polib

MAX_BYTES = 2 << 20
MAX_PHRASE = 1000
# polib takes any last character for the closing quote.
WELL_QUOTED = re.compile(r'#.*|(msg[a-z_]+(\[\d\])?\s+)?"([^"\\]|\\.)*+"|')
PLURAL_FORMS = re.compile(r"nplurals\s*=\s*([1-6])\s*;\s*plural\s*=([^;]+);?")
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


class Catalogue:
    def __init__(self, path: Path) -> None:
        self.forms: dict[str, tuple[str, ...]] = {}  # by the English, singular or plural
        self.mistakes: list[str] = []
        self.lines: dict[str, int] = {}  # of each translated phrase, even if its translation is wrong
        self.header: dict[str, str] = {}
        self._form_count, self._form_of = 0, gettext.c2py("0")
        try:
            entries = _parsed(path)
        except ValueError as error:
            self.mistakes.append(f"{error}. Nothing in the file is used.")
            return
        self.header = entries.metadata
        if rule := _plural_rule(self.header.get("Plural-Forms", "")):
            self._form_count, self._form_of = rule
        for entry in entries:
            self._take(entry)

    def get(self, phrase: str, count: int) -> str | None:
        forms = self.forms.get(phrase, ())
        try:
            return forms[self._form_of(count) if forms[1:] else 0]
        except (IndexError, ArithmeticError):
            return None

    def _take(self, entry: polib.POEntry) -> None:
        forms = tuple(form.strip() for _, form in sorted(entry.msgstr_plural.items())) or (entry.msgstr.strip(),)
        if entry.obsolete or entry.fuzzy or not any(forms):
            return
        self.lines[entry.msgid] = line = entry.linenum or 1
        if mistake := self._mistake(entry, forms):
            self.mistakes.append(f"line {line}: the translation of {entry.msgid[:60]!r} {mistake}.")
        else:
            self.forms |= dict.fromkeys(filter(None, (entry.msgid, entry.msgid_plural)), forms)

    def _mistake(self, entry: polib.POEntry, forms: tuple[str, ...]) -> str | None:
        if (entry.msgid_plural or forms[1:]) and not self._form_count:
            return "needs a header such as 'Plural-Forms: nplurals=2; plural=(n != 1);'"
        if entry.msgid_plural and (len(forms) != self._form_count or not all(forms)):
            return f"needs the {self._form_count} plural forms that the header names"
        if any(len(form) > MAX_PHRASE or CONTROL.search(form) for form in forms):
            return f"must be one line of at most {MAX_PHRASE} characters"
        wanted = placeholders(entry.msgid)
        if wanted is None or any(placeholders(form) != wanted for form in forms):
            return f"must have exactly {' and '.join(wanted)}" if wanted else "must have no { or }"
        return None


def placeholders(text: str) -> list[str] | None:
    """Each as it is written, and as often. None if the braces do not pair."""
    try:
        fields = [parts[1:] for parts in Formatter().parse(text) if parts[1] is not None]
    except ValueError:
        return None
    return sorted(f"{{{name}{f'!{way}' if way else ''}{f':{form}' if form else ''}}}" for name, form, way in fields)


def _parsed(path: Path) -> polib.POFile:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise ValueError("it is over 2 MB, which no catalogue is")
        text = data.decode(json.detect_encoding(data))
    except OSError as error:
        raise ValueError(f"it cannot be read ({error.strerror})") from None
    except UnicodeDecodeError as error:
        line = data[: error.start].count(b"\n") + 1
        raise ValueError(f"line {line}: it is not UTF-8 text, so save the file as UTF-8") from None
    for number, written in enumerate(text.splitlines(), 1):
        if not WELL_QUOTED.fullmatch(written.strip()):
            raise ValueError(f'line {number}: a text needs a straight " at each end, and \\" for one inside it')
    try:
        return polib.pofile(f"{text}\n", encoding="utf-8")
    except OSError as error:
        place = re.search(r"line \d+", str(error))
        raise ValueError(f"{place[0] if place else error}: each msgid must be followed by its msgstr") from None


def _plural_rule(header: str) -> tuple[int, Callable[[int], int]] | None:
    if not (match := PLURAL_FORMS.fullmatch(header.strip())):
        return None
    try:
        form_count, form_of = int(match[1]), gettext.c2py(match[2])
        return (form_count, form_of) if all(0 <= form_of(count) < form_count for count in range(200)) else None
    except (ValueError, ArithmeticError, SyntaxError):
        return None
