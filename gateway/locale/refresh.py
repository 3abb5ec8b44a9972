"""`make messages`: bring each catalogue in line with the source, compile it, and list what still needs translating."""

import ast
import sys
from pathlib import Path

import bottle
from babel.messages.catalog import Catalog
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po

from gateway.locale.languages import DOMAIN, LANGUAGES, LOCALE

GATEWAY = LOCALE.parent
KEYWORDS = ("say", "translate", "_")
TRANSLATED = [language for language in LANGUAGES if language != "en"]


def source_phrases() -> Catalog:
    """Every literal given to `say`, `translate` or a template's `_`."""
    phrases = Catalog(domain=DOMAIN)
    for path in sorted([*GATEWAY.rglob("*.py"), *GATEWAY.rglob("*.tpl"), *GATEWAY.parent.glob("fleet/*.py")]):
        text = path.read_text(encoding="utf-8")
        code = bottle.SimpleTemplate(text).code if path.suffix == ".tpl" else text
        for node in ast.walk(ast.parse(code)):
            match node:
                case ast.Call(func=ast.Name(id=name), args=[ast.Constant(value=str(phrase)), *_]) if name in KEYWORDS:
                    phrases.add(
                        phrase, locations=[(path.relative_to(GATEWAY.parent).as_posix().removeprefix("gateway/"), 0)]
                    )
    return phrases


def catalogue_path(language: str) -> Path:
    return LOCALE / language / "LC_MESSAGES" / f"{DOMAIN}.po"


def read_catalogue(language: str) -> Catalog:
    with catalogue_path(language).open("rb") as file:
        return read_po(file, abort_invalid=True)


def refresh(language: str) -> list[str]:
    """Returns the phrases that lack a translation."""
    catalogue = read_catalogue(language)
    catalogue.update(source_phrases(), no_fuzzy_matching=True, update_creation_date=False)
    with catalogue_path(language).open("wb") as file:
        write_po(file, catalogue, width=120, ignore_obsolete=True, include_lineno=False, sort_by_file=True)
    with catalogue_path(language).with_suffix(".mo").open("wb") as file:
        write_mo(file, catalogue)
    return [str(message.id) for message in catalogue if message.id and not message.string]


if __name__ == "__main__":
    gaps = [f"{catalogue_path(language)}: translate {gap!r}" for language in TRANSLATED for gap in refresh(language)]
    sys.exit("\n".join(gaps) or 0)
