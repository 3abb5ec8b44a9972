"""One gateway's life, from a fresh system through upgrades to a dead card. The tests follow one another."""

import getpass
import json
import os
import re
import stat
import subprocess
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest
from paho.mqtt import client as paho

from gateway.config.reader import read_config
from gateway.store.history import History
from simulator.hardware import SimulatedBus, SimulatedProbe
from tests.deploy.gateways import farm_file
from tests.rig.programs import accepts, eventually, free_port, program

FARM, POND = 'Rao\'s "best" farm', "north $(pond) 1"
RELAYS = """
[[pond.aerator]]
name = "paddle"
relay = "tasmota"
topic = "north-paddle"
normally_closed = false
[[pond.aerator]]
name = "blower"
relay = "shelly"
topic = "north-blower"
normally_closed = true
feedback = {{ topic = "stat/contactor/SWITCH1" }}
[[weather]]
topic = "roof/light"
values.light = ""
every_seconds = 60
[[weather]]
topic = "homeassistant/wind"
values.wind = ""
every_seconds = 60
[mqtt]  # on the Pi
host = "127.0.0.1"
port = {port}
"""


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    return farm_file(tmp_path_factory.mktemp("a farm's files"), FARM, POND, more=RELAYS.format(port=free_port()))


@pytest.fixture(scope="module")
def pi(new_gateway, farm):
    pi = new_gateway("pi")
    pi.config.parent.mkdir(parents=True)
    with SimulatedBus(pi.config.with_name("ttyUSB0")) as bus:
        bus.add(SimulatedProbe("renke-rs-ldo", 1, source=lambda: {"do": 6.5, "temp": 28.0}))
        pi.hand_over(pi.root / "etc")
        pi.hand_over(os.path.realpath(bus.port))
        (pi.run_folder / "sudo-password").write_text("it's a $ecret")
        pi.said = pi.install("--config", farm, input="it's a $ecret\n").stdout
        (pi.run_folder / "sudo-password").unlink()
        yield pi


def release(pi):
    return (pi.root / "opt/pondcast/current").resolve().name


def logins(pi):
    return json.loads(pi.config.with_name("broker-logins.json").read_text())


def connect(pi, stack, user=None, password=None):
    """A client of the gateway's broker; its `admitted` and `heard` say how it fares."""
    client, answered = paho.Client(paho.CallbackAPIVersion.VERSION2), threading.Event()
    client.heard = []

    def on_connect(_client, _data, _flags, reason, _properties):
        client.admitted = not reason.is_failure
        client.subscribe("#") if client.admitted else answered.set()

    client.on_connect, client.on_subscribe = on_connect, lambda *_: answered.set()
    client.on_message = lambda _client, _data, message: client.heard.append((message.topic, message.payload))
    client.will_set("a/topic/that/it/may/not/write", "offline")  # as ESPHome and Tasmota sensors leave
    if user:
        client.username_pw_set(user, password or logins(pi)[user])
    client.connect("127.0.0.1", read_config(pi.config).mqtt.port)
    client.loop_start()
    stack.callback(client.loop_stop)
    stack.callback(client.disconnect)
    assert answered.wait(60)
    return client


def test_carried_wheels_give_the_locked_libraries_and_none_for_training(built):
    installed = {path.name.partition("-")[0] for path in built.glob("libraries/*/lib/*/site-packages/*.dist-info")}
    assert {"onnxruntime", "numpy", "paho_mqtt"} <= installed
    assert not {"tensorflow", "tensorflow_cpu", "keras", "pandas", "onnx", "scikit_learn"} & installed
    said = (built / "said").read_text()
    assert "from the wheels sent" in said
    assert "installed, and not started" in said


