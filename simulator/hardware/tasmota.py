"""A Tasmota relay, with PulseTime and PowerOnState as its firmware treats them."""

from typing import Any

from simulator.hardware.wifi import WifiRelay

INVERTED_PULSE = 5
WORDS = {"ON": True, "1": True, "OFF": False, "0": False}


class SimulatedTasmota(WifiRelay):
    """With `locked` it answers for its settings, but keeps them as they are."""

    presence = ("tele/{}/LWT", "Online", "Offline")
    locked = False

    def factory_settings(self) -> None:
        self.settings = {"PowerOnState": 3, "SetOption65": 0}
        self.settings |= {f"PulseTime{index + 1}": 0 for index in range(len(self.relays))}

    def command_filter(self) -> str:
        return f"cmnd/{self.topic}/#"

    def set(self, index: int, on: bool) -> None:
        timed = on != (self.settings["PowerOnState"] == INVERTED_PULSE)
        self.relays[index].set(on, self._pulse_seconds(index) if timed else None)

    def boot(self, index: int) -> None:
        was_on = self.relays[index].on
        self.set(index, {1: True, 2: not was_on, 3: was_on, 4: True}.get(self.settings["PowerOnState"], False))

    def announce(self, index: int) -> None:
        name = f"POWER{index + 1}" if len(self.relays) > 1 else "POWER"
        state = "ON" if self.relays[index].on else "OFF"
        self._result({name: state})
        self.publish(f"stat/{self.topic}/{name}", state)

    def obey(self, topic: str, payload: str) -> None:
        command = topic.rpartition("/")[2].lower()
        name = command.rstrip("0123456789")
        index = int(command.removeprefix(name) or 1) - 1
        if name == "power" and index < len(self.relays):
            if payload.upper() in WORDS:
                self.set(index, WORDS[payload.upper()])
            self.announce(index)
        elif name == "pulsetime" and index < len(self.relays):
            self._pulse_time(index, payload)
        elif command == "poweronstate":
            self._result({"PowerOnState": self._setting("PowerOnState", payload)})
        elif command == "setoption65":
            self._result({"SetOption65": "ON" if self._setting("SetOption65", payload) else "OFF"})
        elif command == "status" and payload == "10":
            watts = [relay.watts for relay in self.relays]
            sensors = {"ENERGY": {"Power": watts if len(watts) > 1 else watts[0]}} if self.metered else {}
            self.publish(f"stat/{self.topic}/STATUS10", {"StatusSNS": sensors})
        else:
            self._result({"Command": "Unknown"})

    def _pulse_time(self, index: int, payload: str) -> None:
        name, relay = f"PulseTime{index + 1}", self.relays[index]
        pulse = self._setting(name, payload)
        if payload and not self.locked:  # setting it also starts it
            seconds, _ = self._pulse_seconds(index), relay.on
            relay.timer = (self.now() + seconds, self.settings["PowerOnState"] == INVERTED_PULSE) if seconds else None
        left = max(0.0, timer[0] - self.now()) if (timer := relay.timer) else 0
        self._result({name: {"Set": pulse, "Remaining": round(left + 100 if left > 11.1 else left * 10)}})

    def _pulse_seconds(self, index: int) -> float | None:
        pulse = self.settings[f"PulseTime{index + 1}"]
        return (pulse - 100 if pulse > 111 else pulse / 10) or None

    def _setting(self, name: str, payload: str) -> int:
        if payload.isdecimal() and not self.locked:
            self.settings[name] = int(payload)
            self.flash_writes += 1
        return self.settings[name]

    def _result(self, result: dict[str, Any]) -> None:
        self.publish(f"stat/{self.topic}/RESULT", result)
