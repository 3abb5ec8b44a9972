"""Reading what devices publish, which may be anything."""

import math
from typing import Any

import msgspec

WORDS = dict.fromkeys(("on", "1", "true", "online"), True) | dict.fromkeys(("off", "0", "false", "offline"), False)


def parse(payload: bytes) -> Any:
    """JSON, or else the text itself."""
    try:
        return msgspec.json.decode(payload)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return payload.decode(errors="replace")


def dig(document: Any, *keys: str) -> Any:
    """The value under these keys, or None."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document


def number(value: Any) -> float | None:
    return float(value) if type(value) in (int, float) and abs(value) < 1e12 and math.isfinite(value) else None


def state_word(payload: bytes, key: str) -> str:
    """The state in lower case, whether it is the whole message or lies in JSON under a key such as `Switch1.Action`."""
    document = parse(payload)
    state = dig(document, *key.split(".")) if isinstance(document, dict) else document
    return "" if state is None else str(state).strip().lower()
