"""The Waveshare Modbus RTU relay board. Its "flash" commands switch a relay now, and back again by themselves."""

import math
import threading
import time
from contextlib import suppress

from gateway.devices.connections import Connections
from gateway.devices.modbus.bus import BusDevice
from gateway.devices.modbus.frames import READ_COILS, WRITE_COIL
from gateway.devices.modbus.port import ADVICE, BusError, Cause, Port, Station
from gateway.devices.relays.driver import Driver, Load, RelayState, Report

CLOSE, OPEN = 0xFF00, 0x0000
FLASH_CLOSED, FLASH_OPEN = 0x0200, 0x0400  # added to the coil's address; the value is in tenths of a second
LONGEST_FLASH = 0x7FFF
SHORTEST_FLASH_SECONDS = 0.15


class RelayDriver(Driver, BusDevice):
    """The timer is part of the "off" itself, so there is no setting to read back: it counts until one is refused."""

    needs = ("port",)
    poll_seconds = 10  # a board announces nothing, so a change by another hand is found only by asking

    def __init__(self, load: Load, connections: Connections, report: Report) -> None:
        super().__init__(load, connections, report)
        self.name, self.station = load.name, Station(self.relay.address or 1).configured(self.relay)
        self._bus = connections.bus(str(self.relay.port))
        self._bus.add(self)
        self._coil, self._closed_runs = self.channel - 1, not self.relay.normally_closed
        self._flash = self._coil + (FLASH_OPEN if self._closed_runs else FLASH_CLOSED)
        self._takes_flash = load.lease_seconds is not None
        self._lock = threading.Lock()
        self._switches: list[float | None] = []  # at most one: a newer switch replaces one that still waits
        self._reported: RelayState | None = None

    def start(self) -> None:
        self._bus.serve_next(self)

    def switch(self, off_seconds: float | None) -> None:
        with self._lock:
            self._switches = [off_seconds]
        self._bus.serve_next(self)

    def serve(self, port: Port) -> None:
        with self._lock:
            switches, self._switches = self._switches, []
        try:
            running = self._running(port)
            for off_seconds in switches:
                running = (running or self._run(port)) if off_seconds is None else self._rest(port, off_seconds)
        except BusError:
            if switches:
                self._reported = None  # every switch is answered
            raise
        self._report(RelayState(running, self._takes_flash), always=bool(switches))

    def failed(self, cause: Cause) -> None:
        self._takes_flash = self.load.lease_seconds is not None  # it may be another board that comes back
        self._report(RelayState(None, remark=ADVICE[cause]))

    def _running(self, port: Port) -> bool:
        return port.bit(self.station, READ_COILS, self._coil) == self._closed_runs

    def _set(self, port: Port, running: bool) -> None:
        port.write(self.station, WRITE_COIL, self._coil, CLOSE if running == self._closed_runs else OPEN)

    def _run(self, port: Port) -> bool:
        # A plain write may be ignored during a flash, so the flash is cut short first. That would interrupt a
        # running aerator, which is why the coil is read beforehand.
        with suppress(BusError):  # nothing may keep the plain write from being tried
            self._start_flash(port, 1)
        self._set(port, True)
        if self._running(port):
            return True
        time.sleep(SHORTEST_FLASH_SECONDS)
        return self._running(port)

    def _rest(self, port: Port, seconds: float) -> bool:
        self._start_flash(port, min(max(1, math.ceil(seconds * 10)), LONGEST_FLASH))
        if not self._takes_flash and self.load.off_without_timer:
            self._set(port, False)
        return self._running(port)

    def _start_flash(self, port: Port, tenths: int) -> None:
        if self._takes_flash:
            try:
                port.write(self.station, WRITE_COIL, self._flash, tenths)
            except BusError as error:
                if error.cause != "refused":
                    raise
                self._takes_flash = False

    def _report(self, state: RelayState, always: bool = False) -> None:
        if always or state != self._reported:
            self._reported = state
            self.report(state)
