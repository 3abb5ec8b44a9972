"""The drills on a farm with no serial port, done to the real daemon on a fast clock."""

import re

import pytest

from gateway.core.commands import Repair
from gateway.outputs.phones import digests
from tests.rig.farm import NetworkFarm
from tests.rig.programs import eventually

MINUTE = 60


@pytest.fixture
def farm(tmp_path, broker):
    with NetworkFarm(tmp_path, broker) as farm:
        farm.start()
        farm.advance(45 * MINUTE)
        assert (farm.aerator.running, farm.alarms()) == (False, {})
        yield farm


def protects(farm):
    farm.do["north"] = 1.0
    farm.until_next_message()
    farm.advance(2 * MINUTE)
    assert farm.aerator.running
    assert farm.alarms()["low_do"].severity == "critical"


def mends(farm):
    farm.advance(90 * MINUTE)
    assert (farm.aerator.running, farm.alarms()) == (False, {})


def test_a_quiet_night_raises_nothing_and_the_first_critical_reading_is_acted_on(farm, listener):
    changes = len(farm.aerator.history)
    farm.advance(120 * MINUTE)
    assert (len(farm.aerator.history), listener.json("pondcast/test/+/alarm/#")) == (changes, [])
    assert len([sample for sample in farm.stored() if "do" in sample.values]) in (16, 17)
    protects(farm)


def test_a_silent_probe_means_aerate_and_alarm_and_its_backlog_ends_neither(farm):
    farm.holding_back = True
    farm.advance(55 * MINUTE)
    assert farm.aerator.running
    assert farm.alarms()["probe_lost"].severity == "critical"
    farm.advance(4 * MINUTE)
    for messages in farm.backlog:
        farm.send(messages)
    farm.advance(5 * MINUTE)
    assert farm.aerator.running and "probe_lost" in farm.alarms()
    farm.holding_back = False
    mends(farm)


def test_without_the_broker_the_board_is_still_told_to_aerate(farm, broker):
    farm.holding_back = True
    broker.stop()
    eventually(lambda: not farm.daemon.link.connected)
    farm.advance(35 * MINUTE)
    assert farm.aerator.running
    assert {"broker", "probe_lost"} <= farm.alarms().keys()
    broker.start()
    eventually(lambda: farm.daemon.link.connected and farm.probe.connected)
    farm.holding_back = False
    mends(farm)


def test_without_the_bridge_the_lease_ends_and_someone_is_told(farm):
    farm.bridge.unplug()
    farm.advance(7 * MINUTE)
    assert farm.aerator.running
    assert "aerator_failed" in farm.alarms()
    farm.bridge.plug()
    mends(farm)


def test_a_frozen_daemon_leaves_the_board_to_start_the_aerator(farm):
    farm.relay_offset += 7 * MINUTE
    assert farm.aerator.running


def test_a_restart_between_two_messages_raises_nothing_and_protects_on(farm):
    farm.stop()
    farm.start()
    farm.advance(25 * MINUTE)
    assert not farm.alarms()
    protects(farm)


def test_a_restart_does_not_end_a_rescue(farm):
    protects(farm)
    farm.stop()
    changes = len(farm.aerator.history)
    farm.start()
    farm.advance(5 * MINUTE)
    assert (len(farm.aerator.history), farm.alarms()["low_do"].severity) == (changes, "critical")


@pytest.mark.parametrize("jump", [14 * 86400, -14 * 86400])
def test_a_clock_that_jumps_loses_no_reading(farm, jump):
    farm.clock.jump(jump)
    farm.advance(40 * MINUTE)
    assert "probe_lost" not in farm.alarms()
    protects(farm)


def test_an_aerator_that_does_not_turn_calls_someone(farm):
    farm.aerator.tripped, farm.do["north"] = True, 2.0
    farm.until_next_message()
    farm.advance(8 * MINUTE)
    assert farm.alarms()["aerator_failed"].severity == "critical"
    farm.aerator.tripped = False
    farm.advance(8 * MINUTE)
    assert "aerator_failed" not in farm.alarms()


def test_inverted_wiring_is_an_alarm_before_the_pond_needs_the_aerator(tmp_path, broker):
    with NetworkFarm(tmp_path, broker, normally_closed=False) as farm:
        farm.start()
        farm.advance(10 * MINUTE)
        assert any("wir" in alarm.message.render() for alarm in farm.alarms().values())


def test_an_aerator_under_repair_is_not_started_and_not_alarmed(farm):
    farm.daemon.ask(Repair(pond="north", aerator="paddle"))
    farm.do["north"], changes = 1.0, len(farm.aerator.history)
    farm.advance(40 * MINUTE)
    assert len(farm.aerator.history) == changes
    assert "low_do" in farm.alarms() and "aerator_failed" not in farm.alarms()
    farm.daemon.ask(Repair(pond="north", aerator="paddle", under_repair=False))
    farm.advance(2 * MINUTE)
    assert farm.aerator.running


def test_the_morning_message_counts_the_time_between_a_slow_probe_s_readings(farm):
    farm.do["north"] = 1.0
    for _ in range(5):
        farm.until_next_message()
    eventually(lambda: len(farm.stored()) >= 5)
    _, (line, *_) = digests.write("morning", farm.daemon.config, farm.daemon.status())
    assert int(re.search(r"(\d+) min below 1.5", line.render())[1]) >= 40
