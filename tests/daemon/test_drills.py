"""What goes wrong on a farm, done to the real daemon."""

import os
import resource
import signal
import sqlite3
import subprocess
import threading

import pytest

from gateway.core.commands import SetMode
from gateway.store import database
from gateway.store.saved import Saved
from gateway.store.writer import Store
from tests.rig.programs import eventually

ALARMS = "pondcast/test/north/alarm"


def forecasters(parent=None):
    listing = ["pgrep", "--parent", str(parent or os.getpid()), "--full", "gateway.forecast.worker"]
    return [int(pid) for pid in subprocess.run(listing, capture_output=True).stdout.split()]


def heard(listener):
    return {(reading["time"], reading["do"]) for reading in listener.json("pondcast/test/north/reading/#")}


def protects(farm):
    eventually(farm.resting)
    farm.do["north"] = 2.0
    eventually(lambda: farm.relays["north"].running)


def test_broker_down_and_kill_9_lose_no_alarm_and_no_stored_reading(make_farm, broker, listener):
    farm = make_farm()
    process = farm.spawn()
    eventually(farm.resting)
    broker.stop()
    farm.do["north"] = 5.0
    eventually(lambda: sum(sample.values["do"] < 5.5 for sample in farm.stored()) >= 3)
    farm.probes["north"].fault = "refuses"
    alarm = eventually(lambda: farm.alarms().get("probe_lost"))
    with sqlite3.connect(farm.state_dir / "history.sqlite") as history:
        eventually(lambda: history.execute("SELECT 1 FROM alarms WHERE alarm = ?", (alarm.id,)).fetchall())
    process.kill()
    process.wait()
    stored = farm.stored()

    farm.spawn()
    eventually(farm.status)
    before = len(listener.messages)
    broker.start()
    eventually(lambda: len(heard(listener)) >= len(stored))
    assert sorted(do for _, do in heard(listener)) == sorted(sample.values["do"] for sample in stored)
    assert {each["id"] for each in listener.json(f"{ALARMS}/probe_lost")} == {alarm.id}
    topics = [message.topic for message in listener.messages[before:]]
    assert topics.index(f"{ALARMS}/probe_lost") < topics.index("pondcast/test/north/reading/late")
    assert "pondcast/test/north/reading" not in topics, "an old reading posed as current"


def test_a_frozen_daemon_leaves_the_relay_to_start_the_aerator(make_farm):
    farm = make_farm()
    process = farm.spawn()
    eventually(farm.resting)
    process.send_signal(signal.SIGSTOP)
    assert not farm.relays["north"].running
    farm.relay_offset += 301
    assert farm.relays["north"].running


def test_a_crashed_forecaster_is_replaced(make_farm):
    farm = make_farm(fast=True, settings="")
    farm.start()
    farm.advance(10)
    eventually(lambda: farm.status().bundle)
    [child] = forecasters()
    os.kill(child, signal.SIGSEGV)
    farm.advance(20 * 60)
    assert eventually(forecasters) != [child]
    assert not farm.alarms()


def test_a_hung_forecaster_delays_no_aerator(make_farm):
    farm = make_farm(settings="")
    process = farm.spawn()
    eventually(lambda: (status := farm.status()) and status.bundle)
    [child] = forecasters(process.pid)
    os.kill(child, signal.SIGSTOP)
    try:
        protects(farm)
    finally:
        os.kill(child, signal.SIGKILL)


def test_a_hung_forecaster_is_killed(make_farm, monkeypatch):
    farm = make_farm(fast=True, settings="")
    farm.start()
    farm.advance(10)
    eventually(lambda: farm.status().bundle)
    [child] = forecasters()
    monkeypatch.setattr("gateway.daemon.forecaster_process.ANSWER_SECONDS", 2)
    farm.advance(60)
    os.kill(child, signal.SIGSTOP)
    farm.advance(20 * 60)
    assert child not in forecasters()
    assert forecasters()


def test_a_damaged_bundle_is_named_and_the_starter_stands_in(make_farm, tmp_path):
    (tmp_path / "farm.bundle").write_bytes(b"not a bundle")
    farm = make_farm(settings='bundle = "farm.bundle"')
    farm.spawn()
    assert "farm.bundle" in eventually(lambda: farm.alarms().get("forecaster")).message.render()
    protects(farm)
    eventually(lambda: farm.status().bundle)
    assert "Traceback" not in farm.log.read_text()


@pytest.mark.parametrize("fault", ["unplugged", "garbage"])
def test_a_broken_wire_means_aerate_and_alarm_until_it_mends(make_farm, listener, fault):
    farm = make_farm(fast=True)
    farm.start()
    farm.advance(60)
    if fault == "unplugged":
        farm.bus.unplug()
    farm.probes["north"].fault = "garbage"
    farm.advance(100)
    assert eventually(lambda: listener.json(f"{ALARMS}/probe_lost"))[0]["severity"] == "critical"
    eventually(lambda: farm.relays["north"].running)

    farm.bus.plug()
    farm.probes["north"].fault = None
    farm.advance(25 * 60)
    assert not farm.alarms()
    assert not farm.relays["north"].running
    assert all(abs(sample.values["do"] - 6) < 0.1 for sample in farm.stored())


