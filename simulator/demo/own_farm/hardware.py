"""A simulated device for each one that a configuration names, and the configuration that leads to them."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from msgspec.structs import asdict, replace

from gateway.config.devices import Aerator, Input, Probe, Relay, Wired, bridge_of
from gateway.config.schema import Broker, Config, Pond
from gateway.config.web import LOOPBACK
from gateway.devices.inventory import relays_of
from gateway.devices.modbus import port_key
from gateway.devices.probes.mqtt import MqttProbe
from gateway.devices.probes.profiles import load_profile
from gateway.devices.relays.driver import driver_of
from gateway.system.clock import Clock
from simulator.broker import embedded_broker
from simulator.demo.own_farm.publishing import GenericRelay, Publisher
from simulator.demo.own_farm.waters import as_sensed
from simulator.demo.own_farm.wired import ProfileProbe, WiredBoard
from simulator.farm import BAUD
from simulator.hardware import SimulatedBridge, SimulatedBus, SimulatedProbe, SimulatedShelly, SimulatedTasmota
from simulator.hardware.bus import Slave
from simulator.hardware.contact import Contact
from simulator.hardware.probes import MODELS
from simulator.hardware.publishers import stamp
from simulator.hardware.wifi import WifiRelay

USUAL_KW = 1.5
WORDS = {True: "ON", False: "OFF"}

Key = tuple[str | None, str]  # a pond, and a probe or an aerator of it
W = TypeVar("W", bound=Wired)
R = TypeVar("R", bound=Relay)
S = TypeVar("S", bound=Input)
B = TypeVar("B", bound=Broker)


class Hardware:
    """The caller keeps `water` (by pond) and `has_grid` up to date, and may put probes into `dead`."""

    def __init__(self, config: Config, clock: Clock, parts: ExitStack) -> None:
        self._config, self._clock, self._parts = config, clock, parts
        self.water: dict[str, dict[str, float]] = {}
        self.has_grid, self.dead = True, set[Key]()
        self.wired_probes: dict[Key, Slave] = {}
        self.contacts: dict[Key, Contact] = {}  # the siren's is (None, "siren")
        self.on_wifi: dict[Key, WifiRelay] = {}
        self.publishers: dict[str | None, Publisher] = {}
        self._buses: dict[str, SimulatedBus | SimulatedBridge] = {}
        self._boards: dict[tuple[str, int], WiredBoard] = {}
        self._devices: dict[tuple[str, str | None], WifiRelay] = {}

    def build(self) -> dict[str, Any]:
        """The tables of the configuration that name hardware. Every port and host in them is new, and on loopback."""
        config = self._config
        tables = {
            "mqtt": config.mqtt and self._broker(None, config.mqtt),
            "brokers": tuple(self._broker(broker.name, broker) for broker in config.brokers),
            "ponds": tuple(map(self._pond, config.ponds)),
            "weather": tuple(self._probe(None, probe) for probe in config.weather),
            "siren": config.siren and self._relay((None, "siren"), config.siren),
            "mains": config.mains and self._input(config.mains, lambda: self.has_grid),
        }
        for device in self._devices.values():
            self._parts.enter_context(device)
        return tables

    def _broker(self, name: str | None, broker: B) -> B:
        port = self._parts.enter_context(embedded_broker())
        self.publishers[name] = self._parts.enter_context(Publisher(port))
        return replace(broker, **asdict(Broker(host=LOOPBACK, port=port)))

    def _pond(self, pond: Pond) -> Pond:
        probes = tuple(self._probe(pond, probe) for probe in pond.probes)
        return replace(pond, probes=probes, aerators=tuple(self._aerator(pond, each) for each in pond.aerators))

    def _bus(self, port: str | None) -> SimulatedBus | SimulatedBridge:
        if (key := port_key(str(port))) not in self._buses:
            terminal, bridge = Path(self._config.farm.state_dir, f"tty{len(self._buses)}"), bridge_of(str(port))
            bus = SimulatedBridge(bridge.passes_rtu) if bridge else SimulatedBus(terminal)
            self._parts.push(bus)
            self._buses[key] = bus
        return self._buses[key]

    def _rewired(self, device: W) -> W:
        """On a line so fast that it does not set the pace."""
        if not device.port:
            return device
        return replace(device, **asdict(Wired(port=self._bus(device.port).port, baud=BAUD, timeout_seconds=3)))

    def _probe(self, pond: Pond | None, probe: Probe) -> Probe:
        key, water_name = (pond.name if pond else None, probe.label), (pond or self._config.ponds[0]).name

        def water() -> dict[str, float]:
            return self.water[water_name]

        if probe.model and probe.address:
            slave: Slave
            if probe.model in MODELS:
                slave = SimulatedProbe(probe.model, probe.address, water, BAUD)
            else:
                slave = ProfileProbe(load_profile(probe.model), probe.address, water)
            self.wired_probes[key] = self._bus(probe.port).add(slave)
            return self._rewired(probe)

        def number(quantity: str, scale: float, offset: float) -> float | None:
            sensed = as_sensed(water(), probe.corrected)[quantity]
            return None if key in self.dead else round((sensed - offset) / (scale or 1), 3)

        publisher = self.publishers[probe.broker]
        for quantity, value in MqttProbe(self._config, pond, probe).values.items():
            topic = publisher.topic(str(value.topic), probe.every_seconds)
            topic.is_companion |= value.topic != probe.topic
            topic.values.append((value.path, partial(number, quantity, value.scale, value.offset)))
        if probe.time:
            publisher.topics[str(probe.topic)].values.append((probe.time, lambda: stamp(self._clock.now().wall)))
        return probe

    def _aerator(self, pond: Pond, aerator: Aerator) -> Aerator:
        key = pond.name, aerator.name
        feedback = aerator.feedback and self._input(aerator.feedback, lambda: self.contacts[key].running)
        return replace(self._relay(key, aerator), feedback=feedback)

    def _relay(self, key: Key, relay: R) -> R:
        index = driver_of(relay).channel_of(relay) - driver_of(relay).first_channel
        if relay.port:
            contact = self._board(relay.port, relay.address).relays[index]
        else:
            self.on_wifi[key] = self._wifi_device(relay)
            contact = self.on_wifi[key].relays[0 if relay.relay == "mqtt" else index]
        contact.normally_closed, contact.kw = relay.normally_closed, getattr(relay, "kw", None) or USUAL_KW
        self.contacts[key] = contact
        return self._rewired(relay)

    def _board(self, port: str, address: int | None) -> WiredBoard:
        if (place := (port_key(port), address or 1)) not in self._boards:
            self._boards[place] = self._bus(port).add(WiredBoard(place[1], self._monotonic))
        return self._boards[place]

    def _wifi_device(self, relay: Relay) -> WifiRelay:
        port = self.publishers[None].port
        if relay.relay == "mqtt":
            name = f"generic/{len(self._devices)}"
            return self._devices.setdefault(("mqtt", name), GenericRelay(relay, name, port, self._monotonic))
        if (place := (relay.relay, relay.topic)) not in self._devices:
            driver, kind = driver_of(relay), SimulatedTasmota if relay.relay == "tasmota" else SimulatedShelly
            on_it = [each for _, each in relays_of(self._config) if (each.relay, each.topic) == place]
            channels = max(map(driver.channel_of, on_it)) - driver.first_channel + 1
            kw = USUAL_KW if any(map(is_metered, on_it)) else None
            self._devices[place] = kind(str(relay.topic), port, self._monotonic, channels=channels, kw=kw)
        return self._devices[place]

    def _input(self, sensor: S, is_on: Callable[[], bool]) -> S:
        def state() -> bool:
            return is_on() != sensor.invert

        def number() -> float:
            level = sensor.above or 0
            return level + abs(level) / 2 + 2 if state() else min(0, level)

        if not sensor.port:
            topic = self.publishers[None].topic(str(sensor.topic), sensor.every_seconds)
            topic.values.append((sensor.state_key, number if sensor.above is not None else lambda: WORDS[state()]))
            topic.states += [] if sensor.every_seconds else [state]
        elif sensor.register is None:
            self._board(sensor.port, sensor.address).bits[sensor.input - 1] = state
        else:
            self._board(sensor.port, sensor.address).numbers[sensor.register] = number
        return self._rewired(sensor)

    def _monotonic(self) -> float:
        return self._clock.now().monotonic


def is_metered(relay: Relay) -> bool:
    """A configuration does not say whether a relay has a meter. One is assumed wherever it would be used."""
    has_one = relay.relay in ("tasmota", "shelly") and isinstance(relay, Aerator) and relay.metered
    return has_one and not relay.normally_closed
