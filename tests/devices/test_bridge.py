"""Modbus over a network: pymodbus's own server, and simulated bridges with the faults of cheap ones."""

import asyncio
import struct
import threading

import pytest
from pymodbus import FramerType
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from gateway.core.errors import InputError
from gateway.core.events import MainsReport
from simulator.hardware import SimulatedBoard, SimulatedBridge, SimulatedProbe
from tests.rig.programs import free_port

ECHO_TEST = 8


@pytest.fixture(params=["tcp", "rtu+tcp"])
def bridge(request):
    with SimulatedBridge(passes_rtu=request.param == "rtu+tcp") as bridge:
        yield bridge


def probe(port, address=1, model="renke-rs-ldo", timeout=0.3):
    return {"model": model, "port": port, "address": address, "name": f"p{address}", "timeout_seconds": timeout}


def oxygen(farm, name="p1"):
    polled = farm.poll()[name]
    return polled if isinstance(polled, str) else polled["do"]


@pytest.mark.parametrize(("scheme", "framer"), [("tcp", FramerType.SOCKET), ("rtu+tcp", FramerType.RTU)])
def test_pymodbus_as_the_other_end(scheme, framer, rig):
    registers = list(struct.unpack(">6H", struct.pack(">3f", 0.8, 6.25, 28)))
    device, number = SimDevice(1, [SimData(0, values=registers, datatype=DataType.REGISTERS)]), free_port()

    async def serve():
        server = ModbusTcpServer(device, framer=framer, address=("127.0.0.1", number))
        await server.serve_forever(background=True)
        return server

    with asyncio.Runner() as runner:
        server, loop = runner.run(serve()), runner.get_loop()
        thread = threading.Thread(target=loop.run_forever)
        thread.start()
        try:
            farm = rig([probe(f"{scheme}://127.0.0.1:{number}", timeout=3)])
            assert [farm.poll() for _ in range(4)] == [{"p1": {"do": 6.25, "temp": 28}}] * 4
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            runner.run(server.shutdown())


@pytest.mark.parametrize("piece_bytes", [512, 5, 1])
def test_probes_relays_and_inputs_share_one_connection(piece_bytes, bridge, rig, clock):
    bridge.add(SimulatedProbe("renke-rs-ldo", 1, do=5))
    board, bridge.piece_bytes = bridge.add(SimulatedBoard(9, clock)), piece_bytes
    place = {"port": bridge.port, "address": 9}
    farm = rig([probe(bridge.port, timeout=3)], [{"name": "paddle", "relay": "modbus", **place}], mains=place)
    assert (oxygen(farm), farm.switch(), farm.switch(300)) == (5, (True, True), (False, True))
    clock.seconds += 300
    assert (board.relays[0].running, bridge.connections) == (True, 1)
    assert MainsReport(False) in farm.events


def test_an_idle_connection_that_was_closed_costs_no_reading(bridge, rig):
    bridge.add(SimulatedProbe("renke-rs-ldo", 1, do=5))
    farm = rig([probe(bridge.port)])
    for _ in range(3):
        assert oxygen(farm) == 5
        bridge.hang_up()


def test_a_bridge_that_is_away_is_explained_and_found_again(bridge, rig):
    bridge.add(SimulatedProbe("renke-rs-ldo", 1, do=5))
    farm = rig([probe(bridge.port)])
    farm.poll()
    bridge.unplug()
    assert oxygen(farm) == "port"
    assert "cannot be reached" in farm.devices.port_problems()[bridge.port]
    bridge.plug()
    assert (oxygen(farm), farm.devices.port_problems()) == (5, {})


@pytest.mark.parametrize("reports_silence", [False, True])
def test_a_dead_probe_stays_its_own_fault(reports_silence, bridge, rig):
    bridge.reports_silence = reports_silence
    bridge.add(SimulatedProbe("renke-rs-ldo", 2, do=2))
    polled = rig([probe(bridge.port), probe(bridge.port, 2)]).poll()
    assert (polled["p1"], polled["p2"]["do"]) == ("silent", 2)


@pytest.mark.parametrize("restarted", [False, True])
@pytest.mark.parametrize("knows_the_test", [True, False])
def test_a_cache_does_not_hide_a_dead_probe(knows_the_test, restarted, bridge, rig, clock):
    dying, bridge.caches = bridge.add(SimulatedProbe("renke-rs-ldo", 1, do=7)), True
    dying.ignored_functions, dying.delay_seconds = set() if knows_the_test else {ECHO_TEST}, 0.12
    slow_line = probe(bridge.port, timeout=0.4) | {"baud": 1200}  # so that a busy machine still answers "too fast"
    farm = rig([slow_line])
    assert [oxygen(farm), oxygen(farm)] == [7, 7]
    dying.fault = "silent"
    if restarted:
        farm.close()
        farm = rig([slow_line])
    assert [oxygen(farm), oxygen(farm)] == ["stale", "stale"]
    dying.fault, dying.values["do"] = None, 6
    assert oxygen(farm) == 6


def test_a_cache_does_not_keep_a_power_cut_going(bridge, rig):
    board, bridge.caches = bridge.add(SimulatedBoard(9)), True
    farm = rig(mains={"port": bridge.port, "address": 9, "timeout_seconds": 0.2})
    farm.poll()
    board.fault = "silent"
    for _ in range(3):
        farm.poll()
    assert [event.present for event in farm.events if isinstance(event, MainsReport)] == [False, None]


@pytest.mark.parametrize("every", [3, 4])
def test_a_reply_to_an_earlier_request_is_never_a_reading(every, bridge, rig):
    """The Y532 answers two requests with replies of one length, so that the wrong one would look right."""
    do, ph = bridge.add(SimulatedProbe("renke-rs-ldo", 1)), bridge.add(SimulatedProbe("yosemitech-y532", 2))
    farm = rig([probe(bridge.port, timeout=0.06), probe(bridge.port, 2, "yosemitech-y532", 0.06)])
    bridge.replays_every, read = every, 0
    for turn in range(6):
        do.values["do"], ph.values["ph"], ph.values["temp"] = 9 - turn, 8 - turn / 8, 20 + turn
        polled = farm.poll()
        for name, truth in {"p1": {"do": 9 - turn, "temp": 28}, "p2": {"ph": 8 - turn / 8, "temp": 20 + turn}}.items():
            assert isinstance(polled[name], str) or polled[name] == truth
            read += polled[name] == truth
    assert read >= 8


def test_a_bridge_that_falls_one_reply_behind_is_not_believed(bridge, rig):
    sensor = bridge.add(SimulatedProbe("renke-rs-ldo", 1, do=9))
    farm = rig([probe(bridge.port, timeout=0.1)])
    farm.poll()
    bridge.lags = True
    for sensor.values["do"] in (8, 7, 6):
        assert oxygen(farm) in (sensor.values["do"], "stale")


def test_one_bridge_speaks_one_protocol(rig):
    with pytest.raises(InputError, match="speaks only one"):
        rig([probe("tcp://127.0.0.1:9"), probe("rtu+tcp://127.0.0.1:9", 2)])
