"""Builds the broker link and the devices of a configuration. Nothing is opened yet, so this also validates one."""

from gateway.config.schema import Config
from gateway.core.errors import InputError
from gateway.core.events import FarmTraits
from gateway.devices.connections import Emit
from gateway.devices.hub import Devices
from gateway.devices.probes import probe_traits
from gateway.outputs.mqtt import prefix
from gateway.system.clock import Clock
from gateway.system.presence import GatewayLink


def assemble(config: Config, emit: Emit, clock: Clock) -> tuple[FarmTraits, GatewayLink | None, Devices]:
    traits = probe_traits(config)
    for pond in config.ponds:
        if not any("do" in traits[pond.name, probe.label].quantities for probe in pond.probes):
            raise InputError(f"The pond {pond.name!r} has no oxygen probe, so it cannot be protected: add one.")
    link = GatewayLink(config.mqtt, prefix(config)) if config.mqtt else None
    return traits, link, Devices(config, emit, link, clock)
