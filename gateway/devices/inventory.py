"""Where each device of a farm is, and the mistakes that can be seen without touching any."""

from collections.abc import Hashable, Iterator

from gateway.config.devices import Aerator, Input, Probe, Relay, bridge_of
from gateway.config.schema import Config
from gateway.core.errors import InputError
from gateway.devices.modbus import port_key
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


def inputs_of(config: Config) -> Iterator[tuple[str, Input]]:
    for name, relay in relays_of(config):
        if isinstance(relay, Aerator) and relay.feedback:
            yield f"feedback of the {name}", relay.feedback
    if config.mains:
        yield "mains input", config.mains


def devices_of(config: Config) -> list[tuple[str, Probe | Relay | Input]]:
    return [*relays_of(config), *inputs_of(config), *probes_of(config)]


def refuse_mistakes(config: Config) -> None:
    for name, relay in relays_of(config):
        refuse_wrong_keys(name, relay)
    refuse_shared_addresses(config)
    refuse_shared_channels(config)
    refuse_shared_inputs(config)
    protocols: dict[str, bool] = {}
    for name, device in devices_of(config):
        if device.topic and not config.mqtt and not (isinstance(device, Probe) and device.broker):
            raise InputError(f"The {name} is reached over MQTT: add an [mqtt] table with the broker's host.")
        bridge = bridge_of(device.port or "")
        if bridge and protocols.setdefault(port_key(str(device.port)), bridge.passes_rtu) != bridge.passes_rtu:
            raise InputError(f"The bridge of the {name} is named with both tcp:// and rtu+tcp://: it speaks only one.")


def refuse_wrong_keys(name: str, relay: Relay) -> None:
    driver, start = driver_of(relay), f'The {name} has relay = "{relay.relay}", which'
    for key in ("topic", "port", "state_topic", *driver.needs):
        if (key in driver.needs) == (getattr(relay, key) is None):
            fix = f"needs `{key}`: add it" if key in driver.needs else f"does not use `{key}`: remove it"
            raise InputError(f"{start} {fix}, or change `relay`.")
    if driver.channel_of(relay) < driver.first_channel:
        raise InputError(f"{start} has no channel {relay.channel}: its first is channel = {driver.first_channel}.")


def refuse_shared_addresses(config: Config) -> None:
    """Relays and inputs may share a board. A probe shares its address with nothing."""
    taken: dict[tuple[str, int], str] = {}
    for name, device in devices_of(config):
        if device.port:
            place, is_probe = (port_key(device.port), device.address or 1), isinstance(device, Probe)
            if is_probe and place in taken:
                raise InputError(
                    f"The {name} and the {taken[place]} both have address {device.address} on {device.port}: "
                    "give each device on a bus its own address."
                )
            taken.setdefault(place, f"relay board of the {name}" if isinstance(device, Relay) else name)


def refuse_shared_inputs(config: Config) -> None:
    """A table that was copied and not edited would let one pond's probe, or one aerator, vouch for another."""
    places: list[tuple[str, Hashable]] = []
    for name, sensor in inputs_of(config):
        on_board = port_key(sensor.port or ""), sensor.address or 1, sensor.input, sensor.register
        places.append((name, (sensor.topic, sensor.state_key) if sensor.topic else on_board))
    for name, probe in probes_of(config):
        if probe.values and (oxygen := probe.values.get("do")) is not None:
            places.append((name, (probe.broker, probe.topic, oxygen if isinstance(oxygen, str) else oxygen.path)))
    taken: dict[Hashable, str] = {}
    for name, place in places:
        if taken.setdefault(place, name) != name:
            raise InputError(f"The {name} and the {taken[place]} read the same thing: give each its own.")


def refuse_shared_channels(config: Config) -> None:
    taken: dict[Hashable, str] = {}
    wirings: dict[str | None, tuple[str, bool]] = {}
    for name, relay in relays_of(config):
        device = (port_key(relay.port), relay.address or 1) if relay.port else (relay.relay, relay.topic)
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
