"""The MQTT output. After an outage the alarms go first, then the present state, then the missed readings."""

import threading

from gateway.core.actions import Action, Reply, Sample
from gateway.core.alarms import Alarm
from gateway.core.forecast import Forecast
from gateway.core.status import AeratorStatus, Feed
from gateway.outputs.mqtt.alarms import AlarmOutbox
from gateway.outputs.mqtt.commands import Commands
from gateway.outputs.mqtt.feed import FeedFlags
from gateway.outputs.mqtt.payloads import Payloads
from gateway.outputs.mqtt.readings import Readings
from gateway.outputs.protocol import DaemonAccess
from gateway.system.broker_link import MqttLink


class Mqtt:
    def __init__(self, daemon: DaemonAccess, link: MqttLink) -> None:
        self._daemon, self._link = daemon, link
        self._payloads = payloads = Payloads(daemon.config)
        self._alarms = AlarmOutbox(daemon.store, link)
        self._readings = Readings(daemon, link, payloads)
        self._feed = FeedFlags(daemon, link, payloads)
        self._retained: dict[str, bytes] = {}
        self._lock = threading.Lock()  # so that a repeat after a reconnect cannot overtake newer state
        self._caught_up = False
        daemon.store.tracks_unsent = True
        Commands(daemon, link, payloads)
        link.watch(self._connection_changed)

    def handle(self, action: Action) -> None:
        wall = self._daemon.clock.now().wall
        match action:
            case Sample():
                self._readings.publish(action, self._daemon.store.latest_row)
            case Alarm():
                with self._lock:
                    self._alarms.add(*self._payloads.alarm(action, wall))
            case AeratorStatus():
                self._retain(*self._payloads.aerator(action, wall))
            case Forecast():
                self._retain(*self._payloads.forecast(action))
            case Feed():
                self._feed.publish(action)
            case Reply() if action.command.source == "mqtt":
                self._link.send(*self._payloads.reply(action))

    def tick(self) -> None:
        self._alarms.flush()
        self._feed.tick()
        if self._caught_up and not self._alarms.waiting_topics():
            self._readings.catch_up()

    def close(self) -> None:
        self._alarms.flush()
        self._feed.close()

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
            waiting, status = self._alarms.waiting_topics(), self._daemon.status()
            self._alarms.flush()
            standing = dict(self._payloads.alarm(alarm, status.time) for alarm in status.alarms if alarm.active)
            for topic, payload in (standing | self._retained).items():
                if topic not in waiting:
                    self._link.send(topic, payload, retain=True)
        self._feed.connection_made()
        self._readings.connection_made()
        self._caught_up = True
