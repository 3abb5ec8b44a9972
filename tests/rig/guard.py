"""A guard for outlets to talk to: the real controller and store, on a clock that the test turns, with no wires."""

import math
import threading
from datetime import datetime
from pathlib import Path
from queue import SimpleQueue
from zoneinfo import ZoneInfo

import msgspec

from gateway.config.schema import Config
from gateway.control.assessment import farm_status
from gateway.control.step import start, step
from gateway.core.actions import Reply, Sample, Siren, Switch
from gateway.core.events import ProbeFailed, Reading, RelayReport
from gateway.core.forecast import Band, Forecast, Outlook
from gateway.core.time import Now
from gateway.devices.probes import probe_traits
from gateway.store.writer import Store
from tests.rig.programs import free_port

ZONE = "Asia/Kolkata"


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=ZoneInfo(ZONE)).timestamp()


def pond(name, aerators=1, **settings):
    """Each has a bus of its own, so that no two lost probes count as one lost bus."""
    key = name.encode().hex()[:40]
    return {
        "name": name,
        "species": "tilapia",
        "probe": [{"model": "renke-rs-ldo", "port": f"/dev/bus-{key}", "address": 1, "name": "oxygen"}],
        "aerator": [
            {"name": f"paddle-{n}", "relay": "tasmota", "topic": f"{key}-{n}", "kw": 1.5}
            for n in range(1, aerators + 1)
        ],
        **settings,
    }


def configure(folder, ponds=("north",), farm=(), web=(), **tables):
    tables["farm"] = {"name": "eluru", "timezone": ZONE, "state_dir": str(folder), **dict(farm)}
    tables["pond"] = [pond(each) if isinstance(each, str) else each for each in ponds]
    return msgspec.convert({**tables, "web": {"port": free_port(), **dict(web)}}, Config)


def outlook(origin, curve):
    spread = [0.25 + 0.05 * hour for hour in range(12)]
    lows = tuple(max(0, do - wide) for do, wide in zip(curve, spread, strict=True))
    highs = tuple(do + wide for do, wide in zip(curve, spread, strict=True))
    worst = curve.index(min(curve))
    return Outlook(
        lows, tuple(curve), highs, Band(lows[worst], curve[worst], highs[worst]), origin + 3600 * (worst + 1)
    )


class Bench:
    """`oxygen` holds what each pond's probe reads: a number, or None for no answer. Relays do as they are told."""

    def __init__(self, config, wall=None, link=None, monotonic=1000.0):
        self.config, self.link, self.clock = config, link, self
        self._now = Now(monotonic, wall or at("2026-06-10 22:00"))
        self.store = Store(Path(config.farm.state_dir))
        self.traits = probe_traits(config)
        self.state = start(config, self.traits, self._now)
        self.oxygen = {each.name: 6.0 for each in config.ponds}
        self.others = {"temp": 29.0}
        self.outlets, self.events, self.replies = [], [], []
        self._inbox = SimpleQueue()
        self._lock = threading.RLock()
        self._poll_at = monotonic
        self._polls = 0

    def now(self):
        return self._now

    def status(self):
        return farm_status(self.state, self._now)

    def emit(self, event):
        self.events.append(event)
        self._inbox.put(event)

    def ask(self, command):
        return next(action for action in self.step(command) if isinstance(action, Reply))

    def add(self, make):
        self.outlets.append(make(self))
        return self.outlets[-1]

    def forecast(self, name, off, on=None, **more):
        """From the present DO down (or up) to these lows, eight hours from now, or along these hourly values."""
        origin, do = self._now.wall, self.oxygen[name] or 5

        def curve(low):
            if isinstance(low, list):
                return low
            return [low + (do - low) * (1 + math.cos(math.pi * hour / 8)) / 2 for hour in range(1, 13)]

        lows = {"off": off} if on is None else {"off": off, "on": on}
        scenarios = {scenario: outlook(origin, curve(low)) for scenario, low in lows.items()}
        self.step(Forecast(name, origin, "test", scenarios=scenarios, **more))

    def run(self, seconds, stride=None):
        stride = stride or min(seconds, self.config.farm.poll_seconds)
        for _ in range(round(seconds / stride)):
            self.jump(stride)
            if self._now.monotonic >= self._poll_at:
                self._poll_at = self._now.monotonic + self.config.farm.poll_seconds
                self.step(*self._poll())
            self.turn()

    def jump(self, seconds):
        self._now = Now(self._now.monotonic + seconds, self._now.wall + seconds)

    def turn(self):
        """One turn of the loop, with no time passing."""
        self.step(*(self._inbox.get() for _ in range(self._inbox.qsize())))
        for outlet in self.outlets:
            outlet.tick()

    def step(self, *events):
        with self._lock:
            self.state, actions = step(self.state, events, self._now)
            for news in (*actions, *(event for event in events if isinstance(event, Forecast))):
                if isinstance(news, Sample):
                    self.store.add_sample(news)
                elif not isinstance(news, Switch | Siren):
                    self.store.add(news, self._now.wall)
                for outlet in self.outlets:
                    outlet.tell(news)
            self.replies += [action for action in actions if isinstance(action, Reply)]
            if reports := [RelayReport(a.pond, a.aerator, a.on, True) for a in actions if isinstance(a, Switch)]:
                self.step(*reports)
            return actions

    def flush(self):
        """Wait until all that has happened is on the disk."""
        written = threading.Event()
        self.store.remember("flushed", b"", written.set)
        assert written.wait(60)

    def close(self):
        for outlet in self.outlets:
            outlet.close()
        self.outlets = []
        self.store.close()

    def _poll(self):
        if not self._polls:
            yield from (RelayReport(p.name, unit.name, False, True) for p in self.config.ponds for unit in p.aerators)
        self._polls += 1
        ripple = 0.01 * (self._polls % 3)  # or the probe would count as stuck
        for name, do in self.oxygen.items():
            if do is None:
                yield ProbeFailed(name, "oxygen", "silent")
            else:
                yield Reading(
                    name,
                    "oxygen",
                    {**self.others, "do": do + ripple, "temp": self.others["temp"] + ripple},
                    self._now.monotonic,
                )
