"""The one connection to the broker, shared by relays, topics and Home Assistant."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from socket import IPPROTO_TCP, TCP_NODELAY
from typing import Any

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.matcher import MQTTMatcher

from gateway.config.schema import Mqtt
from gateway.core.errors import InputError

log = logging.getLogger(__name__)

Handler = Callable[[str, bytes, bool], None]  # topic, payload, retained
KEEPALIVE_SECONDS = 20
MAX_RETRY_SECONDS = 5  # far below a lease
MAX_PAYLOAD_BYTES = 64 * 1024


class MqttLink:
    """Handlers and watchers run on the network thread and must not wait."""

    def __init__(self, settings: Mqtt, client_id: str, status_topic: str | None = None) -> None:
        self.connected = False
        self.problem: str | None = "not connected yet"
        self._settings, self._client_id, self._status_topic = settings, client_id, status_topic
        self._filters: set[str] = set()
        self._handlers: Any = MQTTMatcher()  # type: ignore[no-untyped-call]
        self._watchers: list[Callable[[bool], None]] = []
        self._receipts: dict[int, Callable[[], None]] = {}
        self._early_receipts: set[int] = set()
        self._lock = threading.Lock()
        self._was_accepted = False
        self._lost = threading.Event()
        self._closed = threading.Event()
        self._client = self._new_client()

    def subscribe(self, topic_filter: str, handler: Handler) -> None:
        if topic_filter not in self._filters:
            self._handlers[topic_filter] = []
            self._filters.add(topic_filter)
        self._handlers[topic_filter].append(handler)
        if self.connected:
            self._client.subscribe(topic_filter, qos=1)

    def watch(self, watcher: Callable[[bool], None]) -> None:
        """Be told True after each connect, once subscribed, and False after each loss."""
        self._watchers.append(watcher)

    def start(self) -> None:
        threading.Thread(target=self._keep_connected, name="broker", daemon=True).start()

    def send(self, topic: str, payload: bytes | str, retain: bool = False) -> bool:
        """Publish now or never: a relay command that waited in a queue could undo a newer one."""
        return self._publish(topic, payload, 0, retain, None)

    def deliver(self, topic: str, payload: bytes | str, retain: bool, receipt: Callable[[], None]) -> bool:
        """Publish, and call `receipt` once the broker has it. If the connection is lost first, the message is too."""
        return self._publish(topic, payload, 1, retain, receipt)

    def close(self) -> None:
        if self._status_topic:
            # A clean disconnect sends no will. The receipt also shows that all earlier messages are through.
            delivered = threading.Event()
            if self.deliver(self._status_topic, "offline", True, delivered.set):
                delivered.wait(2)
        self._closed.set()
        self.connected = False
        self._client.disconnect()

    def _keep_connected(self) -> None:
        """Each connection gets a new client: paho would resend what the last one left, after newer messages."""
        settings, pause = self._settings, 0.25
        port = settings.port or (8883 if settings.tls else 1883)
        while not self._closed.is_set():
            self._lost.clear()
            try:
                self._client.connect(settings.host, port, KEEPALIVE_SECONDS)
                self._client.loop_start()
                if self._closed.is_set():
                    self._client.disconnect()
                self._lost.wait()
                with suppress(AttributeError):  # paho's thread may be just clearing its own handle
                    self._client.loop_stop()
                with self._lock:
                    self._receipts.clear()
                    self._early_receipts.clear()
                self._client = self._new_client()
            except Exception as error:  # whatever it is, the next try may work
                self._on_loss(f"no connection to {settings.host} ({error})")
            pause = 0.5 if self._was_accepted else min(2 * pause, MAX_RETRY_SECONDS)
            self._was_accepted = False
            self._closed.wait(pause)

    def _publish(
        self, topic: str, payload: bytes | str, qos: int, retain: bool, receipt: Callable[[], None] | None
    ) -> bool:
        if not self.connected:
            return False
        info = self._client.publish(topic, payload, qos, retain)
        if info.rc != paho.MQTT_ERR_SUCCESS:
            return False
        with self._lock:
            early = info.mid in self._early_receipts
            self._early_receipts.discard(info.mid)
            if not early:
                self._receipts[info.mid] = receipt or (lambda: None)
        if early and receipt:
            receipt()
        return True

    def _new_client(self) -> paho.Client:
        settings = self._settings
        client = paho.Client(CallbackAPIVersion.VERSION2, self._client_id, reconnect_on_failure=False)
        client.suppress_exceptions = True  # otherwise one bad callback silently ends the network thread
        client.max_inflight_messages_set(0)  # senders keep their own windows, so an alarm never waits in line here
        if settings.username:
            client.username_pw_set(settings.username, settings.password)
        if settings.tls:
            try:
                client.tls_set(settings.ca_file, settings.cert_file, settings.key_file)
            except (OSError, ValueError) as error:
                raise InputError(f"The certificates in [mqtt] cannot be used ({error}): check the files.") from None
        if self._status_topic:
            client.will_set(self._status_topic, "offline", qos=1, retain=True)
        client.on_connect = lambda _client, _data, _flags, reason, _properties: self._on_connect(reason)
        # Small messages must not wait for the acknowledgement of the one before.
        client.on_socket_open = lambda _client, _data, sock: sock.setsockopt(IPPROTO_TCP, TCP_NODELAY, 1)  # type: ignore[attr-defined]
        client.on_disconnect = lambda *_: self._on_loss(f"connection to {settings.host} lost" if self.connected else "")
        client.on_message = lambda _client, _data, message: self._on_message(message)
        client.on_publish = lambda _client, _data, mid, *_: self._on_receipt(mid)
        return client

    def _on_connect(self, reason: Any) -> None:
        if reason.is_failure:
            self._on_loss(f"{self._settings.host} refused the login: {reason}")
            return
        self.connected, self.problem, self._was_accepted = True, None, True
        log.info("Connected to the broker at %s", self._settings.host)
        if self._filters:
            self._client.subscribe([(topic_filter, 1) for topic_filter in list(self._filters)])
        if self._status_topic:
            self._publish(self._status_topic, "online", 1, True, None)
        self._call_each(self._watchers, True)

    def _on_loss(self, problem: str) -> None:
        was_connected, self.connected = self.connected, False
        if problem and problem != self.problem:
            self.problem = problem
            log.warning("Broker: %s", problem)
        if was_connected:
            self._call_each(self._watchers, False)
        self._lost.set()

    def _on_message(self, message: paho.MQTTMessage) -> None:
        if len(message.payload) <= MAX_PAYLOAD_BYTES:
            for handlers in self._handlers.iter_match(message.topic):
                self._call_each(handlers, message.topic, message.payload, bool(message.retain))

    def _on_receipt(self, mid: int) -> None:
        with self._lock:
            receipt = self._receipts.pop(mid, None)
            if receipt is None:
                self._early_receipts.add(mid)
        if receipt:
            self._call_each([receipt])

    @staticmethod
    def _call_each(callbacks: list[Any], *arguments: object) -> None:
        for callback in list(callbacks):
            try:
                callback(*arguments)
            except Exception:
                log.exception("An MQTT handler failed")
