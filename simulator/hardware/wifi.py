"""What every simulated relay behind a broker does: connect, leave a will, and lose its network."""

import json
import socket
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence
from functools import partial
from typing import Any, Self

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion

from simulator.hardware.contact import Contact, Now

LONG_AGO = 86_400


class WifiRelay(ABC):
    """Connects to a broker on loopback at `start`, or on entering a `with`. While `deaf`, it drops every command.

    It is back a second after losing the broker, or else after each of `retry_seconds` in turn, on its own clock.
    """

    presence: tuple[str, str, str] | None = None  # topic, online, offline

    def __init__(
        self,
        topic: str,
        broker_port: int,
        now: Now = time.monotonic,
        *,
        channels: int = 1,
        normally_closed: bool = False,
        kw: float | None = None,
    ) -> None:
        """With `kw` it meters power."""
        self.topic, self.now, self.metered = topic, now, kw is not None
        self.relays = [Contact(now, normally_closed, kw or 1.5) for _ in range(channels)]
        self.commands: deque[tuple[str, str]] = deque(maxlen=10_000)  # the latest topics and payloads heard
        self.deaf = False
        self.flash_writes = 0
        self.login: tuple[str, str] | None = None
        self.retry_seconds: Sequence[float] = ()
        self.booted_at = now() - LONG_AGO
        self._retries, self._lost_at = 0, 0.0
        self._broker_port = broker_port
        self._client: paho.Client | None = None
        for index, relay in enumerate(self.relays):
            relay.on_timer = partial(self.announce, index)
        self.factory_settings()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def running(self) -> bool:
        """Whether the first channel's aerator turns. Looking also lets a timer that is due run out."""
        return self.relays[0].running

    @abstractmethod
    def factory_settings(self) -> None: ...

    @abstractmethod
    def command_filter(self) -> str: ...

    @abstractmethod
    def obey(self, topic: str, payload: str) -> None: ...

    @abstractmethod
    def announce(self, index: int) -> None: ...

    def set(self, index: int, on: bool) -> None:
        self.relays[index].set(on)

    def boot(self, index: int) -> None:
        self.set(index, False)

    def joined(self) -> None:  # noqa: B027
        """It has just reached the broker."""

    def press(self, on: bool, index: int = 0) -> None:
        """Another hand switches it: the button, an app, or a stray command."""
        self.set(index, on)
        self.announce(index)

    def power_cycle(self, reset_settings: bool = False, unnoticed: bool = False) -> None:
        """If `unnoticed`, it is back before the broker has sent its will."""
        self.close(unnoticed)
        self.booted_at = self.now()
        if reset_settings:
            self.factory_settings()
        for index in range(len(self.relays)):
            self.boot(index)
        self.start()

    def start(self) -> Self:
        """Join the network, and return once commands are being heard."""
        subscribed = threading.Event()
        client = self._client = paho.Client(CallbackAPIVersion.VERSION2, f"relay-{self.topic}")
        client.reconnect_delay_set(1, 1)
        if self.login:
            client.username_pw_set(*self.login)
        if self.presence:
            client.will_set(self.presence[0].format(self.topic), self.presence[2], retain=True)

        def on_connect(*_: Any) -> None:
            client.subscribe(self.command_filter())

        def on_subscribe(*_: Any) -> None:
            self._retries = 0
            self._say_presence(True)
            self.joined()
            subscribed.set()

        client.on_socket_open = lambda _client, _data, sock: self.no_delay(sock)
        client.on_connect = on_connect
        client.on_subscribe = on_subscribe
        client.on_message = lambda _client, _data, message: self._hear(message)
        client.connect("127.0.0.1", self._broker_port)
        client.on_disconnect = lambda *_: setattr(self, "_lost_at", self.now())
        client.on_pre_connect = lambda *_: self._await_retry(client)
        client.loop_start()
        if not subscribed.wait(30):
            raise TimeoutError(f"the broker did not take the simulated relay {self.topic}")
        return self

    def close(self, unnoticed: bool = False) -> None:
        """Leave the network. Its timers run on, and `start` brings it back."""
        if client := self._client:
            if not unnoticed:
                self._say_presence(False)
            self._client = None
            gone = threading.Event()
            client.on_disconnect = lambda *_: gone.set()
            if client.disconnect() == paho.MQTT_ERR_SUCCESS:  # which also ends its thread
                gone.wait(5)

    def publish(self, topic: str, payload: Any, retain: bool = False) -> None:
        if client := self._client:
            client.publish(topic, payload if isinstance(payload, str) else json.dumps(payload), retain=retain)

    def _await_retry(self, client: paho.Client) -> None:
        if self.retry_seconds:
            due = self._lost_at + self.retry_seconds[min(self._retries, len(self.retry_seconds) - 1)]
            while self._client is client and self.now() < due:
                time.sleep(0.01)
            self._retries, self._lost_at = self._retries + 1, due

    def _say_presence(self, online: bool) -> None:
        if self.presence:
            self.publish(self.presence[0].format(self.topic), self.presence[1 if online else 2], retain=True)

    def _hear(self, message: paho.MQTTMessage) -> None:
        # amqtt hands each new client the retained messages of everybody's subscriptions.
        if not self.deaf and paho.topic_matches_sub(self.command_filter(), message.topic):
            self.commands.append((message.topic, message.payload.decode(errors="replace")))
            self.obey(*self.commands[-1])

    @staticmethod
    def no_delay(sock: Any) -> None:
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
