"""Tasmota. With `PowerOnState 5` its PulseTime is inverted: every OFF starts a timer that ends in ON."""

import math
from typing import Any

from gateway.config.devices import Relay
from gateway.devices.parsing import dig, number, parse
from gateway.devices.relays.behind_broker import BrokerRelay

STARTS_OFF, INVERTED_PULSE = 0, 5  # values of PowerOnState
STATES = {"ON": True, "OFF": False}
# Without these, a few quick power cuts erase its settings (65) or the setup of its pins (36).
FLICKER_PROOF = {"SetOption65": (1, "ON"), "SetOption36": (0, "0")}  # what is written, and what is then read
OVERHEAT_LIMIT, USUAL_OVERHEAT_CELSIUS, OVERHEAT_MARGIN = "SetOption42", 90, 3
UPTIME_SLACK_SECONDS = 2

PINS_LOST = "its pin setup may have been erased. Enter its template again, and reload pondcast."
OWN_WORDS = "It has its own words for on and off: enter `Backlog StateText1 OFF; StateText2 ON`."
TRIPPED = "It cut the power to protect itself or the aerator: find the cause, then switch it on with its button."
INTERLOCKED = "It lets only one of its aerators be switched at a time: enter `Interlock 0`."
TIMER_STOPPED = "It is off, and its timer is not running: start the daemon, or the aerator will stay off."


def pulse_time(seconds: float) -> int:
    """Up to 111 it counts tenths of a second; from 112 it is seconds plus 100."""
    return max(1, math.ceil(seconds * 10)) if seconds <= 11.1 else min(math.ceil(seconds) + 100, 64900)


