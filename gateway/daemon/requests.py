"""How commands on the gateway talk to the running daemon: one line of JSON each way, over a Unix socket."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TypeVar

from msgspec import DecodeError, Struct, json

from gateway.config.devices import Address, Wired
from gateway.core.actions import Reply
from gateway.core.alarms import Alarm
from gateway.core.commands import Command
from gateway.core.errors import PondcastError
from gateway.core.status import FarmStatus
from gateway.locale.languages import Language, Languages

SOCKET_NAME = "daemon.sock"
MAX_ADDRESS_BYTES = 100

T = TypeVar("T")


class NotRunningError(PondcastError):
    pass


class StatusRequest(Struct, frozen=True, tag_field="command", tag="status"):
    pass


class ActivateRequest(Struct, frozen=True, tag_field="command", tag="activate"):
    path: str


class InstallerRequest(Struct, frozen=True, tag_field="command", tag="installer"):
    """See `installer`. A job on a bus has the other three fields."""

    job: Literal["wiring", "siren", "record", "modbus"]
    line: Wired | None = None
    address: Address = 1
    request: bytes = b""


class GatewayStatus(Struct, frozen=True):
    version: str
    bundle: str | None  # its name, once the forecaster has answered
    bundle_path: str | None  # None for the starter
    language: str
    farm: FarmStatus
    language_dir: str | None = None

    def translator(self) -> Language:
        return Languages(self.language_dir)[self.language]


class ProbeBrief(Struct, frozen=True):
    condition: str
    age: float | None


class PondBrief(Struct, frozen=True):
    probes: tuple[ProbeBrief, ...]


class FarmBrief(Struct, frozen=True):
    name: str
    ponds: tuple[PondBrief, ...]
    alarms: tuple[Alarm, ...]


class Brief(Struct, frozen=True):
    """The part of `GatewayStatus` that every release sends, for an installer that asks the release before it."""

    bundle: str | None
    bundle_path: str | None
    farm: FarmBrief


class Outcome(Struct, frozen=True):
    done: bool
    message: str  # the bundle's name, or why not


Request = StatusRequest | ActivateRequest | InstallerRequest | Command


def status(state_dir: Path) -> GatewayStatus:
    return _exchange(state_dir, StatusRequest(), GatewayStatus, 10)


def brief(state_dir: Path) -> Brief:
    return _exchange(state_dir, StatusRequest(), Brief, 10)


def command(state_dir: Path, request: Command) -> Reply:
    return _exchange(state_dir, request, Reply, 30)


def activate(state_dir: Path, bundle: Path) -> Outcome:
    """Have the daemon try a bundle that it can read, and keep a copy as the current one if a forecast follows."""
    return _exchange(state_dir, ActivateRequest(str(bundle.absolute())), Outcome, 1800)


def installer(state_dir: Path, request: InstallerRequest, answer_type: type[T]) -> T:
    return _exchange(state_dir, request, answer_type, 60)


@contextmanager
def address(state_dir: Path) -> Iterator[str]:
    """A socket's address may be only about a hundred bytes long; an open folder gives a deep one a short name."""
    if len(os.fsencode(path := state_dir / SOCKET_NAME)) <= MAX_ADDRESS_BYTES:
        yield str(path)
        return
    folder = os.open(state_dir, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{folder}/{SOCKET_NAME}"
    finally:
        os.close(folder)


def _exchange(state_dir: Path, request: Request, answer_type: type[T], seconds: float) -> T:
    try:
        with socket.socket(socket.AF_UNIX) as connection, address(state_dir) as name:
            connection.settimeout(seconds)
            connection.connect(name)
            connection.sendall(json.encode(request) + b"\n")
            with connection.makefile("rb") as answers:
                return json.decode(answers.readline(), type=answer_type)
    except (FileNotFoundError, ConnectionRefusedError):
        raise NotRunningError(
            "pondcast is not running, so nothing watches the ponds: start it with `systemctl start pondcast` "
            "or `pondcast run CONFIG`."
        ) from None
    except PermissionError:
        raise PondcastError(f"You may not open {state_dir}: join the group that owns it, or use sudo.") from None
    except (OSError, DecodeError):
        raise PondcastError("pondcast did not answer: see `journalctl -u pondcast`, and restart it.") from None
