"""Tasmota. With `PowerOnState 5` its PulseTime is inverted: every OFF starts a timer that ends in ON."""

import math
from typing import Any

from gateway.config.devices import Relay
from gateway.devices.parsing import dig, number, parse
from gateway.devices.relays.behind_broker import BrokerRelay

STARTS_OFF, INVERTED_PULSE = 0, 5  # values of PowerOnState
STATES = {"ON": True, "OFF": False}


def pulse_time(seconds: float) -> int:
    """Up to 111 it counts tenths of a second; from 112 it is seconds plus 100."""
    return max(1, math.ceil(seconds * 10)) if seconds <= 11.1 else min(math.ceil(seconds) + 100, 64900)


class RelayDriver(BrokerRelay):
    """Settings live in flash, so each is read first and written only if it is wrong."""

    one_wiring = True
    _has_meter = True

    @classmethod
    def topics(cls, relay: Relay) -> tuple[list[str], list[str]]:
        return [f"cmnd/{relay.topic}/#"], [f"stat/{relay.topic}/#", f"tele/{relay.topic}/#"]

    def listen(self) -> None:
        # On a normally-closed contact the ordinary PulseTime is the dead-man: it releases the relay.
        self._wanted_mode = STARTS_OFF if self.relay.normally_closed else INVERTED_PULSE
        self._wanted_pulse = pulse_time(self.load.lease_seconds or 0)
        self._pulse_name = f"PulseTime{self.channel}"
        self._power_name = f"POWER{self.relay.channel or ''}"
        self.forget_settings()
        self.hear(f"stat/{self.relay.topic}/+", self._on_result)
        self.hear(f"stat/{self.relay.topic}/{self._power_name}", lambda payload: self._on_power(parse(payload)))
        self.hear(f"tele/{self.relay.topic}/LWT", lambda payload: self.reachable(payload != b"Offline"))

    def forget_settings(self) -> None:
        self._mode: float | None = None
        self._pulse: float | None = None
        self._written: set[str] = set()

    def ask_settings(self) -> None:
        self._has_meter = True
        for name in ("PowerOnState", self._pulse_name, "SetOption65"):
            self._command(name)

    def ask_state(self) -> None:
        self._ask_watts()
        self._command(self._power_name)

    def send(self, closed: bool, lease_seconds: float | None) -> None:
        if lease_seconds is None:
            self._ask_watts()
        elif (pulse := pulse_time(lease_seconds)) != self._wanted_pulse:
            # Should this be lost, the verified timer still ends the rest.
            self._wanted_pulse, self._pulse = pulse, None
            self.expect_settings()
            self._command(self._pulse_name, str(pulse))
        self._command(self._power_name, "ON" if closed else "OFF")

    @property
    def timer_verified(self) -> bool:
        return self._mode == self._wanted_mode and self._pulse == self._wanted_pulse

    def _command(self, name: str, payload: str = "") -> None:
        self.link.send(f"cmnd/{self.relay.topic}/{name}", payload)

    def _ask_watts(self) -> None:
        if self.metered and self._has_meter:
            self._command("Status", "10")

    def _write(self, name: str, value: int) -> None:
        """Once for each reading of the settings, so that a relay that will not keep one is not worn out."""
        if self.sets_timer and name not in self._written:
            self._written.add(name)
            self.expect_settings()
            self._command(name, str(value))

    def _on_result(self, payload: bytes) -> None:
        result = parse(payload)
        if not isinstance(result, dict):
            return
        if "StatusSNS" in result:
            self._on_meter(dig(result, "StatusSNS", "ENERGY", "Power"))
        if result.get("SetOption65") == "OFF":
            self._write("SetOption65", 1)  # or seven quick power cuts would erase the timer
        if "PowerOnState" in result or self._pulse_name in result:
            self._on_settings(result)
        plain = result.get("POWER") if self.channel == 1 else None
        if (word := result.get(f"POWER{self.channel}", plain)) is not None:
            self._on_power(word)
            if str(word) not in STATES:
                self.remark = "It has its own words for on and off: enter `Backlog StateText1 OFF; StateText2 ON`."

    def _on_power(self, word: Any) -> None:
        if str(word) in STATES:
            self.remark = ""
            self.heard_state(STATES[word])

    def _on_meter(self, power: Any) -> None:
        self._has_meter = power is not None
        if isinstance(power, list):
            power = power[self.channel - 1] if self.channel <= len(power) else None
        self.watts = number(power)

    def _on_settings(self, result: dict[str, Any]) -> None:
        if "PowerOnState" in result:
            self._mode = number(result["PowerOnState"])
        if self._pulse_name in result:
            self._pulse = number(dig(result, self._pulse_name, "Set"))
        # The mode comes first: under any other, a PulseTime would stop the aerator.
        if self._mode is not None and self._mode != self._wanted_mode:
            self._write("PowerOnState", self._wanted_mode)
        elif self._mode is not None and self._pulse is not None and self._pulse != self._wanted_pulse:
            self._write(self._pulse_name, self._wanted_pulse)
        self.review()