def test_a_fresh_system_needs_a_configuration_and_a_dry_run_changes_nothing(new_gateway, farm):
    fresh = new_gateway("fresh")
    before = sorted(fresh.root.glob("*/*"))
    refused = fresh.operate("install", "fresh")
    assert refused.returncode == 2
    assert "--config" in refused.stderr
    said = fresh.install("--config", farm, "--dry-run").stdout
    assert all(words in said for words in ("add the user", "write /etc/pondcast/farm.toml", "Mosquitto"))
    assert "pondcast is not installed there" in fresh.operate("status", "fresh").stdout

    (fresh.run_folder / "sudo-password").write_text("right")
    assert "wants a password" in fresh.operate("install", "fresh", "--config", farm).stderr
    wrong = fresh.operate("install", "fresh", "--config", farm, input="wrong\n")
    assert (wrong.returncode, "incorrect password" in wrong.stderr) == (1, True)
    (fresh.run_folder / "sudo-password").unlink()
    assert sorted(fresh.root.glob("*/*")) == before


def test_one_command_gives_a_service_that_guards(pi):
    assert f"is guarding {FARM}." in pi.said
    assert (pi.run_folder / "pondcast.enabled").exists()
    assert "pondcast:x:" in (pi.run_folder / "group").read_text().splitlines()[1]
    assert (pi.run_folder / "group").read_text().splitlines()[1].endswith(":pi")
    assert (pi.state / "history.sqlite").exists()
    assert not list((pi.root / "tmp").iterdir())
    status = eventually(lambda: (found := pi.status())["ponds"][0]["values"] and found)
    assert (status["farm"], status["release"]) == (FARM, release(pi))
    assert (status["ponds"][0]["name"], status["ponds"][0]["values"]["do"]) == (POND, pytest.approx(6.5, abs=0.1))
    assert f"{POND}: DO 6." in pi.shell("pondcast", "status", pi.config).stdout


def test_secrets_are_in_no_output_and_closed_to_others(pi, farm):
    passwords = logins(pi).values()
    assert len(set(passwords)) == len(passwords) == 6
    assert not any(password in pi.said for password in passwords)
    files = filter(Path.is_file, (pi.root / "etc").rglob("*"))
    holders = [path for path in files if any(each in path.read_text() for each in passwords)]
    assert {(path.name, stat.S_IMODE(path.stat().st_mode)) for path in holders} == {
        ("farm.toml", 0o640),
        ("broker-logins.json", 0o640),
    }
    own_lines = [line for line in pi.config.read_text().splitlines() if not line.startswith(("username", "password"))]
    assert own_lines == farm.read_text().splitlines()


def test_the_broker_admits_no_stranger_and_only_the_gateway_commands_relays(pi):
    commands = ("cmnd/north-paddle/POWER", "north-blower/rpc", "north-blower/command/switch:0")
    sensors = ("roof/light", "stat/contactor/SWITCH1", "tele/contactor/LWT", "homeassistant/wind")
    with ExitStack() as stack:
        assert not connect(pi, stack).admitted
        assert not connect(pi, stack, "viewer", logins(pi)["gateway"]).admitted
        clients = {user: connect(pi, stack, user) for user in logins(pi)}
        for user, client in clients.items():
            for topic in (*commands, *sensors, "stat/north-paddle/POWER", f"pondcast/{FARM}/command"):
                client.publish(topic, user, qos=1).wait_for_publish(60)
        clients["gateway"].publish("the/end", "gateway")
        heard = clients["gateway"].heard
        eventually(lambda: ("the/end", b"gateway") in heard)

        def writers(topic):
            return {payload.decode() for each, payload in heard if each == topic} & set(clients)

        assert [writers(topic) for topic in commands] == [{"gateway"}] * 3
        assert [writers(topic) - {"gateway"} for topic in sensors] == [
            {"sensors"},
            {"sensors", "relay-north-blower"},
            {"sensors"},
            {"home-assistant"},
        ]
        assert writers("stat/north-paddle/POWER") == {"gateway", "relay-north-paddle"}
        assert writers(f"pondcast/{FARM}/command") == {"gateway", "home-assistant"}
        eventually(lambda: (commands[0], b"gateway") in clients["relay-north-paddle"].heard)
        eventually(lambda: (f"pondcast/{FARM}/status", b"online") in clients["viewer"].heard)


