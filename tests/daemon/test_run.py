"""`pondcast run` and the commands that talk to it, as a farm uses them."""

import os
import signal
import socket

from tests.rig.programs import eventually, pondcast


def test_low_oxygen_starts_the_aerator_with_no_history_and_no_model(make_farm, listener):
    farm = make_farm()
    farm.spawn()
    eventually(farm.resting)
    reading = eventually(lambda: listener.json("pondcast/test/north/reading"))[0]
    assert abs(reading["do"] - 6) < 0.1
    assert reading["temp"] == 28
    assert listener.texts("pondcast/test/status") == ["online"]

    farm.do["north"] = 3.0
    eventually(lambda: farm.relays["north"].running)
    eventually(lambda: listener.json("pondcast/test/north/aerator/paddle")[-1]["confirmed"] == "on")
    eventually(lambda: farm.stored()[-1].values.get("aeration") == 1)


def test_a_stop_leaves_the_aerators_on_one_after_another(make_farm, listener):
    farm = make_farm(ponds=("north", "south"))
    process = farm.spawn()
    eventually(lambda: farm.resting("north") and farm.resting("south"))
    process.terminate()
    assert process.wait(60) == 0
    eventually(lambda: listener.texts("pondcast/test/status")[-1] == "offline")
    eventually(lambda: any(relay.running for relay in farm.relays.values()))
    farm.relay_offset += 16
    eventually(lambda: all(relay.running for relay in farm.relays.values()))
    first, second = sorted(relay.relays[0].history[-1][0] for relay in farm.relays.values())
    assert second - first > 10


def test_staff_commands(make_farm):
    farm = make_farm()

    def run(*arguments, **options):
        return pondcast(*arguments, cwd=farm.path.parent, **options)

    assert "not running" in run("ack").stderr
    farm.spawn()
    eventually(farm.resting)
    assert "On until" in run("set", "north", "on", "--minutes", 30).stdout
    eventually(lambda: farm.relays["north"].running)
    assert "lock the isolator" in run("set", "north", "off").stdout
    eventually(farm.resting)
    assert "agrees" in run("record", "north", "--do", 6.2).stdout
    assert "Shelved until" in run("ack", "north", "ph", "--shelve", 60).stdout

    assert "NH3-N" in run("record", "North", "--ammonia", 1, "--ph", 8.2, "--feed", 12, "--at", "00:00").stdout
    assert "gives a warning: 2.5 → 3 mg/L" in run("set", "north", "limits", "do_warn=3").stdout
    assert "under repair" in run("set", "north", "repair", "--aerator", "paddle").stdout
    assert "no meaning" in run("set", "north", "cleaning", "--minutes", 5).stderr

    unknown = run("set", "nort", "on")
    assert (unknown.returncode, unknown.stderr) == (2, "Error: There is no pond nort; choose from north.\n")
    assert run("set", "north", "empty", input="yes\n").returncode == 2
    assert "is empty" in run("set", "north", "empty", input="north\n").stdout

    header, first, *_ = run("export").stdout.splitlines()
    assert header.startswith("time,pond,do,temp,ph")
    assert first.split(",")[1] == "north"


def test_mqtt_may_start_an_aerator_but_not_stop_one(make_farm, listener):
    farm = make_farm()
    listener.publish("pondcast/test/command", {"command": "aerator", "pond": "north", "state": "on"}, retain=True)
    farm.spawn()
    eventually(farm.resting)

    def order(payload):
        before = len(listener.json("pondcast/test/reply"))
        listener.publish("pondcast/test/command", payload)
        return eventually(lambda: listener.json("pondcast/test/reply")[before:])[0]["accepted"]

    assert not order("[" * 5000)
    assert len(listener.json("pondcast/test/reply")) == 1, "the retained command was never heard"
    assert order({"command": "aerator", "pond": "north", "state": "on"})
    eventually(lambda: farm.relays["north"].running)
    assert not order({"command": "aerator", "pond": "north", "state": "off", "source": "cli"})
    assert not order({"command": "mode", "pond": "north", "mode": "empty", "confirm": "north"})
    assert farm.relays["north"].running


def test_a_reload_takes_a_good_configuration_and_keeps_the_old_for_a_bad_one(make_farm):
    farm = make_farm()
    process = farm.spawn()
    eventually(farm.resting)
    good = farm.path.read_text()

    farm.path.write_text(good.replace("species", "speces"))
    process.send_signal(signal.SIGHUP)
    assert "speces" in eventually(lambda: farm.alarms().get("configuration")).message.render()

    farm.path.write_text(good.replace('"tilapia"', '"shrimp"\nsalinity = 0'))
    process.send_signal(signal.SIGHUP)
    eventually(lambda: (status := farm.status()) and status.farm.ponds[0].species == "shrimp")
    eventually(lambda: farm.status() and "configuration" not in farm.alarms())
    assert not farm.relays["north"].relays[0].history, "a reload must not start the aerator"


def test_systemd_hears_ready_and_the_watchdog(make_farm, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0pondcast-test-{os.getpid()}")
        systemd.settimeout(60)
        make_farm().spawn(
            env=os.environ | {"NOTIFY_SOCKET": f"@pondcast-test-{os.getpid()}", "WATCHDOG_USEC": "2000000"}
        )
        assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]


def test_a_second_daemon_is_refused(make_farm):
    farm = make_farm()
    farm.spawn()
    eventually(farm.status)
    assert "already runs" in pondcast("run", farm.path).stderr


def test_a_missing_port_is_named_and_the_pond_is_aerated(make_farm):
    farm = make_farm()
    farm.bus.unplug()
    farm.spawn()
    assert farm.bus.port in eventually(lambda: farm.alarms().get("probe_lost")).message.render()
    eventually(lambda: farm.relays["north"].running)
    assert farm.bus.port in farm.log.read_text()
    assert "Traceback" not in farm.log.read_text()


def test_the_guard_imports_no_numerical_library(make_farm):
    farm = make_farm(settings="")
    process = farm.spawn()
    eventually(lambda: (status := farm.status()) and status.bundle)
    with open(f"/proc/{process.pid}/maps") as maps:  # noqa: PTH123
        assert not [line for line in maps if "numpy" in line or "onnx" in line]


def test_under_systemd_a_bad_edit_and_a_restart_leave_the_ponds_guarded(make_farm):
    farm = make_farm()
    systemd = os.environ | {"STATE_DIRECTORY": str(farm.state_dir)}
    process = farm.spawn(env=systemd)
    eventually((farm.state_dir / "last-good.toml").exists)
    process.kill()
    process.wait()
    farm.path.write_text("[farm")
    assert pondcast("run", farm.path).returncode == 2
    farm.spawn(env=systemd)
    eventually(lambda: farm.alarms().get("configuration"))
    assert pondcast("set", "north", "on", "--config", farm.path).returncode == 0
