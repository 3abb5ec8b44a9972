"""The mains input, and the feedback that proves that an aerator turns."""

import pytest

from gateway.core.errors import InputError
from gateway.core.events import Health, MainsReport
from simulator.hardware import SimulatedBoard, SimulatedTasmota
from tests.rig.programs import eventually

PATIENCE = 180


def grid(farm):
    farm.sync()
    farm.poll()
    return [event.present for event in farm.events if isinstance(event, MainsReport)]


def complaints(farm):
    return [event.problem and event.problem.values["address"] for event in farm.events if isinstance(event, Health)]


def test_mains_on_a_topic(rig, broker, listener):
    listener.publish("grid", "OFF", retain=True)
    farm = rig(broker=broker, mains={"topic": "grid", "state_key": "Switch1.Action"})
    for payload in ("perhaps", "1", {"Switch1": {"Action": "OFF"}}, {"other": "ON"}, "true"):
        listener.publish("grid", payload)
    assert grid(farm) == [False, True, False, True]


def test_a_last_will_is_never_the_grids_state(rig, broker, listener, clock):
    listener.publish("plug/status", "offline", retain=True)
    farm = rig(broker=broker, mains={"topic": "plug/status"})
    for payload in ("Online", "Offline"):
        listener.publish("plug/status", payload)
    assert grid(farm) == []
    clock.seconds += PATIENCE
    assert (grid(farm), complaints(farm)) == ([None], ["plug/status"])


def test_a_restart_of_the_broker_is_no_power_cut_and_no_alarm(rig, broker, listener, clock):
    farm = rig(broker=broker, mains={"topic": "grid"})
    listener.publish("grid", "ON")
    assert grid(farm) == [True]
    broker.stop()
    eventually(lambda: not farm.link.connected)
    broker.start()
    assert grid(farm) == [True]
    clock.seconds += PATIENCE
    assert (grid(farm), complaints(farm)) == ([True, None], [])


@pytest.mark.parametrize(
    ("keys", "will"),
    [
        ({"topic": "stat/grid/SWITCH1"}, ("tele/grid/LWT", "Offline")),
        ({"topic": "grid/status/input:0"}, ("grid/online", "false")),
        ({"topic": "grid/state", "availability_topic": "grid/status"}, ("grid/status", "offline")),
        ({"topic": "grid/state", "every_seconds": 10}, ("elsewhere", "")),
    ],
)
def test_the_last_word_of_a_dead_input_holds_no_aerator_back(keys, will, rig, broker, listener, clock):
    farm = rig(broker=broker, mains=keys)
    listener.publish(keys["topic"], "OFF", retain=True)
    listener.publish(*will, retain=True)
    assert grid(farm) == [False]
    clock.seconds += PATIENCE - 1
    assert grid(farm) == [False], "a short loss of Wi-Fi would put every aerator on the generator"
    clock.seconds += 1
    assert (grid(farm), complaints(farm)) == ([False, None], [keys["topic"]])
    assert grid(rig(broker=broker, mains=keys)) == []
    listener.publish(keys["topic"], "ON")
    assert (grid(farm)[-1], complaints(farm)[-1]) == (True, None)


def state(farm):
    report = farm.reports()[-1]
    return report.on, report.turning


@pytest.mark.parametrize("wired_as_stated", [True, False])
def test_an_auxiliary_contact_shows_the_wiring_with_the_first_report(wired_as_stated, rig, bus, clock):
    bus.add(SimulatedBoard(9, clock, normally_closed=True)).feedback = True
    keys = {"relay": "modbus", "port": bus.port, "address": 9, "channel": 2, "feedback": {"input": 2}}
    farm = rig(aerators=[{"name": "paddle", "normally_closed": wired_as_stated, **keys}])
    farm.poll()
    for off_seconds in (300, None, 300):
        before = len(farm.reports())
        farm.switch(off_seconds)
        on = off_seconds is None
        assert {(report.on, report.turning) for report in farm.reports()[before:]} == {(on, on == wired_as_stated)}


def test_a_trip_and_a_dead_sensor_are_both_seen_at_the_next_poll(rig, bus, broker, clock):
    sensor = bus.add(SimulatedBoard(9, clock))
    feedback = {"port": bus.port, "address": 9, "register": 2, "above": 100, "timeout_seconds": 0.3}
    with SimulatedTasmota("pump", broker.port, clock):
        sensor.registers[2] = 310
        farm = rig(
            aerators=[{"name": "paddle", "relay": "tasmota", "topic": "pump", "feedback": feedback}], broker=broker
        )
        farm.poll()
        farm.switch()
        assert state(farm) == (True, True)
        sensor.registers[2] = 4
        farm.poll()
        assert state(farm) == (True, False)
        sensor.fault = "silent"
        assert farm.switch(300)[0] is False
        assert state(farm) == (False, None)


def test_a_current_from_before_a_switch_proves_nothing(rig, broker, listener, clock):
    feedback = {"topic": "tele/ct/SENSOR", "state_key": "ENERGY.Current[1]", "above": 0.5, "every_seconds": 10}

    def current(amperes, retain=False):
        listener.publish("tele/ct/SENSOR", {"ENERGY": {"Current": [9, amperes]}}, retain)
        farm.sync()
        return state(farm)

    listener.publish("tele/ct/SENSOR", {"ENERGY": {"Current": [9, 3]}}, retain=True)
    with SimulatedTasmota("pump", broker.port, clock):
        farm = rig(
            aerators=[{"name": "paddle", "relay": "tasmota", "topic": "pump", "feedback": feedback}], broker=broker
        )
        assert state(farm) == (False, None)
        assert current(0.02) == (False, False)
        farm.switch()
        assert state(farm) == (True, None)
        assert current(3.1) == (True, True)
        clock.seconds += 30
        farm.poll()
        assert state(farm) == (True, None)


def test_one_contact_cannot_vouch_for_two_aerators(rig):
    aerators = [{"name": f"a{n}", "relay": "modbus", "port": "none", "channel": n, "feedback": {}} for n in (1, 2)]
    with pytest.raises(InputError, match="read the same thing"):
        rig(aerators=aerators)
