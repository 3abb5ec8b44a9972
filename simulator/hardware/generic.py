"""A plain MQTT relay with no timer: ON or OFF on `<topic>/set`, answered on `<topic>` as Zigbee2MQTT does."""

from simulator.hardware.wifi import WifiRelay


class SimulatedMqttRelay(WifiRelay):
    """With `presence` set, a bridge vouches for it, and goes on doing so while it is `deaf`."""

    def factory_settings(self) -> None:
        """It has none."""

    def command_filter(self) -> str:
        return f"{self.topic}/set"

    def obey(self, topic: str, payload: str) -> None:
        if payload in ("ON", "OFF"):
            self.press(payload == "ON")

    def announce(self, index: int) -> None:
        self.publish(self.topic, {"state": "ON" if self.relays[index].on else "OFF"}, retain=True)
