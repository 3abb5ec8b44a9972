"""Builds the broker link and the devices of a configuration. Nothing is opened yet, so this also validates one."""

from collections.abc import Callable, Mapping
from zlib import crc32

from gateway.clock import Clock
from gateway.config.schema import Config
from gateway.control.events import Event, ProbeTraits
from gateway.devices.hub import Devices
from gateway.devices.profiles import probe_traits
from gateway.errors import InputError
from gateway.mqtt import MqttLink
from gateway.publish.topics import prefix


def wire(
    config: Config, emit: Callable[[Event], None], clock: Clock
) -> tuple[Mapping[str, ProbeTraits], MqttLink | None, Devices]:
    traits = probe_traits(config)
    for pond in config.ponds:
        if not any("do" in traits[probe.model].quantities for probe in pond.probes):
            raise InputError(f"The pond {pond.name!r} has no oxygen probe, so it cannot be guarded: add one.")
    client_id = f"pondcast-{crc32(config.farm.name.encode()):08x}"
    link = MqttLink(config.mqtt, client_id, f"{prefix(config)}/status") if config.mqtt else None
    return traits, link, Devices(config, emit, link, clock)
