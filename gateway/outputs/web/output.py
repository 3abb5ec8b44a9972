"""The page as an output. It listens from the start, but loads its libraries only when the first visitor knocks."""

import errno
import logging
import select
import socket
import threading
from contextlib import suppress
from typing import Any

from gateway.config.web import Web
from gateway.core.actions import Action
from gateway.core.alarms import AlarmKind
from gateway.core.events import Health
from gateway.core.message import Message, say
from gateway.outputs.protocol import DaemonAccess
from gateway.outputs.web.logins import Logins

log = logging.getLogger(__name__)

RETRY_SECONDS = 30


def page_address(web: Web) -> str:
    """What to type into a browser."""
    host = f"{socket.gethostname()}.local" if web.address in ("0.0.0.0", "::") else web.address
    return f"http://{f'[{host}]' if ':' in host else host}:{web.port}/"


class Page:
    def __init__(self, daemon: DaemonAccess) -> None:
        self._daemon = daemon
        self._logins = Logins(daemon)
        self._thread: threading.Thread | None = None
        self._retry_at = self._ticked_at = daemon.clock.now().monotonic
        self._problem: Message | None = None
        self._closer, self._closed = socket.socketpair()
        self.tick()

    def handle(self, action: Action) -> None:
        """The page asks for what it shows."""

    def tick(self) -> None:
        web, now = self._daemon.config.web, self._daemon.clock.now().monotonic
        self._ticked_at = now
        if not web.enabled or now < self._retry_at or (self._thread and self._thread.is_alive()):
            return
        self._retry_at = now + RETRY_SECONDS
        try:
            family = socket.AF_INET6 if ":" in web.address else socket.AF_INET
            listener = socket.create_server((web.address, web.port), family=family)
        except OSError as error:
            taken = error.errno == errno.EADDRINUSE
            self._report(
                say("port {port} is taken by another program", port=str(web.port))
                if taken
                else say("the gateway cannot listen on {address}", address=f"{web.address}:{web.port}")
            )
            return
        self._report(None)
        log.info("The page is at %s", page_address(web))
        self._thread = threading.Thread(target=self._serve, args=(listener,), name="page", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closer.close()
        if self._thread:
            self._thread.join(2)  # so that a reloaded configuration finds the port free
        self._closed.close()

    def _silence(self) -> float:
        """For how long the control loop has not turned."""
        return self._daemon.clock.now().monotonic - self._ticked_at

    def _report(self, problem: Message | None) -> None:
        if problem != self._problem:
            self._problem = problem
            self._daemon.emit(Health(AlarmKind.PAGE, problem))

    def _serve(self, listener: socket.socket) -> None:
        with listener, suppress(OSError):
            if self._closed not in select.select([listener, self._closed], [], [])[0]:
                from gateway.outputs.web.http import serve

                serve(self._app(), listener, self._closed)

    def _app(self) -> Any:
        from gateway.outputs.web.app import Pages

        return Pages(self._daemon, self._logins, self._silence).app
