"""Probes and weather sensors. Each kind of source has a module; `source.py` says what they share."""

from functools import cache

from gateway.config.schema import Config
from gateway.core.events import FarmTraits
from gateway.devices.probes.modbus import ModbusProbe
from gateway.devices.probes.profiles import load_profile
from gateway.devices.probes.source import Source


def sources_of(config: Config) -> list[Source]:
    profile = cache(load_profile)
    places = [*((pond, pond.probes) for pond in config.ponds), (None, config.weather)]
    return [ModbusProbe(config.farm, pond, probe, profile(probe.model)) for pond, probes in places for probe in probes]


def probe_traits(config: Config) -> FarmTraits:
    return {source.key: source.traits for source in sources_of(config)}
