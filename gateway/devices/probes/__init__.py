"""Probes and weather sensors. Each kind of source has a module; `source.py` says what they share."""

from functools import cache

from gateway.config.devices import Probe
from gateway.config.schema import Config, Pond
from gateway.core.events import FarmTraits
from gateway.devices.probes.modbus import ModbusProbe
from gateway.devices.probes.profiles import load_profile
from gateway.devices.probes.source import Source


def sources_of(config: Config) -> list[Source]:
    profile = cache(load_profile)

    def source(pond: Pond | None, probe: Probe) -> Source:
        if probe.model:
            return ModbusProbe(config, pond, probe, profile(probe.model))
        from gateway.devices.probes.mqtt import MqttProbe  # only a farm that has one pays for it

        return MqttProbe(config, pond, probe)

    places = [*((pond, pond.probes) for pond in config.ponds), (None, config.weather)]
    return [source(pond, probe) for pond, probes in places for probe in probes]


def probe_traits(config: Config) -> FarmTraits:
    return {source.key: source.traits for source in sources_of(config)}
