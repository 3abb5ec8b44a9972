"""Guides the calibration of one probe, in air or in buffers. Nothing is written unless the installer is there."""

import struct
import time
from collections import deque
from typing import NamedTuple

from gateway.commissioning.access import Gateway
from gateway.commissioning.dialogue import LiftedProbe, heading, lifted, ready, tell, warn, yes
from gateway.core import chemistry
from gateway.core.commands import Record
from gateway.core.errors import PondcastError
from gateway.devices.modbus.port import ADVICE, BusError
from gateway.devices.probes.modbus import ModbusProbe, measure
from gateway.devices.probes.profiles.schema import Value
from gateway.devices.probes.profiles.upkeep import Calibration, Point
from gateway.store.installer_record import Subject

STEADY_SECONDS, READINGS_WHILE_STEADY = 60, 10
LONGEST_EXTRA_SECONDS = 600
WARMTH_STEADY = 0.3  # °C
MISSES = 3
UNFINISHED = "the calibration was begun and not finished"


class Scale(NamedTuple):
    """Oxygen is judged as a share of saturation, and pH as itself."""

    words: str
    settle_seconds: float
    steady: float
    tolerance: float  # of the reading afterwards
    believable: float  # as its error before


OXYGEN = Scale("{:.0%} of saturation", 600, 0.01, 0.03, 0.25)
PH = Scale("pH {:.2f}", 60, 0.03, 0.1, 1.0)


class Level(NamedTuple):
    value: float
    temp: float


class NotCalibratedError(PondcastError):
    pass


