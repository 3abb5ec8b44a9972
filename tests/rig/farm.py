"""A small farm on real wires: simulated probes on a pseudo-terminal, and Tasmota relays behind Mosquitto."""

import random
import subprocess
import threading
import time
from contextlib import ExitStack
from datetime import UTC, datetime

from gateway.config.reader import read_config
from gateway.daemon import requests
from gateway.daemon.loop import Daemon
from gateway.store.history import History
from simulator.clock import FastClock
from simulator.hardware import (
    SimulatedBoard,
    SimulatedBridge,
    SimulatedBus,
    SimulatedMqttProbe,
    SimulatedProbe,
    SimulatedTasmota,
)
from tests.rig.programs import PONDCAST, eventually

EVENING = datetime(2027, 1, 2, 18, tzinfo=UTC).timestamp()


class Farm(ExitStack):
    """Runs the daemon as a process on the real clock (`spawn`), or in a thread on a fast one (`start`)."""

    def __init__(self, folder, broker, ponds=("north",), fast=False, settings='bundle = "none"', poll_seconds=None):
        super().__init__()
        self.broker = broker
        self.path, self.state_dir = folder / "farm.toml", folder / "state"
        self.clock = FastClock(EVENING) if fast else None
        self.relay_offset = 0.0  # lets the relays' timers run out without waiting for them
        self.do = dict.fromkeys(ponds, 6.0)
        self.bus = self.enter_context(SimulatedBus(folder / "ttyUSB0"))
        self.probes, self.relays = {}, {}
        noise = random.Random(0)
        text = f"""
            [farm]
            name = "test"
            timezone = "UTC"
            poll_seconds = {poll_seconds or (30 if fast else 1)}
            {settings}
            [mqtt]
            host = "127.0.0.1"
            port = {broker.port}
            [web]
            enabled = false
        """
        for address, pond in enumerate(ponds, 1):

            def water(pond=pond):
                return {"do": max(0.0, self.do[pond] + noise.uniform(-0.02, 0.02)), "temp": 28.0}

            self.probes[pond] = self.bus.add(SimulatedProbe("renke-rs-ldo", address, source=water, baud=115200))
            self.relays[pond] = self.enter_context(SimulatedTasmota(f"{pond}-paddle", broker.port, self._relay_time))
            text += f"""
                [[pond]]
                name = "{pond}"
                species = "tilapia"
                [[pond.probe]]
                model = "renke-rs-ldo"
                port = "{self.bus.port}"
                address = {address}
                baud = 115200
                [[pond.aerator]]
                name = "paddle"
                relay = "tasmota"
                topic = "{pond}-paddle"
                normally_closed = false
            """
        self.path.write_text(text)

    def spawn(self, **options):
        self.log = self.path.with_name("daemon.log")
        with self.log.open("a") as log:
            self.process = process = subprocess.Popen([*PONDCAST, "run", self.path], stderr=log, **options)
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def start(self, relays_answer=True):
        self.clock.stop_at = self.clock.now().monotonic
        self.daemon = Daemon(read_config(self.path), self.clock)
        self._thread = threading.Thread(target=self.daemon.run)
        self._thread.start()
        self.callback(self.stop)
        if relays_answer:
            eventually(lambda: all(aerator.confirmed is not None for aerator in self._aerators()) and self._aerators())

    def stop(self):
        self.daemon.stop()
        self._thread.join()

    def advance(self, seconds):
        self.clock.stop_at = goal = self.clock.now().monotonic + seconds
        eventually(lambda: self.clock.now().monotonic >= goal, 200)

    def status(self):
        """The daemon's own account, or None while it is not listening."""
        try:
            return requests.status(self.state_dir)
        except requests.NotRunningError:
            return None

    def alarms(self):
        status = self.status()
        return {alarm.kind: alarm for alarm in status.farm.alarms if alarm.active} if status else {}

    def stored(self):
        with History(self.state_dir) as history:
            return [sample for _, sample in history.rows()]

    def resting(self, pond="north"):
        """Off, on a lease that the daemon gave."""
        relay = self.relays[pond]
        return not relay.running and any(payload == "OFF" for _, payload in list(relay.commands))

    def _aerators(self):
        return [aerator for pond in self.daemon.status().ponds for aerator in pond.aerators]

    def _relay_time(self):
        return (self.clock.now().monotonic if self.clock else time.monotonic()) + self.relay_offset


class NetworkFarm(Farm):
    """One pond and no serial port: a LoRaWAN probe every 10 minutes, and a relay board behind a Modbus TCP bridge.

    The board is wired normally closed, with the contactor's auxiliary contact on its first input. Messages that the
    probe sends while `holding_back` pile up in `backlog`.
    """

    INTERVAL = 600

    def __init__(self, folder, broker, normally_closed=True):
        ExitStack.__init__(self)
        self.broker, self.path, self.state_dir = broker, folder / "farm.toml", folder / "state"
        self.clock, self.relay_offset, self.do = FastClock(EVENING), 0.0, {"north": 6.0}
        self.bridge = self.enter_context(SimulatedBridge())
        self.board = self.bridge.add(SimulatedBoard(9, self._relay_time, normally_closed=True))
        self.board.feedback, self.aerator = True, self.board.relays[0]
        self.probe = self.enter_context(SimulatedMqttProbe("chirpstack", broker.port))
        self.holding_back, self.backlog = False, []
        self._due, self._noise = 1.0, random.Random(0)
        self.clock.followers.append(self._follow)
        self.path.write_text(f"""
            [farm]
            name = "test"
            timezone = "UTC"
            bundle = "none"
            [mqtt]
            host = "127.0.0.1"
            port = {broker.port}
            [web]
            enabled = false
            [[pond]]
            name = "north"
            species = "tilapia"
            [[pond.probe]]
            topic = "application/7/device/a840/event/up"
            values = {{ do = "object.dissolved_oxygen", temp = "object.do_temp" }}
            every_seconds = {self.INTERVAL}
            [[pond.aerator]]
            name = "paddle"
            relay = "modbus"
            port = "{self.bridge.port}"
            address = 9
            normally_closed = {str(normally_closed).lower()}
            feedback = {{ input = 1 }}
        """)

    def start(self):
        super().start()
        eventually(lambda: self.daemon.link.connected)

    def send(self, messages):
        """Returns once the daemon has heard them: the broker answers it in order."""
        heard = threading.Event()
        self.probe.send(messages)
        assert self.daemon.link.deliver("heard", "", False, heard.set) and heard.wait(30)

    def until_next_message(self):
        self.advance(self._due - self.clock.now().monotonic + 1)

    def _follow(self, now):
        if now.monotonic >= self._due:
            self._due += self.INTERVAL
            do = max(0.0, self.do["north"] + self._noise.uniform(-0.05, 0.05))
            messages = self.probe.measure(do, 28 + self._noise.uniform(-0.1, 0.1), EVENING + now.monotonic)
            self.backlog.append(messages) if self.holding_back else self.send(messages)
