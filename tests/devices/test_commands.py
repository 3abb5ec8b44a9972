"""`init`, `scan` and `check`, as an installer runs them."""

import os
import re
import subprocess
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from types import SimpleNamespace

import pytest

from gateway.config.reader import read_config
from gateway.core.errors import PondcastError
from gateway.daemon import requests
from gateway.devices.inventory import refuse_mistakes
from simulator.hardware import (
    SimulatedBoard,
    SimulatedBridge,
    SimulatedMqttProbe,
    SimulatedProbe,
    SimulatedShelly,
    SimulatedTasmota,
)
from tests.rig.programs import PONDCAST, eventually, free_port, pondcast


def rows(result):
    """Each row of the table, with its advice, by device."""
    table = re.findall(r"^(ok|note|FIX) +\S+ +(.+?)  +(.*(?:\n +> .*)?)", result.stdout, re.MULTILINE)
    return {device: f"{mark} {found}" for mark, device, found in table}


@pytest.fixture
def farm(tmp_path, bus, broker):
    """What `init` writes, with the broker's port filled in."""

    def write(more=""):
        assert pondcast("init", "--port", bus.port, cwd=tmp_path).returncode == 0
        path = tmp_path / "farm.toml"
        text = path.read_text().replace('host = "localhost"', f'host = "127.0.0.1"\nport = {broker.port}')
        text = text.replace("poll_seconds = 30", 'poll_seconds = 1\nbundle = "none"')
        path.write_text(f"{text}\n{more.replace('PORT', repr(bus.port))}\n[web]\nenabled = false\n")
        return path

    return write


BOARD = '[[pond.aerator]]\nname = "wheel"\nrelay = "modbus"\nport = PORT\naddress = 9\nnormally_closed = false\n'


def test_init_keeps_text_as_typed_and_every_example_in_it_is_valid(tmp_path):
    path, name = tmp_path / "farm.toml", '李家 "$port" \\ farm'
    assert pondcast("init", path, "--name", name, "--timezone", "Asia/Shanghai", "--species", "shrimp").returncode == 0
    assert read_config(path).farm.name == name
    assert not path.stat().st_mode & 0o007
    path.write_text(re.sub(r"^# (\[|\w+ = )", r"\1", path.read_text(), flags=re.MULTILINE))
    config = read_config(path)
    refuse_mistakes(config)
    assert config.siren and config.mains and config.contacts and len(config.ponds[0].aerators) == 2


def test_init_asks_for_what_has_no_safe_default(tmp_path):
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"\ny\n12\n")
    asked = pondcast("init", tmp_path / "asked.toml", "--species", "shrimp", stdin=terminal, timeout=120)
    for descriptor in (keyboard, terminal):
        os.close(descriptor)
    told = pondcast("init", tmp_path / "told.toml", "--normally-closed", "--salinity", 12, stdin=subprocess.DEVNULL)
    for name, result in {"asked": asked, "told": told}.items():
        [pond] = read_config(tmp_path / f"{name}.toml").ponds
        assert (pond.aerators[0].normally_closed, pond.salinity, "example" in result.stdout) == (True, 12, False)
    unasked = pondcast("init", "--species", "shrimp", cwd=tmp_path, stdin=subprocess.DEVNULL)
    assert "only an example" in unasked.stdout and "sea water" in unasked.stdout


def test_init_never_overwrites(tmp_path):
    (path := tmp_path / "farm.toml").write_text("mine")
    result = pondcast("init", path)
    assert (result.returncode, path.read_text()) == (2, "mine")
    assert "already exists" in result.stderr


@pytest.mark.parametrize(("option", "said"), [("--species", "choose from"), ("--timezone", "Asia/"), ("--name", "/ +")])
def test_init_refuses_what_the_daemon_would(option, said, tmp_path):
    result = pondcast("init", option, "no/such", cwd=tmp_path)
    assert (result.returncode, list(tmp_path.iterdir())) == (2, [])
    assert said in result.stderr


def test_scan_names_what_answers_and_writes_nothing(bus):
    bus.echo = True
    for slave in (SimulatedProbe("renke-rs-ldo", 1, do=5.5), SimulatedProbe("aqualabo-optod", 10), SimulatedBoard(9)):
        bus.add(slave)
    for _ in range(2):
        bus.add(SimulatedProbe("renke-rs-ph", 2))
    result = pondcast("scan", bus.port, "--addresses", "1-2,9,10")
    found = {part.split(":")[0]: part for part in result.stdout.split("address = ")[1:]}
    assert list(found) == ["1, baud = 4800", "2, baud = 4800", "9, baud = 9600", "10, baud = 9600"]
    assert re.search(r'"renke-rs-ldo".*DO 5.5 mg/L', found["1, baud = 4800"])
    assert "share this address" in found["2, baud = 4800"]
    assert "relay board" in found["9, baud = 9600"]
    assert "aqualabo-optod" in found["10, baud = 9600"]
    assert {request[1] for request, _ in bus.frames} == {1, 3}


