"""Gives probes and relay boards the addresses of the configuration, one by one."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, nullcontext
from typing import NamedTuple

from msgspec import structs

from gateway.commissioning.access import Gateway
from gateway.commissioning.dialogue import LiftedProbe, heading, lifted, ready, tell, warn, yes
from gateway.commissioning.readings import describe, impossible
from gateway.config.devices import bridge_of
from gateway.config.schema import Config
from gateway.devices.inventory import inputs_of
from gateway.devices.modbus import port_key
from gateway.devices.modbus.frames import READ_COILS
from gateway.devices.modbus.port import ADVICE, BusError, Master, Station
from gateway.devices.probes import sources_of
from gateway.devices.probes.modbus import ModbusProbe, measure
from gateway.devices.probes.oxygen import corrected
from gateway.devices.probes.profiles.schema import Profile
from gateway.devices.probes.profiles.upkeep import Addressing, addressing_of
from gateway.store.installer_record import Subject

# The wiki sends this to address 0, which would give every board on the bus the same address.
BOARD = Addressing(
    source="Projects that quote Waveshare's wiki, which sends it to all boards at once", register=0x4000, highest=255
)
SAVING_SECONDS = 0.3


class Device(NamedTuple):
    title: str
    subject: Subject
    port: str
    station: Station  # as configured
    shipped: Station
    profile: Profile | None  # None for a relay board
    addressing: Addressing | None


class UnfinishedError(Exception):
    """This device did not get its address. The others may still."""


def wired_devices(config: Config) -> Iterator[Device]:
    for source in sources_of(config):
        if isinstance(source, ModbusProbe):
            subject, profile, station = Subject(*source.key, source.probe), source.profile, source.station
            shipped = structs.replace(station, address=profile.address, baud=profile.baud)
            yield Device(source.name, subject, source.traits.source, station, shipped, profile, addressing_of(profile))
    boards: dict[tuple[str, int], Device] = {}
    relays = [(pond.name, aerator.name, aerator) for pond in config.ponds for aerator in pond.aerators]
    for pond, name, relay in [*relays, *([(None, "siren", config.siren)] if config.siren else [])]:
        if relay.port:
            station, title = Station(relay.address or 1).configured(relay), f"relay board of {pond or 'the'} {name}"
            shipped = structs.replace(station, address=1, baud=Station(1).baud)
            board = Device(title, Subject(pond, title, relay), relay.port, station, shipped, None, BOARD)
            boards.setdefault((port_key(relay.port), station.address), board)
    yield from boards.values()


class Addresser:
    """`bench` is an adapter to use in place of each device's own port, and `present` the address that they have now."""

    def __init__(self, gateway: Gateway, bench: str | None, present: int | None) -> None:
        self._gateway, self._bench, self._present = gateway, bench, present
        self._all = list(wired_devices(gateway.config))
        self._accepted: set[str] = set()  # the unconfirmed registers that the installer has agreed to
        self._unplugged: dict[str, LiftedProbe | None] = {}
        self._stack = ExitStack()

    def run(self, devices: list[Device]) -> list[str]:
        """Returns the devices that are left to do."""
        left = []
        with self._stack:
            for device in devices:
                if self._source(device) == device.station:
                    continue
                heading(f"The {device.title}: address {device.station.address}")
                try:
                    self._address(device)
                except UnfinishedError as error:
                    warn(str(error))
                    left.append(device.title)
            self._finish([device for device in devices if self._source(device) == device.station])
        return left

    def _source(self, device: Device) -> Station:
        """Where it is expected to answer now. A bridge has one speed for all, so there it must be right already."""
        baud = device.station.baud if bridge_of(self._bench or device.port) else device.shipped.baud
        return structs.replace(device.shipped, address=self._present or device.shipped.address, baud=baud)

    def _address(self, device: Device) -> None:
        port, source, target = self._gateway.port(self._bench or device.port), self._source(device), device.station
        if source.address != target.address and _answers(port, device, target):
            tell(f"It has its address already: {_seen(port, device, target)}.")
            return
        addressing = self._agreed(device)
        halfway = structs.replace(target, baud=source.baud)
        if source != halfway != target and _answers(port, device, halfway):
            source = halfway  # an earlier run ended between its address and its speed
        else:
            self._clear(port, device, source)
            self._connect(port, device, source)
        if device.profile and device.subject.pond and not self._bench:
            with lifted(self._gateway, device.subject.pond, device.subject.name) as probe:
                self._write(port, device, addressing, source)
                if self._gateway.is_running and yes(f"Does it hang in the water of {probe.pond} now?"):
                    probe.put_back()
        else:
            self._write(port, device, addressing, source)

    def _agreed(self, device: Device) -> Addressing:
        addressing, target = device.addressing, device.station
        if not addressing:
            raise UnfinishedError("The register for its address is not known. Set it with the maker's tool.")
        if target.address > addressing.highest:
            raise UnfinishedError(f"It takes addresses up to {addressing.highest}: change the configuration.")
        if target.baud != self._source(device).baud and target.baud not in addressing.baud_codes:
            raise UnfinishedError(f"It is not known how to set it to {target.baud} baud. Use the maker's tool.")
        tell(addressing.how_well)
        if addressing.evidence == "unconfirmed" and addressing.how_well not in self._accepted:
            if not yes("Compare it with the leaflet of your device. May it be written?"):
                raise UnfinishedError("Nothing was written.")
            self._accepted.add(addressing.how_well)
        return addressing

    def _clear(self, port: Master, device: Device, source: Station) -> None:
        """A working device at the newcomer's address would take the new address too, and speak for the wrong pond."""
        for name, probe in self._owners(port.path, source, but=device):
            if name not in self._unplugged:
                # The daemon would take the newcomer's readings for this probe's.
                held = lifted(self._gateway, probe.pond, probe.name) if probe and probe.pond else nullcontext()
                self._unplugged[name] = self._stack.enter_context(held)
            while _answers(port, device, source):
                warn(f"Address {source.address} belongs to the {name}, and something answers there.")
                warn(None if probe else "While it is unplugged, the aerators that depend on it may start.")
                if not ready("Unplug it, and every new device that has no address yet."):
                    raise UnfinishedError("Nothing was written.")

    def _owners(self, port: str, source: Station, but: Device) -> list[tuple[str, Subject | None]]:
        """The configured device that hears what is sent to `source`, if any, with its subject if it is a probe."""

        def hears(own_port: str | None, station: Station) -> bool:
            same_speed = station.baud == source.baud or bool(bridge_of(port))
            return port_key(own_port or "") == port_key(port) and station.address == source.address and same_speed

        devices = [each for each in self._all if hears(each.port, each.station) and each.title != but.title]
        inputs = inputs_of(self._gateway.config)
        return [
            *((each.title, each.subject if each.profile else None) for each in devices),
            *((name, None) for name, each in inputs if hears(each.port, Station(each.address or 1).configured(each))),
        ][:1]

    def _connect(self, port: Master, device: Device, source: Station) -> None:
        if not device.profile and self._gateway.is_running:
            warn("As soon as it has its address, the daemon switches it. Its aerators can then start.")
        while True:
            if not ready("Connect it. No other new device may be on the bus."):
                raise UnfinishedError("Nothing was written.")
            for probe in filter(None, self._unplugged.values()):
                probe.hold()
            try:
                seen, is_believable = _read(port, device, source)
            except BusError as error:
                used = " If it has had an address before, give that with --from." * (error.cause == "silent")
                tell(f"At address {source.address}: {ADVICE[error.cause]}{used}")
                continue
            tell(f"Found at address {source.address}: {seen}.")
            if is_believable or yes("That is no believable reading. Is it the right model all the same?"):
                return

    def _write(self, port: Master, device: Device, addressing: Addressing, source: Station) -> None:
        target, word = device.station, addressing.word(device.station.address)
        halfway = structs.replace(target, baud=source.baud)
        if source != halfway:
            _change(port, device, source, halfway, addressing.register, word)
        if halfway != target and addressing.baud_register is not None:
            _change(port, device, halfway, target, addressing.baud_register, addressing.baud_codes[target.baud])
        try:
            is_read_back = int.from_bytes(port.registers(target, addressing.register, 1)) == word
        except BusError:
            is_read_back = False
        read_back = "was read back" if is_read_back else "cannot be read back, but it answers there"
        found = f"Address {target.address} is written, and {read_back}: {_seen(port, device, target)}."
        self._gateway.note("address", device.subject, True, found)
        tell(f"{found} Mark it: {device.title}.")

    def _finish(self, keeping: list[Device]) -> None:
        for device in keeping:
            heading(f"The {device.title} keeps address {device.station.address}")
            tell("The others start from that address, so connect it after them.")
        for name, probe in self._unplugged.items() if self._gateway.is_running else ():
            if not probe:
                warn(f"Plug the {name} in again.")
            elif yes(f"Is the {name} plugged in again, and in the water?"):
                probe.put_back()


