"""`make system-test`: a gateway's life on a real Debian 13, under QEMU.

The first step leaves a card. The others follow one another on a copy of it, and each can also be run alone.
"""

import os
import random
import time
from datetime import datetime
from urllib.request import urlopen
from zoneinfo import ZoneInfo

import pytest

from tests.deploy import bundles
from tests.system.conftest import UPGRADED_CARD
from tests.system.farm import POLL_SECONDS, PORT, configuration
from tests.system.machine import note, until

pytestmark = pytest.mark.timeout(0)
ZONE = ZoneInfo("Asia/Kolkata")


def test_the_upgrade_from_the_release_keeps_everything(farm, released_card):
    pi = farm.pi
    farm.start(released_card)
    old, readings = farm.release(), farm.readings()
    farm.crash()
    farm.operate("install", "pi", "--config", farm.file(configuration()))
    farm.is_guarded()
    assert farm.release() != old and farm.forecasts() and readings <= farm.readings()
    assert not {"mosquitto.service", "network-online.target"} & set(pi.unit("pondcast", "After").split())
    inside = f"nsenter --target {pi.unit('pondcast', 'MainPID')} --mount"
    assert "Read-only" in pi.attempt(f"{inside} touch /etc/pondcast/stray").stderr
    with urlopen(f"http://127.0.0.1:{pi.page_port}/report?month={datetime.now(ZONE):%Y-%m}", timeout=400) as report:
        assert b"crisis" in report.read(), "the report's process works inside the sandbox"

    note("A stop of the whole system leaves every aerator running")
    until(lambda: not farm.contacts["calm"].running, "the calm pond's aerator rests")
    pi.keep_card(UPGRADED_CARD)
    assert farm.contacts["calm"].running


def test_a_failed_upgrade_is_taken_back(upgraded):
    farm, pi = upgraded, upgraded.pi
    release, config = farm.release(), pi.run("cat /etc/pondcast/farm.toml")
    edited = farm.file(configuration().replace('topic = "calm"', 'topic = "other"'))
    dies_later = (
        "import os, threading, gateway.daemon.systemd as s; n = s.notify\n"
        "s.notify = lambda text: (n(text), threading.Timer(10, os._exit, [1]).start())"
    )
    broken = farm.another_version("gateway/commands/run.py", dies_later)
    farm.crash()
    said = farm.operate("install", "pi", "--config", edited, source=broken, exit_status=1)
    assert "stopped again" in said and f"went back to {release}, which is running" in said
    farm.is_guarded()
    assert (farm.release(), pi.run("cat /etc/pondcast/farm.toml")) == (release, config)


def test_the_watchdog_restarts_a_frozen_daemon(upgraded):
    farm, pi = upgraded, upgraded.pi
    frozen = pi.unit("pondcast", "MainPID")
    pi.run(f"kill -STOP {frozen}")
    began = time.monotonic()
    farm.stop_aerators()
    farm.crash()
    until(lambda: pi.unit("pondcast", "MainPID") not in ("0", frozen), "systemd has started another daemon", pause=3)
    note(f"Started again after {time.monotonic() - began:.0f} s")
    assert "Watchdog timeout" in pi.run("journalctl --unit pondcast")
    farm.is_guarded()


def test_the_adapter_is_unplugged_and_plugged_in_again(upgraded):
    farm, pi = upgraded, upgraded.pi
    process = pi.unit("pondcast", "MainPID")
    farm.adapter.unplug()
    until(lambda: pi.attempt(f"test -e {PORT}").returncode, "the port is gone", seconds=60)
    until(lambda: farm.called_about("No probe answers"), "the phone is told")
    assert farm.contacts["calm"].running, "a pond that cannot be read is aerated"
    farm.stop_aerators("wired")
    farm.crash()
    farm.adapter.plug()
    farm.is_guarded()
    until(lambda: (None, "bus_lost") not in farm.alarms(), "the alarm is over")
    assert pi.unit("pondcast", "MainPID") == process


def test_ten_power_cuts(upgraded):
    """The phone cannot be reached until the last cut is over, so each alarm has to outlast them on the card."""
    farm, pi = upgraded, upgraded.pi
    note(f"The seed is {(seed := int(os.environ.get('SEED', time.time())))}")
    rng = random.Random(seed)
    moments = ["guard", *rng.sample(["guard"] + ["push"] * 2 + ["upgrade"] * 2 + ["boot"] * 4, 9)]
    stages, pushed, readings = ["Starting the daemon", "Unpacking pondcast"], [farm.forecasts()], farm.readings()
    pi.run("sync")
    farm.phone.stop()
    for number, moment in enumerate(moments, 1):
        command = None
        if moment == "boot":
            pi.switch_on()
            time.sleep(rng.uniform(0.4, 1.3) * pi.boot_seconds)
        else:
            recover(farm)
            farm.crash()
            if moment == "push":
                pushed.append(f"bundle-{number}")
                command = farm.begin("push", bundles.write(farm.folder, pushed[-1]), "pi", "--force")
                until(lambda: pi.attempt("pgrep -f deploy.agen[t]").returncode == 0, "the push has begun")
                time.sleep(rng.uniform(0, 0.8) * pi.boot_seconds)
            elif moment == "upgrade":
                source = farm.another_version("gateway/__init__.py", f"# build {number}")
                command = farm.install_until(stages.pop(), rng.uniform(0, 10), source=source)
            else:
                time.sleep(rng.uniform(0, 30))
        # An alarm is shown at once and stored beside the control loop, so the last moment's may be raised anew.
        farm.note_alarms()
        time.sleep(2)
        has_ended = command and command.poll() is not None
        farm.cut_power()
        note(f"Cut {number}: {moment}{', which had ended' if has_ended else ''}")
        if command:
            with command:
                command.kill()
    farm.phone.start()
    recover(farm)
    farm.is_guarded()
    assert farm.forecasts() in pushed and readings <= farm.readings()
    assert pi.run("journalctl --unit pondcast --grep Guarding --output cat").count("Guarding") > 2, "the log is kept"
    assert not pi.run("find /var/tmp -type f -size +1k"), "an install that was cut leaves nothing behind"


