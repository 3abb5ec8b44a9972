"""Home Assistant's MQTT discovery. Everything is retained, and sent again after a reconnect or its restart."""

import math

import msgspec

from gateway.core.actions import Action
from gateway.core.alarms import Alarm
from gateway.core.forecast import Forecast
from gateway.core.status import AeratorStatus, Feed
from gateway.outputs.home_assistant import discovery
from gateway.outputs.protocol import DaemonAccess
from gateway.store.saved import Saved
from gateway.system.broker_link import MqttLink

BIRTH_TOPIC = "homeassistant/status"
REVIEW_SECONDS = 60  # a verdict can also change by itself, as when a forecast grows old
GAP_SECONDS = 2


class Announced(msgspec.Struct):
    """Kept, so that what leaves the configuration also leaves Home Assistant and the broker."""

    summary_topic: str
    platforms: dict[str, str]


ANNOUNCED = Saved("home_assistant", dict[str, Announced])


class HomeAssistant:
    def __init__(self, daemon: DaemonAccess, link: MqttLink) -> None:
        self._daemon, self._link = daemon, link
        self._enabled = bool(daemon.config.mqtt and daemon.config.mqtt.home_assistant)
        self._must_announce = True
        self._has_changed = False
        self._summarised_at = -math.inf
        self._sent: dict[str, bytes] = {}
        self._announced: dict[str, Announced] = {}
        self._take_saved(daemon.store.load(ANNOUNCED, self._take_saved) or {})
        if self._enabled:
            link.watch(lambda _connected: self._announce_soon())
            link.subscribe(BIRTH_TOPIC, lambda *_: self._announce_soon())

    def handle(self, action: Action) -> None:
        self._has_changed |= isinstance(action, Alarm | AeratorStatus | Forecast | Feed)

    def tick(self) -> None:
        link, now = self._link, self._daemon.clock.now().monotonic
        if not link.connected:
            return
        if self._must_announce:
            self._must_announce, self._sent, self._summarised_at = False, {}, -math.inf
            self._announce(link)
        if self._enabled and now - self._summarised_at >= (GAP_SECONDS if self._has_changed else REVIEW_SECONDS):
            self._has_changed, self._summarised_at = False, now
            self._summarise(link)

    def close(self) -> None:
        """The status topic turns every entity unavailable."""

    def _take_saved(self, announced: dict[str, Announced]) -> None:
        self._announced, self._must_announce = self._announced | announced, True

    def _announce_soon(self) -> None:
        self._must_announce = True

    def _announce(self, link: MqttLink) -> None:
        before, now = dict(self._announced), {}
        for summary_topic, device in (
            discovery.devices(self._daemon.config, self._daemon.traits) if self._enabled else ()
        ):
            topic = f"homeassistant/device/{device['device']['identifiers'][0]}/config"
            components = device["components"]
            now[topic] = Announced(summary_topic, {key: each["platform"] for key, each in components.items()})
            earlier = before.pop(topic, now[topic]).platforms
            # An entity is removed by sending it once with nothing but its platform.
            if gone := {key: {"platform": platform} for key, platform in earlier.items() if key not in components}:
                link.send(topic, msgspec.json.encode(device | {"components": components | gone}), retain=True)
            link.send(topic, msgspec.json.encode(device), retain=True)
        for topic, announced in before.items():
            link.send(topic, b"", retain=True)
            link.send(announced.summary_topic, b"", retain=True)
        if now != self._announced:
            self._announced = now
            self._daemon.store.save(ANNOUNCED, now)

    def _summarise(self, link: MqttLink) -> None:
        config, status = self._daemon.config, self._daemon.status()
        translate = config.farm.translator()
        farm = {"level": status.level, "headline": status.headline.render(translate)}
        summaries: dict[str | None, discovery.Json] = {None: farm | discovery.alarm_summary(status.alarms, translate)}
        summaries |= {pond.name: discovery.pond_summary(pond, config.farm.zone, translate) for pond in status.ponds}
        for pond, summary in summaries.items():
            topic, payload = discovery.summary_topic(config, pond), msgspec.json.encode(summary)
            if payload != self._sent.get(topic) and link.send(topic, payload, retain=True):
                self._sent[topic] = payload
