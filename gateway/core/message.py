"""Words for people, kept apart from their values so that each reader gets them in their own language."""

from collections.abc import Callable

from msgspec import Struct


class Message(Struct, frozen=True):
    template: str
    values: "dict[str, str | Message | tuple[Message, ...]]" = {}

    def render(self, translate: Callable[[str], str] = str) -> str:
        """Fill in the template. Values are never translated or read as templates, so a name stays as typed."""

        def text(value: "str | Message | tuple[Message, ...]") -> str:
            if isinstance(value, tuple):
                return translate("; ").join(part.render(translate) for part in value)
            return value if isinstance(value, str) else value.render(translate)

        return translate(self.template).format_map({key: text(value) for key, value in self.values.items()})


def say(template: str, /, **values: str | Message | tuple[Message, ...]) -> Message:
    """Make a message. The catalogues are extracted from the literal templates given to this function."""
    return Message(template, values)
