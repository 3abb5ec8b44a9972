"""All of a farm's hardware behind one object. None of its methods waits for a device, except `close`."""

import logging
import threading
from functools import partial

from gateway.config.devices import Aerator
from gateway.config.schema import Config
from gateway.control.aeration.policy import lease_seconds
from gateway.core.actions import Switch
from gateway.core.alarms import AlarmKind
from gateway.core.events import Event, Health, MainsReport, RelayReport
from gateway.core.message import say
from gateway.devices.connections import Connections, Emit
from gateway.devices.inputs import InputReader, read_input
from gateway.devices.inventory import refuse_mistakes
from gateway.devices.probes import sources_of
from gateway.devices.relays.driver import Driver, Load, RelayState, driver_of
from gateway.system.broker_link import MqttLink
from gateway.system.clock import Clock

log = logging.getLogger(__name__)

AeratorKey = tuple[str, str]  # pond and aerator
RelayKey = AeratorKey | None  # None is the siren


class Devices:
    """`emit` is called from several threads and must not wait. With `read_only`, no relay's settings are changed."""

    def __init__(self, config: Config, emit: Emit, link: MqttLink | None, clock: Clock, read_only: bool = False):
        refuse_mistakes(config)
        self._config, self._emit, self._closed = config, emit, False
        self._reporting = threading.Lock()  # a relay and its feedback speak on different threads
        self._mains_dead = False
        self.connections = Connections(config, link, clock)
        self.sources = {source.key: source for source in sources_of(config)}
        self.relay_states: dict[RelayKey, RelayState] = {}
        self.feedback: dict[AeratorKey, InputReader] = {}
        self._drivers: dict[RelayKey, Driver] = {}
        for source in self.sources.values():
            source.connect(self.connections, self._tell)
        self.mains = None
        if config.mains:
            self.mains = read_input("the mains input", config.mains, self.connections, self._tell_mains, patient=True)
        leases = lease_seconds(config)
        aerators = {(pond.name, aerator.name): aerator for pond in config.ponds for aerator in pond.aerators}
        by_topic: dict[str | None, list[Aerator]] = {}
        for aerator in aerators.values():
            by_topic.setdefault(aerator.topic, []).append(aerator)
        for key, aerator in aerators.items():
            self._add_aerator(key, aerator, leases[key], read_only, by_topic[aerator.topic] if aerator.topic else [])
        if config.siren:
            self._add_relay(None, Load("the siren", config.siren, None, True))

    def start(self) -> None:
        self.connections.start()
        for driver in self._drivers.values():
            driver.start()

    def port_problems(self) -> dict[str, str]:
        """For each port that cannot be used now, a sentence with the cause and the fix. Every poll tries it again."""
        return {bus.port.path: problem for bus in self.connections.buses.values() if (problem := bus.port.problem)}

    def poll(self) -> None:
        for bus in self.connections.buses.values():
            bus.poll()
        for reader in filter(None, (self.mains, *self.feedback.values())):
            reader.poll()

    def switch(self, switch: Switch) -> None:
        self._drivers[switch.pond, switch.aerator].switch(switch.off_seconds)

    def siren(self, on: bool) -> None:
        if driver := self._drivers.get(None):
            driver.switch(None if on else 0)

    @property
    def busy(self) -> bool:
        # Relays first: one that has just finished may have asked a bus for its feedback.
        return any(part.busy for parts in (self._drivers, self.connections.buses) for part in parts.values())

    def close(self) -> None:
        """Send the switches that still wait, and let go of the ports. The link stays open: it is the caller's."""
        self._closed = True
        for driver in self._drivers.values():
            driver.stop()
        self.connections.close()

    def _tell(self, event: Event) -> None:
        if not self._closed:
            self._emit(event)

    def _add_aerator(
        self, key: AeratorKey, aerator: Aerator, lease: float, read_only: bool, on_device: list[Aerator]
    ) -> None:
        name = f"aerator {aerator.name} of pond {key[0]}"
        self._add_relay(key, Load(name, aerator, lease, aerator.allow_off_without_timer, read_only, on_device))
        if aerator.feedback:
            changed = partial(self._tell_aerator, key)
            self.feedback[key] = read_input(
                f"the feedback of {name}", aerator.feedback, self.connections, changed, False
            )

    def _add_relay(self, key: RelayKey, load: Load) -> None:
        self._drivers[key] = driver_of(load.relay)(load, self.connections, partial(self._report, key, load.name))

    def _report(self, key: RelayKey, name: str, state: RelayState) -> None:
        first, before = key not in self.relay_states, self.relay_states.get(key, RelayState(None))
        feedback = self.feedback.get(key) if key else None
        if feedback and {before.running, state.running} == {True, False}:
            feedback.outdate()
        self.relay_states[key] = state
        if state.remark and state.remark != before.remark:
            log.warning("Relay of %s: %s", name, state.remark)
        if key:
            # What the feedback said a poll ago would be taken for proof about the present state.
            if not (feedback and state.running is not None and feedback.read_again()):
                self._tell_aerator(key)
        elif (state.running is None) != (before.running is None) or first:
            siren = self._config.siren
            place = (siren.topic or siren.port or "") if siren else ""
            problem = say("the siren's relay does not answer on {address}", address=place)
            self._tell(Health(AlarmKind.SIREN, problem if state.running is None else None))

    def _tell_aerator(self, key: AeratorKey) -> None:
        with self._reporting:
            if state := self.relay_states.get(key):
                turning = self.feedback[key].on if key in self.feedback else None
                on, verified, watts = state.running, state.timer_verified, state.watts
                self._tell(RelayReport(*key, on, verified, watts, turning, state.tripped, state.rebooted))

    def _tell_mains(self) -> None:
        if mains := self.mains:
            if mains.dead != self._mains_dead:
                self._mains_dead = mains.dead
                place = mains.config.topic or mains.config.port or ""
                problem = say("the sensor of the mains power does not answer on {address}", address=place)
                self._tell(Health(AlarmKind.MAINS, problem if mains.dead else None))
            self._tell(MainsReport(mains.on))
