"""A connection to a broker. The farm's own is shared by devices, topics and Home Assistant."""

import logging
import os
import select
import socket
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.matcher import MQTTMatcher

from gateway.config.schema import Broker
from gateway.core.errors import InputError
from gateway.core.message import Message, say
from gateway.system.mqtt_client import MAX_PAYLOAD_BYTES, Client

if TYPE_CHECKING:
    from paho.mqtt.client import MQTTMessage

log = logging.getLogger(__name__)

Handler = Callable[[str, bytes, bool], None]  # topic, payload, retained
KEEPALIVE_SECONDS = 20
GLANCE_SECONDS = 1  # at the keep-alive, and at what a full socket has left unsent
MAX_RETRY_SECONDS = 5  # far below a lease


class MqttLink:
    """Handlers, watchers and receipts run on the network thread, with no lock held, and must not wait.

    A sender writes to the socket itself, which never blocks. Waking another thread for it would cost more CPU.
    """

    def __init__(self, settings: Broker, will: tuple[str, str] | None = None) -> None:
        """`will` is a topic and a retained message for it, sent when this link ends in any way."""
        self.connected = False
        self.problem: Message | None = say("the broker is not connected yet")
        self.refused_topics: set[str] = set()  # that the broker does not let us hear
        self._settings, self._will = settings, will
        # Two clients with one id would throw each other off the broker.
        self._client_id = f"pondcast-{os.urandom(6).hex()}"
        self._filters: dict[str, None] = {}  # in order, which is that of their retained messages
        self._handlers: Any = MQTTMatcher()  # type: ignore[no-untyped-call]
        self._watchers: list[Callable[[bool], None]] = []
        self._receipts: dict[int, Callable[[], None]] = {}
        self._subscribing: dict[int | None, list[str]] = {}
        self._due: list[Callable[[], None]] = []  # what paho has reported, to be passed on once the lock is free
        self._lock = threading.Lock()  # around every use of the client
        self._was_accepted = False
        self._closed = threading.Event()
        self._client = self._new_client()  # which refuses bad certificates now

    def subscribe(self, topic_filter: str, handler: Handler) -> None:
        with self._lock:
            if topic_filter not in self._filters:
                self._handlers[topic_filter] = []
                self._filters[topic_filter] = None
            self._handlers[topic_filter].append(handler)
            if self.connected:
                self._subscribe([topic_filter])

    def watch(self, watcher: Callable[[bool], None]) -> None:
        """Be told True after each connect, once subscribed, and False after each loss."""
        self._watchers.append(watcher)

    def start(self) -> None:
        threading.Thread(target=self._keep_connected, name="broker", daemon=True).start()

    def send(self, topic: str, payload: bytes | str, retain: bool = False) -> bool:
        """Publish now or never: a relay command that waited in a queue could undo a newer one."""
        with self._lock:
            return self.connected and not self._client.publish(topic, payload, 0, retain).rc

    def deliver(self, topic: str, payload: bytes | str, retain: bool, receipt: Callable[[], None]) -> bool:
        """Publish, and call `receipt` once the broker has it. If the connection is lost first, the message is too."""
        with self._lock:
            if not self.connected or (sent := self._client.publish(topic, payload, 1, retain)).rc:
                return False
            self._receipts[sent.mid] = receipt
            return True

    def close(self) -> None:
        self._closed.set()
        # A clean disconnect sends no will. The receipt also shows that all earlier messages are through.
        delivered = threading.Event()
        if self._will and self.deliver(*self._will, True, delivered.set):
            delivered.wait(2)
        with self._lock:
            if self.connected:
                self.connected = False
                self._client.disconnect()

    @property
    def closed(self) -> bool:
        return self._closed.is_set()

    def _keep_connected(self) -> None:
        """Each connection gets a new client: paho would resend what the last one left, after newer messages."""
        settings, pause = self._settings, 0.25
        port = settings.port or (8883 if settings.tls else 1883)
        while not self.closed:
            try:
                client = self._new_client()
                with self._lock:
                    self._client, self._due, self._receipts, self._subscribing = client, [], {}, {}
                client.connect(settings.host, port, KEEPALIVE_SECONDS)
                self._serve(client)
                lost = say("the connection to {host} was lost", host=settings.host)
                self._on_loss(lost if self.connected else None)
            except Exception as error:  # whatever it is, the next try may work
                detail = str(error) or type(error).__name__
                self._on_loss(say("there is no connection to {host} ({detail})", host=settings.host, detail=detail))
            pause = 0.5 if self._was_accepted else min(2 * pause, MAX_RETRY_SECONDS)
            self._was_accepted = False
            self._closed.wait(pause)

    def _serve(self, client: Client) -> None:
        connection: Any = client.socket()
        if connection is None:
            return
        # Small messages must not wait for the acknowledgement of the one before.
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        waiting, descriptor, glance_at = select.poll(), connection.fileno(), 0.0
        try:
            while client.socket() and (self.connected or not self.closed):
                waiting.register(descriptor, select.POLLIN | (select.POLLOUT if client.want_write() else 0))
                decrypted = self._settings.tls and connection.pending()
                waiting.poll(0 if decrypted else 1000 * GLANCE_SECONDS)
                with self._lock:
                    client.loop_read()
                    if client.want_write():
                        client.loop_write()
                    if (now := time.monotonic()) >= glance_at:
                        glance_at = now + GLANCE_SECONDS
                        client.loop_misc()
                    due, self._due = self._due, []
                _call_each(due)
        finally:
            with self._lock:
                connection.close()

    def _new_client(self) -> Client:
        settings = self._settings
        client = Client(CallbackAPIVersion.VERSION2, self._client_id, reconnect_on_failure=False)
        client.max_inflight_messages_set(0)  # senders keep their own windows, so an alarm never waits in line here
        if settings.username:
            client.username_pw_set(settings.username, settings.password)
        if settings.tls:
            try:
                client.tls_set(settings.ca_file, settings.cert_file, settings.key_file)
            except (OSError, ValueError) as error:
                raise InputError(
                    f"The certificates for {settings.host} cannot be used ({error}): check them."
                ) from None
        if self._will:
            client.will_set(*self._will, qos=1, retain=True)
        client.on_connect = lambda _client, _data, _flags, reason, _: self._due.append(
            partial(self._on_connect, reason)
        )
        client.on_message = lambda _client, _data, message: self._on_message(message)
        client.on_subscribe = lambda _client, _data, mid, reasons, _: self._on_subscribed(mid, reasons)
        client.on_receipt = self._on_receipt
        return client

    def _subscribe(self, topic_filters: list[str]) -> None:
        if topic_filters:
            self._subscribing[self._client.subscribe([(each, 1) for each in topic_filters])[1]] = topic_filters

    def _on_connect(self, reason: Any) -> None:
        if reason.is_failure:
            self._on_loss(
                say("the broker {host} refused the login ({detail})", host=self._settings.host, detail=str(reason))
            )
            return
        with self._lock:
            if self.closed:
                return
            self.connected, self.problem, self._was_accepted = True, None, True
            self._subscribe(list(self._filters))
        log.info("Connected to the broker at %s", self._settings.host)
        _call_each(self._watchers, True)

    def _on_loss(self, problem: Message | None) -> None:
        was_connected, self.connected = self.connected, False
        if problem and problem != self.problem:
            self.problem = problem
            log.warning("Broker: %s", problem.render())
        if was_connected:
            _call_each(self._watchers, False)

    def _on_subscribed(self, mid: int, reasons: list[Any]) -> None:
        for topic_filter, reason in zip(self._subscribing.pop(mid, ()), reasons, strict=False):
            if reason.is_failure and topic_filter not in self.refused_topics:
                self.refused_topics.add(topic_filter)
                log.warning("Broker: %s does not let us read %s", self._settings.host, topic_filter)

    def _on_message(self, message: "MQTTMessage") -> None:
        if len(message.payload) <= MAX_PAYLOAD_BYTES:
            for handlers in self._handlers.iter_match(topic := message.topic):
                self._due += [partial(handler, topic, message.payload, bool(message.retain)) for handler in handlers]

    def _on_receipt(self, mid: int) -> None:
        if receipt := self._receipts.pop(mid, None):
            self._due.append(receipt)


def _call_each(callbacks: list[Any], *arguments: object) -> None:
    for callback in list(callbacks):
        try:
            callback(*arguments)
        except Exception:
            log.exception("An MQTT handler failed")
