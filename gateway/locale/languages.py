"""The languages of the page and the alerts. The source speaks English; gateway/locale holds the others."""

import gettext
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Literal, get_args

Language = Literal["en", "zh"]
LANGUAGES: dict[str, str] = dict(zip(get_args(Language), ("English", "中文"), strict=True))
DOMAIN = "pondcast"
LOCALE = Path(__file__).parent


@cache
def translator(language: str) -> Callable[[str], str]:
    """What `Message.render` needs to speak this language."""
    return str if language == "en" else gettext.translation(DOMAIN, LOCALE, [language]).gettext
