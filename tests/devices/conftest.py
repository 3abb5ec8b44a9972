"""A farm's `Devices` on simulated hardware, with a clock that the test moves."""

import threading

import msgspec
import pytest

from gateway.config.schema import Config
from gateway.core.actions import Switch
from gateway.core.events import ProbeFailed, Reading, RelayReport
from gateway.core.time import Now
from gateway.devices.hub import Devices
from gateway.system.broker_link import MqttLink
from gateway.system.clock import Clock
from simulator.hardware import SimulatedBus
from tests.rig.programs import eventually


class HandClock(Clock):
    seconds = 0.0
    epoch = 1_800_000_000.0

    def __call__(self):
        return self.seconds

    def now(self):
        return Now(self.seconds, self.epoch + self.seconds)


class Rig:
    def __init__(
        self, clock, probes=(), aerators=(), broker=None, farm=None, pond=None, read_only=False, brokers=(), **tables
    ):
        self.events = []
        document = {
            "farm": {"name": "test", "timezone": "UTC", **(farm or {})},
            "pond": [{"name": "north", "species": "tilapia", "probe": probes, "aerator": aerators, **(pond or {})}],
            **({"mqtt": {"host": "127.0.0.1", "port": broker.port}} if broker else {}),
            "broker": brokers,
            **tables,
        }
        config = msgspec.convert(document, Config)
        self.link = MqttLink(config.mqtt) if broker else None
        self.devices = Devices(config, self.events.append, self.link, clock, read_only)
        self.devices.start()
        if self.link:
            self.link.start()
            eventually(lambda: self.link.connected)
            self.sync()
        self.settle()

    def sync(self, link=None):
        """Returns once all that the broker had for the gateway has been heard."""
        link, heard = link or self.link, threading.Event()
        link.subscribe(topic := f"sync/{id(heard)}", lambda *_: heard.set())
        eventually(lambda: link.deliver(topic, "sync", False, lambda: None))
        assert heard.wait(30)

    def settle(self):
        eventually(lambda: not self.devices.busy)

    def poll(self):
        """Each probe's values, or the cause of its failure, in the order they came."""
        before = len(self.events)
        self.devices.poll()
        self.settle()
        polled = [event for event in self.events[before:] if isinstance(event, Reading | ProbeFailed)]
        return {event.probe: event.values if isinstance(event, Reading) else event.cause for event in polled}

    def reports(self, aerator="paddle"):
        return [event for event in list(self.events) if isinstance(event, RelayReport) and event.aerator == aerator]

    def report(self, aerator="paddle"):
        """The latest: whether it runs, and whether its timer is verified."""
        return [(report.on, report.timer_verified) for report in self.reports(aerator)][-1]

    def switch(self, off_seconds=None, aerator="paddle"):
        before = len(self.reports(aerator))
        self.devices.switch(Switch("north", aerator, off_seconds))
        eventually(lambda: len(self.reports(aerator)) > before)
        self.settle()
        return self.report(aerator)

    def close(self):
        self.devices.close()
        if self.link:
            self.link.close()


@pytest.fixture
def clock():
    return HandClock()


@pytest.fixture
def bus(tmp_path):
    with SimulatedBus(tmp_path / "rs485") as bus:
        yield bus


@pytest.fixture
def rig(clock):
    rigs = []

    def make(*arguments, **options):
        rigs.append(Rig(clock, *arguments, **options))
        return rigs[-1]

    yield make
    for made in rigs:
        made.close()
