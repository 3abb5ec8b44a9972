"""`pondcast demo farm.toml`, on a farm with every kind of probe, relay and input that a file can name."""

import os
import re
import select
import socket
from contextlib import ExitStack
from types import SimpleNamespace
from urllib.request import urlopen

import pytest

from gateway.devices.parsing import follow
from simulator.demo.own_farm.publishing import placed
from simulator.hardware import SimulatedBridge, SimulatedBus
from tests.rig.installer import Installer
from tests.rig.ntfy import Ntfy
from tests.rig.programs import accepts, eventually, pondcast
from tests.web.visitors import Visitor

PROFILE = """
title = "Acme"
trigger = { register = 1, value = 1, wait_seconds = 0 }
[[read]]
start = 16
count = 4
function = 4
values.saturation = { register = 16, type = "float", order = "CDAB", scale = 0.01 }
values.temp = { register = 18, type = "decimals" }
"""
EVERYTHING = """
[farm]
name = "all"
timezone = "America/Guayaquil"
altitude_m = 600
generator_kw = 20
bundle = "none"
normally_closed = true
[mqtt]
host = "127.0.0.1"
port = BROKER
username = "pondcast"
password = "secret"
[[broker]]
name = "ttn"
host = "127.0.0.1"
port = BROKER
tls = true
ca_file = "only-on-the-pi.pem"
[[bus]]
name = "wire"
port = "SERIAL"
[defaults.pond]
species = "shrimp"
salinity = 20
[defaults.aerator]
hp = 2

[[pond]]
name = "Wired pond"
probe = [
    { model = "yosemitech-y504", bus = "wire", address = 1, parity = "even" },
    { model = "dfrobot-sen0708", bus = "wire", address = 255 },
]
aerator = [
    { relay = "modbus", bus = "wire", address = 9, channel = 12, feedback = { input = 33, invert = true } },
    { relay = "tasmota", topic = "two", channel = 1, normally_closed = false, on_generator = false },
    { relay = "tasmota", topic = "two", channel = 2, normally_closed = false },
]
[[pond]]
name = "bridged"
species = "trout"
salinity = 0
probe = [{ model = "acme.toml", port = "BRIDGE", address = 1 }]
[[pond.aerator]]
relay = "modbus"
port = "PASSING"
feedback = { address = 2, register = 300, function = 4, above = 50 }
[[pond]]
name = "lora"
[[pond.probe]]
broker = "ttn"
topic = "v3/ponds@ttn/devices/north-do/up"
values.do = "uplink_message.messages[measurementId=1].measurementValue"
values.temp = { path = "uplink_message.messages[measurementId=2].measurementValue", unit = "F", scale = 0.1 }
time = "meta.at"
every_seconds = 300
[[pond.aerator]]
relay = "shelly"
topic = "blower"
channel = 1
feedback = { topic = "tele/amps/SENSOR", state_key = "ENERGY.Current[1]", above = 1.0, every_seconds = 10 }
[[pond]]
name = "esp"
[[pond.probe]]
topic = "esp/oxygen"
values = { do = { unit = "%" }, temp = { topic = "esp/temp" } }
every_seconds = 60
[[pond.aerator]]
relay = "mqtt"
topic = "zigbee2mqtt/paddle/set"
state_topic = "zigbee2mqtt/paddle"
state_key = "relay.power"
payload_on = '{"state": "ON"}'
payload_off = '{"state": "OFF"}'
allow_off_without_timer = true
feedback = { topic = "contact" }
[[pond.aerator]]
relay = "mqtt"
topic = "plug/set"
state_topic = "plug/is"
state_on = "closed"
availability_topic = "plug/there"
allow_off_without_timer = true

[[weather]]
model = "renke-rs-tbq"
bus = "wire"
address = 20
[[weather]]
topic = "weather"
values = { wind = { path = "w", unit = "km/h" }, pressure = "p", rain = "r" }
every_seconds = 120
[mains]
topic = "tele/amps/SENSOR"
state_key = "Switch1"
every_seconds = 10
[siren]
relay = "modbus"
bus = "wire"
address = 9
[[contact]]
name = "Ravi"
url = "PHONE"
phone = "+999 555 000 111"
[[contact]]
name = "Screen"
url = "mqtt://127.0.0.1:BROKER/alarms"
[modem]
port = "MODEM"
number = "+999 555 000 100"
[alerts]
heartbeat_url = "HEARTBEAT"
[fleet]
host = "127.0.0.1"
password = "long-enough"
local_port = FLEET
"""


@pytest.fixture
def real(tmp_path, broker, listener):
    """The farm's own hardware and services, which must hear nothing."""
    with ExitStack() as parts:
        bus, phones = parts.enter_context(SimulatedBus(tmp_path / "rs485")), Ntfy()
        bridges = [parts.enter_context(SimulatedBridge(passes_rtu)) for passes_rtu in (False, True)]
        modem, terminal = os.openpty()
        for descriptor in (modem, terminal):
            parts.callback(os.close, descriptor)
        phones.start()
        parts.callback(phones.stop)
        places = {"BROKER": broker.port, "SERIAL": bus.port, "BRIDGE": bridges[0].port, "PASSING": bridges[1].port}
        fleet = parts.enter_context(socket.create_server(("127.0.0.1", 0)))
        places |= {"MODEM": os.ttyname(terminal), "FLEET": fleet.getsockname()[1]}
        places |= {"PHONE": phones.url("ravi"), "HEARTBEAT": f"http://127.0.0.1:{phones.port}/heartbeat"}
        (path := tmp_path / "farm.toml").write_text(re.sub("|".join(places), lambda m: str(places[m[0]]), EVERYTHING))
        (tmp_path / "acme.toml").write_text(PROFILE)
        yield SimpleNamespace(path=path, phones=phones)
        assert not (bus.frames or listener.messages or any(bridge.connections for bridge in bridges))
        assert not any("heartbeat" in path for _, path, _ in phones.requests)
        assert not select.select([modem, fleet], [], [], 0)[0]
        assert not (tmp_path / "state").exists()


