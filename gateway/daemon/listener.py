"""The daemon's end of its Unix socket."""

import logging
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec import DecodeError, json

from gateway.core.errors import PondcastError
from gateway.daemon.requests import SOCKET_NAME, Request, address

log = logging.getLogger(__name__)

MAX_REQUEST_BYTES = 16 * 1024


class Listener:
    def __init__(self, state_dir: Path, serve: Callable[[Request], object]) -> None:
        self._serve = serve
        self._socket = socket.socket(socket.AF_UNIX)
        path = state_dir / SOCKET_NAME
        try:
            path.unlink(missing_ok=True)
            with address(state_dir) as name:
                self._socket.bind(name)
            path.chmod(0o660)
            self._socket.listen()
        except OSError as error:
            log.error("`pondcast status`, `ack` and `set` will not work: %s: %s", path, error.strerror)
        else:
            threading.Thread(target=self._accept, name="requests", daemon=True).start()

    def close(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._answer, args=(self._socket.accept()[0],), daemon=True).start()

    def _answer(self, connection: socket.socket) -> None:
        connection.settimeout(10)
        with connection, connection.makefile("rb") as lines, suppress(OSError, DecodeError, PondcastError):
            request = json.decode(lines.readline(MAX_REQUEST_BYTES), type=Request)
            connection.sendall(json.encode(self._serve(request)) + b"\n")
