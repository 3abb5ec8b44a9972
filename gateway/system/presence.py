"""Says on the broker that this gateway is there, and notices another that has the same farm's name."""

import logging
import os
import socket
import time
from math import inf

from gateway.config.schema import Broker
from gateway.core.message import Message, say
from gateway.system.broker_link import MqttLink

log = logging.getLogger(__name__)

GREET_SECONDS = 60  # how often two such gateways remind each other
FORGET_SECONDS = 2.5 * GREET_SECONDS
IDENTITY = f"{os.urandom(4).hex()} {socket.gethostname()}".encode()  # the same after a reload


class GatewayLink(MqttLink):
    """`<prefix>/status` is `online` or `offline`. `<prefix>/gateway` is where gateways greet each other."""

    def __init__(self, settings: Broker, prefix: str) -> None:
        self._status_topic, self._greeting_topic = f"{prefix}/status", f"{prefix}/gateway"
        super().__init__(settings, will=(self._status_topic, "offline"))
        self._other, self._heard_at, self._greeted_at = "", -inf, -inf
        self.subscribe(self._status_topic, self._on_status)
        self.subscribe(self._greeting_topic, self._on_greeting)
        self.watch(self._on_connection)

    def trouble(self) -> Message | None:
        """What is wrong with the broker, if anything. Call it every few seconds."""
        now = time.monotonic()
        if self.problem or now - self._heard_at > FORGET_SECONDS:
            return self.problem
        if now - self._greeted_at >= GREET_SECONDS:
            self._greet()
        return say("another gateway ({name}) has this farm's name", name=self._other)

    def _on_connection(self, connected: bool) -> None:
        if connected:
            self.send(self._status_topic, "online", retain=True)
            self._greet()

    def _on_status(self, _topic: str, payload: bytes, retained: bool) -> None:
        """The broker sends the will of our last run only once it has noticed its end, which can be after our start."""
        if payload == b"offline" and not retained and not self.closed:
            self.send(self._status_topic, "online", retain=True)

    def _on_greeting(self, _topic: str, payload: bytes, retained: bool) -> None:
        if payload == IDENTITY or retained:
            return
        now, name = time.monotonic(), payload.partition(b" ")[2][:40].decode(errors="replace")
        is_news, self._heard_at = now - self._heard_at > FORGET_SECONDS, now
        self._other = name if name.isprintable() and name else "unnamed"
        if is_news:
            log.warning("Broker: another gateway (%s) has this farm's name", self._other)
            self._greet()

    def _greet(self) -> None:
        self._greeted_at = time.monotonic()
        self.send(self._greeting_topic, IDENTITY)
