"""One farm through one night: physics, probes and leased relays around `step`, all failing at random."""

import random
from dataclasses import dataclass

from gateway.control.aeration.policy import lease_seconds
from gateway.control.rehearsal import Rehearsal
from gateway.control.snapshot import restored, take_snapshot
from gateway.control.step import start
from gateway.core import chemistry
from gateway.core.actions import Reply, Switch
from gateway.core.alarms import Alarm
from gateway.core.commands import Acknowledge, Override, Record, Repair, SetMode
from gateway.core.events import Event, MainsReport, ProbeFailed, Reading, RelayReport, Shutdown
from gateway.core.forecast import HORIZON_HOURS, Band, Forecast, Outlook
from gateway.core.time import Now
from gateway.daemon.loop import SNAPSHOT, SNAPSHOT_SECONDS
from gateway.devices.probes import probe_traits
from simulator import pond as physics
from simulator.hardware.contact import Contact
from simulator.trials.farms import PONDS, random_farm
from simulator.trials.mishaps import (
    MET_WITH_DOUBT,
    NIGHT_SECONDS,
    NO_DAEMON,
    TICK_SECONDS,
    Kind,
    Mishap,
    random_mishaps,
)
from simulator.trials.referee import Referee, Wait

MISHAPS_PER_POND = 4
DUSK = 1_780_336_800  # 18:00 UTC
PHYSICS_SECONDS = 30
ACKNOWLEDGING_SECONDS = 120
PROBE_NOISE = 0.03
TRULY = 0.15  # this far under a limit, no healthy probe reads above it
NO_POWER = Kind.POWER_CUT  # among an aerator's mishaps, only while no generator runs
BROKEN = {Kind.RELAY_STUCK, Kind.MOTOR_TRIPPED, Kind.UNDER_REPAIR, Kind.MARKED_EMPTY, NO_POWER}
STOPPED_BY_HAND = {Kind.SWITCHED_OFF, Kind.UNDER_REPAIR}

PondAerator = tuple[str, str]


@dataclass(frozen=True)
class Outcome:
    seed: int
    mishaps: list[Mishap]
    waits: list[Wait]
    critical_ponds: int

    @property
    def violations(self) -> list[Wait]:
        return [wait for wait in self.waits if wait.seconds > wait.allowed]


