"""Finding what answers on a bus. It only ever reads, since a write could calibrate a probe or stop an aerator."""

from contextlib import suppress

from msgspec import Struct, structs

from gateway.commissioning.access import SharedPort
from gateway.commissioning.readings import describe, impossible
from gateway.config.devices import bridge_of
from gateway.devices.modbus.frames import READ_COILS, READ_REGISTERS
from gateway.devices.modbus.port import BusError, Station
from gateway.devices.probes.modbus import measure
from gateway.devices.probes.oxygen import corrected
from gateway.devices.probes.profiles import load_profile, shipped_models
from gateway.devices.probes.profiles.schema import Profile


class Find(Struct, frozen=True):
    station: Station
    garbled: bool
    candidates: list[str]  # what it could be, each with what it would be reading


class Scanner:
    def __init__(self, port: SharedPort) -> None:
        self._port = port
        # Without its trigger, a probe shows its last measurement.
        self._profiles = {model: structs.replace(load_profile(model), trigger=None) for model in shipped_models()}

    def visit(self, station: Station, thorough: bool) -> Find | None:
        for function, start, count in self._knocks(station, thorough):
            try:
                self._port.ask(station, bytes([function]) + start.to_bytes(2) + count.to_bytes(2))
            except BusError as error:
                if error.cause == "silent":
                    continue
                if error.cause in ("garbled", "stale"):
                    return Find(station, True, [])
            return Find(station, False, self._candidates(station))
        return None

    def _knocks(self, station: Station, thorough: bool) -> list[tuple[int, int, int]]:
        knocks = {0: (READ_REGISTERS, 0, 2)}
        if not thorough:
            return [knocks[0]]
        for block in (profile.blocks[0] for profile in self._profiles.values() if self._fits_speed(profile, station)):
            knocks.setdefault(block.start, (block.function, block.start, block.count))
        return [*knocks.values(), (READ_COILS, 0, 8)]

    def _fits_speed(self, profile: Profile, station: Station) -> bool:
        """A bridge keeps its speed to itself."""
        return bool(bridge_of(self._port.path)) or profile.baud == station.baud

    def _candidates(self, station: Station) -> list[str]:
        """Registers do not say what they hold, so every model that gives believable values is named.

        A single believable number proves little: such a model is named only if nothing better fits.
        """
        fits = {model: self._believable(station, profile) for model, profile in self._profiles.items()}
        ranks = {
            model: (len(values) > 1, self._fits_speed(self._profiles[model], station))
            for model, values in fits.items()
            if values
        }
        best = [model for model, rank in ranks.items() if rank == max(ranks.values())]
        best.sort(key=lambda model: -len(fits[model]))
        candidates = [f'model = "{model}"'.ljust(28) + describe(fits[model]) for model in best]
        with suppress(BusError):
            self._port.bit(station, READ_COILS, 0)
            candidates.append('relay = "modbus"'.ljust(28) + "a relay board")
        return candidates

    def _believable(self, station: Station, profile: Profile) -> dict[str, float]:
        try:
            values = corrected(measure(self._port, station, profile))
        except BusError:
            return {}
        # Registers of another kind, read as floats, come out as next to nothing.
        blank = all(abs(value) < 0.01 for value in values.values()) and len(values) > 1
        return {} if blank or impossible(values) or values.keys() != profile.quantities else values