class Calibrator:
    def __init__(self, gateway: Gateway, source: ModbusProbe, calibration: Calibration, force: bool) -> None:
        self._gateway, self._source, self._calibration, self._force = gateway, source, calibration, force
        self._pond, self._label = str(source.key[0]), source.key[1]
        self._port = gateway.port(source.traits.source)
        self._subject, self._scale = Subject(*source.key, source.probe), OXYGEN if calibration.in_air else PH
        self._settle_seconds = calibration.settle_seconds or self._scale.settle_seconds
        self._window = min(STEADY_SECONDS, self._settle_seconds)

    def run(self) -> None:
        heading(f"Calibrating the {self._source.name}")
        tell(self._calibration.how_well)
        in_pond = self._level()
        tell(f"It reads {self._words(in_pond.value)} now.")
        self._say_what_guards_the_pond()
        if not yes("Begin?"):
            raise NotCalibratedError("Nothing was changed.")
        with lifted(self._gateway, self._pond, self._label) as probe:
            try:
                found = self._calibrate(probe, in_pond)
            except NotCalibratedError as error:
                warn(str(error))
                self._return(probe)
                raise PondcastError("The probe is not calibrated.") from None
            self._gateway.note("calibration", self._subject, True, found)
            if self._gateway.is_running:
                note = f"{self._label}: {found}"
                self._gateway.tell(Record(pond=self._pond, probe=self._label, calibrated=True, note=note))
            tell(f"Calibrated, and recorded: {found}.")
            self._return(probe)

    def _say_what_guards_the_pond(self) -> None:
        if not self._gateway.is_running:
            warn("pondcast is not running, so nothing watches the ponds. Keep the aerators running meanwhile.")
        elif (pond := self._gateway.pond(self._pond)).mode != "empty":
            if pond.troubled:
                warn(f"{self._pond} is in trouble: {pond.headline.render()}. Watch it with a handheld meter meanwhile.")
            if pond.cleaning_starts_aerator:
                warn("An aerator will start, since the oxygen may fall low while the probe is out. Stand clear.")
            tell("While the probe is out, no aerator of this pond stops. The other ponds are guarded as usual.")

    def _calibrate(self, probe: LiftedProbe, in_pond: Level) -> str:
        calibration, readings = self._calibration, []
        for point in calibration.points:
            level = self._in_standard(probe, point, in_pond)
            readings.append(level.value)
            if calibration.method == "command":
                if len(readings) == 1:
                    self._gateway.note("calibration", self._subject, False, UNFINISHED)
                words = struct.pack(f">{len(point.write)}H", *point.write)
                self._write(words or calibration.packed(_truth(point)))
        before = None if calibration.method == "command" else self._adjust(readings)
        after = self._result(_truth(calibration.points[-1]), before)
        points = zip(readings, calibration.points, strict=True)
        read = " and ".join(f"{self._words(reading)} in {_standard(point)}" for reading, point in points)
        return f"it read {read}, and then {self._words(after)}"

    def _in_standard(self, probe: LiftedProbe, point: Point, in_pond: Level) -> Level:
        """Returns with the installer's fresh word that it may be written."""
        how = (
            "Wipe it clean and dry, and hang it in the shade, in an open bottle over a wet sponge."
            if point.standard == "air"
            else f"Rinse it in clean water, and stand it in fresh {_standard(point)}."
        )
        while ready(how):
            probe.hold()
            tell(f"Waiting at least {self._settle_seconds / 60:.0f} min, until it is steady.")
            if not (level := self._settled(self._settle_seconds)):
                warn("It does not come to rest. Keep it out of the sun and the wind, and see that it is clean.")
                continue
            tell(f"It reads {self._words(level.value)}, and should read {self._words(_truth(point))}.")
            if not self._is_believable(level, point):
                warn(f"That is too far off. Is it really in {_standard(point)}? If so, renew it, or add --force.")
                continue
            if self._is_same(level, in_pond):
                warn("It reads as it did at the start. A calibration in the pond's water would make it wrong.")
            if not yes(f"Is it in {_standard(point)}, and shall it be calibrated there?"):
                break
            probe.hold()
            if self._is_same(now := self._level(), level):
                return now
            warn(f"Meanwhile it has moved to {self._words(now.value)}, so this is not used.")
        raise NotCalibratedError("It was left there.")

    def _is_believable(self, level: Level, point: Point) -> bool:
        # A probe from sea level reads as much lower in thin air.
        thin = chemistry.pressure_at(self._gateway.config.farm.altitude_m) if point.standard == "air" else 1.0
        lowest, highest = _truth(point) * min(1.0, thin), _truth(point)
        is_near = lowest - self._scale.believable <= level.value <= highest + self._scale.believable
        return is_near or (self._force and level.value > self._scale.believable)

    def _is_same(self, one: Level, other: Level) -> bool:
        return abs(one.value - other.value) <= self._scale.tolerance and abs(one.temp - other.temp) <= 1

    def _adjust(self, readings: list[float]) -> bytes:
        """Write a new line or offset, and return the old one."""
        calibration, truths = self._calibration, [_truth(point) for point in self._calibration.points]
        old = self._registers(calibration.register, 4 if calibration.method == "line" else 1)
        if calibration.method == "offset":
            steps = int.from_bytes(old, signed=True) + round((truths[0] - readings[0]) / calibration.scale)
            new = struct.pack(">h", max(-0x8000, min(0x7FFF, steps)))
        else:
            if len(readings) > 1 and abs(readings[-1] - readings[0]) < self._scale.believable:
                raise NotCalibratedError("It reads the same in both buffers: renew them, or the electrode.")
            slope = (truths[-1] - truths[0]) / (readings[-1] - readings[0]) if readings[1:] else truths[0] / readings[0]
            gain, offset = (Value(register=0, type="float", order=calibration.order).decode(old, at) for at in (0, 4))
            new = calibration.packed(slope * gain, slope * offset + truths[0] - slope * readings[0])
        self._gateway.note("calibration", self._subject, False, UNFINISHED)
        self._write(new)
        return old

    def _result(self, truth: float, before: bytes | None) -> float:
        """What it reads now, if the calibration took."""
        for _ in range(2 * READINGS_WHILE_STEADY):
            time.sleep(self._window / READINGS_WHILE_STEADY)
            if is_right := abs((value := self._level().value) - truth) <= self._scale.tolerance:
                break
        register = self._calibration.status_register
        status = 0 if register is None else int.from_bytes(self._registers(register, 1))
        if is_right and not status:
            return value
        found = f"it reports the fault {status}" if status else f"it reads {self._words(value)} afterwards"
        if before:
            self._write(before)
            found += ", so its old setting was put back"
        self._gateway.note("calibration", self._subject, False, f"the calibration did not take: {found}")
        raise NotCalibratedError(f"The calibration did not take: {found}. Compare it with a handheld meter.")

    def _return(self, probe: LiftedProbe) -> None:
        while not yes(f"Rinse it, and hang it back in {self._pond}. Is it in the water?"):
            probe.hold()
        try:
            # Its last readings are still those of the air or the buffer.
            if self._gateway.is_running and (level := self._settled(self._window, self._window)):
                tell(f"In the pond it reads {self._words(level.value)}.")
        finally:
            probe.put_back()

    def _settled(self, least_seconds: float, extra_seconds: float | None = None) -> Level | None:
        pause, latest = self._window / READINGS_WHILE_STEADY, deque[Level](maxlen=READINGS_WHILE_STEADY)
        most_seconds = least_seconds + (extra_seconds or min(4 * least_seconds, LONGEST_EXTRA_SECONDS))
        began = time.monotonic()
        while len(latest) < READINGS_WHILE_STEADY or time.monotonic() - began < most_seconds:
            time.sleep(pause)
            latest.append(self._level())
            values, temps = ([level[part] for level in latest] for part in (0, 1))
            is_steady = (
                max(values) - min(values) <= self._scale.steady + 1e-6 and max(temps) - min(temps) <= WARMTH_STEADY
            )
            if is_steady and len(latest) == READINGS_WHILE_STEADY and time.monotonic() - began >= least_seconds:
                return latest[-1]
        return None

    def _level(self) -> Level:
        cause = "It gives no number."
        for _ in range(MISSES):
            try:
                values = measure(self._port, self._source.station, self._source.profile)
            except BusError as error:
                cause = ADVICE[error.cause]
                continue
            temp = values.get("temp", 25.0)
            if "do" in values and -2 <= temp <= 60:
                values.setdefault("saturation", values["do"] / chemistry.saturation(temp))
            if (value := values.get("saturation" if self._calibration.in_air else "ph")) is not None:
                return Level(value, temp)
        raise PondcastError(f"The {self._source.name} cannot be read. {cause}")

    def _registers(self, start: int, count: int) -> bytes:
        try:
            return self._port.registers(self._source.station, start, count)
        except BusError as error:
            raise NotCalibratedError(f"Its register 0x{start:04X} cannot be read. {ADVICE[error.cause]}") from None

    def _write(self, data: bytes) -> None:
        try:
            self._port.write(self._source.station, self._calibration.function, self._calibration.register, data)
        except BusError as error:
            raise NotCalibratedError(f"It did not confirm the write. {ADVICE[error.cause]}") from None

    def _words(self, value: float) -> str:
        return self._scale.words.format(value)


def _truth(point: Point) -> float:
    return 1.0 if point.standard == "air" else point.standard


def _standard(point: Point) -> str:
    return "wet air" if point.standard == "air" else f"pH {point.standard:.2f} buffer"
