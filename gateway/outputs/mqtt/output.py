"""Puts the guard's news on its topics. After an outage alarms go first, then the present state, then the backlog."""

import threading

from gateway.core.actions import Reply, Sample
from gateway.core.forecast import Forecast
from gateway.core.status import AeratorStatus, Alarm
from gateway.outputs.mqtt.alarms import AlarmOutbox
from gateway.outputs.mqtt.commands import Orders
from gateway.outputs.mqtt.payloads import Payloads
from gateway.outputs.mqtt.readings import Readings
from gateway.outputs.protocol import Guard, News
from gateway.store.writer import Row
from gateway.system.broker_link import MqttLink


class Publisher:
    def __init__(self, guard: Guard, link: MqttLink) -> None:
        self._guard, self._link = guard, link
        self._payloads = payloads = Payloads(guard.config)
        self._alarms = AlarmOutbox(guard.store, link)
        self._readings = Readings(guard, link, payloads)
        self._retained: dict[str, bytes] = {}
        self._lock = threading.Lock()  # so that a repeat after a reconnect cannot overtake newer state
        self._caught_up = False
        Orders(guard, link, payloads)
        link.watch(self._connection_changed)

    def reading(self, sample: Sample, row: Row) -> None:
        self._readings.publish(sample, row)

    def tell(self, news: News) -> None:
        wall = self._guard.clock.now().wall
        match news:
            case Alarm():
                with self._lock:
                    self._alarms.post(*self._payloads.alarm(news, wall))
            case AeratorStatus():
                self._retain(*self._payloads.aerator(news, wall))
            case Forecast():
                self._retain(*self._payloads.forecast(news))
            case Reply() if news.command.source == "mqtt":
                self._link.send(*self._payloads.reply(news))

    def tick(self) -> None:
        self._alarms.flush()
        if self._caught_up and not self._alarms.waiting_topics():
            self._readings.catch_up()

    def close(self) -> None:
        self._alarms.flush()

    def _retain(self, topic: str, payload: bytes) -> None:
        with self._lock:
            self._retained[topic] = payload
            self._link.send(topic, payload, retain=True)

    def _connection_changed(self, connected: bool) -> None:
        self._caught_up = False
        if not connected:
            self._alarms.connection_lost()
            self._readings.connection_lost()
            return
        with self._lock:
            # A broker that has restarted may have forgotten what was retained.
            waiting, status = self._alarms.waiting_topics(), self._guard.status()
            self._alarms.flush()
            standing = dict(self._payloads.alarm(alarm, status.time) for alarm in status.alarms if alarm.active)
            for topic, payload in (standing | self._retained).items():
                if topic not in waiting:
                    self._link.send(topic, payload, retain=True)
        self._readings.connection_made()
        self._caught_up = True
