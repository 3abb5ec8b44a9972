"""The flag that a feeder obeys. Like an aerator's rest, leave to feed is a lease."""

from math import inf

from gateway.core.message import say
from gateway.core.status import Feed
from gateway.outputs.mqtt.payloads import Payloads
from gateway.outputs.protocol import DaemonAccess
from gateway.system.broker_link import MqttLink

RENEW_SECONDS = 2 * 60


class FeedFlags:
    """It publishes only from the control loop, so a loop that has frozen renews nothing."""

    def __init__(self, daemon: DaemonAccess, link: MqttLink, payloads: Payloads) -> None:
        self._daemon, self._link, self._payloads = daemon, link, payloads
        self._renew_at = -inf

    def publish(self, feed: Feed) -> None:
        self._link.send(*self._payloads.feed(feed, self._daemon.clock.now().wall), retain=True)

    def connection_made(self) -> None:
        self._renew_at = -inf

    def tick(self) -> None:
        if (now := self._daemon.clock.now().monotonic) >= self._renew_at and self._link.connected:
            self._renew_at = now + RENEW_SECONDS
            for pond in self._daemon.status().ponds:
                self.publish(pond.feed)

    def close(self) -> None:
        for pond in self._daemon.config.ponds:
            self.publish(Feed(pond.name, "unknown", None, say("Hold the feed while oxygen is unknown.")))
