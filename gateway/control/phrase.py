"""Words for people, kept apart from their values so that each reader gets them in their own language."""

from collections.abc import Callable

from msgspec import Struct


class Phrase(Struct, frozen=True):
    template: str
    values: "dict[str, str | Phrase | tuple[Phrase, ...]]" = {}

    def render(self, translate: Callable[[str], str] = str) -> str:
        """Fill in the template. Values are never translated or read as templates, so a name stays as typed."""

        def text(value: "str | Phrase | tuple[Phrase, ...]") -> str:
            if isinstance(value, tuple):
                return translate("; ").join(part.render(translate) for part in value)
            return value if isinstance(value, str) else value.render(translate)

        return translate(self.template).format_map({key: text(value) for key, value in self.values.items()})


def say(template: str, /, **values: str | Phrase | tuple[Phrase, ...]) -> Phrase:
    """Make a phrase. The catalogues are extracted from the literal templates given to this function."""
    return Phrase(template, values)
