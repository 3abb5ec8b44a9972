"""Any relay that takes a command on one topic and answers on another. It has no timer."""

from gateway.devices.payloads import state_word
from gateway.devices.relays.over_mqtt import MqttRelay


class GenericRelay(MqttRelay):
    has_timer = False

    def listen(self) -> None:
        self.hear(str(self.relay.state_topic), self._on_state)

    def forget_settings(self) -> None:
        """It has none."""

    def ask_settings(self) -> None:
        """It has none."""

    def ask_state(self) -> None:
        """There is no common way to ask; its state is known from its answer to the first command."""

    def send(self, closed: bool, lease_seconds: float | None) -> None:
        self.link.send(str(self.relay.topic), self.relay.payload_on if closed else self.relay.payload_off)

    @property
    def timer_verified(self) -> bool:
        return False

    def _on_state(self, payload: bytes) -> None:
        states = {self.relay.state_on.lower(): True, self.relay.state_off.lower(): False}
        if (word := state_word(payload, self.relay.state_key)) in states:
            self.heard_state(states[word])
