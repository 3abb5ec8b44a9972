"""A probe that publishes its readings: LoRaWAN, ESPHome, Tasmota, Home Assistant or anything else."""

import logging
from collections.abc import Mapping
from math import inf
from typing import Any

from msgspec import structs

from gateway.config.devices import Probe, Value
from gateway.config.schema import Config, Pond
from gateway.core.errors import InputError
from gateway.core.events import ProbeFailed, ProbeTraits
from gateway.devices.connections import Connections, Emit
from gateway.devices.parsing import follow, number, parse
from gateway.devices.probes.freshness import Freshness
from gateway.devices.probes.source import Source

log = logging.getLogger(__name__)

DO_CEILING = 20.0  # mg/L, where most optical probes end
MAX_PER_MINUTE = 600
COMPANION_INTERVALS = 2.5  # how long a value from another topic goes along with the readings
CONCENTRATIONS = {"mg/l": (1, 0), "ppm": (1, 0), "ug/l": (0.001, 0), "ppb": (0.001, 0)}
TEMPERATURES = {"c": (1, 0), "f": (5 / 9, -160 / 9), "k": (1, -273.15)}
UNITS: Mapping[str, Mapping[str, tuple[float, float]]] = {  # scale and offset, to the log's unit
    "do": CONCENTRATIONS | {"%": (0.01, 0)},
    "ammonia": CONCENTRATIONS,
    "ammonium": CONCENTRATIONS,
    "temp": TEMPERATURES,
    "air_temp": TEMPERATURES,
    "wind": {"m/s": (1, 0), "km/h": (1 / 3.6, 0), "mph": (0.44704, 0), "kn": (0.51444, 0)},
    "pressure": {"hpa": (1, 0), "mbar": (1, 0), "kpa": (10, 0), "pa": (0.01, 0)},
}
UNIT_SPELLINGS = str.maketrans({"°": None, " ": None, "µ": "u", "μ": "u", "℃": "c", "℉": "f"})


class MqttProbe(Source):
    """Each fresh message on its `topic` is a reading. Values on other topics wait for the next one."""

    def __init__(self, config: Config, pond: Pond | None, probe: Probe) -> None:
        assert probe.values and probe.every_seconds
        self.values = dict(_in_log_units(probe, *item) for item in probe.values.items())
        super().__init__(config, pond, probe, set(self.values), DO_CEILING)
        self._own = [name for name, value in self.values.items() if value.topic == probe.topic]
        if not self._own or (self._oxygen and self._oxygen not in self._own):
            raise InputError(f"The {self.name} must have {'`do`' if self._oxygen else 'a value'} on its own `topic`.")
        if self._oxygen == "saturation" and "temp" not in self.values:
            raise InputError(f"The {self.name} gives oxygen in %, which needs the temperature: add `temp` to `values`.")
        broker = config.broker_of(probe)
        source = f"mqtt://{broker.host}" if broker else "mqtt"
        corrects_itself = probe.corrected and self._oxygen == "do"
        self.traits = ProbeTraits(
            frozenset(probe.values), source, probe.every_seconds, "ammonium" in probe.values, corrects_itself
        )
        self.retained: dict[str, float] = {}  # of unknown age, so only `check` shows it
        self._freshness = Freshness(probe.every_seconds, probe.time, config.farm.zone)
        self._companions: dict[str, tuple[float, float]] = {}  # each value, and when it came
        self._minute, self._count = -inf, 0

    def connect(self, connections: Connections, emit: Emit) -> None:
        self._clock, self._emit = connections.clock, emit
        for topic in self.probe.topics:
            connections.broker(self.probe.broker).subscribe(topic, self._on_message)

    def _on_message(self, topic: str, payload: bytes, retained: bool) -> None:
        now = self._clock.now()
        self._minute, self._count = now.monotonic // 60, self._count + 1 if now.monotonic // 60 == self._minute else 1
        if self._count > MAX_PER_MINUTE or not payload:
            return
        document = parse(payload)
        found = {name: follow(document, value.path) for name, value in self.values.items() if value.topic == topic}
        measured = self._numbers(found)
        if retained:
            self.retained |= measured
        elif topic != self.probe.topic:
            self._companions = {name: kept for name, kept in self._companions.items() if name not in found}
            self._companions |= {name: (value, now.monotonic) for name, value in measured.items()}
        elif all(found[name] is None for name in ([self._oxygen] if self._oxygen else self._own)):
            # Devices send their battery and their stored history on the same topic.
            self._note(f"A message had nothing at {self.values[self._oxygen or self._own[0]].path!r}: check `values`.")
        elif isinstance(age := self._freshness.age(document, measured, now), str):
            self._note(age)
        else:
            since = now.monotonic - COMPANION_INTERVALS * self.traits.interval
            measured |= {name: value for name, (value, at) in self._companions.items() if at >= since}
            reading = self.reading(measured, now.monotonic - age)
            if not reading:
                self._note(f"A message held no usable number ({payload[:60].decode(errors='replace')!r}).")
            self._emit(reading or ProbeFailed(*self.key, "garbled"))

    def _numbers(self, found: dict[str, Any]) -> dict[str, float]:
        return {
            name: round(value * self.values[name].scale + self.values[name].offset, 5)
            for name, raw in found.items()
            if (value := number(raw)) is not None
        }

    def _note(self, remark: str) -> None:
        if remark[:20] != self.remark[:20]:
            log.info("The %s: %s", self.name, remark)
        self.remark = remark


def _in_log_units(probe: Probe, quantity: str, given: str | Value) -> tuple[str, Value]:
    """Oxygen in % is another quantity, `saturation`."""
    value = Value(path=given) if isinstance(given, str) else given
    units, unit = UNITS.get(quantity, {}), (value.unit or "").translate(UNIT_SPELLINGS).lower()
    if unit and unit not in units:
        fix = f"write one of {', '.join(units)}, or use `scale`" if units else "remove it, and use `scale` if need be"
        raise InputError(f"The unit {value.unit!r} of `{quantity}` in probe {probe.label} is unknown: {fix}.")
    scale, offset = units.get(unit, (1, 0))
    return "saturation" if unit == "%" else quantity, structs.replace(
        value, topic=value.topic or probe.topic, scale=value.scale * scale, offset=value.offset * scale + offset
    )
