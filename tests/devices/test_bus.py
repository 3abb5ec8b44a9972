"""What a real RS485 bus does to its master."""

from unittest.mock import ANY

import pytest

from gateway.core.actions import Switch
from gateway.core.alarms import AlarmKind
from gateway.core.errors import InputError
from gateway.core.events import Health, MainsReport, ProbeFailed, Reading, RelayReport
from simulator.hardware import SimulatedBoard, SimulatedBus, SimulatedProbe
from tests.rig.programs import eventually


def probes(bus, *addresses, timeout=1, model="renke-rs-ldo"):
    keys = {"model": model, "port": bus.port, "timeout_seconds": timeout}
    return [{"address": address, "name": f"p{address}", **keys} for address in addresses]


def fill(bus, *addresses):
    return [bus.add(SimulatedProbe("renke-rs-ldo", address, do=address)) for address in addresses]


def oxygen(polled):
    return {name: values if isinstance(values, str) else values["do"] for name, values in polled.items()}


def test_two_buses_mixed_speeds_and_a_weather_sensor(bus, rig, tmp_path):
    fill(bus, 1)
    bus.add(SimulatedProbe("seeed-s-rjy-01", 2, do=2))
    with SimulatedBus(tmp_path / "second") as second:
        second.add(SimulatedProbe("renke-rs-tbq", 1, light=500))
        sun = {"model": "renke-rs-tbq", "port": second.port, "address": 1, "name": "sun", "gap_seconds": 0.01}
        farm = rig(probes(bus, 1) + probes(bus, 2, model="seeed-s-rjy-01"), weather=[sun])
        for _ in range(2):
            assert farm.poll() == {"p1": {"do": 1, "temp": 28}, "p2": {"do": 2, "temp": 28}, "sun": {"light": 500}}
        assert Reading(None, "sun", {"light": 500}, ANY) in farm.events


def test_two_names_of_one_adapter_are_one_bus(bus, rig, tmp_path):
    fill(bus, 1, 2)
    (tmp_path / "alias").symlink_to(bus.port)
    first, second = probes(bus, 1, 2)
    assert oxygen(rig([first, second | {"port": str(tmp_path / "alias")}]).poll()) == {"p1": 1, "p2": 2}


def test_an_echoing_adapter_needs_no_setting(bus, rig):
    fill(bus, 1)
    farm = rig(probes(bus, 1) + probes(bus, 2, timeout=0.3))
    for bus.echo in (True, False, True):
        assert oxygen(farm.poll()) == {"p1": 1, "p2": "silent"}


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("silent", "silent"), ("garbage", "garbled"), ("refuses", "refused")],
)
def test_a_fault_stays_with_its_probe_and_ends_at_the_first_good_read(fault, cause, bus, rig):
    faulty, _ = fill(bus, 1, 2)
    farm = rig(probes(bus, 1, 2))
    faulty.fault = fault
    assert oxygen(farm.poll()) == {"p1": cause, "p2": 2}
    faulty.fault = None
    assert oxygen(farm.poll()) == {"p1": 1, "p2": 2}


@pytest.mark.parametrize("piece_bytes", [256, 7, 1])
@pytest.mark.parametrize("echo", [False, True])
def test_a_stray_byte_before_each_reply_costs_nothing(piece_bytes, echo, bus, rig):
    (probe,), board = fill(bus, 1), bus.add(SimulatedBoard(9))
    probe.fault = board.fault = "stray byte"
    bus.echo, bus.piece_bytes = echo, piece_bytes
    farm = rig(probes(bus, 1), [{"name": "paddle", "relay": "modbus", "port": bus.port, "address": 9}])
    assert oxygen(farm.poll()) == {"p1": 1}
    assert (farm.switch(), farm.switch(300)) == ((True, True), (False, True))


def test_an_adapter_that_has_gone_deaf_is_reopened_before_a_probe_counts_as_lost(bus, rig):
    fill(bus, 1, 2)
    farm = rig(probes(bus, 1, 2, timeout=0.2))
    farm.poll()
    bus.go_deaf()
    assert farm.poll() == {"p1": "silent", "p2": "silent"}
    farm.poll()
    assert oxygen(farm.poll()) == {"p1": 1, "p2": 2}


def test_a_dead_probe_is_asked_last_and_rarely_but_reported_at_every_poll(bus, rig, clock):
    dead, _ = fill(bus, 1, 2)
    dead.fault = "silent"
    farm = rig(probes(bus, 1, timeout=0.05) + probes(bus, 2))
    farm.poll()
    assert list(farm.poll()) == ["p2", "p1"]
    for _ in range(40):
        clock.seconds += 1
        assert oxygen(farm.poll()) == {"p1": "silent", "p2": 2}
    assert 3 < dead.requests <= 8


