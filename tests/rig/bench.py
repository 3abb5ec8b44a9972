"""The real daemon with its own outputs, on a clock that the test turns, and with no wires."""

import math
import threading
from contextlib import ExitStack
from datetime import datetime
from unittest.mock import patch
from zoneinfo import ZoneInfo

import msgspec

from gateway.config.schema import Config
from gateway.core.actions import Reply
from gateway.core.events import ProbeFailed, Reading, RelayReport
from gateway.core.forecast import Band, Curve, Forecast, Outlook
from gateway.core.time import Now
from gateway.daemon.loop import Daemon
from gateway.forecast.clock import clock_hour
from gateway.forecast.inputs.outputs import hours_to_morning
from gateway.store.saved import Saved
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
    tables["farm"] = {"name": "eluru", "timezone": ZONE, "state_dir": str(folder), "bundle": "none", **dict(farm)}
    tables["pond"] = [pond(each) if isinstance(each, str) else each for each in ponds]
    return msgspec.convert({**tables, "web": {"port": free_port(), **dict(web)}}, Config)


def outlook(origin, curve):
    """From 12 or 24 hourly values."""
    spread = [0.25 + 0.05 * min(hour, 11) for hour in range(len(curve))]
    bands = [Band(max(0, do - wide), do, do + wide) for do, wide in zip(curve, spread, strict=True)]

    def by_hour(some):
        return zip(*map(msgspec.structs.astuple, some), strict=True)

    def lowest(hours):
        worst = curve.index(min(curve[:hours]))
        return bands[worst], origin + 3600 * (worst + 1)

    left = hours_to_morning(clock_hour(origin, ZoneInfo(ZONE)))
    later = Curve(*by_hour(bands[12:])) if bands[12:] else None
    return Outlook(*by_hour(bands[:12]), *lowest(12), later, *(lowest(int(left)) if left <= len(curve) else ()))


class Wires:
    """In place of the devices. Relays do as they are told, unless they are `dead` or their motors are `tripped`."""

    busy = False

    def __init__(self, bench):
        self._bench, self._polls = bench, -1

    def start(self):
        for each in self._bench.config.ponds:
            for aerator in each.aerators:
                self._report(each.name, aerator.name, False)

    def poll(self):
        bench, self._polls = self._bench, self._polls + 1
        ripple = 0.04 * math.sin(bench.now().monotonic / 500)  # or the probe would count as stuck
        for name, do in bench.oxygen.items() if self._polls else ():  # the first poll is the test's to start
            values = {**bench.others, "do": (do or 0) + ripple, "temp": bench.others["temp"] + ripple}
            reading = Reading(name, "oxygen", values, bench.now().monotonic)
            Daemon.emit(bench, ProbeFailed(name, "oxygen", "silent") if do is None else reading)

    def switch(self, switch):
        self._report(switch.pond, switch.aerator, switch.on)

    def _report(self, name, aerator, on):
        key, bench = (name, aerator), self._bench
        watts = 0 if key in bench.tripped else None
        Daemon.emit(bench, RelayReport(*key, None) if key in bench.dead else RelayReport(*key, on, True, watts))

    def __getattr__(self, _name):
        return lambda *_: {}


class Bench(Daemon):
    """`oxygen` holds what each pond's probe reads: a number, or None for no answer. It is its own clock."""

    def __init__(self, config, wall=None, monotonic=1000.0, oxygen=None):
        self._now = Now(monotonic, wall or at("2026-06-10 22:00"))
        self.oxygen = oxygen or {each.name: 6.0 for each in config.ponds}
        self.others = {"temp": 29.0}
        self.dead, self.tripped = set(), set()
        self.events, self.replies = [], []
        self._lock, self._open = threading.RLock(), ExitStack()
        with patch("gateway.daemon.assembly.Devices", return_value=Wires(self)):
            super().__init__(config, self)
        self._open.enter_context(self.running())

    boot_id = "bench"

    def source(self):
        return "host"

    def now(self):
        return self._now

    def wait(self, inbox, _until, _busy):
        return None if inbox.empty() else inbox.get()

    def emit(self, event):
        self.events.append(event)
        super().emit(event)

    def ask(self, command):
        with self._lock:
            self.step(command)
            return next(reply for reply in reversed(self.replies) if reply.command is command)

    def forecast(self, name, off, on=None, **more):
        """From the present DO down (or up) to these lows, eight hours from now, or along these hourly values."""
        origin, do = self._now.wall, self.oxygen[name] or 5

        def curve(low):
            if isinstance(low, list):
                return low
            return [low + (do - low) * (1 + math.cos(math.pi * min(hour, 16) / 8)) / 2 for hour in range(1, 25)]

        lows = {"off": off} if on is None else {"off": off, "on": on}
        scenarios = {scenario: outlook(origin, curve(low)) for scenario, low in lows.items()}
        self.step(Forecast(name, origin, "test", scenarios=scenarios, **more))

    def run(self, seconds, stride=None):
        stride = stride or min(seconds, self.config.farm.poll_seconds)
        for _ in range(round(seconds / stride)):
            self.jump(stride)
            self.turn()

    def jump(self, seconds):
        self._now = Now(self._now.monotonic + seconds, self._now.wall + seconds)

    def turn(self):
        """Turn the loop until all is dealt with, with no time passing."""
        self.step()
        with self._lock:
            self._tick_at = 0
            super().turn()

    def step(self, *events):
        with self._lock:
            for event in events:
                super().emit(event)
            super().turn()
            while not self._inbox.empty():
                super().turn()

    def flush(self):
        """Wait until all that has happened is on the disk."""
        written = threading.Event()
        self.store.save(Saved("flushed", int), 0, written.set)
        assert written.wait(60)

    def kill(self):
        """Nothing more is saved or sent."""
        self.flush()
        self.store.save = lambda *_: None
        self.close()

    def close(self):
        self._open.close()

    def _act(self, action, now):
        self.replies += [action] if isinstance(action, Reply) else []
        super()._act(action, now)
