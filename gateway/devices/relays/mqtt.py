"""Any relay that takes a command on one topic and gives its state on another. It has no timer."""

from gateway.config.devices import Relay
from gateway.devices.parsing import is_online, state_word
from gateway.devices.relays.behind_broker import BrokerRelay

REPEATS_AS_PROOF = 3


class RelayDriver(BrokerRelay):
    """It has to answer every command, unless an availability topic vouches for its last word, even a retained one.

    A dead Zigbee plug can stay `online` for hours. So a relay that is known to answer every command always has to.
    """

    needs = ("topic", "state_topic")
    has_timer = False
    _online = _repeat_unanswered = False
    _last_word: bool | None = None
    _repeats_answered = 0  # in a row: commands that changed nothing

    @classmethod
    def contact(cls, relay: Relay) -> str:
        return relay.payload_on

    @classmethod
    def topics(cls, relay: Relay) -> tuple[list[str], list[str]]:
        return [str(relay.topic)], [topic for topic in (relay.state_topic, relay.availability_topic) if topic]

    def listen(self) -> None:
        if str(self.relay.topic).startswith(f"{self.relay.state_topic}/set"):  # as Zigbee2MQTT names them
            self._repeats_answered = REPEATS_AS_PROOF
        availability = self.relay.availability_topic
        self.hear(str(self.relay.state_topic), self._on_state, also_retained=bool(availability))
        if availability:
            self.hear(availability, self._on_availability, also_retained=True)

    def forget_settings(self) -> None:
        if not self.link.connected:
            self._online = False
        if self._repeats_answered >= REPEATS_AS_PROOF:
            self._last_word = None

    def ask_settings(self) -> None:
        """It has none."""

    def ask_state(self) -> None:
        if self._online and self._last_word is not None:
            self.heard_state(self._last_word)

    def send(self, closed: bool, lease_seconds: float | None) -> None:
        self.link.send(str(self.relay.topic), self.relay.payload_on if closed else self.relay.payload_off)
        if closed == self._last_word and self._repeats_answered < REPEATS_AS_PROOF:
            if self._repeat_unanswered:
                self._repeats_answered = 0
            self._repeat_unanswered = True
            self.ask_state()

    @property
    def timer_verified(self) -> bool:
        return False

    def _on_availability(self, payload: bytes) -> None:
        self._online = is_online(payload)
        self.reachable(self._online)

    def _on_state(self, payload: bytes) -> None:
        states = {self.relay.state_on.lower(): True, self.relay.state_off.lower(): False}
        if (word := state_word(payload, self.relay.state_key)) in states:
            self._last_word = states[word]
            if self._repeat_unanswered:
                self._repeat_unanswered, self._repeats_answered = False, self._repeats_answered + 1
            if self._online or not self.relay.availability_topic:
                self.heard_state(states[word])
