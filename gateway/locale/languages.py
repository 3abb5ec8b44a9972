"""The languages of the page and the alerts. The source speaks English; gateway/locale holds the others."""

import gettext
from collections.abc import Callable
from functools import cache
from pathlib import Path

LANGUAGES = {"en": "English", "zh": "中文"}
DOMAIN = "pondcast"
LOCALE = Path(__file__).parent


@cache
def translator(language: str) -> Callable[[str], str]:
    """What `Phrase.render` needs to speak this language."""
    return str if language == "en" else gettext.translation(DOMAIN, LOCALE, [language]).gettext