def test_every_kind_of_device_works_and_each_fault_is_seen(real):
    script = """
        wait 12\nstatus
        probe LORA\nprobe wired POND yosemitech-y504@1\nprobe bridged\nprobe esp\nwait 25\nstatus
        trip Wired pond aerator-1\ntrip wired pond aerator-3\ntrip bridged\ntrip lora\ntrip esp aerator-1\nwait 6
        mend\nwait 12\ncut\nwait 6\nstatus\nmend\nwait 20\nack\nstatus
        crash nowhere\nwait x\ncrash esp\nwait 150\nquit
    """
    result = pondcast("demo", real.path, "--exit", "--seconds", 0, input=script, timeout=380)
    assert (result.returncode, result.stderr) == (0, "")
    story = " ".join(result.stdout.split())
    turns = "In lora, north-do went dead|The motor of aerator-1 in Wired|The power fails|The algae of esp"
    calm, dead, tripped, cut, crash = re.split(turns, story)
    cut, mended = cut.split("are sound again")
    assert "No alarms." in calm and "▲" not in calm, calm
    assert not re.search(r"AERATOR ON [^.]*\. There is enough oxygen", story), story
    oxygen = dict(re.findall(r"(Wired pond|bridged|lora|esp): DO ([\d.]+) mg/L", calm))
    assert len(oxygen) == 4 and all(6 < float(do) < 15 for do in oxygen.values())
    for pond in oxygen:
        assert f"{pond}: DO UNKNOWN" in dead and f"AERATOR ON {pond}: aerator-" in dead, dead
        assert re.search(f"{pond}: aerator-1 is switched on but does not turn", tripped), tripped
    assert re.search("CRITICAL bridged: probe acme@1 does not answer.*SIREN ON", dead)
    assert "CRITICAL all: the mains power" in cut and "aerator-2: waiting for power" in cut, cut
    assert "power cut is over" in mended and "UNKNOWN" not in mended, mended
    assert "There is no 'nowhere'" in mended and "Give a number" in mended, mended
    assert re.search(r"AERATOR ON esp.*CRITICAL esp: oxygen.*Summary of 4 simulated hours", crash), crash
    assert not real.phones.requests


def test_with_notify_the_farms_phones_ring_as_a_drill_in_real_time(real):
    with Installer("demo", real.path, "--notify") as user:
        user.sees("Ravi, with every message marked as a drill. Not Screen")
        page = user.sees(r"http://127.0.0.1:(\d+)/")
        eventually(lambda: accepts(int(page[1])))
        assert b"Wired pond" in urlopen(page[0], timeout=60).read()
        user.types("probe bridged")
        user.sees("time passes at its real pace")
        call = eventually(lambda: [message for message in real.phones.on("ravi") if message["actions"]])[0]
        real.phones.tap(call)
        user.sees("siren off")
        assert user.presses_ctrl_c() == 0
    assert "Summary" in user.screen
    assert all("DRILL" in message["title"] for message in real.phones.on("ravi"))


def test_the_manager_s_work_is_rehearsed_with_the_file_s_password_on_this_computer_alone(real):
    real.path.write_text(real.path.read_text() + '[web]\nmanager_password = "the manager\'s"\n')
    with Installer("demo", real.path) as user:
        port = int(user.sees(r"http://127.0.0.1:(\d+)/")[1])
        eventually(lambda: accepts(port))
        manager = Visitor(SimpleNamespace(config=SimpleNamespace(web=SimpleNamespace(port=port))), "manager")
        assert manager.ask("/record?name=esp") == 200
        token = re.search(r'name="token" value="(.*?)"', manager.text)[1]
        manager.ask("/act", {"token": token, "command": "repair", "pond": "esp", "aerator": "aerator-1"})
        user.types("status")
        user.sees("aerator-1: under repair")
        assert user.presses_ctrl_c() == 0


@pytest.mark.parametrize(
    ("old", "new", "options", "advice"),
    [
        ("address = 255", "address = 1", [], "both have address 1"),
        ("normally_closed = true\n", "", [], "is not stated"),
        ("acme.toml", "dfrobot-sen0708", [], "no oxygen probe"),
        ("ntfy://", "mqtt://", ["--notify"], "needs a [[contact]]"),
        ("", "", ["--species", "bass"], "leave out --replay"),
    ],
)
def test_what_the_daemon_would_refuse_is_refused(real, old, new, options, advice):
    real.path.write_text(real.path.read_text().replace(old, new, 1))
    result = pondcast("demo", real.path, "--exit", *options, input="", timeout=120)
    assert (result.returncode, advice in result.stderr, len(result.stderr.splitlines())) == (2, True, 1), result.stderr


def test_values_on_one_topic_are_each_found_at_their_path():
    paths, document = ["a.b", "a.c[0]", "m[id=1].v", "m[id='2'].v", "m[id=1].w", "x[k=y].z[id=3].v"], None
    for number, path in enumerate(paths):
        document = placed(document, path, number)
    assert [follow(document, path) for path in paths] == list(range(len(paths)))
