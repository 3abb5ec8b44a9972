"""Discovery against a real broker."""

import json
import re

import msgspec
import pytest

from gateway.core.commands import Command
from gateway.core.message import english
from gateway.outputs.home_assistant.discovery import pond_summary
from tests.control import bench as control
from tests.rig.bench import Bench, configure, pond
from tests.rig.broker import Listener
from tests.rig.programs import eventually

CONFIGS = "homeassistant/device/+/config"


@pytest.fixture
def farm(tmp_path, broker):
    benches = []

    def stop():
        for bench in benches:
            bench.close()

    def start(ponds, **mqtt):
        stop()
        config = configure(tmp_path, ponds, mqtt={"host": "127.0.0.1", "port": broker.port, **mqtt})
        benches[:] = [bench := Bench(config)]
        eventually(lambda: bench.link.connected)
        bench.run(60)
        return bench

    yield start
    stop()


def device(listener, name):
    return eventually(lambda: [each for each in listener.json(CONFIGS) if each["device"]["name"] == name])[-1]


def test_each_pond_is_a_device_whose_entities_follow_it(farm, broker):
    bench = farm(["北塘", "南塘"])
    bench.oxygen["北塘"] = 1.0
    bench.forecast("北塘", 0.5)
    bench.run(120)
    late = Listener(broker.port)  # what it needs is retained
    north, south = device(late, "北塘"), device(late, "南塘")
    components = north["components"]

    assert all(re.fullmatch(r"\w+", each["device"]["identifiers"][0], re.ASCII) for each in (north, south))
    unique = [each["unique_id"] for one in (north, south, device(late, "eluru")) for each in one["components"].values()]
    assert len(set(unique)) == len(unique)
    assert eventually(lambda: late.texts(north["availability_topic"])) == ["online"]
    assert (components["do"]["state_topic"], components["do"]["expire_after"]) == ("pondcast/eluru/北塘/reading", 120)
    assert "temp" in components and "ph" not in components

    def shown(name):
        (entity,) = [each for each in components.values() if each["name"] == name]
        key = re.fullmatch(r"{{ value_json.get\('(\w+)'\) }}", entity["value_template"])[1]
        return eventually(lambda: late.json(entity["state_topic"]))[-1][key]

    eventually(lambda: shown("Low oxygen") and shown("paddle-1"))
    assert (shown("Status"), shown("Critical alarm"), shown("Probe lost")) == ("Critical oxygen", True, False)
    assert (shown("Lowest oxygen ahead"), shown("Time of the low")) == (0.5, "2026-06-11T06:01:00+05:30")
    for button in ("acknowledge", "run"):
        assert bench.ask(msgspec.json.decode(components[button]["payload_press"], type=Command)).accepted
    late.close()


def test_it_announces_itself_again_when_home_assistant_starts(farm, listener):
    bench = farm(["north"])
    device(listener, "north")
    before = len(listener.texts(CONFIGS))
    eventually(
        lambda: listener.publish("homeassistant/status", "online") or bench.turn() or listener.texts(CONFIGS)[before:]
    )


def test_what_leaves_the_configuration_leaves_home_assistant(farm, listener):
    def standing():
        latest = {m.topic: m.payload for m in list(listener.messages) if m.topic.startswith("homeassistant/device")}
        return sorted(json.loads(payload)["device"]["name"] for payload in latest.values() if payload)

    farm([pond("north", aerators=2), "south"])
    eventually(lambda: standing() == ["eluru", "north", "south"])
    farm(["north"])
    eventually(lambda: standing() == ["eluru", "north"])
    assert any({"platform": "binary_sensor"} in each["components"].values() for each in listener.json(CONFIGS))
    farm(["north"], home_assistant=False)
    eventually(lambda: standing() == [] and listener.texts("pondcast/eluru/north/summary")[-1] == "")


def test_a_dead_bus_shows_as_lost_probes_and_unknown_oxygen():
    bench = control.Bench(control.pond(), control.pond("south"))
    bench.run(60)
    bench.set_do(None)
    bench.set_do(None, "south")
    bench.run(600)
    summary = pond_summary(bench.status().ponds[0], bench.config.farm.zone, english)
    assert [alarm.kind for alarm in bench.status().alarms if alarm.serious] == ["bus_lost"]
    assert (summary["probe_lost"], summary["low_do"]) == (True, None)
