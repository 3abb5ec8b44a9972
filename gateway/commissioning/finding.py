"""One row of `pondcast check`."""

from typing import Literal, NamedTuple

from msgspec import Struct


class Result(NamedTuple):
    mark: Literal["ok", "note", "FIX"]
    found: str
    advice: str = ""


class Finding(Struct, frozen=True):
    place: str
    device: str
    result: Result


UNSEEN = Result("note", "not read", "The daemon holds its port: stop the daemon to read it.")


def not_yet(every_seconds: float, found: str = "not heard yet") -> Result:
    return Result("note", found, f"It speaks every {every_seconds:g} s: add --wait to wait for it.")
