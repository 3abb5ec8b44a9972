"""One farm through one night: physics, probes and leased relays around `step`, all failing at random."""

import random
from dataclasses import dataclass

from gateway.config.devices import Aerator, Mains, Probe
from gateway.config.schema import Config, Farm, Mqtt, Pond
from gateway.control.aeration.policy import lease_seconds
from gateway.control.snapshot import Snapshot, take_snapshot
from gateway.control.step import start, step
from gateway.core import chemistry
from gateway.core.actions import Switch
from gateway.core.commands import Override, SetMode
from gateway.core.events import Event, MainsReport, ProbeFailed, Reading, RelayReport
from gateway.core.forecast import HORIZON_HOURS, Band, Forecast, Outlook
from gateway.core.time import Now
from gateway.devices.probes import probe_traits
from simulator import pond as physics
from simulator.hardware.contact import Contact
from simulator.trials.faults import NIGHT_SECONDS, TICK_SECONDS, Fault, Kind, random_faults
from simulator.trials.referee import Referee, Wait

PONDS = 4
FAULTS_PER_POND = 3
DUSK = 1_780_336_800  # 18:00 UTC
PHYSICS_SECONDS = 30
PROBE = Probe(model="renke-rs-ldo", port="bus", address=1)
PROBE_NOISE = 0.03
TRULY_CRITICAL = 0.15  # this far under the limit, no healthy probe reads above it
NO_DAEMON = {Kind.DAEMON_DEAD, Kind.DAEMON_FROZEN}
NO_NETWORK = {Kind.RELAY_OFFLINE, Kind.POWER_CUT}
BROKEN = {Kind.RELAY_STUCK, Kind.MOTOR_TRIPPED, Kind.POWER_CUT}

Unit = tuple[str, str]  # pond and aerator


@dataclass(frozen=True)
class Verdict:
    seed: int
    faults: list[Fault]
    waits: list[Wait]
    critical_ponds: int

    @property
    def violations(self) -> list[Wait]:
        return [wait for wait in self.waits if wait.seconds > wait.allowed]


def random_config(rng: random.Random) -> Config:
    def pond(number: int) -> Pond:
        names = [f"paddle-{index + 1}" for index in range(rng.randint(1, 3))]
        aerators = tuple(Aerator(name=name, relay="tasmota", topic=f"{number}-{name}", kw=1.5) for name in names)
        species = rng.choice(["tilapia", "shrimp", "indian-carp"])
        return Pond(name=f"pond-{number}", species=species, probes=(PROBE,), aerators=aerators)

    poll, stagger = rng.choice([10, 30, 30, 30, 60, 120]), rng.choice([0, 10, 15, 15, 30])
    farm = Farm(name="trial", timezone="UTC", poll_seconds=poll, stagger_seconds=stagger)
    ponds = tuple(pond(number + 1) for number in range(PONDS))
    return Config(farm=farm, ponds=ponds, mqtt=Mqtt(allow_stop=True), mains=Mains(topic="mains"))


