"""Words for people, kept apart from their values so that each reader gets them in their own language.

A phrase is a whole sentence or a label. What fills it is a name, a number, a time, or a sentence that stands alone.
"""

from typing import Protocol

from msgspec import Struct


class Translate(Protocol):
    def __call__(self, phrase: str, count: int = 1, /) -> str: ...


def english(phrase: str, _count: int = 1, /) -> str:
    return phrase


class Message(Struct, frozen=True):
    template: str
    values: "dict[str, str | Message | tuple[Message, ...]]" = {}

    def render(self, translate: Translate = english) -> str:
        """Fill in the template. Values are never translated or read as templates, so a name stays as typed."""

        def text(value: "str | Message | tuple[Message, ...]") -> str:
            if isinstance(value, tuple):
                return translate("; ").join(part.render(translate) for part in value)
            return value if isinstance(value, str) else value.render(translate)

        values = {key: text(value) for key, value in self.values.items()}
        count = values.get("count", "")
        return translate(self.template, int(count) if count.isdecimal() else 1).format_map(values)


def say(template: str, /, **values: str | Message | tuple[Message, ...]) -> Message:
    """Make a message. The catalogues are extracted from the literal templates given to this function."""
    return Message(template, values)


def counted(singular: str, plural: str, count: int, /, **values: str | Message | tuple[Message, ...]) -> Message:
    """A message whose words depend on a count, in any language. The templates may show it as {count}."""
    return Message(singular if count == 1 else plural, values | {"count": str(count)})


def sentences(first: Message, *others: Message) -> Message:
    for other in others:
        first = say("{first} {second}", first=first, second=other)
    return first
