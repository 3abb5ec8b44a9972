"""`make messages`: bring the template and each catalogue in line with the source, and count what is left to do."""

import ast
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

import bottle
import polib

from gateway.locale.catalogue import Catalogue
from gateway.locale.languages import SHIPPED, TEMPLATE, has_words, po_files

ROOT = SHIPPED.parent.parent
PACKAGES = ("gateway", "fleet")
NOTES = SHIPPED / "notes.toml"
WIDTH = 120


def source_phrases() -> polib.POFile:
    """Every phrase that has words, in the order of the source, with its note for translators."""
    notes = tomllib.loads(NOTES.read_text(encoding="utf-8"))
    entries: dict[str, polib.POEntry] = {}
    for path in sorted(path for name in PACKAGES for kind in ("*.py", "*.tpl") for path in (ROOT / name).rglob(kind)):
        place = path.relative_to(ROOT).as_posix().removeprefix("gateway/"), ""
        for phrase, plural in _phrases(path):
            entry = entries.setdefault(phrase, polib.POEntry(msgid=phrase, flags=["python-brace-format"]))
            entry.occurrences += [] if place in entry.occurrences else [place]
            if plural:
                entry.msgid_plural, entry.msgstr_plural = plural, {0: "", 1: ""}
    for note, phrases in notes["notes"].items():
        for phrase in phrases:
            if phrase not in entries:
                raise ValueError(f"{NOTES} has a note on {phrase!r}, which the source no longer says.")
            entries[phrase].comment = f"{entries[phrase].comment} {note}".strip()
    template = polib.POFile(wrapwidth=WIDTH)
    template.header = notes["introduction"].strip()
    template.metadata = notes["header"]
    template.extend(entry for entry in entries.values() if has_words(entry.msgid))
    return template


def _phrases(path: Path) -> Iterator[tuple[str, str]]:
    """The literals given to `say`, `counted`, `translate` or a template's `_`."""
    text = path.read_text(encoding="utf-8")
    code = bottle.SimpleTemplate(text).code if path.suffix == ".tpl" else text
    calls = [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Call)]
    for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
        match call.func, call.args:
            case ast.Name(id="counted"), [ast.Constant(value=str(phrase)), ast.Constant(value=str(plural)), *_]:
                yield phrase, plural
            case ast.Name(id="say" | "translate" | "_"), [ast.Constant(value=str(phrase)), *_]:
                yield phrase, ""


def refresh(path: Path) -> None:
    old, new = polib.pofile(str(path)), polib.pofile(str(TEMPLATE), wrapwidth=WIDTH)
    new.header, new.metadata = old.header, old.metadata
    known = {entry.msgid: entry for entry in old}
    form_count = int(old.metadata["Plural-Forms"].partition(";")[0].partition("=")[2])
    for entry in new:
        if entry.msgid_plural:
            entry.msgstr_plural = dict.fromkeys(range(form_count), "")
        if (before := known.get(entry.msgid)) and before.msgid_plural == entry.msgid_plural:
            entry.msgstr, entry.msgstr_plural = before.msgstr, before.msgstr_plural
            entry.tcomment, entry.flags = before.tcomment, [*(["fuzzy"] if before.fuzzy else []), *entry.flags]
    new.save(str(path))


def shortcomings(path: Path) -> list[str]:
    catalogue = Catalogue(path)
    gaps = sum(entry.msgid not in catalogue.forms for entry in polib.pofile(str(TEMPLATE)))
    return [*catalogue.mistakes, *([f"phrases without a translation: {gaps}"] if gaps else [])]


if __name__ == "__main__":
    source_phrases().save(str(TEMPLATE))
    for shipped in po_files(SHIPPED):
        refresh(shipped)
    sys.exit("\n".join(f"{path.name}: {text}" for path in po_files(SHIPPED) for text in shortcomings(path)) or 0)
