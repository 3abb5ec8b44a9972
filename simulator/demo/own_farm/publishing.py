"""Probes, inputs and generic relays on MQTT, which speak in whatever shape the configuration expects."""

import json
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from math import inf
from typing import Any, Self

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion

from gateway.config.devices import Relay
from gateway.config.web import LOOPBACK
from gateway.core.time import Now
from gateway.devices.parsing import STEP
from simulator.hardware.contact import Now as Monotonic
from simulator.hardware.wifi import WifiRelay

REPEAT_SECONDS = 60  # of what is otherwise sent only when it changes
MARKER = "pondcast-demo/sent"


def placed(document: Any, path: str, value: Any) -> Any:
    """The document, with the value where `gateway.devices.parsing.follow` finds it."""
    return _placed(document, STEP.findall(path), value)


def _placed(document: Any, steps: list[tuple[str, str, str]], value: Any) -> Any:
    if not steps:
        return value
    (key, wanted, name), *rest = steps
    if name:
        table = document if isinstance(document, dict) else {}
        return table | {name: _placed(table.get(name), rest, value)}
    key, wanted, items = key.strip(), wanted.strip(" '\""), document if isinstance(document, list) else []
    own = next((item for item in items if isinstance(item, dict) and item.get(key) == wanted), {key: wanted})
    return [*(item for item in items if item is not own), _placed(own, rest, value)]


def payload_of(document: Any) -> str:
    return document if isinstance(document, str) else json.dumps(document)


@dataclass
class Topic:
    """All that is sent on one topic. A value of None is left out, as that of a dead probe is."""

    values: list[tuple[str, Callable[[], Any]]] = field(default_factory=list)  # by path
    states: list[Callable[[], bool]] = field(default_factory=list)  # a change of any is sent at once
    every_seconds: float = inf
    is_companion: bool = False  # it must be there before the reading that it goes with
    due: float = -inf
    last_states: list[bool] = field(default_factory=list)


class Publisher:
    """Speaks for all the sensors on one broker."""

    def __init__(self, port: int) -> None:
        self.port, self.topics = port, dict[str, Topic]()
        self._client, self._heard = paho.Client(CallbackAPIVersion.VERSION2), threading.Event()

    def __enter__(self) -> Self:
        self._client.on_connect = lambda client, *_: client.subscribe(MARKER)
        self._client.on_subscribe = lambda *_: self._heard.set()
        self._client.message_callback_add(MARKER, lambda *_: self._heard.set())
        self._client.on_socket_open = lambda _client, _data, sock: WifiRelay.no_delay(sock)
        self._client.connect(LOOPBACK, self.port)
        self._client.loop_start()
        self._heard.wait(30)
        return self

    def __exit__(self, *_: object) -> None:
        self._client.disconnect()
        self._client.loop_stop()

    def topic(self, name: str, every_seconds: float | None) -> Topic:
        topic = self.topics.setdefault(name, Topic())
        topic.every_seconds = min(topic.every_seconds, every_seconds or inf)
        return topic

    def follow(self, now: Now) -> None:
        """Returns once the broker has handed the messages on, or a fast clock would leave them behind."""
        has_sent = False
        for name, topic in sorted(self.topics.items(), key=lambda item: not item[1].is_companion):
            states = [state() for state in topic.states]
            if now.monotonic < topic.due and states == topic.last_states:
                continue
            interval = topic.every_seconds if topic.every_seconds < inf else REPEAT_SECONDS
            topic.due, topic.last_states, document = now.monotonic + interval - 1e-6, states, None
            for path, value in ((path, read()) for path, read in topic.values):
                document = document if value is None else placed(document, path, value)
            if document is not None:
                has_sent = True
                self._client.publish(name, payload_of(document))
        if has_sent:
            self._heard.clear()
            self._client.publish(MARKER)
            self._heard.wait(5)


class GenericRelay(WifiRelay):
    def __init__(self, relay: Relay, name: str, broker_port: int, now: Monotonic) -> None:
        super().__init__(name, broker_port, now)
        self._relay = relay
        if relay.availability_topic:
            self.presence = relay.availability_topic.replace("{", "{{").replace("}", "}}"), "online", "offline"

    def factory_settings(self) -> None:
        """It has none."""

    def command_filter(self) -> str:
        return str(self._relay.topic)

    def joined(self) -> None:
        self.announce(0)

    def obey(self, topic: str, payload: str) -> None:
        if payload in (self._relay.payload_on, self._relay.payload_off):
            self.press(payload == self._relay.payload_on)

    def announce(self, index: int) -> None:
        word = self._relay.state_on if self.relays[index].on else self._relay.state_off
        self.publish(str(self._relay.state_topic), placed(None, self._relay.state_key, word), retain=True)
