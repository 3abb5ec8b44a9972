"""Where each device of a farm is, and the mistakes that can be seen without touching any."""

import os
from collections.abc import Hashable, Iterator

from gateway.config.devices import Mains, Probe, Relay
from gateway.config.schema import Config
from gateway.core.errors import InputError
from gateway.devices.relays.shelly import reply_source


def probes_of(config: Config) -> Iterator[tuple[str, Probe]]:
    for pond in config.ponds:
        yield from ((f"probe {probe.label} of pond {pond.name}", probe) for probe in pond.probes)
    yield from ((f"weather sensor {probe.label}", probe) for probe in config.weather)


def relays_of(config: Config) -> Iterator[tuple[str, Relay]]:
    for pond in config.ponds:
        yield from ((f"aerator {aerator.name} of pond {pond.name}", aerator) for aerator in pond.aerators)
    if config.siren:
        yield "siren", config.siren


def adapter(port: str) -> str:
    """The same for every name of one adapter."""
    return os.path.realpath(port)


def device_topics(device: Relay | Mains) -> tuple[list[str], list[str]]:
    """The topic filters that the device itself reads, and those that it writes."""
    topic = device.topic
    if topic is None:
        return [], []
    if isinstance(device, Mains):
        return [], [topic]
    if device.relay == "tasmota":
        return [f"cmnd/{topic}/#"], [f"stat/{topic}/#", f"tele/{topic}/#"]
    if device.relay == "shelly":
        writes = [f"{topic}/online", f"{topic}/events/#", f"{topic}/status/#", f"{reply_source(device)}/rpc"]
        return [f"{topic}/rpc", f"{topic}/command/#"], writes
    return [topic], [written for written in (device.state_topic, device.availability_topic) if written]


def refuse_mistakes(config: Config) -> None:
    refuse_shared_addresses(config)
    refuse_shared_channels(config)
    behind_broker = [name for name, relay in relays_of(config) if relay.topic]
    if config.mains and config.mains.topic:
        behind_broker.append("mains input")
    if behind_broker and config.mqtt is None:
        raise InputError(f"The {behind_broker[0]} is reached over MQTT: add an [mqtt] table with the broker's host.")


def refuse_shared_addresses(config: Config) -> None:
    """Relays and the mains input may share a board. A probe shares its address with nothing."""
    taken: dict[tuple[str, int], str] = {}
    for name, relay in relays_of(config):
        if relay.port:
            taken.setdefault((adapter(relay.port), relay.address or 1), f"relay board of the {name}")
    if config.mains and config.mains.port:
        taken.setdefault((adapter(config.mains.port), config.mains.address), "mains input")
    for name, probe in probes_of(config):
        place = adapter(probe.port), probe.address
        if place in taken:
            raise InputError(
                f"The {name} and the {taken[place]} both have address {probe.address} on {probe.port}: "
                "give each device on a bus its own address."
            )
        taken[place] = name


def refuse_shared_channels(config: Config) -> None:
    taken: dict[Hashable, str] = {}
    wirings: dict[str | None, tuple[str, bool]] = {}
    for name, relay in relays_of(config):
        device = (adapter(relay.port), relay.address or 1) if relay.port else (relay.relay, relay.topic)
        channel = device, relay.payload_on if relay.relay == "mqtt" else relay.output
        if channel in taken:
            raise InputError(f"The {name} and the {taken[channel]} are on one relay: give each its own `channel`.")
        taken[channel] = name
        if relay.relay == "tasmota" and relay is not config.siren:
            other, wiring = wirings.setdefault(relay.topic, (name, relay.normally_closed))
            if wiring != relay.normally_closed:
                raise InputError(
                    f"The {name} and the {other} share a Tasmota, whose timers all work in one direction: "
                    "wire both alike, and give both the same `normally_closed`."
                )
