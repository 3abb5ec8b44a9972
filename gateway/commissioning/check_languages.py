"""Whether the farm's own .po files can be used, and how much of each language in use is translated."""

from collections.abc import Iterator
from pathlib import Path

import polib

from gateway.commissioning.finding import Finding, Result
from gateway.config.schema import Config
from gateway.locale.catalogue import Catalogue
from gateway.locale.languages import CODE, TEMPLATE, code_of, po_files

MAX_LISTED = 10


def language_findings(config: Config) -> Iterator[Finding]:
    own = po_files(config.farm.language_dir)
    codes = {*map(code_of, config.spoken), *(code_of(path.stem) for path in own)} & config.farm.languages.keys()
    if not own and codes <= {"en"}:
        return
    entries = polib.pofile(str(TEMPLATE))
    phrases = {entry.msgid for entry in entries}
    for path in own:
        yield Finding("farm", path.name, _file(path, phrases, {entry.msgid_plural for entry in entries}))
    for language in (config.farm.languages[code] for code in sorted(codes - {"en"})):
        done = len(phrases & {phrase for catalogue in language.catalogues for phrase in catalogue.forms})
        found = f"{done} of {len(phrases)} phrases are translated"
        result = Result("ok", found) if done == len(phrases) else Result("note", found, "The others appear in English.")
        yield Finding("farm", f"language {language.code}", result)


def _file(path: Path, phrases: set[str], plurals: set[str]) -> Result:
    if not CODE.fullmatch(code_of(path.stem)):
        return Result("FIX", "is not used", "Name it by its language's code, such as th.po or pt-BR.po.")
    catalogue = Catalogue(path)
    strays = [
        f"line {line}: pondcast has no phrase {phrase[:80]!r}."
        for phrase, line in catalogue.lines.items()
        if phrase not in phrases and phrase not in plurals
    ]
    if catalogue.mistakes:
        return Result("FIX", "has mistakes", "\n".join([*_listed(catalogue.mistakes), *_listed(strays)]))
    found = f"phrases in use: {len(phrases & catalogue.forms.keys())}"
    return Result("note", found, "\n".join(_listed(strays))) if strays else Result("ok", found)


def _listed(lines: list[str]) -> list[str]:
    more = [f"And {len(lines) - MAX_LISTED} more."] if lines[MAX_LISTED:] else []
    return [*lines[:MAX_LISTED], *more]