def test_an_upgrade_keeps_configuration_history_and_broker(pi, tmp_path):
    old, config, broker = release(pi), pi.config.read_bytes(), pi.pid("mosquitto")
    with History(pi.state) as history:
        rows = list(history.rows())
    newer = pi.another_version(tmp_path, "gateway/__init__.py", '__version__ = "9.9"')
    said = pi.install(source=newer).stdout
    assert "libraries" not in said
    assert pi.status()["version"] == "9.9"
    assert (pi.root / "opt/pondcast/previous").resolve().name == old
    assert (pi.config.read_bytes(), pi.pid("mosquitto")) == (config, broker)
    with History(pi.state) as history:
        assert rows and list(history.rows())[: len(rows)] == rows


@pytest.mark.parametrize(
    "fault",
    [
        "raise SystemExit('a fault in the new version')",
        "import os, threading, gateway.daemon.systemd as s; n = s.notify\n"
        "s.notify = lambda text: (n(text), threading.Timer(0.5, os._exit, [1]).start())",
        "import gateway.devices.hub as hub; hub.Devices.poll = lambda self: None",
    ],
    ids=["does not start", "dies soon after", "reads no probe"],
)
def test_a_version_that_does_not_come_up_is_taken_back(pi, farm, tmp_path, fault):
    old, config = release(pi), pi.config.read_bytes()
    eventually(lambda: pi.status()["ponds"][0]["values"])  # the new version must match what the old one does
    broken = pi.another_version(tmp_path, "gateway/commands/run.py", fault)
    edited = tmp_path / "farm.toml"
    edited.write_text(farm.read_text().replace("north-paddle", "south-paddle"))
    result = pi.operate("install", "pi", "--config", edited, source=broken)
    assert result.returncode == 1
    assert f"went back to {old}, which is running" in result.stderr
    assert (pi.status()["release"], pi.config.read_bytes()) == (old, config)
    assert "south" not in (pi.root / "etc/mosquitto/pondcast.acl").read_text()
    assert len(list((pi.root / "opt/pondcast/releases").iterdir())) <= 2


def test_an_edit_on_the_gateway_that_does_not_work_is_set_aside_for_the_last_good_file(pi):
    eventually(lambda: pi.status()["ponds"][0]["values"])
    good = pi.config.read_text()
    pi.config.write_text(edited := good.replace("address = 1", "address = 2"))
    result = pi.operate("install", "pi")
    assert result.returncode == 1 and "farm.toml.refused" in result.stderr
    assert (pi.config.read_text(), pi.config.with_name("farm.toml.refused").read_text()) == (good, edited)
    eventually(lambda: pi.status()["ponds"][0]["values"])


def test_a_failed_upgrade_puts_the_saved_values_back(pi, tmp_path):
    fault = (
        "from pathlib import Path; from gateway.store.saved import Saved\n"
        "from gateway.store.writer import Store\n"
        f"store = Store(Path({str(pi.state)!r}))\n"
        "for name in ('control', 'control@2'): store.delete(Saved(name, int))\n"
        "store.close(); raise SystemExit('a fault in the new version')"
    )
    assert pi.shell("pondcast", "set", POND, "empty", "-c", pi.config, "--confirm", POND).returncode == 0
    broken = pi.another_version(tmp_path, "gateway/commands/run.py", fault)
    assert "a fault in the new version" in pi.operate("install", "pi", source=broken).stderr
    assert pi.status()["ponds"][0]["mode"] == "empty"
    assert pi.shell("pondcast", "set", POND, "normal", "-c", pi.config).returncode == 0


def test_another_farms_configuration_is_refused_without_a_restart(pi, tmp_path):
    config, process = pi.config.read_bytes(), pi.pid()
    result = pi.operate("install", "pi", "--config", farm_file(tmp_path, "elsewhere"))
    assert (result.returncode, "check the host" in result.stderr) == (2, True)
    assert (pi.config.read_bytes(), pi.pid()) == (config, process)


