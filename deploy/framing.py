"""How a program on the gateway answers: marked lines of JSON, which a talkative login shell cannot disturb.

The installer uses this before any library is there, so it needs only Python.
"""

import contextlib
import json
import os
import sys
from collections.abc import Callable

from gateway.core.errors import PondcastError

MARK = b"pondcast:"


def send(kind: str, content: object) -> None:
    sys.stdout.buffer.write(b"\n" + MARK + json.dumps([kind, content]).encode() + b"\n")
    sys.stdout.buffer.flush()


def tell(kind: str, content: object) -> None:
    """Like `send`, for work that has to be finished even if the link is gone."""
    try:
        send(kind, content)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def note(text: str) -> None:
    tell("note", text)


def answer(work: Callable[[], object]) -> None:
    """Do the work, and end with its result or with one sentence on why there is none."""
    try:
        tell("result", work())
    except PondcastError as error:
        tell("refusal" if error.exit_status == 2 else "failure", str(error))
    except OSError as error:
        tell("failure", f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")


def parse(line: bytes) -> tuple[str, object] | None:
    """The kind and content of a line; None for other output, and for a line that was cut short."""
    if line.startswith(MARK):
        with contextlib.suppress(ValueError, TypeError):
            kind, content = json.loads(line.removeprefix(MARK))
            return kind, content
    return None