def recover(farm):
    if not farm.pi.is_on:
        farm.pi.boot()
        farm.protects()
        assert not {"database", "saved_state", "configuration", "storage"} & {kind for _, kind in farm.alarms()}


TIME_SERVER = """
import re, socket, struct, time
server = socket.socket(type=socket.SOCK_DGRAM)
server.bind(("127.0.0.1", 123))
boot = int(re.search(r"true_time=(\\d+)", open("/proc/cmdline").read())[1])
while True:
    question, client = server.recvfrom(512)
    now = struct.pack(">Q", int((boot + time.monotonic() + 2208988800) * 2**32))
    server.sendto(b"\\x24\\x01\\x06\\xec" + bytes(8) + b"TEST" + now + question[40:48] + now + now, client)
"""
IN_DOUBT = """
import sqlite3
history = sqlite3.connect("file:/var/lib/pondcast/history.sqlite?mode=ro", uri=True)
print(history.execute("SELECT count(*) FROM memory WHERE key = 'doubt'").fetchone()[0])
"""


def in_doubt(farm):
    return farm.pi.run("runuser -u pondcast -- python3 -", input=IN_DOUBT) == "1"


def test_a_boot_with_a_wrong_clock_and_no_network(upgraded):
    farm, pi = upgraded, upgraded.pi
    until(lambda: not in_doubt(farm), "a real-time clock that agrees is believed", seconds=120)
    pi.write("/srv/time.py", TIME_SERVER)
    # As after a long time on the shelf: systemd can only move the clock to when it was built.
    pi.run("systemctl stop systemd-timesyncd; rm /var/lib/systemd/timesync/clock; sync")
    farm.cut_power()
    pond, wired = farm.crash(), farm.contacts["wired"]
    booted = time.time()
    pi.switch_on(has_clock=False, has_network=False)
    until(lambda: wired.running, "the wired aerator is started, with no network", pause=0.5)
    note(f"It protects {time.time() - booted:.0f} s after it was switched on")
    time.sleep(3 * POLL_SECONDS)
    pi.connect_network(True)
    pi.await_login()
    assert time.time() - float(pi.run("date +%s")) > 86400 and not pi.run("ls /sys/class/rtc")
    farm.is_guarded()
    assert in_doubt(farm)

    set_at = time.time()
    pi.run("systemd-run python3 /srv/time.py && until ss -uln | grep -q :123; do sleep 1; done")
    pi.run("systemctl restart systemd-timesyncd")
    until(lambda: not in_doubt(farm), "the network has set the clock", pause=5)
    status = farm.is_guarded()
    times = [datetime.fromisoformat(text).replace(tzinfo=ZONE).timestamp() for text, _ in farm.readings()]
    assert (pi.image / "disk").stat().st_mtime < min(times) and max(times) < time.time() + 60
    assert sum(booted < each < set_at - 30 for each in times) > len(farm.do), "the readings have moved to their time"
    assert booted - 60 < farm.alarms(status)[pond, "low_do"]["since"] < time.time()


def test_a_full_disk(upgraded):
    farm, pi = upgraded, upgraded.pi
    pi.run("fallocate -l $(($(df -B1 --output=avail / | tail -1))) /filler; cat /dev/zero >> /filler; sync")
    farm.crash()
    farm.is_guarded()
    until(lambda: (None, "storage") in farm.alarms(), "the full disk has its alarm")
    assert farm.ask(command="mode", pond="harvested", mode="normal")["accepted"]
    farm.modes = {}
    assert "space" in farm.operate("install", "pi", exit_status=1)
    farm.cut_power()
    farm.crash()
    pi.boot()
    farm.is_guarded()
    pi.run("rm /filler")
    until(lambda: (None, "storage") not in farm.alarms(), "the alarm is over")


def test_a_backup_is_restored_to_a_fresh_machine(upgraded):
    farm, pi, backup = upgraded, upgraded.pi, upgraded.folder / "farm.backup"
    backup.unlink(missing_ok=True)
    assert farm.ask(command="mode", pond="harvested", mode="empty", confirm="harvested")["accepted"]
    farm.modes = {"harvested": "empty"}
    farm.operate("push", bundles.write(farm.folder, "trained"), "pi", "--force")
    readings = farm.readings()
    farm.operate("backup", "pi", "--out", backup)
    farm.cut_power()
    pi.insert_card(pi.image / "disk")
    pi.boot()
    farm.crash()
    farm.operate("restore", backup, "pi")
    farm.is_guarded()
    assert farm.forecasts() == "trained" and readings <= farm.readings()
