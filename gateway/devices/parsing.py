"""Reading what devices publish, which may be anything."""

import math
import re
from typing import Any

import msgspec

WORDS = dict.fromkeys(("on", "1", "true"), True) | dict.fromkeys(("off", "0", "false"), False)
PRESENCE = {"online": True, "offline": False}  # these speak of a connection, never of a state
STEP = re.compile(r"\[([^]=]*)=([^]]*)\]|([^.\[\]]+)")


def parse(payload: bytes) -> Any:
    """JSON, or else the text itself."""
    try:
        return msgspec.json.decode(payload)
    except (ValueError, RecursionError):
        return payload.decode(errors="replace")


def dig(document: Any, *keys: str) -> Any:
    """The value under these keys, or None."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document


def follow(document: Any, path: str) -> Any:
    """The value at a path such as `object.do`, `Power[1]` or `messages[measurementId=4100].value`, or None."""
    for key, wanted, name in STEP.findall(path):
        if not name:
            document = _pick(document, key.strip(), wanted.strip(" '\""))
        elif isinstance(document, list) and name.isdecimal():
            document = document[int(name)] if int(name) < len(document) else None
        else:
            document = dig(document, name)
    return document


def _pick(items: Any, key: str, wanted: str) -> Any:
    """The first object with this value under this key, in a list or in a list of lists."""
    for group in items if isinstance(items, list) else ():
        for item in group if isinstance(group, list) else (group,):
            if isinstance(found := dig(item, key), str | int) and str(found) == wanted:
                return item
    return None


def number(value: Any, limit: float = 1e12) -> float | None:
    """Some decoders give a number as text."""
    try:
        result = float(value) if type(value) in (int, float, str) else math.nan
    except (ValueError, OverflowError):
        return None
    return result if abs(result) < limit else None


def state_word(payload: bytes, path: str) -> str:
    """The state in lower case, whether it is the whole message or lies in JSON at a path such as `Switch1.Action`."""
    document = parse(payload)
    state = follow(document, path) if isinstance(document, dict | list) else document
    return "" if state is None or isinstance(state, dict | list) else str(state).strip().lower()


def is_online(payload: bytes) -> bool:
    return (WORDS | PRESENCE).get(state_word(payload, "state"), False)