def test_a_file_that_leaves_the_wiring_unsaid_is_refused_without_a_restart(pi, tmp_path):
    good, process = pi.config.read_text(), pi.pid()
    (sent := tmp_path / "farm.toml").write_text(old := good.replace("normally_closed = false", ""))
    pi.config.write_text(old)
    try:
        for options in ((), ("--config", sent)):
            result = pi.operate("install", "pi", *options)
            assert (result.returncode, "normally_closed" in result.stderr) == (2, True)
            assert (pi.config.read_text(), pi.pid()) == (old, process)
        other = pi.operate("install", "pi", "--config", farm_file(tmp_path, "elsewhere"))
        assert "check the host" in other.stderr
    finally:
        pi.config.write_text(good)


def test_a_power_cut_costs_neither_the_broker_nor_the_log(pi, tmp_path):
    """Debian's own settings come first, as they do on a gateway."""
    ours, port = (pi.root / "etc/mosquitto/conf.d/pondcast.conf").read_text(), free_port()
    (tmp_path / "mosquitto.db").write_bytes(bytes(4096))
    (tmp_path / "conf.d").mkdir()
    (tmp_path / "conf.d/pondcast.conf").write_text(re.sub(r"(?m)^(listener|password_file|acl_file) .*", "", ours))
    debian = (
        f"user {getpass.getuser()}\nlistener {port} 127.0.0.1\npersistence true\npersistence_location {tmp_path}/\n"
    )
    (tmp_path / "mosquitto.conf").write_text(f"{debian}include_dir {tmp_path}/conf.d\n")
    with subprocess.Popen([program("mosquitto"), "-c", tmp_path / "mosquitto.conf"]) as broker:
        try:
            eventually(lambda: accepts(port) or broker.poll() is not None)
            assert broker.poll() is None
        finally:
            broker.terminate()
    assert "Storage=persistent" in (pi.root / "etc/systemd/journald.conf.d/60-pondcast.conf").read_text()
    assert "Restart=always" in (pi.root / "etc/systemd/system/mosquitto.service.d/pondcast.conf").read_text()
    assert not re.search(r"(?m)^After=.*mosquitto", (pi.root / "etc/systemd/system/pondcast.service").read_text())


def test_an_install_whose_link_is_cut_finishes_by_itself(pi):
    process = pi.pid()
    command = ["pondcast", "install", "--local"]
    pi.config.with_name("broker-extra.acl").write_text("user zigbee\ntopic readwrite zigbee2mqtt/#\n")
    pi.hand_over(pi.config.parent)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **pi.as_user) as install:
        next(line for line in install.stdout if "Mosquitto" in line)
        install.kill()
    eventually(lambda: pi.pid() not in (0, process))
    eventually(lambda: pi.shell("flock", "-n", pi.root / "opt/pondcast/install.lock", "true").returncode == 0)
    assert pi.status()["ok"]
    with ExitStack() as stack:
        assert connect(pi, stack, "zigbee").admitted


def test_an_edited_password_takes_the_place_of_the_old(pi):
    old, file = logins(pi)["viewer"], pi.config.with_name("broker-logins.json")
    file.write_text(file.read_text().replace(old, "a new: one"))
    pi.install()
    with ExitStack() as stack:
        assert [connect(pi, stack, "viewer", password).admitted for password in (old, "a new")] == [False, False]
        assert connect(pi, stack, "viewer", "a new: one").admitted


def test_a_bad_edit_is_not_loaded_and_hides_nothing(pi):
    good, process = pi.config.read_text(), pi.pid()
    pi.config.write_text(good + "\nnot toml")
    try:
        pi.shell("systemctl", "reload", "pondcast")
        eventually(lambda: any("not valid TOML" in alarm["message"] for alarm in pi.status()["alarms"]))
        assert pi.pid() == process
    finally:
        pi.config.write_text(good)


def test_a_service_that_runs_on_its_last_good_configuration_is_no_success(pi):
    good = pi.config.read_text()
    pi.config.write_text(good.replace("renke-rs-ldo", "renke-typo"))
    try:
        result = pi.operate("install", "pi")
        assert (result.returncode, "renke-typo" in result.stderr) == (1, True)
        assert pi.status()["ok"]
    finally:
        pi.config.write_text(good)