class RelayDriver(BrokerRelay):
    """Settings live in flash, so each is read first and written only if it is wrong."""

    one_wiring = True
    _has_meter = _had_meter = _hot = _overloaded = _timer_idle = False
    _overheat_celsius: float = USUAL_OVERHEAT_CELSIUS
    _sent: bool | None = None  # and not yet confirmed
    _heard_at = math.inf

    @classmethod
    def topics(cls, relay: Relay) -> tuple[list[str], list[str]]:
        return [f"cmnd/{relay.topic}/#"], [f"stat/{relay.topic}/#", f"tele/{relay.topic}/#"]

    def listen(self) -> None:
        # On a normally-closed contact the ordinary PulseTime is the dead-man: it releases the relay.
        self._wanted_mode = STARTS_OFF if self.relay.normally_closed else INVERTED_PULSE
        self._wanted_pulse = pulse_time(self.load.lease_seconds or 0)
        self._pulse_name = f"PulseTime{self.channel}"
        self._power_name = f"POWER{self.relay.channel or ''}"
        self._neighbours = {self.channel_of(each) for each in self.load.on_device} - {self.channel}
        self._interlocked: set[int] = set()
        self._closed_channels: dict[int, bool] = {}
        self.forget_settings()
        self.hear(f"stat/{self.relay.topic}/+", self._on_result)
        self.hear(f"stat/{self.relay.topic}/{self._power_name}", lambda payload: self._on_power(parse(payload)))
        self.hear(f"tele/{self.relay.topic}/LWT", lambda payload: self.reachable(payload != b"Offline"))

    def forget_settings(self) -> None:
        self._mode: float | None = None
        self._pulse: float | None = None
        self._written: set[str] = set()

    def ask_settings(self) -> None:
        if self._neighbours:
            self._command("Interlock")
        for name in (OVERHEAT_LIMIT, *FLICKER_PROOF, "PowerOnState", self._pulse_name):
            self._command(name)

    def ask_state(self) -> None:
        # A bare `Power` would do, but on firmware of 2018 to 2021 it cancels the timer.
        self._command("Status", "10")
        self._command("Status", "11")

    def is_blocked(self, closed: bool) -> bool:
        """Interlocked aerators would stop each other, in turns, all night."""
        return closed and not self.closed and any(self._closed_channels.get(each) for each in self._interlocked)

    def send(self, closed: bool, lease_seconds: float | None) -> None:
        if lease_seconds is None:
            if self.metered and self._had_meter:
                self._command("Status", "10")
        elif (pulse := pulse_time(lease_seconds)) != self._wanted_pulse:
            # Should this be lost, the verified timer still ends the rest.
            self._wanted_pulse, self._pulse = pulse, None
            self.expect_settings()
            self._command(self._pulse_name, str(pulse))
        self._sent, self._overloaded = closed, False
        self._command(self._power_name, "ON" if closed else "OFF")

    @property
    def timer_verified(self) -> bool:
        return self._mode == self._wanted_mode and self._pulse == self._wanted_pulse

    def _command(self, name: str, payload: str = "") -> None:
        self.link.send(f"cmnd/{self.relay.topic}/{name}", payload)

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
            self._on_sensors(result["StatusSNS"])
        elif isinstance(status := result.get("StatusSTS"), dict):
            self._on_status(status)
        elif result.keys() & {"MaxPowerReached", f"MaxPowerReached{self.channel}", "MaxEnergyReached"}:
            self._overloaded = True
        elif (word := self._own_word(result)) is not None:
            self._on_power(word)
        else:
            self._on_settings(result)

    def _own_word(self, result: dict[str, Any]) -> Any:
        for channel in self._neighbours:
            if (word := result.get(f"POWER{channel}")) is not None:
                self._closed_channels[channel] = word == "ON"
        return result.get(f"POWER{self.channel}", result.get("POWER") if self.channel == 1 else None)

    def _on_power(self, word: Any) -> None:
        closed = STATES.get(str(word))
        if closed is None:
            self.ask_state()
        elif closed == self.relay.normally_closed and closed not in (self.closed, self._sent):
            # Before a stop that we did not ask for is reported, its status shows whether it tripped or restarted.
            self.await_answer()
            self.ask_state()
        else:
            self._take_state(closed)

    def _on_status(self, status: dict[str, Any]) -> None:
        if (word := self._own_word(status)) is None:
            self.heard_nonsense(f"It has no relay {self.channel}: check `channel`, or else {PINS_LOST}")
            return
        closed, uptime = STATES.get(str(word)), number(status.get("UptimeSec"))
        if uptime is not None and self.clock.now().monotonic - uptime > self._heard_at - UPTIME_SLACK_SECONDS:
            self.rebooted = True
        if self.closed and closed is False and self._sent is not False and not self.relay.normally_closed:
            self.tripped = self._overloaded or self._hot
        self._take_state(closed)

    def _take_state(self, closed: bool | None) -> None:
        if closed is None:
            self.heard_nonsense(OWN_WORDS)
        elif self.metered and self._had_meter and not self._has_meter:
            # It then answers for a pin that may not be the relay's.
            self.heard_nonsense(f"Its power meter has vanished: {PINS_LOST}")
        else:
            self._heard_at = self.clock.now().monotonic
            self._sent = None if closed == self._sent else self._sent
            self._remark(closed)
            self.heard_state(closed)

    def _remark(self, closed: bool | None) -> None:
        resting = closed == self.relay.normally_closed
        if resting and self.tripped:
            self.remark = TRIPPED
        elif self._interlocked:
            self.remark = INTERLOCKED
        else:
            idle = self.load.read_only and resting and self.timer_verified and self._timer_idle
            self.remark = TIMER_STOPPED if idle else ""

    def _on_sensors(self, sensors: Any) -> None:
        power = dig(sensors, "ENERGY", "Power")
        self._has_meter = power is not None
        self._had_meter |= self._has_meter
        if isinstance(power, list):
            power = power[self.channel - 1] if self.channel <= len(power) else None
        self.watts = number(power)
        # The processor's own temperature is no reason for it to switch off.
        parts = [part for name, part in sensors.items() if name != "ESP32"] if isinstance(sensors, dict) else []
        hottest = max((number(dig(part, "Temperature")) or 0 for part in parts), default=0)
        celsius = (hottest - 32) / 1.8 if dig(sensors, "TempUnit") == "F" else hottest
        self._hot = celsius >= self._overheat_celsius - OVERHEAT_MARGIN

    def _on_settings(self, result: dict[str, Any]) -> None:
        for name, (value, word) in FLICKER_PROOF.items():
            if str(result.get(name, word)) != word:
                self._write(name, value)
        self._overheat_celsius = number(result.get(OVERHEAT_LIMIT)) or self._overheat_celsius
        if "Interlock" in result:
            groups = [group.split(",") for group in str(result.get("Groups")).split() if result["Interlock"] == "ON"]
            own = [channel for group in groups if str(self.channel) in group for channel in group]
            self._interlocked = {channel for channel in self._neighbours if str(channel) in own}
        if "PowerOnState" in result or self._pulse_name in result:
            self._on_timer_settings(result)

    def _on_timer_settings(self, result: dict[str, Any]) -> None:
        if "PowerOnState" in result:
            self._mode = number(result["PowerOnState"])
        if self._pulse_name in result:
            self._pulse = number(dig(result, self._pulse_name, "Set"))
            self._timer_idle = dig(result, self._pulse_name, "Remaining") == 0
        # The mode comes first: under any other, a PulseTime would stop the aerator.
        if self._mode is not None and self._mode != self._wanted_mode:
            self._write("PowerOnState", self._wanted_mode)
        elif self._mode is not None and self._pulse is not None and self._pulse != self._wanted_pulse:
            self._write(self._pulse_name, self._wanted_pulse)
        self.review()
