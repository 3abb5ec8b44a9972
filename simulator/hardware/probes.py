"""Probes and weather sensors, each with its maker's register map."""

import struct
from collections.abc import Callable, Mapping

from pymodbus import ExcCodes

from gateway.core.chemistry import saturation
from simulator.hardware.bus import Slave
from simulator.hardware.probe_settings import Settings

Values = Mapping[str, float]
Registers = dict[int, bytes]  # runs of registers, by their first address
CEILING = 20.0  # mg/L


def whole(*numbers: float) -> bytes:
    return struct.pack(f">{len(numbers)}H", *(round(number) & 0xFFFF for number in numbers))


def floats(*numbers: float) -> bytes:
    return struct.pack(f">{len(numbers)}f", *numbers)


def reversed_floats(*numbers: float) -> bytes:
    return struct.pack(f"<{len(numbers)}f", *numbers)


def optical_do(v: Values) -> Registers:
    return {0: floats(v["share"], v["own_do"], v["temp"]), 0x1020: whole(v["own_salinity"], 0, 10133)}


def ph_and_temp(v: Values) -> Registers:
    return {0: whole(v["ph"] * 100, v["temp"] * 10)}


def y560(v: Values) -> Registers:
    return {
        0x2400: reversed_floats(v["temp"]),
        0x2600: reversed_floats(59 * (7 - v["ph"]), v["ph"]),
        0x2800: reversed_floats(v["ammonium"], 1, v["ammonium"] * 18 / 14),
    }


def optod(v: Values) -> Registers:
    return {0x53: floats(v["temp"], v["share"] * 100, v["own_do"], v["own_do"]), 0xA4: whole(20)}


MODELS: dict[str, tuple[int, Callable[[Values], Registers]]] = {
    "renke-rs-ldo": (4800, optical_do),
    "dfrobot-sen0680": (4800, optical_do),
    "dfrobot-sen0681": (4800, optical_do),
    "dfrobot-sen0708": (4800, ph_and_temp),
    "renke-rs-ph": (4800, ph_and_temp),
    "dfrobot-sen0711": (4800, lambda v: {0: whole(v["ammonium"] * 100, v["ph"] * 100, v["temp"] * 10)}),
    "yosemitech-y504": (9600, lambda v: {0x2600: reversed_floats(v["temp"], v["share"])}),
    "yosemitech-y532": (9600, lambda v: {0x2400: reversed_floats(v["temp"]), 0x2800: reversed_floats(v["ph"])}),
    "yosemitech-y560": (9600, y560),
    "seeed-s-rjy-01": (9600, lambda v: {0: whole(v["own_do"] * 100, 2, v["temp"] * 10, 1)}),
    "seeed-s-ph-01": (9600, lambda v: {0: whole(v["temp"] * 100, v["ph"] * 100)}),
    "chemins-phg-206a": (9600, lambda v: {0: whole(v["ph"] * 100, 2)}),
    "aqualabo-optod": (9600, optod),
    "renke-rs-tbq": (4800, lambda v: {0: whole(v["light"])}),
    "renke-rs-gh": (4800, lambda v: {0: whole(v["light"])}),
    "renke-rs-fsxcs": (4800, lambda v: {500: whole(v["wind"] * 10)}),
    "renke-rs-fsxcs-3": (4800, lambda v: {500: whole(v["wind"] * 100)}),
}
USUAL = {"do": 6.0, "temp": 28.0, "ph": 7.8, "ammonium": 0.2, "light": 0.0, "wind": 0.0, "salinity": 0.0}


class SimulatedProbe(Slave):
    """Shows the water it is in: `values`, or what `source` returns at each request, in the log's units.

    Like a real probe it knows nothing of the pond's `salinity` or of `pressure_atm`, so in salt water its own mg/L
    is too high, unless `own_salinity` has been set. While `stuck`, it repeats its last answer. Its `settings` hold
    its calibration and its drift.
    """

    def __init__(
        self,
        model: str,
        address: int,
        source: Callable[[], Values] | None = None,
        baud: int | None = None,
        **values: float,
    ) -> None:
        shipped_baud, self._map = MODELS[model]
        super().__init__(address, baud or shipped_baud)
        self.values = USUAL | values
        self.source = source
        self.own_salinity = 0.0
        self.stuck = False
        self.settings = Settings(model, self)
        self._needs_trigger = model == "aqualabo-optod"
        self._registers = self._map(self._sensed(self.values))

    def answer(self, function: int, data: bytes) -> bytes | ExcCodes:
        start, count = struct.unpack_from(">HH", data.ljust(4))
        if self._needs_trigger and function == 16 and start == 1:
            self._measure()
            return data[:4]
        if function in (6, 16):
            written = data[2:] if function == 6 else data[5:]
            return self.settings.write(function, start, written, self._raw(self._water())) or data[:4]
        if function not in (3, 4):
            return ExcCodes.ILLEGAL_FUNCTION
        if not self._needs_trigger:
            self._measure()
        for first, run in (self._registers | self.settings.registers()).items():
            if first <= start and 2 * (start + count - first) <= len(run):
                return bytes([2 * count]) + run[2 * (start - first) :][: 2 * count]
        return ExcCodes.ILLEGAL_ADDRESS

    def _measure(self) -> None:
        if not self.stuck:
            self._registers = self._map(self._sensed(self._water()))

    def _water(self) -> Values:
        return {**self.values, **(self.source() if self.source else {})}

    def _raw(self, water: Values) -> Values:
        share = water["do"] / saturation(water["temp"], water["salinity"], water.get("pressure_atm", 1.0))
        return {"share": share * self.settings.drift, "ph": water["ph"] + self.settings.ph_drift}

    def _sensed(self, water: Values) -> Values:
        own_full = saturation(water["temp"], self.own_salinity)
        shown = self.settings.calibrated(self._raw(water))
        share = min(shown["share"], CEILING / own_full)
        return {
            **water,
            "ph": shown["ph"],
            "share": share,
            "own_do": share * own_full,
            "own_salinity": self.own_salinity,
        }