@pytest.mark.parametrize("jump", [14 * 86400, -14 * 86400])
def test_a_clock_that_jumps_moves_no_timer(make_farm, jump):
    farm = make_farm(fast=True)
    farm.start()
    farm.do["north"] = 3.0
    farm.advance(60)
    farm.do["north"] = 5.0
    farm.clock.jump(jump)
    farm.advance(18 * 60)
    assert farm.relays["north"].running, "its shortest run was cut"
    assert farm.alarms()["clock"].severity == "notice"
    farm.advance(15 * 60)
    assert [on for _, on in farm.relays["north"].relays[0].history] == [True, False]


def test_a_full_disk_raises_an_alarm_stops_no_aerator_and_loses_nothing(make_farm, listener):
    farm = make_farm()
    process = farm.spawn()
    eventually(farm.stored)
    limits = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (1, limits[1]))
    assert eventually(lambda: listener.json("pondcast/test/alarm/storage"))[0]["active"]
    protects(farm)
    published = len(eventually(lambda: heard(listener)))
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, limits)
    eventually(lambda: {do for _, do in sorted(heard(listener))[:published]} <= {s.values["do"] for s in farm.stored()})


def test_a_state_folder_that_cannot_be_written_stops_no_aerator(make_farm, listener):
    farm = make_farm()
    farm.state_dir.write_text("a file stands in its place, since permissions do not bind root")
    farm.spawn()
    assert eventually(lambda: listener.json("pondcast/test/alarm/storage"))[0]["active"]
    protects(farm)


def test_a_corrupt_database_is_set_aside(make_farm, listener):
    farm = make_farm()
    farm.state_dir.mkdir()
    (farm.state_dir / "history.sqlite").write_bytes(b"rubbish" * 1000)
    farm.spawn()
    assert "damaged-1.sqlite" in eventually(lambda: listener.json("pondcast/test/alarm/database"))[0]["message"]
    protects(farm)
    assert eventually(farm.stored)
    assert (farm.state_dir / "damaged-1.sqlite").read_bytes() == b"rubbish" * 1000


def test_a_relay_that_lost_its_settings_gets_its_timer_back(make_farm):
    farm = make_farm(fast=True)
    farm.start()
    farm.advance(120)
    relay = farm.relays["north"]
    relay.power_cycle(reset_settings=True)
    eventually(lambda: relay.settings["PowerOnState"] == 5 and relay.settings["PulseTime1"] == 400)
    farm.advance(120)
    farm.relay_offset += 301
    assert relay.running


def test_a_disk_that_is_slow_at_the_start_costs_no_memory(make_farm, monkeypatch):
    farm = make_farm(fast=True)
    farm.start()
    farm.daemon.ask(SetMode(pond="north", mode="empty", confirm="north"))
    farm.stop()
    disk_answers, open_database = threading.Event(), database.open_for_writing
    monkeypatch.setattr(database, "open_for_writing", lambda path: disk_answers.wait(60) and open_database(path))
    farm.start()
    farm.advance(60)
    disk_answers.set()
    eventually(lambda: farm.daemon.store.has_loaded)
    farm.advance(60)
    assert farm.daemon.status().ponds[0].mode == "empty"


def test_damaged_memory_keeps_no_daemon_from_starting(make_farm):
    farm = make_farm()
    store = Store(farm.state_dir)
    for key in ("control", "unsent-alarm/1"):
        store.save(Saved(key, float), 1.0)
    store.close()
    farm.spawn()
    protects(farm)


def test_an_overloaded_aerator_is_not_restarted_and_someone_is_called(make_farm):
    farm = make_farm(fast=True)
    farm.do["north"] = 2.0
    farm.start()
    farm.advance(125)  # between two polls, when no command is on its way
    relay = farm.relays["north"]
    relay.overload()
    eventually(lambda: farm.status().farm.ponds[0].aerators[0].confirmed is False)
    farm.advance(30 * 60)
    assert [on for _, on in relay.relays[0].history] == [True, False]
    assert farm.alarms()["aerator_failed"].severity == "critical"
    assert "aerator_switched_off" not in farm.alarms()
    relay.press(True)
    eventually(lambda: farm.status().farm.ponds[0].aerators[0].confirmed)
    farm.advance(10 * 60)
    assert "aerator_failed" not in farm.alarms()


def test_a_relay_that_restarts_unnoticed_is_started_again_and_blames_nobody(make_farm, listener):
    farm = make_farm(fast=True)
    farm.do["north"] = 3.0
    farm.start()
    farm.advance(120)
    farm.relays["north"].power_cycle(unnoticed=True)
    eventually(lambda: farm.status().farm.ponds[0].aerators[0].confirmed is False or farm.relays["north"].running)
    farm.advance(120)
    assert farm.relays["north"].running
    assert not listener.json("pondcast/test/+/alarm/#")


def test_a_relay_that_takes_two_minutes_to_find_the_gateway_again_calls_nobody(make_farm, listener):
    farm = make_farm(fast=True)
    farm.do["north"] = 3.0
    farm.start()
    farm.advance(120)
    farm.stop()
    farm.relays["north"].close()
    farm.start(relays_answer=False)
    farm.advance(120)
    farm.relays["north"].start()
    eventually(lambda: farm.status().farm.ponds[0].aerators[0].confirmed)
    farm.advance(120)
    assert not listener.json("pondcast/test/+/alarm/#")