def test_scan_says_what_to_try(bus, tmp_path):
    empty = pondcast("scan", bus.port, "--addresses", "3", "--timeout", "20")
    assert (empty.returncode, "swap wires" in empty.stderr) == (1, True)
    missing = pondcast("scan", tmp_path / "gone")
    assert (missing.returncode, "does not exist: plug" in missing.stderr) == (2, True)
    assert pondcast("scan", bus.port, "--addresses", "0-999").returncode == 2


def test_check_reads_everything_and_changes_nothing(farm, bus, broker):
    bus.add(SimulatedProbe("renke-rs-ldo", 1, do=6.25))
    bus.add(SimulatedBoard(9)).relays[0].set(True)
    path = farm(
        BOARD + '[[pond.aerator]]\nname = "blower"\nrelay = "shelly"\ntopic = "blower"\nnormally_closed = false'
    )
    with (
        SimulatedTasmota("north-paddle", broker.port, kw=1.5) as paddle,
        SimulatedShelly("blower", broker.port) as blower,
    ):
        paddle.press(True)
        result = pondcast("check", path)
        assert (paddle.running, paddle.flash_writes, blower.flash_writes) == (True, 0, 0)
    table = rows(result)
    assert result.returncode == 0, result.stdout
    assert table["renke-rs-ldo@1"] == "ok 28 °C, DO 6.25 mg/L"
    assert table["paddle-1"].startswith("note on, 1500 W, timer not set")
    assert table["blower"].startswith("note off, timer not set")
    assert table["wheel"] == "ok on"
    assert "heartbeat_url" in table["heartbeat"]
    assert "[[contact]]" in table["contact"]
    assert {request[1] for request, _ in bus.frames} == {1, 3}


def test_check_says_what_to_fix(farm, bus, broker, listener):
    bus.add(SimulatedProbe("renke-rs-ph", 2, ph=19))
    listener.publish("cmnd/north-paddle/POWER", "OFF", retain=True)
    more = '[[pond.probe]]\nmodel = "renke-rs-ph"\nport = PORT\naddress = 2\n[mains]\ntopic = "grid"\n'
    more += '[[contact]]\nname = "Watch"\nurl = "nosuch://secret-token"\n'
    with SimulatedTasmota("north-paddle", broker.port, kw=1.5) as paddle:
        eventually(lambda: paddle.commands)
        paddle.press(True)
        paddle.relays[0].tripped = True
        result = pondcast("check", farm(BOARD + more))
    table = rows(result)
    assert result.returncode == 1
    for device, said in {
        "renke-rs-ldo@1": "silent at address 1, 4800 baud",
        "renke-rs-ph@2": "cannot have pH 19",
        "paddle-1": "0 W",
        "wheel": "pondcast scan",
        "cmnd/north-paddle/POWER": "retained",
        "mains": "not heard",
        "Watch": "url",
    }.items():
        assert table[device].startswith("FIX") and said in table[device], result.stdout
    assert "secret-token" not in result.stdout + result.stderr


def test_check_blames_the_port_and_the_broker_once(farm, bus, broker):
    path = farm()
    bus.unplug()
    broker.stop()
    table = rows(pondcast("check", path))
    assert "does not exist: plug" in table[bus.port]
    assert "[mqtt]" in table["broker"]
    assert (table["renke-rs-ldo@1"], table["paddle-1"]) == (
        "FIX not read: see its port",
        "FIX not read: see the broker",
    )


def test_check_notify_rings_every_contact(farm, broker):
    rung = []

    class Phone(BaseHTTPRequestHandler):
        def do_POST(self):
            rung.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Phone) as server, SimulatedTasmota("north-paddle", broker.port):
        Thread(target=server.serve_forever, daemon=True).start()
        path = farm(f'[[contact]]\nname = "Watch"\nurl = "json://127.0.0.1:{server.server_port}"')
        assert rows(pondcast("check", path))["Watch"].startswith("ok") and not rung
        assert "test sent" in rows(pondcast("check", path, "--notify"))["Watch"]
        server.shutdown()
    assert len(rung) == 1


def test_check_beside_the_running_daemon(farm, bus, broker, tmp_path):
    bus.add(SimulatedProbe("renke-rs-ldo", 1, do=6.25))
    bus.add(SimulatedBoard(9))
    path = farm(BOARD)

    def ready():
        try:
            pond = requests.status(tmp_path / "state").farm.ponds[0]
        except PondcastError:
            return False
        return pond.values and all(aerator.confirmed is not None for aerator in pond.aerators)

    with SimulatedTasmota("north-paddle", broker.port), subprocess.Popen([*PONDCAST, "run", path]) as daemon:
        try:
            eventually(ready)
            result = pondcast("check", env=os.environ | {"PONDCAST_CONFIG": str(path)})
        finally:
            daemon.terminate()
    table = rows(result)
    assert result.returncode == 0, result.stdout
    assert "DO 6.25 mg/L" in table["renke-rs-ldo@1"]
    assert (table["paddle-1"], table["wheel"]) == ("ok off, timer set", "ok off")


