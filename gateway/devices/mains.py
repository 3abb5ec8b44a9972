"""The input that says whether the grid is there."""

from gateway.config.devices import Mains
from gateway.core.alarms import AlarmKind
from gateway.core.events import Health, MainsReport
from gateway.devices.connections import Connections, Emit
from gateway.devices.modbus.bus import MISSES_BEFORE_BACKOFF, BusDevice
from gateway.devices.modbus.port import READ_INPUTS, Cause, Port, Station
from gateway.devices.parsing import WORDS, state_word


class MainsInput(BusDevice):
    name = "the mains input"

    def __init__(self, mains: Mains, connections: Connections, emit: Emit) -> None:
        self.station = Station(mains.address).configured(mains)
        self._mains, self._emit = mains, emit
        self._misses = 0
        if mains.port:
            connections.bus(mains.port).add(self)
        else:
            connections.broker().subscribe(str(mains.topic), self._on_message)

    def serve(self, port: Port) -> None:
        self._report(port.bit(self.station, READ_INPUTS, self._mains.input - 1))

    def failed(self, cause: Cause) -> None:
        self._misses += 1
        if self._misses == MISSES_BEFORE_BACKOFF:
            self._emit(Health(AlarmKind.MAINS, f"{self._mains.port}, address {self._mains.address}"))

    def _on_message(self, _topic: str, payload: bytes, _retained: bool) -> None:
        """A retained message counts here: it is a state, and the only word of a cut that began before we started."""
        if (word := state_word(payload, self._mains.state_key)) in WORDS:
            self._report(WORDS[word])

    def _report(self, on: bool) -> None:
        if self._misses >= MISSES_BEFORE_BACKOFF:
            self._emit(Health(AlarmKind.MAINS, None))
        self._misses = 0
        self._emit(MainsReport(on != self._mains.invert))