def test_one_miss_does_not_become_three(bus, rig):
    (probe,) = fill(bus, 1)
    farm = rig(probes(bus, 1))
    for probe.fault in ("silent", "silent", None):
        farm.poll()
    assert isinstance(farm.events[-1], Reading)


def test_a_probe_comes_back_on_a_bus_that_is_never_idle(bus, rig):
    back, slow = fill(bus, 1, 2)
    back.fault = "silent"
    farm = rig(probes(bus, 1, 2))
    farm.poll()
    back.fault, slow.delay_seconds = None, 0.1
    eventually(lambda: farm.devices.poll() or Reading("north", "p1", {"do": 1, "temp": 28}, ANY) in farm.events)


def test_a_relay_command_overtakes_dead_probes(bus, rig):
    bus.add(SimulatedBoard(9))
    farm = rig(probes(bus, 1, 2, 3, 4), [{"name": "paddle", "relay": "modbus", "port": bus.port, "address": 9}])
    farm.events.clear()
    farm.devices.poll()
    farm.devices.switch(Switch("north", "paddle"))
    farm.settle()
    assert [type(event) for event in farm.events[-2:]] == [ProbeFailed, ProbeFailed]
    assert RelayReport("north", "paddle", True, True) in farm.events


def test_a_late_reply_is_not_taken_for_the_next(bus, rig):
    probe = bus.add(SimulatedProbe("renke-rs-ldo", 1, do=9))
    farm = rig(probes(bus, 1, timeout=1.2))
    probe.delay_seconds = 1.8
    assert farm.poll() == {"p1": "silent"}
    probe.values["do"], probe.delay_seconds = 1, 0.9  # the old answer now arrives first
    assert oxygen(farm.poll())["p1"] in (1, "silent")
    probe.delay_seconds = 0
    assert oxygen(farm.poll()) == {"p1": 1}


def test_a_late_reply_does_not_cost_the_next_probe_its_reading(bus, rig):
    late, next_one = fill(bus, 1, 2)
    late.delay_seconds, next_one.delay_seconds = 0.2, 0.3
    assert oxygen(rig(probes(bus, 1, timeout=0.1) + probes(bus, 2, timeout=1)).poll())["p2"] == 2


def test_an_unplugged_adapter_is_reopened(bus, rig):
    fill(bus, 1)
    farm = rig(probes(bus, 1))
    farm.poll()
    bus.unplug()
    assert [farm.poll() for _ in range(5)] == [{"p1": "port"}] * 5
    bus.plug()
    assert oxygen(farm.poll()) == {"p1": 1}
    assert farm.devices.port_problems() == {}


def test_a_port_that_is_missing_at_start_is_explained_and_tried_again(bus, rig):
    fill(bus, 1)
    bus.unplug()
    farm = rig(probes(bus, 1))
    assert f"{bus.port} does not exist: plug" in farm.devices.port_problems()[bus.port]
    bus.plug()
    assert oxygen(farm.poll()) == {"p1": 1}


def test_a_port_has_one_master_and_is_free_after_close(bus, rig):
    fill(bus, 1)
    first, second = rig(probes(bus, 1)), rig(probes(bus, 1))
    assert "in use by another program" in second.devices.port_problems()[bus.port]
    first.devices.close()
    assert oxygen(second.poll()) == {"p1": 1}


def test_a_file_is_no_port(rig, tmp_path):
    (file := tmp_path / "notes").write_text("keep me")
    farm = rig([{"model": "renke-rs-ldo", "port": str(file), "address": 1, "name": "p1"}])
    assert farm.poll() == {"p1": "port"}
    assert "not a serial port" in farm.devices.port_problems()[str(file)]
    assert file.read_text() == "keep me"


@pytest.mark.parametrize("invert", [False, True])
def test_mains_on_a_modbus_input(invert, bus, rig, clock):
    board = bus.add(SimulatedBoard(9))
    farm = rig(mains={"port": bus.port, "address": 9, "input": 3, "invert": invert})
    for board.inputs[2] in (True, False):
        farm.poll()
    board.fault = "silent"
    farm.poll()
    assert farm.events == [MainsReport(not invert), MainsReport(invert)]
    farm.poll()
    farm.poll()
    assert farm.events[2].problem.render() == f"the sensor of the mains power does not answer on {bus.port}"
    assert (farm.events[2].part, farm.events[3:]) == (AlarmKind.MAINS, [MainsReport(None)])
    board.fault, clock.seconds = None, 60
    farm.poll()
    assert farm.events[4:] == [Health(AlarmKind.MAINS, None), MainsReport(invert)]


def test_a_shared_address_is_refused(bus, rig):
    with pytest.raises(InputError, match="both have address 1"):
        rig(probes(bus, 1), weather=probes(bus, 1))
    with pytest.raises(InputError, match=r"relay board .* both have address 1"):
        rig(probes(bus, 1), [{"name": "paddle", "relay": "modbus", "port": bus.port}])
