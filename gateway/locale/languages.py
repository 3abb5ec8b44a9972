"""The languages of a farm: English, which the source speaks, the .po files here, and the farm's own."""

import logging
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gateway.locale.catalogue import Catalogue

log = logging.getLogger(__name__)

SHIPPED = Path(__file__).parent
TEMPLATE = SHIPPED / "pondcast.pot"
CODE = re.compile(r"[a-z]{2,3}(-[a-z0-9]{2,8}){0,2}")
HEADER_BYTES = 4096
WIDE_PUNCTUATION = {": ": "：", ", ": "、", "; ": "；", " (": "（", ")": "）", ". ": "。", ".": "。", "} {": "}{"}


def code_of(name: str) -> str:
    return name.strip().lower().replace("_", "-")


def po_files(folder: Path | str | None) -> list[Path]:
    with suppress(OSError):
        paths = Path(folder).iterdir() if folder else ()
        return sorted(path for path in paths if path.suffix.lower() == ".po" and path.name[0] != "." and path.is_file())
    return []


def has_words(phrase: str) -> bool:
    """Placeholders, punctuation and units are the same in every language."""
    return bool(re.search("[A-Za-z]", re.sub(r"\{\w+\}|mg/L|\bpH\b|°C|kWh|MQTT", "", phrase)))


class Language:
    """Call it to translate. A phrase comes from the first of `files` that has it, and else stays English."""

    def __init__(self, code: str, files: list[Path]) -> None:
        self.code, self.files = code, files

    def __call__(self, phrase: str, count: int = 1, /) -> str:
        for catalogue in self.catalogues:
            if text := catalogue.get(phrase, count):
                return text
        if self._has_wide_punctuation and not has_words(phrase):
            for narrow, wide in WIDE_PUNCTUATION.items():
                phrase = phrase.replace(narrow, wide)
        return phrase

    @cached_property
    def catalogues(self) -> "list[Catalogue]":
        if not self.files:
            return []
        from gateway.locale.catalogue import Catalogue  # only a farm that translates pays for it

        catalogues = [Catalogue(path) for path in self.files]
        for path, catalogue in zip(self.files, catalogues, strict=True):
            if catalogue.mistakes:
                log.warning("%s: %s Run pondcast check.", path, catalogue.mistakes[0])
        return catalogues

    @cached_property
    def name(self) -> str:
        """In the language itself."""
        own = [path for path in self.files if code_of(path.stem) == self.code]
        return _header(own, "X-Language-Name") or ("English" if self.code == "en" else self.code)

    @cached_property
    def tag(self) -> str:
        """For HTML's `lang`. The header may add the script, as in zh-Hans."""
        stated = _header(self.files, "Language").replace("_", "-")
        return stated if stated.startswith(f"{self.code}-") else self.code

    @property
    def is_model_translated(self) -> bool:
        return any(path.parent == SHIPPED for path in self.files)

    @cached_property
    def _has_wide_punctuation(self) -> bool:
        return _header(self.files, "X-Punctuation") == "wide"


class Languages(dict[str, Language]):
    """By their codes. A file is parsed when its language is first spoken, and one that is not here is English."""

    def __init__(self, folder: Path | str | None = None) -> None:
        files = [(code_of(path.stem), path) for path in (*po_files(folder), *po_files(SHIPPED))]
        for code in ("en", *sorted(code for code, _ in files if CODE.fullmatch(code))):
            kin = dict.fromkeys((code, code.partition("-")[0]))  # es-mx builds on es
            self[code] = Language(code, [path for each in kin for name, path in files if name == each])

    def __missing__(self, code: str) -> Language:
        return self.get(code_of(code)) or self["en"]

    def lacks(self, code: str) -> str | None:
        """What to tell somebody who asks for a language that is not here."""
        if code_of(code) in self:
            return None
        return (
            f"There is no language {code!r}: choose from {', '.join(self)}, "
            "or put its .po file beside the configuration."
        )


def _header(files: list[Path], key: str) -> str:
    """Found without parsing, so that a list of the languages costs no memory."""
    for path in files:
        import json  # only a farm that translates pays for it

        with suppress(OSError), path.open("rb") as file:
            head = (data := file.read(HEADER_BYTES)).decode(json.detect_encoding(data), errors="replace")
            if match := re.search(rf'"{key}: *([^"\\\n]{{1,40}})', head):
                return match[1].strip()
    return ""