def test_a_replaced_configuration_is_kept_even_if_it_has_a_mistake(pi, tmp_path):
    (mended := tmp_path / "farm.toml").write_text(pi.config.read_text())
    pi.config.write_text(broken := mended.read_text() + "\nan hour's edits")
    pi.install("--config", mended)
    assert pi.config.with_name("farm.toml.previous").read_text() == broken


def test_a_backup_over_ssh_is_not_restored_over_newer_readings_nor_by_a_version_that_fails(pi, tmp_path):
    assert pi.shell("pondcast", "set", POND, "empty", "-c", pi.config, "--confirm", POND).returncode == 0
    pi.backup, pi.backed_up, process = tmp_path / "farm.backup", list(History(pi.state).rows()), pi.pid()
    assert pi.operate("backup", "pi", "--out", pi.backup).returncode == 0
    assert pi.shell("pondcast", "set", POND, "normal", "-c", pi.config).returncode == 0
    refused = pi.operate("restore", pi.backup, "pi")
    assert (refused.returncode, "newer than the backup" in refused.stderr, pi.pid()) == (2, True, process)
    broken = pi.another_version(tmp_path, "gateway/commands/run.py", "raise SystemExit('a fault')")
    assert "went back" in pi.operate("restore", pi.backup, "pi", "--force", source=broken).stderr
    assert pi.status()["ponds"][0]["mode"] == "normal"
    assert not [*pi.state.glob("before-restore-*"), *pi.state.glob(".restoring")]


def test_a_dead_card_costs_one_restore(pi, new_gateway):
    for unit in ("pondcast", "mosquitto"):
        pi.shell("systemctl", "stop", unit)
    down = pi.operate("status", "pi")
    assert (down.returncode, "pondcast is not running" in down.stdout) == (1, True)
    spare = new_gateway("spare")
    result = spare.operate("restore", pi.backup, "spare")
    assert result.returncode == 0, result.stderr
    assert spare.status()["ponds"][0]["mode"] == "empty"
    assert list(History(spare.state).rows())[: len(pi.backed_up)] == pi.backed_up
    assert stat.S_IMODE((spare.state / "history.sqlite").stat().st_mode) == 0o660
    assert spare.shell("pondcast", "backup", "-c", spare.config, "--out", "own.backup").returncode == 0
    assert "before-restore-1" in spare.shell("pondcast", "restore", "own.backup", check=True).stdout
    assert (spare.config.read_bytes(), logins(spare)) == (pi.config.read_bytes(), logins(pi))


def test_the_farms_own_broker_and_disk_are_used_as_they_are(new_gateway, broker, tmp_path):
    own = new_gateway("own")
    disk = own.root / "mnt/usb 100%/pondcast"
    config = farm_file(tmp_path, farm=f'bundle = "none"\nstate_dir = "{disk}"', more=RELAYS.format(port=broker.port))
    assert "the farm's own broker" in own.install("--config", config).stdout
    assert not (own.root / "etc/mosquitto").exists()
    assert own.config.read_bytes() == config.read_bytes()
    assert (disk / "history.sqlite").exists()
    drop_in = own.root / "etc/systemd/system/pondcast.service.d/state.conf"
    assert f'ReadWritePaths="-{own.root}/mnt/usb 100%%/pondcast"' in drop_in.read_text()


def test_an_upgrade_does_not_wait_for_a_slow_probe(new_gateway, broker, listener, tmp_path):
    slow = new_gateway("slow")
    probe = '[[pond.probe]]\ntopic = "do"\nvalues.do = ""\nevery_seconds = 600\n'
    slow.install("--config", farm_file(tmp_path, more=f'{probe}[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}'))
    eventually(
        lambda: listener.publish("do", "6.5") or "DO 6.5" in slow.shell("pondcast", "status", slow.config).stdout
    )
    assert "Starting" in slow.install().stdout
