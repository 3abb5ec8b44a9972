"""Home Assistant's MQTT discovery. Everything is retained, and sent again after a reconnect or its restart."""

import math
from contextlib import suppress
from typing import TYPE_CHECKING

import msgspec

from gateway.core.forecast import Forecast
from gateway.core.status import AeratorStatus, Alarm
from gateway.locale.languages import translator
from gateway.outputs import tonight
from gateway.outputs.home_assistant import discovery

if TYPE_CHECKING:
    from gateway.outputs.protocol import Guard, News
    from gateway.system.broker_link import MqttLink

BIRTH_TOPIC = "homeassistant/status"
STORE_KEY = "home_assistant"
REVIEW_SECONDS = 60  # a verdict can also change without news, as when a forecast grows old
GAP_SECONDS = 2


class Announced(msgspec.Struct):
    """Kept, so that what leaves the configuration also leaves Home Assistant and the broker."""

    summary_topic: str
    platforms: dict[str, str]


class HomeAssistant:
    def __init__(self, guard: "Guard") -> None:
        self._guard = guard
        self._enabled = bool(guard.config.mqtt and guard.config.mqtt.home_assistant)
        self._must_announce = True
        self._has_news = False
        self._summarised_at = -math.inf
        self._sent: dict[str, bytes] = {}
        self._announced: dict[str, Announced] = {}
        with suppress(msgspec.DecodeError):
            self._announced = msgspec.json.decode(guard.store.recall(STORE_KEY) or b"{}", type=dict[str, Announced])
        if guard.link and self._enabled:
            guard.link.watch(lambda _connected: self._announce_soon())
            guard.link.subscribe(BIRTH_TOPIC, lambda *_: self._announce_soon())

    def tell(self, news: "News") -> None:
        self._has_news |= isinstance(news, Alarm | AeratorStatus | Forecast)

    def tick(self) -> None:
        link, now = self._guard.link, self._guard.clock.now().monotonic
        if not (link and link.connected):
            return
        if self._must_announce:
            self._must_announce, self._sent, self._summarised_at = False, {}, -math.inf
            self._announce(link)
        if self._enabled and now - self._summarised_at >= (GAP_SECONDS if self._has_news else REVIEW_SECONDS):
            self._has_news, self._summarised_at = False, now
            self._summarise(link)

    def close(self) -> None:
        """The status topic turns every entity unavailable."""

    def _announce_soon(self) -> None:
        self._must_announce = True

    def _announce(self, link: "MqttLink") -> None:
        before, now = dict(self._announced), {}
        for summary_topic, device in discovery.devices(self._guard.config, self._guard.traits) if self._enabled else ():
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
            self._guard.store.remember(STORE_KEY, msgspec.json.encode(now))

    def _summarise(self, link: "MqttLink") -> None:
        config, status = self._guard.config, self._guard.status()
        translate, verdicts = translator(config.farm.language), tonight.verdicts(config, status)
        level, headline, _ = tonight.farm_verdict(config, status, verdicts)
        farm = {"level": level, "headline": headline.render(translate)}
        summaries: dict[str | None, discovery.Json] = {None: farm | discovery.alarm_summary(status.alarms, translate)}
        summaries |= {verdict.pond.name: discovery.pond_summary(verdict, translate) for verdict in verdicts}
        for pond, summary in summaries.items():
            topic, payload = discovery.summary_topic(config, pond), msgspec.json.encode(summary)
            if payload != self._sent.get(topic) and link.send(topic, payload, retain=True):
                self._sent[topic] = payload
