"""A simulated farm around the real daemon: Modbus probes on pseudo-terminals, Tasmota relays, and a fast clock."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Final, Protocol, Self

from msgspec.structs import replace

from gateway.config.devices import Aerator, Probe
from gateway.config.schema import Config, Mqtt, Pond
from gateway.config.web import LOOPBACK
from gateway.core import chemistry
from gateway.core.actions import Sample
from gateway.core.errors import PondcastError
from gateway.core.time import Now
from gateway.daemon.loop import Daemon
from gateway.daemon.outputs import OUTPUTS, OutputMaker
from gateway.devices.probes import probe_traits
from gateway.store.writer import Store
from simulator.broker import embedded_broker
from simulator.clock import FastClock
from simulator.hardware import SimulatedBus, SimulatedProbe, SimulatedTasmota

BAUD: Final = 115_200  # at a probe's usual speed, the silence between Modbus frames would set the pace
CONNECT_SECONDS = 60
OXYGEN_PROBE, PH_PROBE, AMMONIA_PROBE = "renke-rs-ldo", "renke-rs-ph", "dfrobot-sen0711"
NEEDS = {OXYGEN_PROBE: {"do"}, PH_PROBE: {"ph"}, AMMONIA_PROBE: {"ph", "ammonia"}}


class PondWater(Protocol):
    """What the probes of one pond hang in: physics, or a recording."""

    @property
    def columns(self) -> set[str]: ...

    def past(self) -> Iterable[tuple[float, dict[str, float]]]:
        """Unix times and log columns from before the start, which the gateway finds in its history."""

    def advance(self, wall: float, aeration: float) -> dict[str, float]:
        """The log columns at `wall`, after `aeration` since the last call. A probe whose column is absent fails."""


def paddlewheels(pond: str, count: int, kw: float) -> tuple[Aerator, ...]:
    names = [f"paddle-{number + 1}" for number in range(count)]
    return tuple(Aerator(name=name, relay="tasmota", topic=f"{pond}-{name}", kw=kw) for name in names)


class RunningFarm(ABC):
    """Inside a `with`, the daemon runs on a thread, and its time stands still except in `run`."""

    def __init__(
        self, config: Config, waters: Mapping[str, PondWater], start: float, outputs: Sequence[OutputMaker] = OUTPUTS
    ) -> None:
        self.config, self.waters, self.clock = config, waters, FastClock(start)
        self.aeration = dict.fromkeys(waters, 0.0)  # the share of each pond's aerators that turn
        self._outputs = outputs
        # After Ctrl-C has interrupted one `Thread.join`, Python 3.11 takes the thread for ended and never waits again.
        self._ended = threading.Event()

    def __enter__(self) -> Self:
        with ExitStack() as parts:
            self.config = self._build(parts)
            self._store_past()
            self.clock.stop_at = 0.0
            self.clock.followers.append(self._follow)
            self._follow(self.clock.now())

            self.daemon = Daemon(self.config, self.clock, self._outputs)
            threading.Thread(target=self._run_daemon, name="daemon", daemon=True).start()
            parts.callback(self._ended.wait)
            parts.callback(self.daemon.stop)
            self._await_relays()
            self._parts = parts.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._parts.close()

    def run(self, seconds: float, meanwhile: Callable[[], object] = lambda: None) -> None:
        """Let simulated time pass, and call `meanwhile` several times each real second."""
        self.clock.stop_at += seconds
        while self.clock.now().monotonic < self.clock.stop_at:
            self.pause()
            meanwhile()

    @abstractmethod
    def _build(self, parts: ExitStack) -> Config:
        """Set the simulated devices up, and return the configuration that leads to them."""

    @abstractmethod
    def _follow(self, now: Now) -> None:
        """Bring the water and the devices to this moment."""

    def _run_daemon(self) -> None:
        try:
            self.daemon.run()
        finally:
            self._ended.set()

    def pause(self) -> None:
        if self._ended.wait(0.1):
            raise PondcastError("The daemon stopped by itself; the lines above say why.")

    def _await_relays(self) -> None:
        deadline = time.monotonic() + CONNECT_SECONDS
        # A generic relay cannot be asked: it answers only a command, and none comes while time stands still.
        asked = {(p.name, each.name) for p in self.config.ponds for each in p.aerators if each.relay != "mqtt"}
        while any(
            aerator.confirmed is None and (pond.name, aerator.name) in asked
            for pond in self.daemon.status().ponds
            for aerator in pond.aerators
        ):
            self.pause()
            if time.monotonic() > deadline:
                raise PondcastError("The simulated relays were not reached: allow connections to 127.0.0.1.")

    def _store_past(self) -> None:
        traits = probe_traits(self.config)
        for name, water in self.waters.items():
            sensed = {quantity for (pond, _), each in traits.items() if pond == name for quantity in each.quantities}
            unsensed = {"ph", "ammonia"} - {"ammonia" if each == "ammonium" else each for each in sensed}
            with closing(Store(Path(self.config.farm.state_dir))) as store:
                for wall, values in water.past():
                    store.add_sample(Sample(name, wall, {key: values[key] for key in values.keys() - unsensed}))


class SimulatedFarm(RunningFarm):
    """The ponds of `config` are given their probes here; their aerators must be Tasmotas. Without `[mqtt]`, a broker
    is embedded. `probes` (by pond and model) and `relays` (by pond and aerator) take faults at any time.
    """

    def _build(self, parts: ExitStack) -> Config:
        self.probes: dict[tuple[str, str], SimulatedProbe] = {}
        self.relays: dict[tuple[str, str], SimulatedTasmota] = {}
        self._in_gap: set[tuple[str, str]] = set()
        mqtt = self.config.mqtt or Mqtt(host=LOOPBACK, port=parts.enter_context(embedded_broker()))
        ponds = tuple(self._equip(pond, mqtt, parts) for pond in self.config.ponds)
        return replace(self.config, mqtt=mqtt, ponds=ponds)

    def _equip(self, pond: Pond, mqtt: Mqtt, parts: ExitStack) -> Pond:
        bus = parts.enter_context(SimulatedBus(Path(self.config.farm.state_dir) / f"tty{len(self.probes)}"))
        second = [model for model in (AMMONIA_PROBE, PH_PROBE) if NEEDS[model] <= self.waters[pond.name].columns][:1]
        probes = []
        for address, model in enumerate([OXYGEN_PROBE, *second], 1):
            self.probes[pond.name, model] = bus.add(SimulatedProbe(model, address, baud=BAUD, salinity=pond.salinity))
            probes.append(Probe(model=model, port=bus.port, address=address, baud=BAUD, timeout_seconds=3))
        for aerator in pond.aerators:
            relay = SimulatedTasmota(
                str(aerator.topic), mqtt.port or 1883, lambda: self.clock.now().monotonic, kw=aerator.kw
            )
            self.relays[pond.name, aerator.name] = parts.enter_context(relay)
        return replace(pond, probes=tuple(probes))

    def _follow(self, now: Now) -> None:
        values = {}
        for pond in self.config.ponds:
            running = [self.relays[pond.name, aerator.name].running for aerator in pond.aerators]
            self.aeration[pond.name] = sum(running) / max(1, len(running))
            values[pond.name] = self.waters[pond.name].advance(now.wall, self.aeration[pond.name])
        for key, probe in self.probes.items():
            name, model = key
            shown = probe.values = probe.values | values[name]
            if "ammonia" in shown:
                toxic = chemistry.unionised_fraction(shown["temp"], shown["ph"], shown["salinity"])
                shown["ammonium"] = shown["ammonia"] * (1 - toxic)
            # In a gap the probe refuses, since silence would cost a time-out of real time at every poll.
            if (key in self._in_gap) == (NEEDS[model] <= values[name].keys()):
                self._in_gap ^= {key}
                probe.fault = "refuses" if key in self._in_gap else None
