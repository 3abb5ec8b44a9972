"""Waitress, set up small. It buffers both ways, so a slow client holds a socket and never a thread."""

import logging
import select
import socket
from typing import Any
from wsgiref.types import WSGIApplication

from waitress import wasyncore
from waitress.server import create_server

MAX_CONNECTIONS = 100
IDLE_SECONDS = 20


def serve(app: WSGIApplication, listener: socket.socket, closed: socket.socket) -> None:
    """Serve until the other end of `closed` is closed."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # two requests at once are no news
    channels: dict[int, Any] = {}
    server: Any = create_server(
        app,
        map=channels,
        sockets=[listener],
        threads=3,
        ident="pondcast",
        connection_limit=MAX_CONNECTIONS,
        channel_timeout=IDLE_SECONDS,
        cleanup_interval=5,
        max_request_header_size=16 * 1024,
        max_request_body_size=16 * 1024,
        outbuf_high_watermark=256 * 1024,
        log_socket_errors=False,
    )
    try:
        while not select.select([closed], [], [], 0)[0]:
            wasyncore.loop(timeout=0.5, use_poll=True, map=channels, count=1)
    finally:
        wasyncore.close_all(channels)
        server.task_dispatcher.shutdown(timeout=1)
