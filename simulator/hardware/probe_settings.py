"""What can be written to each model of probe: its address, its speed and its calibration."""

import struct
from collections.abc import Mapping

from pymodbus import ExcCodes

from simulator.hardware.bus import Slave

RENKE_DO = ("renke-rs-ldo", "dfrobot-sen0680", "dfrobot-sen0681")
YOSEMITECH = ("yosemitech-y504", "yosemitech-y532", "yosemitech-y560")
ADDRESS_REGISTERS = {
    **dict.fromkeys((*RENKE_DO, "dfrobot-sen0708", "renke-rs-tbq"), 0x07D0),
    **dict.fromkeys(YOSEMITECH, 0x3000),
    "seeed-s-rjy-01": 0x2000,
    "seeed-s-ph-01": 0x0200,
    "chemins-phg-206a": 0x2002,
    "aqualabo-optod": 0x00A3,
}
BAUDS = {
    **dict.fromkeys(RENKE_DO, (0x07D1, (2400, 4800, 9600, 19200, 38400, 57600, 115200, 1200))),
    "seeed-s-rjy-01": (0x2003, (4800, 9600, 19200)),
}
Y532_BUFFERS = (4.0, 6.86, 9.18)


class Settings:
    """`drift` multiplies the oxygen that it senses, and `ph_drift` is added to the pH.

    Faults: while `locked` it confirms each write and keeps none. With `needs_restart`, a new address waits for that.
    """

    def __init__(self, model: str, slave: Slave) -> None:
        self.drift, self.ph_drift = 1.0, 0.0
        self.gain, self.offset = 1.0, 0.0  # of the oxygen, or else of the pH
        self.locked = self.needs_restart = False
        self._model, self._slave, self._next_address = model, slave, slave.address
        self._is_oxygen = model in (*RENKE_DO, "yosemitech-y504", "seeed-s-rjy-01")
        self._shift = 8 if model in YOSEMITECH else 0
        self._points: list[tuple[float, float]] = []  # what it sensed in each buffer, and the buffer

    def restart(self) -> None:
        self._slave.address = self._next_address

    def calibrated(self, raw: Mapping[str, float]) -> Mapping[str, float]:
        key = "share" if self._is_oxygen else "ph"
        return {**raw, key: raw[key] * self.gain + self.offset}

    def registers(self) -> dict[int, bytes]:
        own = {
            "yosemitech-y504": {0x1100: struct.pack("<2f", self.gain, self.offset)},
            "yosemitech-y560": {0x1100: struct.pack("<2f", self.gain, self.offset)},
            "yosemitech-y532": {0x0E00: (2 if 0 < len(self._points) < len(Y532_BUFFERS) else 0).to_bytes(2)},
            "renke-rs-ph": {0x0050: round(100 * self.offset).to_bytes(2, signed=True)},
        }.get(self._model, {})
        register = ADDRESS_REGISTERS.get(self._model)
        return own | ({register: (self._slave.address << self._shift).to_bytes(2)} if register else {})

    def write(self, function: int, register: int, data: bytes, raw: Mapping[str, float]) -> ExcCodes | None:
        baud_register, bauds = BAUDS.get(self._model, (None, ()))
        if function == 6 and self._model in YOSEMITECH:
            return ExcCodes.ILLEGAL_FUNCTION
        if self.locked:
            return None
        if register == ADDRESS_REGISTERS.get(self._model):
            self._next_address = int.from_bytes(data) >> self._shift
            if not self.needs_restart:
                self.restart()
        elif register == baud_register:
            self._slave.baud = bauds[int.from_bytes(data)]
        else:
            return self._calibrate(register, data, raw)
        return None

    def _calibrate(self, register: int, data: bytes, raw: Mapping[str, float]) -> ExcCodes | None:
        match "renke" if self._model in RENKE_DO else self._model, register, data:
            case ("renke", 0x1010, b"\0\2") | ("seeed-s-rjy-01", 0x1003, b"\0\0"):
                self.gain = 1 / raw["share"]
            case "yosemitech-y504" | "yosemitech-y560", 0x1100, _:
                self.gain, self.offset = struct.unpack("<2f", data)
            case "renke-rs-ph", 0x0050, _:
                self.offset = int.from_bytes(data, signed=True) / 100
            case "dfrobot-sen0708", 0x0120, _:
                number, hundredths = struct.unpack(">2H", data)
                self._take_buffer(number - 1, raw["ph"], hundredths / 100, 2)
            case "yosemitech-y532", 0x2300, _ if (buffer := round(struct.unpack("<f", data)[0], 2)) in Y532_BUFFERS:
                self._take_buffer(Y532_BUFFERS.index(buffer), raw["ph"], buffer, len(Y532_BUFFERS))
            case _:
                return ExcCodes.ILLEGAL_ADDRESS
        return None

    def _take_buffer(self, index: int, sensed: float, buffer: float, count: int) -> None:
        self._points = [*self._points[:index], (sensed, buffer)]
        if len(self._points) == count:
            (low, low_buffer), *_ = self._points
            self.gain = (buffer - low_buffer) / (sensed - low)
            self.offset = buffer - self.gain * sensed
