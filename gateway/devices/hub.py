"""All of a farm's hardware behind one object. None of its methods waits for a device, except `close`."""

import logging
from functools import partial

from gateway.config.schema import Config
from gateway.control.aeration.policy import lease_seconds
from gateway.core.actions import Switch
from gateway.core.alarms import AlarmKind
from gateway.core.events import Event, Health, RelayReport
from gateway.devices.connections import Connections, Emit
from gateway.devices.inventory import refuse_mistakes
from gateway.devices.mains import MainsInput
from gateway.devices.probes import sources_of
from gateway.devices.relays.driver import Driver, Load, RelayState, driver_of
from gateway.system.broker_link import MqttLink
from gateway.system.clock import Clock

log = logging.getLogger(__name__)

RelayKey = tuple[str, str] | None  # pond and aerator; None is the siren


class Devices:
    """`emit` is called from several threads and must not wait. With `read_only`, no relay's settings are changed."""

    def __init__(self, config: Config, emit: Emit, link: MqttLink | None, clock: Clock, read_only: bool = False):
        refuse_mistakes(config)
        self.relay_states: dict[RelayKey, RelayState] = {}
        self._config, self._emit, self._closed = config, emit, False
        self._connections = Connections(link, clock)
        self._buses = self._connections.buses.values()
        for source in sources_of(config):
            source.connect(self._connections, self._tell)
        if config.mains:
            MainsInput(config.mains, self._connections, self._tell)
        self._drivers: dict[RelayKey, Driver] = {}
        leases = lease_seconds(config)
        for pond in config.ponds:
            for aerator in pond.aerators:
                key, name = (pond.name, aerator.name), f"aerator {aerator.name} of pond {pond.name}"
                self._add(key, Load(name, aerator, leases[key], aerator.allow_off_without_timer, read_only))
        if config.siren:
            self._add(None, Load("the siren", config.siren, None, True))

    def start(self) -> None:
        for bus in self._buses:
            bus.start()
        for driver in self._drivers.values():
            driver.start()

    def port_problems(self) -> dict[str, str]:
        """For each port that cannot be used now, a sentence with the cause and the fix. Every poll tries it again."""
        return {bus.port.path: problem for bus in self._buses if (problem := bus.port.problem)}

    def poll(self) -> None:
        for bus in self._buses:
            bus.poll()

    def switch(self, switch: Switch) -> None:
        self._drivers[switch.pond, switch.aerator].switch(switch.off_seconds)

    def siren(self, on: bool) -> None:
        if driver := self._drivers.get(None):
            driver.switch(None if on else 0)

    @property
    def busy(self) -> bool:
        return any(bus.busy for bus in self._buses) or any(driver.busy for driver in self._drivers.values())

    def close(self) -> None:
        """Send the switches that still wait, and let go of the ports. The link stays open: it is the caller's."""
        self._closed = True
        for driver in self._drivers.values():
            driver.stop()
        self._connections.deadlines.close()
        for bus in self._buses:
            bus.close()
        for bus in self._buses:
            bus.join()

    def _tell(self, event: Event) -> None:
        if not self._closed:
            self._emit(event)

    def _add(self, key: RelayKey, load: Load) -> None:
        self._drivers[key] = driver_of(load.relay)(load, self._connections, partial(self._report, key, load.name))

    def _report(self, key: RelayKey, name: str, state: RelayState) -> None:
        first, before = key not in self.relay_states, self.relay_states.get(key, RelayState(None))
        self.relay_states[key] = state
        if state.remark and state.remark != before.remark:
            log.warning("Relay of %s: %s", name, state.remark)
        if key:
            self._tell(RelayReport(*key, state.running, state.timer_verified, state.watts))
        elif (state.running is None) != (before.running is None) or first:
            silent = self._config.siren if state.running is None else None
            self._tell(Health(AlarmKind.SIREN, silent.topic or silent.port if silent else None))
