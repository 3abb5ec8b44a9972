"""Where each device of a farm is, and the mistakes that can be seen without touching any."""

from collections.abc import Hashable, Iterator

from gateway.config.devices import Probe, Relay
from gateway.config.schema import Config
from gateway.core.errors import InputError
from gateway.devices.modbus.port import adapter
from gateway.devices.relays.driver import driver_of


def probes_of(config: Config) -> Iterator[tuple[str, Probe]]:
    for pond in config.ponds:
        yield from ((f"probe {probe.label} of pond {pond.name}", probe) for probe in pond.probes)
    yield from ((f"weather sensor {probe.label}", probe) for probe in config.weather)


def relays_of(config: Config) -> Iterator[tuple[str, Relay]]:
    for pond in config.ponds:
        yield from ((f"aerator {aerator.name} of pond {pond.name}", aerator) for aerator in pond.aerators)
    if config.siren:
        yield "siren", config.siren


def refuse_mistakes(config: Config) -> None:
    for name, relay in relays_of(config):
        refuse_wrong_keys(name, relay)
    refuse_shared_addresses(config)
    refuse_shared_channels(config)
    behind_broker = [name for name, relay in relays_of(config) if relay.topic]
    if config.mains and config.mains.topic:
        behind_broker.append("mains input")
    if behind_broker and config.mqtt is None:
        raise InputError(f"The {behind_broker[0]} is reached over MQTT: add an [mqtt] table with the broker's host.")


def refuse_wrong_keys(name: str, relay: Relay) -> None:
    driver, start = driver_of(relay), f'The {name} has relay = "{relay.relay}", which'
    for key in ("topic", "port", "state_topic", *driver.needs):
        if (key in driver.needs) == (getattr(relay, key) is None):
            fix = f"needs `{key}`: add it" if key in driver.needs else f"does not use `{key}`: remove it"
            raise InputError(f"{start} {fix}, or change `relay`.")
    if driver.channel_of(relay) < driver.first_channel:
        raise InputError(f"{start} has no channel {relay.channel}: its first is channel = {driver.first_channel}.")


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
        if (channel := (device, driver_of(relay).contact(relay))) in taken:
            raise InputError(f"The {name} and the {taken[channel]} are on one relay: give each its own `channel`.")
        taken[channel] = name
        if driver_of(relay).one_wiring and relay is not config.siren:
            other, wiring = wirings.setdefault(relay.topic, (name, relay.normally_closed))
            if wiring != relay.normally_closed:
                raise InputError(
                    f"The {name} and the {other} share a device, whose timers all work in one direction: "
                    "wire both alike, and give both the same `normally_closed`."
                )
