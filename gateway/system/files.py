"""Writing a file so that a crash or a power cut leaves the old one or the new, never a part."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from gateway.core.errors import InputError


@contextmanager
def replacing(path: Path, binary: bool = False, permissions: int = 0o666) -> Iterator[IO[Any]]:
    """A file, UTF-8 unless binary, that takes the place of `path` once it is whole and on the disk."""
    how: dict[str, Any] = {"mode": "wb"} if binary else {"mode": "w", "encoding": "utf-8", "newline": ""}
    if path.is_dir():
        raise InputError(f"{path} is a folder: give the name of a file to write.")
    if path.exists() and not path.is_file():  # a pipe or a device is written to, never replaced
        with path.open(**how) as file:
            yield file
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.part")
    try:
        with open(draft, **how, opener=lambda name, flags: os.open(name, flags, permissions)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def write_whole(path: Path, content: bytes, permissions: int = 0o666) -> None:
    with replacing(path, binary=True, permissions=permissions) as file:
        file.write(content)