def _change(port: Master, device: Device, before: Station, after: Station, register: int, value: int) -> None:
    assert device.addressing
    try:
        port.write(before, device.addressing.function, register, value)
    except BusError as error:
        # A device that changes at once may answer from its new address, or not at all.
        if error.cause == "refused":
            raise UnfinishedError("It refuses the write. Check its model, or use the maker's tool.") from None
    time.sleep(SAVING_SECONDS)
    while not _answers(port, device, after):
        if not ready("It does not answer at its new setting yet. Switch its power off and on."):
            raise UnfinishedError("It was written to, but does not answer as it should. `pondcast scan` finds it.")
    if _answers(port, device, before):
        warn(f"Something still answers at address {before.address}. Two new devices may have been connected.")


def _read(port: Master, device: Device, station: Station) -> tuple[str, bool]:
    """What it says, and whether such a device could say that."""
    if not device.profile:
        port.bit(station, READ_COILS, 0)
        return "a relay board", True
    values = corrected(measure(port, station, structs.replace(device.profile, trigger=None)))
    return describe(values), values.keys() == device.profile.quantities and not impossible(values)


def _seen(port: Master, device: Device, station: Station) -> str:
    try:
        return _read(port, device, station)[0]
    except BusError as error:
        raise UnfinishedError(f"At address {station.address}: {ADVICE[error.cause]}") from None


def _answers(port: Master, device: Device, station: Station) -> bool:
    """Whether anything at all is there."""
    try:
        _read(port, device, station)
    except BusError as error:
        return error.cause != "silent"
    return True
