"""Boots with a wrong clock, and outages, done to the real daemon. The relays and probes are simulated."""

import shutil
from contextlib import closing
from itertools import pairwise
from unittest.mock import patch

import pytest

from gateway.core.commands import Acknowledge
from gateway.store.history import History
from gateway.store.writer import Store
from gateway.system import clock as system_clock
from simulator.clock import FastClock
from tests.deploy.gateways import pull_from_folder
from tests.rig.farm import EVENING, Farm
from tests.rig.programs import eventually

HOUR, DAY = 3600, 86400
BACK_AT = EVENING + 18 * HOUR  # the true time of the second boot


@pytest.fixture
def farm(tmp_path, broker, listener):
    """It has run for ten minutes, on a right clock."""
    with Farm(tmp_path, broker, fast=True) as farm:
        farm.start()
        farm.advance(600)
        farm.stop()
        yield farm


def boot(farm, wall, source):
    farm.clock = FastClock(wall)
    farm.clock.time_source = source
    farm.start()


def settle(farm):
    eventually(lambda: farm.advance(1) or not farm.daemon.store.clock_in_doubt)


def clock_alarm(farm):
    return eventually(lambda: farm.advance(1) or farm.alarms().get("clock"))


def is_after_the_boot(farm, times):
    return all(BACK_AT <= time <= farm.clock.now().wall for time in times)


@pytest.mark.parametrize(
    ("slow_by", "daemon_runs"), [(18 * HOUR - 600, True), (18 * HOUR - 60, False), (270 * DAY, True), (-DAY, True)]
)
def test_rows_of_a_wrong_clock_are_held_back_and_corrected_once_it_is_set(farm, broker, listener, slow_by, daemon_runs):
    true_rows, log = farm.stored(), farm.path.with_name("pulled") / "log.csv"
    with History(farm.state_dir) as history:
        true_hours = history.hours("north")
    farm.do["north"] = 1.5
    boot(farm, BACK_AT - slow_by, "none")
    broker.stop()
    farm.advance(20 * 60)
    broker.start()
    alarm = clock_alarm(farm)
    farm.daemon.ask(Acknowledge(kind="low_do"))
    farm.stop()
    farm.start()
    farm.advance(60)
    assert farm.alarms()["clock"].id == alarm.id
    assert "until its clock is set" in pull_from_folder(farm.path, log.parent).stderr
    assert len(log.read_text().splitlines()) == 1 + len(true_rows)

    if not daemon_runs:
        farm.stop()
    farm.clock.jump(slow_by)
    if not daemon_runs:
        farm.start()
    settle(farm)
    farm.do["north"] = 1.0
    eventually(lambda: farm.advance(5) or len(listener.json("pondcast/test/north/reading/late")) >= 38)
    eventually(lambda: farm.advance(30) or "clock" not in farm.alarms())
    farm.stop()

    times = [sample.time for sample in farm.stored()[len(true_rows) :]]
    assert farm.stored()[: len(true_rows)] == true_rows
    assert is_after_the_boot(farm, times) and all(0 <= b - a <= 31 for a, b in pairwise(times))
    late = [each for each in listener.json("pondcast/test/north/reading/late") if each["do"] < 2]
    assert all(each["time"].startswith("2027-01-03T12:") for each in late)
    assert pull_from_folder(farm.path, log.parent).stderr == ""
    assert [line[:13] for line in log.read_text().splitlines()[1 + len(true_rows) :]] == ["2027-01-03 12"] * len(times)
    with History(farm.state_dir) as history:
        assert history.hours("north")[:-1] == true_hours
        assert (history.hours("north")[-1].time, history.hours("north")[-1].do_max < 2) == (BACK_AT, True)
        assert is_after_the_boot(farm, [time for when, each in history.alarms() for time in (when, each.since)])
        assert is_after_the_boot(farm, [time for time, _ in history.commands()])
        changes = history.aerator_changes("north", "paddle", -1e12)
        assert all(EVENING <= time <= EVENING + 600 or is_after_the_boot(farm, [time]) for time, _ in changes)
        assert history.outages(0, farm.clock.now().wall) == [(EVENING + 600, BACK_AT)]


@pytest.mark.parametrize("source", ["rtc", "network", "host"])
def test_a_clock_that_is_vouched_for_is_never_mentioned_and_a_later_jump_moves_no_row(farm, source):
    boot(farm, BACK_AT, source)
    settle(farm)
    farm.advance(20 * 60)
    assert "clock" not in farm.alarms()
    before = farm.stored()
    farm.clock.jump(DAY)
    assert "+1440 min" in clock_alarm(farm).message.render()
    farm.stop()
    assert farm.stored()[: len(before)] == before
    with History(farm.state_dir) as history:
        assert history.outages(0, farm.clock.now().wall) == [(EVENING + 600, BACK_AT)]


def test_a_network_that_comes_up_soon_corrects_the_rows_without_an_alarm(farm):
    boot(farm, EVENING + 600, "none")
    farm.advance(120)
    farm.clock.jump(BACK_AT - EVENING - 600)
    farm.advance(600)
    farm.stop()
    with History(farm.state_dir) as history:
        assert history.alarms() == []
        assert list(history.samples("north", EVENING + 601, BACK_AT - 1)) == []


def test_a_real_time_clock_behind_the_history_is_doubted_and_its_rows_never_stay_among_true_ones(farm):
    true_rows = farm.stored()
    boot(farm, EVENING - HOUR, "rtc")
    farm.advance(600)
    assert "70 min behind" in clock_alarm(farm).message.render()
    farm.stop()
    boot(farm, BACK_AT, "network")
    settle(farm)
    assert all(sample.time >= true_rows[-1].time for sample in farm.stored()[len(true_rows) :])


def test_after_a_kill_the_outage_is_known_to_within_half_a_minute(tmp_path):
    clock = FastClock(EVENING)

    def wait(seconds, store=None):
        for _ in range(seconds):
            clock._monotonic += 1
            if store:
                store.keep_time(clock.now())

    with closing(Store(tmp_path / "running", clock=clock)) as store, History(tmp_path / "running") as history:
        wait(1000, store)
        eventually(lambda: not store.clock_in_doubt or wait(1, store))
        eventually(lambda: not history.outages(0, clock.now().wall + 30))
        killed, killed_at = shutil.copytree(tmp_path / "running", tmp_path / "killed"), clock.now().wall
    wait(500)
    with History(killed) as history:
        assert history.outages(0, killed_at + 400) == [(pytest.approx(killed_at, abs=30), killed_at + 400)]
    with closing(Store(killed, clock=clock)), History(killed) as history:
        assert history.outages(killed_at + 100, killed_at + 510) == [(killed_at + 100, killed_at + 500)]


@pytest.mark.parametrize(
    ("synchronised", "rtc_error", "source"),
    [("yes", None, "network"), ("no", 5, "rtc"), ("no", -DAY, "none"), ("", None, "none")],
)
def test_systemd_and_the_real_time_clock_are_asked(tmp_path, monkeypatch, synchronised, rtc_error, source):
    for folder in ("run/systemd/system", "sys/class/rtc/rtc0"):
        (tmp_path / folder).mkdir(parents=True)
    (program := tmp_path / "timedatectl").write_text(f"#!/bin/sh\necho {synchronised}\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    clock = system_clock.Clock()
    if rtc_error:
        (tmp_path / "sys/class/rtc/rtc0/since_epoch").write_text(f"{clock.now().wall + rtc_error:.0f}\n")
    with patch.object(system_clock, "Path", lambda name: tmp_path / name.lstrip("/")):
        assert clock.source() == source
