"""A real MQTT broker inside this process, on loopback only, so that the demo needs nothing installed."""

import asyncio
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from amqtt.broker import Broker

from gateway.config.web import LOOPBACK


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
    port, done = free_port(), asyncio.Event()
    settings = {
        "listeners": {"default": {"type": "tcp", "bind": f"{LOOPBACK}:{port}"}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }
    with asyncio.Runner() as runner:
        loop = runner.get_loop()
        broker = Broker(settings, loop)
        runner.run(broker.start())
        thread = threading.Thread(target=loop.run_until_complete, args=(done.wait(),), name="broker", daemon=True)
        thread.start()
        try:
            yield port
        finally:
            loop.call_soon_threadsafe(done.set)
            thread.join()
            # amqtt logs its own cancelled tasks as errors, and waits 5 s for clients that have already left.
            logging.getLogger("amqtt").setLevel(logging.CRITICAL)
            with suppress(TimeoutError):
                runner.run(asyncio.wait_for(broker.shutdown(), 0.2))