class Night(Rehearsal):
    def __init__(self, seed: int) -> None:
        self.seed, self.time, self.wall_error = seed, 0.0, 0.0
        self.rng = rng = random.Random(seed)
        self.config, self.interval, self.wired = random_farm(rng)
        self.leases = lease_seconds(self.config)
        self.relays = {key: Contact(lambda: self.time) for key in self.leases}
        self.ponds = {
            pond.name: physics.Pond(respiration=rng.uniform(0.3, 1.4), aerator_transfer=rng.uniform(0.05, 0.5))
            for pond in self.config.ponds
        }
        self.waters = {name: physics.fresh_water(pond, rng.uniform(5, 14)) for name, pond in self.ponds.items()}
        self.mishaps = random_mishaps(rng, list(self.relays), MISHAPS_PER_POND * PONDS, self.interval)
        self.striking: dict[PondAerator, set[Kind]] = {key: set() for key in self.relays}
        self.farm_wide: set[Kind] = set()
        self.shown: dict[tuple[str, str], dict[str, float]] = {}
        self._traits = probe_traits(self.config)
        super().__init__(self.config, self._traits, self.now)
        self._save()
        self._start_daemon()

    @property
    def now(self) -> Now:
        return Now(self.time, DUSK + self.time + self.wall_error)

    def run(self, hours: int = NIGHT_SECONDS // 3600) -> Outcome:
        is_unmetered = self.wired and not self.config.ponds[0].aerators[0].feedback
        referee, critical_ponds = Referee(self.config, self.interval, is_unmetered), set()
        edges = {moment for mishap in self.mishaps for moment in (mishap.start, mishap.end)}
        for tick in range(0, hours * 3600, TICK_SECONDS):
            self.time = tick
            if tick in edges:
                self._change_mishaps()
            if tick % PHYSICS_SECONDS == 0:
                self._advance_water()
            critical_ponds |= self._judge(referee, self._run_daemon())
        return Outcome(self.seed, self.mishaps, referee.waits, len(critical_ponds))

    def answer(self, switch: Switch) -> None:
        """Relays answer one tick later."""
        key = switch.pond, switch.aerator
        if self._is_reachable(key):
            self.relays[key].set(switch.on, switch.off_seconds)
        self.waiting.append(self._report(key))

    def _judge(self, referee: Referee, readings: list[Reading]) -> set[str]:
        """Returns the ponds that are truly critical."""
        ringing = [slot.alarm for slot in self.state.alarm_slots() if slot.alarm and slot.alarm.rings_critical]
        is_rationed = Kind.POWER_CUT in self.farm_wide and self.config.farm.generator_kw
        found = set()
        for pond in self.config.ponds:
            name, limits, do = pond.name, pond.limits, self.waters[pond.name].do + TRULY
            running = {(name, each.name): self.relays[name, each.name].running for each in pond.aerators}
            aerated, critical = any(running.values()), do <= limits.do_critical
            seen = any(each.pond == name and 0 <= each.values["do"] <= limits.do_critical for each in readings)
            mishaps = set().union(*(self.striking[key] for key in running))
            for key, runs in running.items():
                idle = not (runs or is_rationed or self.striking[key] & BROKEN)
                is_hidden = critical and not (aerated and mishaps & MET_WITH_DOUBT)
                referee.watch_aerator(self.time, key, idle, seen, is_hidden, self.striking[key])
            in_need = do <= (limits.do_critical if mishaps & STOPPED_BY_HAND else limits.do_warn)
            in_need = in_need and not aerated and Kind.MARKED_EMPTY not in mishaps
            rings = any(alarm.pond == name or name in alarm.strikes for alarm in ringing)
            referee.watch_pond(self.time, name, aerated or do > limits.do_aerate + 1, in_need, rings, mishaps)
            found |= {name} if critical else set()
        return found

    def _active(self, pond: str, aerator: str | None = None) -> dict[Kind, Mishap]:
        return {m.kind: m for m in self.mishaps if m.start <= self.time < m.end and m.strikes(pond, aerator)}

    def _save(self) -> None:
        self._saved, self._saved_at = SNAPSHOT.encode(take_snapshot(self.state, self.now)), self.time

    def _start_daemon(self) -> None:
        saved = SNAPSHOT.decode(self._saved, SNAPSHOT.version)
        self.state = restored(start(self.config, self._traits, self.now), saved, self.now)
        commands = [event for event in self.waiting if isinstance(event, SetMode | Repair)]
        self.waiting = [*map(self._report, self.relays), MainsReport(Kind.POWER_CUT not in self.farm_wide), *commands]
        self.poll_at = self.time

    def _run_daemon(self) -> list[Reading]:
        """Returns the readings that the controller was given."""
        if self.farm_wide & NO_DAEMON:
            return []
        events: list[Event] = []
        # A LoRaWAN probe keeps its own pace, whatever the daemon does.
        if self.time % self.interval == 0 if self.config.ponds[0].probes[0].topic else self.time >= self.poll_at:
            self.poll_at = self.time + self.interval
            events += [event for pond in self.ponds for event in self._poll(pond)]
        if Kind.ACKNOWLEDGING in self.farm_wide and self.time % ACKNOWLEDGING_SECONDS == 0:
            events.append(Acknowledge(older_than=30))
        if events or self.waiting or self.time >= self.state.wake_at:
            actions = self.send(events, self.now)
            if self.time - self._saved_at >= SNAPSHOT_SECONDS or any(isinstance(a, Alarm | Reply) for a in actions):
                self._save()
        return [event for event in events if isinstance(event, Reading)]

    def _is_reachable(self, key: PondAerator) -> bool:
        return Kind.RELAY_OFFLINE not in self.striking[key] and (self.wired or NO_POWER not in self.striking[key])

    def _report(self, key: PondAerator) -> RelayReport:
        relay = self.relays[key]
        if not self._is_reachable(key):
            return RelayReport(*key, None)
        turning = relay.running if self.state.ponds[key[0]].aerators[key[1]].config.feedback else None
        watts = relay.watts if relay.on and not self.wired else None
        return RelayReport(*key, relay.on, Kind.TIMER_UNSET not in self.striking[key], watts, turning)

    def _poll(self, pond: str) -> list[Event]:
        active, labels = self._active(pond), list(self.state.ponds[pond].probes)
        events: list[Event] = []
        for index, label in enumerate(labels if Kind.BUS_HUNG not in active else ()):
            own = {kind: each for kind, each in active.items() if each.probe % len(labels) == index}
            if Kind.PROBE_SILENT not in own and not (Kind.PROBE_FLAKY in own and self.rng.random() < 0.5):
                events.append(self._read(pond, label, own, active.get(Kind.CLEANING)))
            elif not self.state.ponds[pond].probes[label].config.topic:
                events.append(ProbeFailed(pond, label, "silent"))
        if Kind.ROSY_FORECAST in active:
            path = (7.0,) * HORIZON_HOURS
            rosy = Outlook(path, path, path, Band(7.0, 7.0, 7.0), self.now.wall)
            events.append(Forecast(pond, self.now.wall, "rosy", scenarios={"off": rosy, "on": rosy}))
        return events

    def _read(self, pond: str, label: str, mishaps: dict[Kind, Mishap], cleaning: Mishap | None) -> Reading:
        do, temp, rng = self.waters[pond].do, self.waters[pond].temp, self.rng
        if lifted := mishaps.get(Kind.PROBE_IN_AIR) or cleaning:
            temp -= 2 + 4 * lifted.size
            do = chemistry.saturation(temp)
        elif Kind.PROBE_IN_MUD in mishaps:
            do = 0.1
        if nonsense := mishaps.get(Kind.PROBE_NONSENSE):
            do = 655.35 if nonsense.size < 0.5 else -99.0
        else:
            do = max(0.0, do + rng.gauss(0, PROBE_NOISE))
        if Kind.PROBE_FROZEN not in mishaps or (pond, label) not in self.shown:
            self.shown[pond, label] = {"do": round(do, 2), "temp": round(temp + rng.gauss(0, 0.02), 2)}
        return Reading(pond, label, self.shown[pond, label], self.time)

    def _advance_water(self) -> None:
        for name, pond in self.ponds.items():
            crash = self._active(name).get(Kind.CRASH)
            running = [relay.running for key, relay in self.relays.items() if key[0] == name]
            conditions = physics.Conditions(light=0, air_temp=30, demand=8 + 40 * crash.size if crash else 1)
            share = sum(running) / len(running)
            self.waters[name] = physics.advance(pond, self.waters[name], conditions, share, PHYSICS_SECONDS / 3600)

    def _change_mishaps(self) -> None:
        before, was = self.striking, self.farm_wide
        self.farm_wide = now = set(self._active(""))
        self.striking = {
            key: set(self._active(*key)) - ({NO_POWER} if Kind.GENERATOR in now else set()) for key in before
        }
        for key in self.relays:
            self._change_relay(key, before[key])
        if Kind.RESTART in now - was and not was & NO_DAEMON:
            self.send([Shutdown()], self.now)
            self._save()
        if Kind.RELOAD in now - was and not now & NO_DAEMON:
            self._save()
            self._start_daemon()
        if was - now & {Kind.DAEMON_DEAD, Kind.RESTART}:
            self._start_daemon()
        if Kind.POWER_CUT in was ^ now:
            self.waiting.append(MainsReport(Kind.POWER_CUT not in now))
        for mishap in self.mishaps:
            if self.time in (mishap.start, mishap.end):
                self.wall_error += (mishap.size - 0.5) * 4 * 86_400 if mishap.kind is Kind.CLOCK_JUMP else 0
                self.waiting += self._commands(mishap)

    def _change_relay(self, key: PondAerator, before: set[Kind]) -> None:
        relay, mishaps = self.relays[key], self.striking[key]
        relay.stuck = Kind.RELAY_STUCK in mishaps
        relay.tripped = bool(mishaps & {Kind.MOTOR_TRIPPED, Kind.UNDER_REPAIR, NO_POWER})
        # A relay that boots, comes unstuck or is switched by another hand starts its timer, as after any "off".
        ended = before - mishaps
        if Kind.RELAY_STUCK in ended or (NO_POWER in ended and not self.wired) or Kind.FOREIGN_OFF in mishaps - before:
            relay.set(False, self.leases[key])
        if mishaps != before:
            self.waiting.append(self._report(key))

    def _commands(self, mishap: Mishap) -> list[Event]:
        pond, begins, active = mishap.pond, self.time == mishap.start, self._active(mishap.pond, mishap.aerator)
        match mishap.kind:
            case Kind.MARKED_EMPTY:
                return [SetMode(pond=pond, mode="empty" if mishap.kind in active else "normal", confirm=pond)]
            case Kind.UNDER_REPAIR:
                return [Repair(pond=pond, aerator=mishap.aerator, under_repair=mishap.kind in active)]
            case Kind.CLEANING if begins and not self.farm_wide & NO_DAEMON:
                return [SetMode(pond=pond, mode="cleaning")]
            case Kind.SWITCHED_OFF:
                return [
                    Override(pond=pond, state="off" if mishap.kind in active else "auto", minutes=240, source="mqtt")
                ]
            case Kind.HANDHELD if begins:
                return [Record(pond=pond, do=round(self.waters[pond].do, 1))]
        return []
