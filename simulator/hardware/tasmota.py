"""A Tasmota relay, with PulseTime and PowerOnState as its firmware treats them."""

from typing import Any

from simulator.hardware.wifi import WifiRelay

INVERTED_PULSE = 5
WORDS = {"ON": True, "1": True, "OFF": False, "0": False}
RETRY_SECONDS = range(10, 121, 10)  # the firmware's, for `retry_seconds`
BOOT_LOOP_SECONDS, BOOTS_UNTIL_PINS_CLEARED = 10, 4  # beyond SetOption36


class SimulatedTasmota(WifiRelay):
    """With `locked` it answers for its settings, but keeps them as they are.

    With `query_cancels_timer` it is the firmware of 2018 to 2021. `interlock` holds the channels of one group.
    """

    presence = ("tele/{}/LWT", "Online", "Offline")
    locked = query_cancels_timer = pins_cleared = False
    celsius = 45.0
    interlock: tuple[int, ...] = ()
    _quick_boots = 0

    def factory_settings(self) -> None:
        self.settings = {"PowerOnState": 3, "SetOption36": 1, "SetOption42": 90, "SetOption65": 0}
        self.settings |= {f"PulseTime{index + 1}": 0 for index in range(len(self.relays))}

    def overload(self) -> None:
        """`MaxPower` has been passed, and its own retries are used up."""
        self.publish(f"stat/{self.topic}/WARNING", {"MaxPowerReached": round(1.5 * self.relays[0].watts)})
        self._cut_all()

    def overheat(self) -> None:
        """It says nothing but that it is off."""
        self.celsius = self.settings["SetOption42"] + 1
        self._cut_all()

    def power_cycle(self, reset_settings: bool = False, unnoticed: bool = False) -> None:
        self._quick_boots = self._quick_boots + 1 if self.now() - self.booted_at < BOOT_LOOP_SECONDS else 0
        if (offset := self.settings["SetOption36"]) and self._quick_boots >= offset + BOOTS_UNTIL_PINS_CLEARED:
            self.pins_cleared = True  # it goes on answering for a pin that has no relay
        super().power_cycle(reset_settings, unnoticed)

    def joined(self) -> None:
        if self.now() - self.booted_at < BOOT_LOOP_SECONDS:
            for index in range(len(self.relays)):
                self.announce(index)

    def command_filter(self) -> str:
        return f"cmnd/{self.topic}/#"

    def set(self, index: int, on: bool) -> None:
        for other in self.interlock if on and index + 1 in self.interlock else ():
            if other != index + 1 and self.relays[other - 1].on:
                self.press(False, other - 1)
        timed = on != (self.settings["PowerOnState"] == INVERTED_PULSE)
        self.relays[index].set(on, self._pulse_seconds(index) if timed else None)

    def boot(self, index: int) -> None:
        was_on = self.relays[index].on
        self.set(index, {1: True, 2: not was_on, 3: was_on, 4: True}.get(self.settings["PowerOnState"], False))

    def announce(self, index: int) -> None:
        name, state = self._power(index)
        self._result({name: state})
        self.publish(f"stat/{self.topic}/{name}", state)

    def obey(self, topic: str, payload: str) -> None:
        command = topic.rpartition("/")[2].lower()
        name = command.rstrip("0123456789")
        index = int(command.removeprefix(name) or 1) - 1
        if name == "power" and index < len(self.relays):
            if payload.upper() in WORDS:
                self.set(index, WORDS[payload.upper()])
            elif self.query_cancels_timer:
                self.relays[index].set(self.relays[index].on)
            self.announce(index)
        elif name == "pulsetime" and index < len(self.relays):
            self._pulse_time(index, payload)
        elif command == "poweronstate":
            self._result({"PowerOnState": self._setting("PowerOnState", payload)})
        elif command == "setoption65":
            self._result({"SetOption65": "ON" if self._setting("SetOption65", payload) else "OFF"})
        elif command in ("setoption36", "setoption42"):
            self._result({f"SetOption{index + 1}": self._setting(f"SetOption{index + 1}", payload)})
        elif command == "interlock":
            self._result({"Interlock": "ON" if self.interlock else "OFF", "Groups": ",".join(map(str, self.interlock))})
        elif command == "status" and payload in ("10", "11"):
            self.publish(f"stat/{self.topic}/STATUS{payload}", self._sensors() if payload == "10" else self._status())
        else:
            self._result({"Command": "Unknown"})

    def _power(self, index: int) -> tuple[str, str]:
        return f"POWER{index + 1}" if len(self.relays) > 1 else "POWER", "ON" if self.relays[index].on else "OFF"

    def _sensors(self) -> dict[str, Any]:
        watts = [relay.watts for relay in self.relays]
        meter = {"ENERGY": {"Power": watts if len(watts) > 1 else watts[0]}} if self.metered else {}
        return {"StatusSNS": {} if self.pins_cleared else {"ANALOG": {"Temperature": self.celsius}, **meter}}

    def _status(self) -> dict[str, Any]:
        states = dict(map(self._power, range(len(self.relays))))
        return {"StatusSTS": {"UptimeSec": int(self.now() - self.booted_at), **states}}

    def _cut_all(self) -> None:
        for index, relay in enumerate(self.relays):
            relay.set(False)
            self.announce(index)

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
