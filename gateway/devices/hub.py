"""All of a farm's hardware behind one object. None of its methods waits for a device, except `close`."""

import logging
from collections.abc import Callable
from functools import partial

from gateway.config.devices import Probe
from gateway.config.schema import Config
from gateway.control.aeration.policy import lease_seconds
from gateway.core.actions import Switch
from gateway.core.chemistry import pressure_at
from gateway.core.events import Event, Health, RelayReport
from gateway.devices.layout import adapter, refuse_mistakes
from gateway.devices.mains import MainsInput
from gateway.devices.modbus.bus import Bus, Unit
from gateway.devices.modbus.probe import ProbeUnit
from gateway.devices.oxygen import Water
from gateway.devices.profiles import profiles_of
from gateway.devices.relays.deadlines import Deadlines
from gateway.devices.relays.driver import Driver, Duty, Sighting
from gateway.devices.relays.generic import GenericRelay
from gateway.devices.relays.over_mqtt import MqttRelay
from gateway.devices.relays.shelly import Shelly
from gateway.devices.relays.tasmota import Tasmota
from gateway.devices.relays.waveshare import Waveshare
from gateway.system.broker_link import MqttLink
from gateway.system.clock import Clock

log = logging.getLogger(__name__)

MQTT_DRIVERS: dict[str, Callable[[Duty, MqttLink, Deadlines, Clock], MqttRelay]] = {
    "tasmota": Tasmota,
    "shelly": Shelly,
    "mqtt": GenericRelay,
}
BOARD_POLL_SECONDS = 10  # a board announces nothing, so a change by another hand is found only by asking


class Devices:
    """`emit` is called from several threads and must not wait. With `look_only`, no relay's settings are changed."""

    def __init__(
        self,
        config: Config,
        emit: Callable[[Event], None],
        link: MqttLink | None,
        clock: Clock,
        look_only: bool = False,
    ) -> None:
        refuse_mistakes(config)
        self.sightings: dict[tuple[str, str] | None, Sighting] = {}  # by pond and aerator; None is the siren
        self._config, self._emit, self._link, self._clock = config, emit, link, clock
        self._closed = False
        self._deadlines = Deadlines()
        self._buses: dict[str, Bus] = {}
        self._sensors: dict[Bus, list[Unit]] = {}
        self._boards: dict[Bus, list[Unit]] = {}
        self._boards_due = clock.now().monotonic + BOARD_POLL_SECONDS
        self._mqtt_relays: list[MqttRelay] = []
        self._drivers: dict[tuple[str, str] | None, Driver] = {}
        self._add_sensors()
        self._add_relays(look_only)

    def start(self) -> None:
        for bus in self._buses.values():
            bus.start()
        for driver in self._drivers.values():
            driver.start()
        if self._link and (mains := self._config.mains) and mains.topic:
            self._link.subscribe(mains.topic, MainsInput(mains, self._tell).on_message)

    def port_problems(self) -> dict[str, str]:
        """For each port that cannot be used now, a sentence with the cause and the fix. Every poll tries it again."""
        return {bus.port.path: problem for bus in self._buses.values() if (problem := bus.port.problem)}

    def poll(self) -> None:
        """A probe that still waits for its turn from the poll before is read once for both."""
        now = self._clock.now().monotonic
        if with_boards := now >= self._boards_due:
            self._boards_due = now + BOARD_POLL_SECONDS
        for bus, sensors in self._sensors.items():
            bus.poll(sensors + self._boards[bus] if with_boards else sensors)

    def switch(self, switch: Switch) -> None:
        self._drivers[switch.pond, switch.aerator].switch(switch.off_seconds)

    def siren(self, on: bool) -> None:
        if driver := self._drivers.get(None):
            driver.switch(None if on else 0)

    @property
    def busy(self) -> bool:
        return any(bus.busy for bus in self._buses.values()) or any(relay.busy for relay in self._mqtt_relays)

    def close(self) -> None:
        """Send the switches that still wait, and let go of the ports. The link stays open: it is the caller's."""
        self._closed = True
        for relay in self._mqtt_relays:
            relay.stop()
        self._deadlines.close()
        for bus in self._buses.values():
            bus.close()
        for bus in self._buses.values():
            bus.join()

    def _tell(self, event: Event) -> None:
        if not self._closed:
            self._emit(event)

    def _bus(self, port: str) -> Bus:
        if (key := adapter(port)) not in self._buses:
            self._buses[key] = bus = Bus(port, self._clock)
            self._sensors[bus], self._boards[bus] = [], []
        return self._buses[key]

    def _add_sensors(self) -> None:
        config, profiles = self._config, profiles_of(self._config)

        def add(pond: str | None, probe: Probe, salinity: float) -> None:
            water = Water(salinity, pressure_at(config.farm.altitude_m))
            self._sensors[self._bus(probe.port)].append(
                ProbeUnit(pond, probe, profiles[probe.model], water, self._clock, self._tell)
            )

        for pond in config.ponds:
            for probe in pond.probes:
                add(pond.name, probe, pond.salinity)
        for probe in config.weather:
            add(None, probe, 0)
        if config.mains and config.mains.port:
            self._sensors[self._bus(config.mains.port)].append(MainsInput(config.mains, self._tell))

    def _add_relays(self, look_only: bool) -> None:
        leases = lease_seconds(self._config)
        for pond in self._config.ponds:
            for aerator in pond.aerators:
                key, name = (pond.name, aerator.name), f"aerator {aerator.name} of pond {pond.name}"
                report = partial(self._sighted, key, name)
                self._add(key, Duty(name, aerator, report, leases[key], aerator.allow_off_without_timer, look_only))
        if siren := self._config.siren:
            self._add(None, Duty("the siren", siren, partial(self._sighted, None, "the siren"), None, True))

    def _add(self, key: tuple[str, str] | None, duty: Duty) -> None:
        if duty.relay.port:
            bus = self._bus(duty.relay.port)
            self._drivers[key] = board = Waveshare(duty, bus)
            self._boards[bus].append(board)
        else:
            assert self._link, "a configuration with [mqtt] comes with a link"
            relay = MQTT_DRIVERS[duty.relay.relay](duty, self._link, self._deadlines, self._clock)
            self._drivers[key] = relay
            self._mqtt_relays.append(relay)

    def _sighted(self, key: tuple[str, str] | None, name: str, sighting: Sighting) -> None:
        first, before = key not in self.sightings, self.sightings.get(key, Sighting(None))
        self.sightings[key] = sighting
        if sighting.remark and sighting.remark != before.remark:
            log.warning("Relay of %s: %s", name, sighting.remark)
        if key:
            self._tell(RelayReport(*key, sighting.running, sighting.timer_verified, sighting.watts))
        elif (sighting.running is None) != (before.running is None) or first:
            silent = self._config.siren if sighting.running is None else None
            self._tell(Health("siren", silent.topic or silent.port if silent else None))
