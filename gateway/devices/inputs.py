"""Things that are on or off: the grid, and an aerator's feedback. An old state never passes for the present one."""

import threading
from collections.abc import Callable
from math import inf

from gateway.config.devices import Input
from gateway.devices.connections import Connections
from gateway.devices.modbus.bus import BusDevice
from gateway.devices.modbus.frames import READ_INPUTS
from gateway.devices.modbus.port import ADVICE, Cause, Port, Station
from gateway.devices.parsing import PRESENCE, WORDS, is_online, number, state_word

MISSES_UNTIL_UNKNOWN = 3
RECONNECT_SECONDS = 180  # a Tasmota may wait 120 s before it tries again


class InputReader:
    """`changed` is called on any thread. A `patient` one keeps its last state through a short loss of contact."""

    def __init__(self, name: str, config: Input, changed: Callable[[], None], patient: bool) -> None:
        self.name, self.config, self._changed, self._patient = name, config, changed, patient
        self.on: bool | None = None
        self.dead = False  # the input itself has stopped answering, not merely the way to it
        self.remark = ""  # for the installer

    def poll(self) -> None:
        """Called at each poll of the farm."""

    def read_again(self) -> bool:
        """Whether `changed` will now be called with a fresh state."""
        return False

    def outdate(self) -> None:
        """What it senses has just been switched."""

    def _is_on(self, value: float) -> bool:
        return (value > (self.config.above or 0)) != self.config.invert

    def _set(self, on: bool | None, dead: bool = False, always: bool = False) -> None:
        before, (self.on, self.dead) = (self.on, self.dead), (on, dead)
        if always or before != (on, dead):
            self._changed()


class ModbusInput(InputReader, BusDevice):
    _asked_again = False

    def connect(self, connections: Connections) -> None:
        self._station = Station(self.config.address or 1).configured(self.config)
        self._bus = connections.bus(str(self.config.port))
        self._bus.add(self)

    def read_again(self) -> bool:
        if self.on is None:
            return False  # nothing waits for an input that does not answer
        self._asked_again = True
        self._bus.serve_next(self)
        return True

    def serve(self, port: Port) -> None:
        config, owed, self._asked_again = self.config, self._asked_again, False
        if config.register is None:
            value: float = port.bit(self._station, READ_INPUTS, config.input - 1)
        else:
            value = int.from_bytes(port.registers(self._station, config.register, 1, config.function))
        self.remark = ""
        self._set(self._is_on(value), always=owed)

    def failed(self, cause: Cause) -> None:
        dead, self.remark = self.misses >= MISSES_UNTIL_UNKNOWN, ADVICE[cause]
        self._set(self.on if self._patient and not dead else None, dead)


class MqttInput(InputReader):
    """One that speaks only when it changes keeps its state, even a retained one, while it and the broker are there."""

    _online = True
    _good_until = inf

    def connect(self, connections: Connections) -> None:
        self._clock, self._link, self._lock = connections.clock, connections.broker(), threading.Lock()
        self._expect_next()
        if not self.config.every_seconds:
            self._good_until = self._clock.now().monotonic + RECONNECT_SECONDS
        if availability := availability_of(self.config):
            self._link.subscribe(availability, lambda _topic, payload, _: self._on_presence(is_online(payload)))
        self._link.subscribe(str(self.config.topic), self._on_message)
        self._link.watch(self._on_connection)

    def poll(self) -> None:
        with self._lock:
            self._expire()

    def outdate(self) -> None:
        if self.config.every_seconds:
            self.on = None

    def _on_message(self, _topic: str, payload: bytes, retained: bool) -> None:
        word = state_word(payload, self.config.state_key)
        value = WORDS.get(word) if self.config.above is None else number(word)
        if word in PRESENCE:
            self.remark = f"It sends {word!r}, which is about its connection and not what it senses: change `topic`."
            self._on_presence(PRESENCE[word])
        elif value is None:
            self.remark = f"Its message holds {repr(word[:30]) if word else 'no state'}: check `state_key` and `above`."
        elif not retained or (self._online and not self.config.every_seconds):
            with self._lock:
                self._online, self.remark = True, ""
                self._expect_next()
                self._set(self._is_on(value))

    def _on_presence(self, online: bool) -> None:
        self._online = online
        if not online:
            self._doubt()

    def _on_connection(self, connected: bool) -> None:
        if not connected:
            self._doubt()
        elif self.config.every_seconds and self.on is None:
            self._expect_next()

    def _expect_next(self) -> None:
        self._good_until = self._clock.now().monotonic + MISSES_UNTIL_UNKNOWN * (self.config.every_seconds or inf)
        if self._patient:
            self._good_until = max(self._good_until, self._clock.now().monotonic + RECONNECT_SECONDS)

    def _doubt(self) -> None:
        """It may change unheard now."""
        with self._lock:
            self._good_until = min(self._good_until, self._clock.now().monotonic + RECONNECT_SECONDS * self._patient)
            self._expire()

    def _expire(self) -> None:
        if self._clock.now().monotonic >= self._good_until:
            dead = self._link.connected and bool(self.config.every_seconds or not self._online)
            # Told even if it was never heard, since the controller may remember a state from before a restart.
            untold, self._good_until = self._patient and self._good_until > -inf, -inf
            self._set(None, dead, always=untold)


def availability_of(config: Input) -> str | None:
    """Where the device that sends an input leaves its last will. Tasmota's and Shelly's follow from the topic."""
    match str(config.topic).split("/"):
        case _ if config.availability_topic:
            return config.availability_topic
        case ["tele" | "stat", *device, _] if device:
            return "/".join(["tele", *device, "LWT"])
        case [*device, "status", component] if device and ":" in component:
            return "/".join([*device, "online"])
    return None


def read_input(
    name: str, config: Input, connections: Connections, changed: Callable[[], None], patient: bool
) -> InputReader:
    reader: ModbusInput | MqttInput = (ModbusInput if config.port else MqttInput)(name, config, changed, patient)
    reader.connect(connections)
    return reader
