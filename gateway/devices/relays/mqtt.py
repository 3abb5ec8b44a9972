"""Any relay that takes a command on one topic and gives its state on another. It has no timer."""

from gateway.config.devices import Relay
from gateway.devices.parsing import WORDS, state_word
from gateway.devices.relays.behind_broker import BrokerRelay


class RelayDriver(BrokerRelay):
    """It has to answer every command, unless an availability topic vouches for its last word, even a retained one."""

    needs = ("topic", "state_topic")
    has_timer = False
    _online = False
    _last_word: bool | None = None

    @classmethod
    def contact(cls, relay: Relay) -> str:
        return relay.payload_on

    @classmethod
    def topics(cls, relay: Relay) -> tuple[list[str], list[str]]:
        return [str(relay.topic)], [topic for topic in (relay.state_topic, relay.availability_topic) if topic]

    def listen(self) -> None:
        availability = self.relay.availability_topic
        self.hear(str(self.relay.state_topic), self._on_state, also_retained=bool(availability))
        if availability:
            self.hear(availability, self._on_availability, also_retained=True)

    def forget_settings(self) -> None:
        if not self.link.connected:
            self._online = False

    def ask_settings(self) -> None:
        """It has none."""

    def ask_state(self) -> None:
        if self._online and self._last_word is not None:
            self.heard_state(self._last_word)

    def send(self, closed: bool, lease_seconds: float | None) -> None:
        self.link.send(str(self.relay.topic), self.relay.payload_on if closed else self.relay.payload_off)
        if closed == self._last_word:
            self.ask_state()

    @property
    def timer_verified(self) -> bool:
        return False

    def _on_availability(self, payload: bytes) -> None:
        self._online = WORDS.get(state_word(payload, "state"), False)
        self.reachable(self._online)

    def _on_state(self, payload: bytes) -> None:
        states = {self.relay.state_on.lower(): True, self.relay.state_off.lower(): False}
        if (word := state_word(payload, self.relay.state_key)) in states:
            self._last_word = states[word]
            if self._online or not self.relay.availability_topic:
                self.heard_state(states[word])
