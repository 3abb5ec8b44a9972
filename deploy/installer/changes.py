"""Changes to files that can all be taken back."""

import os
import pwd
from collections.abc import Callable
from pathlib import Path

from deploy.installer.system import ACCOUNT
from gateway.system.files import replacing

Owner = tuple[int, int]  # user and group


def ids(user: str) -> Owner:
    entry = pwd.getpwnam(user)
    return entry.pw_uid, entry.pw_gid


class Changes:
    def __init__(self) -> None:
        self.undo: list[Callable[[], object]] = []

    def __len__(self) -> int:
        return len(self.undo)

    def write(self, path: Path, content: bytes, mode: int = 0o644, owner: Owner | None = None) -> None:
        wanted = content, mode, owner or (os.geteuid(), os.getegid())
        if path.exists():
            if (before := _read(path)) == wanted:
                return
            self.undo.append(lambda: _write(path, *before))
        else:
            self.undo.append(lambda: path.unlink(missing_ok=True))
        _write(path, *wanted)

    def write_secret(self, path: Path, content: bytes) -> None:
        """Root writes it, and the group pondcast reads it: the daemon and its operators."""
        self.write(path, content, 0o640, (os.geteuid(), ids(ACCOUNT)[1]))

    def remove(self, path: Path) -> None:
        if path.exists():
            before = _read(path)
            self.undo.append(lambda: _write(path, *before))
            path.unlink()

    def link(self, path: Path, target: Path) -> None:
        before = path.readlink() if path.is_symlink() else None
        if before != target:
            self.undo.append(lambda: _relink(path, before) if before else path.unlink(missing_ok=True))
            _relink(path, target)

    def take_back(self) -> None:
        while self.undo:
            self.undo.pop()()


def _read(path: Path) -> tuple[bytes, int, Owner]:
    stat = path.stat()
    return path.read_bytes(), stat.st_mode & 0o777, (stat.st_uid, stat.st_gid)


def _write(path: Path, content: bytes, mode: int, owner: Owner) -> None:
    with replacing(path, binary=True, permissions=0o600) as file:
        file.write(content)
        os.fchown(file.fileno(), *owner)
        os.fchmod(file.fileno(), mode)


def _relink(path: Path, target: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.new")
    draft.unlink(missing_ok=True)
    draft.symlink_to(target)
    draft.replace(path)