class Night:
    def __init__(self, seed: int) -> None:
        self.seed, self.time, self.wall_error = seed, 0.0, 0.0
        self.rng = rng = random.Random(seed)
        self.config = random_config(rng)
        self.leases = lease_seconds(self.config)
        self.relays = {unit: Contact(lambda: self.time) for unit in self.leases}
        self.ponds = {
            pond.name: physics.Pond(respiration=rng.uniform(0.3, 1.4), aerator_transfer=rng.uniform(0.05, 0.5))
            for pond in self.config.ponds
        }
        self.waters = {name: physics.fresh_water(pond, rng.uniform(5, 14)) for name, pond in self.ponds.items()}
        self.faults = random_faults(rng, list(self.relays), FAULTS_PER_POND * PONDS)
        self.striking: dict[Unit, set[Kind]] = {unit: set() for unit in self.relays}
        self.shown: dict[str, dict[str, float]] = {}
        self.inbox: list[Event] = []
        self._traits = probe_traits(self.config)
        self._start_daemon()

    @property
    def now(self) -> Now:
        return Now(self.time, DUSK + self.time + self.wall_error)

    def run(self, hours: int = NIGHT_SECONDS // 3600) -> Verdict:
        referee, critical_ponds = Referee(self.config), set()
        edges = {moment for fault in self.faults for moment in (fault.start, fault.end)}
        limits = {pond.name: pond.limits.do_critical for pond in self.config.ponds}
        for tick in range(0, hours * 3600, TICK_SECONDS):
            self.time = tick
            if tick in edges:
                self._change_faults()
            if tick % PHYSICS_SECONDS == 0:
                self._advance_water()
            readings = self._run_daemon()
            for unit, relay in self.relays.items():
                pond, faults = unit[0], self.striking[unit]
                critical = self.waters[pond].do <= limits[pond] - TRULY_CRITICAL
                if critical:
                    critical_ponds.add(pond)
                seen = pond in readings and 0 <= readings[pond] <= limits[pond]
                referee.watch(tick, unit, not (relay.running or faults & BROKEN), seen, critical, faults)
        return Verdict(self.seed, self.faults, referee.waits, len(critical_ponds))

    def _active(self, pond: str, aerator: str | None = None) -> dict[Kind, Fault]:
        return {f.kind: f for f in self.faults if f.start <= self.time < f.end and f.strikes(pond, aerator)}

    def _start_daemon(self, kept: Snapshot | None = None) -> None:
        self.state = start(self.config, self._traits, self.now, kept)
        self.inbox = [self._report(unit) for unit in self.relays]
        self.poll_at = self.time

    def _run_daemon(self) -> dict[str, float]:
        """Returns the DO readings that the controller was given. Relays answer one tick later."""
        if next(iter(self.striking.values())) & NO_DAEMON:
            return {}
        events, self.inbox = self.inbox, []
        if self.time >= self.poll_at:
            self.poll_at = self.time + self.config.farm.poll_seconds
            events += [event for pond in self.ponds for event in self._poll(pond)]
        if events or self.time >= self.state.wake_at:
            self.state, actions = step(self.state, events, self.now)
            for switch in (action for action in actions if isinstance(action, Switch)):
                unit = switch.pond, switch.aerator
                if not self.striking[unit] & NO_NETWORK:
                    self.relays[unit].set(switch.on, switch.off_seconds)
                self.inbox.append(self._report(unit))
        return {str(event.pond): event.values["do"] for event in events if isinstance(event, Reading)}

    def _report(self, unit: Unit) -> RelayReport:
        faults, relay = self.striking[unit], self.relays[unit]
        if faults & NO_NETWORK:
            return RelayReport(*unit, None)
        return RelayReport(*unit, relay.on, Kind.TIMER_UNSET not in faults, relay.watts if relay.on else None)

    def _poll(self, pond: str) -> list[Event]:
        faults, water, rng = self._active(pond), self.waters[pond], self.rng
        if Kind.BUS_HUNG in faults:
            return []
        if Kind.PROBE_SILENT in faults or (Kind.PROBE_FLAKY in faults and rng.random() < 0.5):
            return [ProbeFailed(pond, PROBE.label, "silent")]
        do, temp = water.do, water.temp
        if lifted := faults.get(Kind.PROBE_IN_AIR) or faults.get(Kind.CLEANING):
            temp -= 6 * lifted.size
            do = chemistry.saturation(temp)
        elif Kind.PROBE_IN_MUD in faults:
            do = 0.1
        if nonsense := faults.get(Kind.PROBE_NONSENSE):
            do = 655.35 if nonsense.size < 0.5 else -99.0
        else:
            do = max(0.0, do + rng.gauss(0, PROBE_NOISE))
        if Kind.PROBE_FROZEN not in faults or pond not in self.shown:
            self.shown[pond] = {"do": round(do, 2), "temp": round(temp + rng.gauss(0, 0.02), 2)}
        events: list[Event] = [Reading(pond, PROBE.label, self.shown[pond], self.time)]
        if Kind.ROSY_FORECAST in faults:
            path = (7.0,) * HORIZON_HOURS
            rosy = Outlook(path, path, path, Band(7.0, 7.0, 7.0), self.now.wall)
            events.append(Forecast(pond, self.now.wall, "rosy", scenarios={"off": rosy, "on": rosy}))
        return events

    def _advance_water(self) -> None:
        for name, pond in self.ponds.items():
            crash = self._active(name).get(Kind.CRASH)
            running = [relay.running for unit, relay in self.relays.items() if unit[0] == name]
            conditions = physics.Conditions(light=0, air_temp=30, demand=8 + 40 * crash.size if crash else 1)
            share = sum(running) / len(running)
            self.waters[name] = physics.advance(pond, self.waters[name], conditions, share, PHYSICS_SECONDS / 3600)

    def _change_faults(self) -> None:
        before, self.striking = self.striking, {unit: set(self._active(*unit)) for unit in self.relays}
        for unit, relay in self.relays.items():
            faults, changed = self.striking[unit], before[unit] ^ self.striking[unit]
            relay.stuck, relay.tripped = Kind.RELAY_STUCK in faults, bool(faults & {Kind.MOTOR_TRIPPED, Kind.POWER_CUT})
            # A relay that boots, comes unstuck or is switched by another hand starts its timer, as after any "off".
            released = changed - faults
            if released & {Kind.POWER_CUT, Kind.RELAY_STUCK} or Kind.FOREIGN_OFF in changed & faults:
                relay.set(False, self.leases[unit])
            if changed & {*NO_NETWORK, Kind.FOREIGN_OFF, Kind.TIMER_UNSET, Kind.RELAY_STUCK}:
                self.inbox.append(self._report(unit))
        was, now = (next(iter(kinds.values())) for kinds in (before, self.striking))
        if Kind.DAEMON_DEAD in now - was:
            self._kept = take_snapshot(self.state, self.now)
        if Kind.DAEMON_DEAD in was - now:
            self._start_daemon(self._kept)
        if Kind.POWER_CUT in was ^ now:
            self.inbox.append(MainsReport(Kind.POWER_CUT not in now))
        for fault in (fault for fault in self.faults if fault.start == self.time):
            if fault.kind is Kind.CLOCK_JUMP:
                self.wall_error += (fault.size - 0.5) * 4 * 86_400
            elif fault.kind is Kind.CLEANING:
                self.inbox.append(SetMode(pond=fault.pond, mode="cleaning"))
            elif fault.kind is Kind.SWITCHED_OFF:
                self.inbox.append(Override(pond=fault.pond, state="off", minutes=240, source="mqtt"))
