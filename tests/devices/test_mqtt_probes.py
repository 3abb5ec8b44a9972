"""Probes on MQTT: each example of the manual against its maker's messages, and what must never pass for the present."""

import re
import tomllib

import pytest

from gateway.core.errors import InputError
from gateway.core.events import ProbeFailed, Reading
from simulator.hardware import SimulatedMqttProbe
from simulator.hardware.publishers import SHAPES
from tests.rig.broker import Broker
from tests.rig.programs import ROOT

HEADINGS = {
    "chirpstack": "ChirpStack",
    "things_stack": "The Things Stack",
    "esphome": "ESPHome",
    "tasmota": "Tasmota",
    "home_assistant": "Home Assistant",
}
TIMED = ["chirpstack", "things_stack", "home_assistant"]


def example(shape):
    page = (ROOT / "docs/sensors.md").read_text()
    return tomllib.loads(re.search(rf"### {HEADINGS[shape]}\n.*?```toml\n(.*?)```", page, re.DOTALL)[1])


class Pond:
    def __init__(self, farm, sensor, link, clock, interval):
        self.farm, self.sensor, self._link, self._clock, self.interval = farm, sensor, link, clock, interval

    def measure(self, do, ago=0):
        return self.sensor.measure(do, 28.0, 1_800_000_000 + self._clock.seconds - ago)

    def hear(self, *messages, after=None):
        """The readings that come of these messages."""
        self._clock.seconds += after or 0
        before = len(self.farm.events)
        for each in messages:
            self.sensor.send(each)
        self.farm.sync(self._link)
        return [
            event.values["do"] if isinstance(event, Reading) else event.cause for event in self.farm.events[before:]
        ]

    def next(self, do, ago=0):
        self._clock.seconds += self.interval
        return self.hear(self.measure(do, ago))


@pytest.fixture
def pond(rig, broker, clock, tmp_path, request):
    def make(shape, before=lambda sensor: None):
        tables, port = example(shape), broker.port
        [probe] = tables.pop("pond")["probe"]
        if "broker" in tables:
            second = Broker(tmp_path / "second")
            second.start()
            request.addfinalizer(second.stop)
            tables["broker"][0] |= {"host": "127.0.0.1", "port": (port := second.port), "tls": False}
        sensor = SimulatedMqttProbe(shape, port).__enter__()
        request.addfinalizer(sensor.__exit__)
        before(sensor)
        farm = rig([probe], broker=broker, brokers=tables.get("broker", []))
        link = farm.devices.connections.broker(probe.get("broker"))
        farm.sync(link)
        return Pond(farm, sensor, link, clock, probe["every_seconds"])

    return make


@pytest.mark.parametrize("shape", SHAPES)
def test_the_manuals_example_reads_its_makers_messages(shape, pond):
    it = pond(shape)
    assert [it.next(do) for do in (6.25, 6.25, 0)] == [[6.25], [6.25], [0]]
    assert it.farm.events[-1].values["temp"] == pytest.approx(28, abs=0.01)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_retained_message_is_not_the_present(shape, pond, clock):
    def retain(sensor):
        sensor.retains = True
        sensor.send(sensor.measure(9, 28, clock.now().wall))

    it = pond(shape, retain)
    assert it.farm.events == []
    assert it.next(3) == [3]


@pytest.mark.parametrize("shape", [*TIMED, "tasmota"])
def test_a_repeated_message_is_not_the_present(shape, pond):
    it = pond(shape)
    first = it.measure(9)
    assert it.hear(first, first) == [9]
    assert it.next(3) == [3]
    assert it.hear(first, after=5) + it.hear(first, after=it.interval) == []


def test_an_uplink_that_the_device_sends_again_counts_once(pond, clock):
    it = pond("chirpstack")
    assert it.next(9) == [9]
    [(topic, again)] = it.measure(9, ago=-5).items()
    assert it.hear({topic: again | {"fCnt": 0}}, after=5) == []


@pytest.mark.parametrize("heard_before", [False, True])
@pytest.mark.parametrize("shape", TIMED)
def test_a_backlog_is_not_the_present(shape, heard_before, pond, clock):
    it = pond(shape)
    assert not heard_before or it.next(9) == [9]
    clock.seconds += 3600
    assert it.hear(*(it.measure(8 - n, ago=3000 - 600 * n) for n in range(5)), it.measure(2)) == [2]