def write_farm(folder, broker, pond, farm=""):
    (path := folder / "farm.toml").write_text(
        f'[farm]\nname = "f"\ntimezone = "UTC"\nbundle = "none"\npoll_seconds = 1\nnormally_closed = true\n{farm}\n'
        f'[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}\n[web]\nenabled = false\n'
        f'[[pond]]\nname = "north"\nspecies = "tilapia"\n{pond}'
    )
    return path


def on_board(port, channel, more=""):
    place = f'relay = "modbus"\nport = "{port}"\naddress = 9\nchannel = {channel}'
    return f'[[pond.aerator]]\nname = "a{channel}"\n{place}\nkw = 3\nfeedback = {{ input = {channel} }}\n{more}\n'


def test_scan_and_check_through_a_bridge(tmp_path, broker):
    with SimulatedBridge() as bridge:
        bridge.add(SimulatedProbe("renke-rs-ldo", 1, do=5.5))
        board = bridge.add(SimulatedBoard(9, normally_closed=True))
        board.feedback = board.relays[2].tripped = True
        found = pondcast("scan", bridge.port, "--addresses", "1,9").stdout
        assert re.search(r'address = 1: .*"renke-rs-ldo" +28 °C, DO 5.5.*address = 9: .*relay board', found, re.S)

        pond = f'[[pond.probe]]\nname = "do"\nmodel = "renke-rs-ldo"\nport = "{bridge.port}"\naddress = 1\n'
        pond += (
            on_board(bridge.port, 1) + on_board(bridge.port, 2, "normally_closed = false") + on_board(bridge.port, 3)
        )
        path = write_farm(tmp_path, broker, pond)
        table = rows(pondcast("check", path))
        assert (table[bridge.port], table["do"], table["a1 feedback"]) == (
            "ok connected",
            "ok 28 °C, DO 5.5 mg/L",
            "ok turns",
        )
        assert re.match(r"FIX turns while switched off.*set normally_closed = true", table["a2 feedback"], re.S)
        assert table["a3 feedback"].startswith("FIX stands still while switched on")
        assert "latching" in table["relay board"]

        with subprocess.Popen([*PONDCAST, "run", path]) as daemon:
            try:
                eventually(lambda: "DO 5.5" in pondcast("status", path).stdout)
                connections = bridge.connections
                assert "DO 5.5" in rows(pondcast("check", path))["do"]
                assert bridge.connections == connections, "it threw the daemon off the bridge"
            finally:
                daemon.terminate()
    assert rows(pondcast("check", path))[bridge.port].startswith("FIX cannot be reached")


def test_check_of_probes_on_mqtt(tmp_path, broker, listener):
    probes = {
        "slow": ("slow", '""', 600),
        "live": ("application/7/device/a840/event/up", '"object.dissolved_oxygen"', 1),
        "typo": ("application/7/device/a840/event/up", '"object.oxygen"', 1),
        "dead": ("dead", '""', 1),
    }
    table = '[[pond.probe]]\nname = "{}"\ntopic = "{}"\nvalues.do = {}\nevery_seconds = {}\n'
    pond = "".join(table.format(name, *keys) for name, keys in probes.items())
    path = write_farm(
        tmp_path, broker, pond + '[[broker]]\nname = "ttn"\nhost = "127.0.0.1"\nport = ' + str(free_port())
    )
    listener.publish("slow", "6.5", retain=True)

    def checked(*options, speaks=lambda: None):
        with subprocess.Popen([*PONDCAST, "check", path, *options], stdout=subprocess.PIPE, text=True) as check:
            while check.poll() is None:
                sensor.send(sensor.measure(5.5, 28, time.time()))
                speaks()
                time.sleep(0.2)
            return rows(SimpleNamespace(stdout=check.stdout.read()))

    with SimulatedMqttProbe("chirpstack", broker.port) as sensor:
        table = checked()
        assert table["live"] == "ok DO 5.5 mg/L"
        assert re.match(r"note .*DO 6.5 mg/L, of unknown age.*--wait", table["slow"], re.S)
        assert re.match(r"FIX .*nothing at 'object.oxygen'", table["typo"], re.S)
        assert re.match(r"FIX .*publishes to 'dead'", table["dead"], re.S)
        assert re.match(r"FIX there is no connection.*\[\[broker]]", table["broker ttn"], re.S)
        write_farm(tmp_path, broker, pond.partition('[[pond.probe]]\nname = "live"')[0])
        assert checked("--wait", speaks=lambda: listener.publish("slow", "4"))["slow"] == "ok DO 4 mg/L"


@pytest.mark.parametrize(("shed", "found"), [("", "FIX 6 kW of aerators on 4 kW"), ("on_generator = false", "ok 3 kW")])
def test_check_points_out_a_generator_that_a_dead_gateway_would_stall(shed, found, tmp_path, bus, broker):
    bus.add(SimulatedBoard(9))
    pond = on_board(bus.port, 1) + on_board(bus.port, 2, shed) + f'[mains]\nport = "{bus.port}"\naddress = 9\ninput = 8'
    assert rows(pondcast("check", write_farm(tmp_path, broker, pond, "generator_kw = 4")))["generator"].startswith(
        found
    )
