"""Says in one sentence what is wrong with a configuration, and where."""

import re
from difflib import get_close_matches
from typing import Any

from msgspec import inspect

TYPE_WORDS = {
    "str": "text in quotes",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "array": "a list in [brackets], or tables headed with [[double brackets]]",
    "object": "one table, headed with [single brackets]",
}


def explained(message: str, tables: dict[str, Any], kind: type) -> str:
    """`message` is msgspec's, from converting `tables` to `kind`."""
    problem, _, location = message.replace(" - at `key` in `$", " - at `$").partition(" - at `$")
    if "values" in (steps := re.findall(r"\w+", location))[2:]:  # msgspec does not say which of a table's keys it was
        place, expected = _located(steps[: steps.index("values") + 1], tables, kind)
        return f"in {place}, {_explained_values(problem, expected)}"
    place, expected = _located(steps, tables, kind)
    if match := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
        known = [field.encode_name for field in expected.fields]
        close = get_close_matches(match[1].lower(), known, n=1)
        fix = f"did you mean {close[0]!r}? Correct or remove it" if close else f"the keys here are {', '.join(known)}"
        return f"{place} has an unknown key {match[1]!r}; {fix}"
    if match := re.fullmatch(r"Object missing required field `(.*)`", problem):
        return f"{place} lacks {match[1]!r}; add it"
    if "matching regex" in problem:
        return f"{place} must not contain / + # or control characters, since it becomes part of an MQTT topic"
    if problem.startswith("Invalid enum value"):
        return f"{place} must be one of {', '.join(map(str, expected.values))}"
    if match := re.fullmatch(r"Expected `(\w+)[^`]*`(.*?)(, got .*)?", problem):
        bounds = match[2].replace(">=", "at least").replace("<=", "at most").replace(">", "above")
        return f"{place} must be {TYPE_WORDS.get(match[1], match[1])}{',' if bounds else ''}{bounds}"
    return f"in {place}, {problem}"


def _explained_values(problem: str, expected: Any) -> str:
    if problem.startswith("Invalid enum value"):
        return f"{problem.split(maxsplit=3)[3]} is unknown; the quantities are {', '.join(expected.key_type.values)}"
    example = 'do = "object.oxygen" or temp = { path = "object.t", unit = "F" }'
    return f"{problem[0].lower()}{problem[1:]}; write each like {example}, with `scale`, `offset` or `topic` if need be"


def _located(steps: list[str], tables: dict[str, Any], kind: type) -> tuple[str, Any]:
    """A place in the file, in words, and the type that belongs there."""
    expected: Any = inspect.type_info(kind)
    value: Any = tables
    words: list[str] = []
    for step in steps:
        if step.isdigit():
            value, expected = value[int(step)], expected.item_type
            name = value.get("name") if isinstance(value, dict) else None
            words[-1] += f" {name!r}" if name else f" {int(step) + 1}"
        else:
            value, expected = value[step], next(field.type for field in expected.fields if field.encode_name == step)
            words.append(f"[{step}]" if isinstance(value, dict) else step)
        if isinstance(expected, inspect.UnionType):
            expected = next(each for each in expected.types if not isinstance(each, inspect.NoneType))
    return ", ".join(words).replace("[defaults], [", "[defaults.") or "the file", expected
