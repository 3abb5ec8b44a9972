"""What the daemon does for an installer's commands. It stays the only master of its buses, and goes on guarding."""

from queue import Empty, SimpleQueue

from msgspec import Struct

from gateway.config.devices import Mains, Probe, Relay
from gateway.config.schema import Config, Pond
from gateway.core.events import SirenTest
from gateway.daemon.health import report_failed_proofs
from gateway.daemon.requests import InstallerRequest
from gateway.devices.connections import Emit
from gateway.devices.hub import Devices
from gateway.devices.modbus import port_key
from gateway.devices.modbus.bus import BusDevice
from gateway.devices.modbus.frames import READ_COILS, WRITE_COIL, WRITE_REGISTER, WRITE_REGISTERS
from gateway.devices.modbus.port import Cause, Master, Station

TURN_SECONDS = 45
# A coil is never written: that could stop an aerator without a lease.
FUNCTIONS = {*range(READ_COILS, WRITE_COIL), WRITE_REGISTER, WRITE_REGISTERS}
SIZES = range(5, 254)  # of a request, in bytes


class Wiring(Struct, frozen=True):
    """The part of a configuration that describes hardware. It holds no secret."""

    ponds: tuple[Pond, ...]
    weather: tuple[Probe, ...]
    siren: Relay | None
    mains: Mains | None


class BusAnswer(Struct, frozen=True):
    reply: bytes = b""
    cause: Cause | None = None
    problem: str | None = None


def wiring_of(config: Config) -> Wiring:
    return Wiring(config.ponds, config.weather, config.siren, config.mains)


def exchange(port: Master, station: Station, request: bytes) -> bytes:
    return port.read(station, request) if request[0] < WRITE_COIL else port.ask(station, request)


def serve(asked: InstallerRequest, config: Config, devices: Devices, emit: Emit) -> Wiring | BusAnswer | None:
    """A job on a bus that is not the daemon's gets None."""
    if asked.job == "wiring":
        return wiring_of(config)
    if asked.job == "siren":
        emit(SirenTest())
        return None
    if asked.job == "record":
        report_failed_proofs(config, emit)
        return None
    if not (asked.line and asked.line.port and (bus := devices.connections.buses.get(port_key(asked.line.port)))):
        return None
    if len(asked.request) not in SIZES or asked.request[0] not in FUNCTIONS:
        return BusAnswer(cause="refused")
    bus.serve_in_turn(errand := Errand(Station(asked.address).configured(asked.line), asked.request))
    try:
        answer = errand.answers.get(timeout=TURN_SECONDS)
    except Empty:
        errand.is_wanted = False
        return BusAnswer(cause="port", problem=f"The daemon found no time on {bus.port.path}: try again.")
    return answer if answer.cause != "port" else BusAnswer(cause="port", problem=bus.port.problem)


class Errand(BusDevice):
    name, is_wanted = "an installer's request", True

    def __init__(self, station: Station, request: bytes) -> None:
        self._station, self._request = station, request
        self.answers: SimpleQueue[BusAnswer] = SimpleQueue()

    def serve(self, port: Master) -> None:
        if self.is_wanted:
            self.answers.put(BusAnswer(exchange(port, self._station, self._request)))

    def failed(self, cause: Cause) -> None:
        self.answers.put(BusAnswer(cause=cause))
