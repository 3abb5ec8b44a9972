"""A real MQTT broker inside this process, on loopback only, so that the demo needs nothing installed."""

import asyncio
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from amqtt.broker import Broker

from gateway.config.outlets import LOOPBACK


def free_port(wanted: int = 0) -> int:
    """`wanted`, or another port if that is taken."""
    try:
        listener = socket.create_server((LOOPBACK, wanted))
    except OSError:
        listener = socket.create_server((LOOPBACK, 0))
    with listener:
        return int(listener.getsockname()[1])


@contextmanager
def embedded_broker() -> Iterator[int]:
    """Gives its port."""
    port, loop = free_port(), asyncio.new_event_loop()
    settings = {
        "listeners": {"default": {"type": "tcp", "bind": f"{LOOPBACK}:{port}"}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }
    broker = Broker(settings, loop)
    loop.run_until_complete(broker.start())
    thread = threading.Thread(target=loop.run_forever, name="broker", daemon=True)
    thread.start()
    try:
        yield port
    finally:
        logging.getLogger("amqtt").setLevel(logging.CRITICAL)  # it reports its own cancelled tasks as errors
        asyncio.run_coroutine_threadsafe(broker.shutdown(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
