"""Reading a TOML file that a person has typed, or pasted from a web page or a chat."""

import io
import re
import string
import tomllib
import unicodedata
from typing import Any

# They look like a space, or like nothing.
SPACES = "\u00a0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
INVISIBLE = "\u00ad\u200b\u200c\u200d\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2060\u2066\u2067\u2068\u2069\ufeff"
TEXT_OR_COMMENT = "|".join(
    (r'"""(?:[^\\]|\\.)*?(?:"{3,5}|\\?\Z)', r"'''.*?(?:'{3,5}|\Z)", r'"(?:[^"\\\n]|\\.)*+"?', r"'[^'\n]*'?", r"#[^\n]*")
)
KEY_PART, MOST_KEY_PARTS = re.compile(r"""\.[ \t]*[\w"'-]"""), 100
HINT = 'text needs straight "quotes", numbers a decimal point, true and false small letters, and no key may stand twice'


def parse_toml(data: bytes) -> dict[str, Any]:
    """Raises `ValueError` with the end of a sentence that begins with the file's name."""
    try:
        text = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()  # which takes any line ending
    except UnicodeDecodeError:
        raise ValueError("is not UTF-8 text: save it again with the encoding UTF-8") from None
    if any(len(KEY_PART.findall(line)) > MOST_KEY_PARTS for line in text.split("\n")):
        raise ValueError("nests its tables too deeply")  # tomllib's time and memory grow with the square of it
    if not text.isascii():
        odd = re.compile(f"({TEXT_OR_COMMENT})|([{SPACES}])|[{INVISIBLE}]", re.DOTALL)
        text = odd.sub(lambda match: match[1] or (" " if match[2] else ""), text)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"is not valid TOML: {error}; {_odd_character(text, str(error)) or HINT}") from None


def plain(text: str) -> str:
    """For a value that a machine reads, where such characters can only be a slip."""
    return text.strip(string.whitespace + SPACES + INVISIBLE)


def _odd_character(text: str, error: str) -> str | None:
    """Only punctuation is named, since a letter might be part of a password."""
    if place := re.search(r"at line (\d+), column (\d+)", error):
        character = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
        if character == "`":
            return "remove the lines of ``` that came with the pasted text"
        if not (character.isascii() or character.isalpha()):
            name = unicodedata.name(character, "control character").lower()
            return f'a {name} stands there: type it again on an English keyboard, with straight "quotes"'
    return None