def test_a_reading_carries_the_time_of_its_message(pond, clock):
    it = pond("chirpstack")
    it.next(5, ago=40)
    assert it.farm.events[-1].time == pytest.approx(clock.seconds - 40)


def test_a_steady_delay_is_not_taken_for_a_wrong_clock(pond, clock):
    it = pond("chirpstack")
    assert it.next(9) == [9]
    clock.seconds += 3600
    assert [it.next(do, ago=1800) for do in (8, 7, 6)] == [[]] * 3


@pytest.mark.parametrize("wrong_by", [-86_400, -900, 900, 14 * 86_400])
def test_a_wrong_clock_costs_one_message_and_a_jump_none(wrong_by, pond, clock):
    clock.epoch += wrong_by
    it = pond("chirpstack")
    assert [it.next(do) for do in (9, 8, 7)] == [[], [8], [7]]
    clock.epoch -= wrong_by
    assert it.next(6) == [6]
    clock.epoch += wrong_by
    assert [it.next(do) for do in (5, 4)] == [[5], [4]]


def test_a_server_that_shares_our_clock_may_be_set_back_with_it(pond, clock):
    it = pond("chirpstack")
    assert it.next(9) == [9]
    clock.epoch -= 86_400
    assert [it.next(do, ago=86_400) for do in (8, 7, 6)] == [[], [7], [6]]


def test_a_test_message_is_not_the_present(pond):
    it = pond("things_stack")
    assert it.hear({topic: message | {"simulated": True} for topic, message in it.measure(9).items()}) == []


def test_a_message_about_something_else_is_no_miss_but_an_error_is(pond):
    it = pond("chirpstack")
    [(topic, message)] = it.measure(9).items()
    assert it.hear({topic: message | {"fPort": 5, "object": {"BatV": 3.6}}}) == []
    assert it.hear({topic: message | {"object": {"dissolved_oxygen": "read error"}}}) == ["garbled"]


@pytest.mark.parametrize("text", ["nan", "unavailable", "true", "1e999", "6,2"])
def test_an_error_is_never_a_number(text, pond):
    it = pond("esphome")
    assert it.hear({"north/sensor/oxygen/state": text}) == ["garbled"]
    assert isinstance(it.farm.events[-1], ProbeFailed)


def test_a_value_from_another_topic_does_not_last(pond):
    it = pond("esphome")
    it.next(6)
    it.hear({"north/sensor/oxygen/state": "5.5"}, after=3 * it.interval)
    assert it.farm.events[-1].values == {"do": 5.5}


def test_a_flood_is_cut_off_until_the_next_minute(pond):
    it = pond("esphome")
    assert len(it.hear(*[{"north/sensor/oxygen/state": "5.5"}] * 620)) == 600
    assert it.next(4) == [4]


@pytest.mark.parametrize(
    ("keys", "message", "do"),
    [
        ({"values": {"do": "o"}}, {"o": 3.6}, 3.04),
        ({"values": {"do": "o"}, "corrected": True}, {"o": 3.6}, 3.6),
        ({"values": {"do": {"path": "o", "scale": 0.01}}, "corrected": True}, {"o": 360}, 3.6),
        ({"values": {"do": {"path": "o", "unit": "µg/L"}}, "corrected": True}, {"o": "3600"}, 3.6),
        ({"values": {"do": {"path": "o", "unit": "%"}, "temp": "t"}, "corrected": True}, {"o": 50, "t": 25}, 3.48),
        ({"values": {"do": "a.b[1].c"}, "corrected": True, "time": "ts"}, {"a": {"b": [0, {"c": 2}]}, "ts": 1.8e9}, 2),
        ({"values": {"do": "o"}, "corrected": True}, {"o": 2, "time": 1_234_567_890}, 2),
    ],
)
def test_units_paths_and_salinity(keys, message, do, rig, broker, listener):
    farm = rig([{"topic": "probe", "every_seconds": 60, **keys}], broker=broker, pond={"salinity": 30})
    listener.publish("probe", message)
    farm.sync()
    assert farm.events[-1].values["do"] == pytest.approx(do, abs=0.01)


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ({"do": {"unit": "mmol"}}, "write one of mg/l"),
        ({"do": {"unit": "%"}}, "needs the temperature"),
        ({"do": {"topic": "other"}, "temp": "t"}, "`do` on its own `topic`"),
    ],
)
def test_mistakes_are_refused(values, said, rig, broker):
    with pytest.raises(InputError, match=said):
        rig([{"topic": "probe", "every_seconds": 60, "values": values}], broker=broker)
