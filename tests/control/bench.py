"""Drives `step` by hand, with relays that do as they are told and keep their own timers."""

from copy import deepcopy

import msgspec

from gateway.config.schema import Config
from gateway.control.assessment import farm_status
from gateway.control.rehearsal import Rehearsal
from gateway.control.snapshot import _shifted, restored, take_snapshot
from gateway.core.actions import Reply, Sample
from gateway.core.alarms import Alarm
from gateway.core.events import ProbeFailed, ProbeTraits, Reading, RelayReport
from gateway.core.forecast import Band, Forecast, Outlook
from gateway.core.time import Now
from gateway.daemon.loop import SNAPSHOT

EVENING = 1798912800.0  # 18:00 UTC
QUANTITIES = {"do": {"do", "temp"}, "ph": {"ph", "temp"}, "ise": {"ammonium", "ph", "temp"}}


def pond(name="north", aerators=1, probes=("do",), port="bus", aerator=None, **settings):
    return {
        "name": name,
        "species": "tilapia",
        "probe": [{"model": model, "port": port, "address": n, "name": f"p{n}"} for n, model in enumerate(probes, 1)],
        "aerator": [
            {"name": f"a{n}", "relay": "tasmota", "topic": f"{name}{n}", **deepcopy(aerator or {})}
            for n in range(1, aerators + 1)
        ],
        **settings,
    }


class Relay:
    def __init__(self):
        self.on, self.lease_ends = False, 300.0
        self.reachable = self.verified = True
        self.watts = None
        self.more = {}
        self.starts = []

    def set(self, on, now):
        if on and not self.on:
            self.starts.append(now)
        self.on = on


class Bench(Rehearsal):
    """`water[pond, probe]` is what a probe reads, or None if it is silent. DO wobbles unless the probe is `frozen`."""

    def __init__(self, *ponds, farm=None, intervals=None, do=6.0, **tables):
        farm = {"name": "farm", "timezone": "UTC", **(farm or {})}
        self.config = msgspec.convert({"farm": farm, "pond": list(ponds or [pond()]), **tables}, Config)
        self.time, self.wall_offset = 0.0, EVENING
        self.water = {
            (each.name, probe.label): {"do": do, "temp": 28.0} if probe.model == "do" else {"ph": 7.5, "temp": 28.0}
            for each in self.config.ponds
            for probe in each.probes
        }
        self.frozen, self.intervals = set(), intervals or {}
        self.relays = {(each.name, unit.name): Relay() for each in self.config.ponds for unit in each.aerators}
        self.actions = []
        self.observer = lambda action: None
        self._begin(None)

    @property
    def now(self):
        return Now(self.time, self.time + self.wall_offset)

    def restart(self, wall_jump=0, down=0, reboot=False, outdated=False, config=None):
        """Without `down` it is a reload."""
        saved = SNAPSHOT.encode(take_snapshot(self.state, self.now))
        self.time, self.wall_offset, self.config = self.time + down, self.wall_offset + wall_jump, config or self.config
        saved = SNAPSHOT.decode(saved, SNAPSHOT.version)
        if reboot:
            saved = msgspec.structs.replace(
                _shifted(saved, 12345), taken=Now(saved.taken.monotonic + 12345, saved.taken.wall)
            )
        self._expired_leases()
        self._begin(saved, outdated)

    def set_do(self, do, name="north", probe="p1", temp=28.0):
        self.water[name, probe] = None if do is None else {"do": do, "temp": temp}

    def ramp(self, to, seconds, name="north"):
        begin, steps = self.water[name, "p1"]["do"], int(seconds // 30)
        for index in range(1, steps + 1):
            self.set_do(begin + (to - begin) * index / steps, name)
            self.run(30)

    def run(self, seconds):
        end = self.time + seconds
        while (due := min(self._poll_at, self.state.wake_at)) <= end:
            self.time = max(self.time, due)
            events = self._expired_leases()
            if self.time >= self._poll_at:
                self._poll_at += self.config.farm.poll_seconds
                for key in (key for key in self.water if not self.time % self.intervals.get(key[1], 1)):
                    self.send(*events, self._poll(*key))
                    events = []
            else:
                self.send(*events)
        self.time = end

    def send(self, *events):
        """Returns the answer to a command."""
        actions = super().send(events, self.now)
        self.actions += [(self.time, action) for action in actions]
        return next((action for action in reversed(actions) if isinstance(action, Reply)), None)

    def report(self, name, aerator):
        relay = self.relays[name, aerator]
        if not relay.reachable:
            return RelayReport(name, aerator, None)
        return RelayReport(name, aerator, relay.on, relay.verified, relay.watts if relay.on else None, **relay.more)

    def forecast(self, off, on=None, name="north", **more):
        def outlook(path):
            path = (*path, *[path[-1]] * (12 - len(path)))
            return Outlook(path, path, path, Band(*[min(path)] * 3), self.now.wall + 3600 * (1 + path.index(min(path))))

        scenarios = {"off": outlook(off)} | ({"on": outlook(on)} if on else {})
        self.send(Forecast(name, self.now.wall, "test", 0, scenarios, **more))

    def turning(self, name="north"):
        return [aerator for (owner, aerator), relay in self.relays.items() if owner == name and relay.on]

    def status(self):
        return farm_status(self.state, self.now)

    def alarm(self, kind, name="north"):
        return next((a for a in self.status().alarms if a.active and (a.kind, a.pond) == (kind, name)), None)

    def told(self, *severities):
        return [
            a
            for _, a in self.actions
            if isinstance(a, Alarm) and a.active and not a.easing and a.severity in severities
        ]

    def samples(self):
        return [action for _, action in self.actions if isinstance(action, Sample)]

    def _begin(self, saved, outdated=False):
        poll = self.config.farm.poll_seconds
        traits = {
            (each.name, probe.label): ProbeTraits(
                frozenset(QUANTITIES[probe.model]),
                probe.port,
                self.intervals.get(probe.label, poll),
                probe.model == "ise",
            )
            for each in self.config.ponds
            for probe in each.probes
        }
        super().__init__(self.config, traits, self.now)
        self.waiting, self._poll_at = [], self.time
        if saved:
            self.state = restored(self.state, saved, self.now, outdated)
        self.send(*(self.report(*key) for key in self.relays))
        self.run(0)

    def _poll(self, name, probe):
        if (values := self.water[name, probe]) is None:
            return ProbeFailed(name, probe, "silent")
        wobble = 0 if (name, probe) in self.frozen else 0.001 * (self.time // self.config.farm.poll_seconds % 2)
        return Reading(
            name, probe, {key: value + wobble for key, value in values.items()}, self.time, values.get("do") == 20
        )

    def answer(self, switch):
        self.observer(switch)
        relay = self.relays[switch.pond, switch.aerator]
        if relay.reachable:
            relay.set(switch.on, self.time)
            relay.lease_ends = None if switch.on else self.time + switch.off_seconds
        return self.report(switch.pond, switch.aerator)

    def _expired_leases(self):
        expired = [key for key, relay in self.relays.items() if relay.lease_ends and relay.lease_ends <= self.time]
        for key in expired:
            self.relays[key].set(True, self.relays[key].lease_ends)
            self.relays[key].lease_ends = None
        return [self.report(*key) for key in expired]
