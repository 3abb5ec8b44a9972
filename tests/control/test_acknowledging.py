"""An acknowledgement covers what was shown, and an alarm never says more than is known."""

import pytest

from gateway.core.actions import Reforecast
from gateway.core.alarms import Alarm
from gateway.core.commands import Acknowledge, Repair, SetMode, Shelve
from gateway.core.events import MainsReport
from tests.control.bench import Bench, pond

MINUTE = 60


def reach(bench, reachable, *keys):
    for key in keys or bench.relays:
        bench.relays[key].reachable = reachable
    bench.run(4 * MINUTE)


def test_a_generator_that_is_started_and_dies_calls_again():
    bench = Bench(mains={"topic": "mains"})
    bench.set_do(2.9)
    bench.send(MainsReport(False))
    reach(bench, False)
    bench.send(Acknowledge())
    reach(bench, True)
    assert not bench.alarm("power_cut", None).ringing
    reach(bench, False)
    assert bench.alarm("power_cut", None).wakes_someone


def test_a_power_cut_calls_again_for_a_low_pond_whose_aerators_are_not_seen_to_turn():
    for watts, calls_again in ((None, True), (1500, False)):
        bench = Bench(mains={"topic": "mains"})
        bench.relays["north", "a1"].watts = watts
        bench.send(MainsReport(False))
        bench.run(MINUTE)
        bench.send(Acknowledge())
        bench.ramp(2.4, 4 * 3600)
        assert bench.alarm("power_cut", None).ringing == calls_again


def test_a_ponds_last_relay_calls_again_after_relays_lost_was_acknowledged():
    bench = Bench(pond("a", aerators=2), pond("b"))
    for name in "ab":
        bench.set_do(2.4, name)
    reach(bench, False, ("a", "a1"), ("b", "a1"))
    bench.send(Acknowledge())
    reach(bench, False, ("a", "a2"))
    assert bench.alarm("relays_lost", None).wakes_someone


def test_a_repaired_aerator_that_fails_again_calls_again():
    bench = Bench(pond(aerators=3))
    bench.set_do(2.4)
    reach(bench, False, ("north", "a1"), ("north", "a2"))
    bench.send(Acknowledge())
    reach(bench, True, ("north", "a1"))
    assert not bench.alarm("aerator_failed").ringing
    reach(bench, False, ("north", "a1"))
    assert bench.alarm("aerator_failed").wakes_someone


def test_a_tap_on_a_warning_does_not_silence_what_has_turned_critical():
    bench = Bench()
    bench.set_do(2.2)
    bench.run(6 * MINUTE)
    shown = bench.alarm("low_do")
    bench.set_do(1.2)
    bench.run(MINUTE)
    for command in (
        Acknowledge(id=shown.id, calls=shown.calls),
        Acknowledge(older_than=5),
        Shelve(pond="north", kind="low_do", minutes=60, calls=shown.calls),
    ):
        assert "worse" in bench.send(command).message.render()
        assert bench.alarm("low_do").wakes_someone
    bench.run(5)
    assert (
        bench.send(Acknowledge(older_than=5, by="watch", source="web")).message.render()
        == "Acknowledged: Low oxygen (north)."
    )
    assert bench.alarm("low_do").acknowledged_by == "watch (web)"


def test_a_critical_night_that_recovers_slowly_is_still_there_in_the_morning():
    bench = Bench(pond(aerators=0))
    for do, hours in ((1.1, 4), (4.0, 3), (2.3, 2), (5.0, 2)):
        bench.ramp(do, 3600 * hours)
    (alarm,) = bench.status().alarms
    assert (alarm.active, alarm.severity, alarm.lowest_do) == (False, "critical", pytest.approx(1.1, abs=0.01))
    assert not bench.send(Acknowledge(id=alarm.id, calls=1)).accepted  # a tap on the evening's warning
    assert bench.status().ponds[0].headline.render() == "Had a critical alarm"


def test_an_alarm_stops_giving_a_value_that_is_no_longer_the_present():
    bench = Bench()
    bench.set_do(1.1)
    bench.run(2 * MINUTE)
    bench.set_do(None)
    bench.run(2 * MINUTE)
    assert "when it was last known" in bench.alarm("low_do").message.render()
    bench.set_do(5.2)
    bench.run(2 * MINUTE)
    assert "1.1" not in bench.alarm("low_do").message.render()
    assert bench.status().ponds[0].headline.render() == "Recovering"


def test_a_warning_names_the_time_at_which_the_forecast_reaches_the_limit():
    bench = Bench()
    bench.forecast(off=[4, 2.4], on=[5])
    bench.forecast(off=[4, 2.7, 2.7, 2.7, 2.7, 2.5, 1.5], on=[5])
    assert "reach 2.5 mg/L around 00:00" in bench.alarm("forecast_low_do").message.render()


def test_a_forecast_that_a_reading_has_disproved_is_withdrawn_and_asked_for_again():
    bench = Bench()
    bench.forecast(off=[5.5, 5, 4])
    bench.set_do(1.1)
    bench.run(2 * MINUTE)
    assert bench.status().ponds[0].forecast is None
    assert sum(isinstance(action, Reforecast) for _, action in bench.actions) == 1
    bench.forecast(off=[2, 3, 4])
    assert bench.status().ponds[0].low.do == pytest.approx(1.1, abs=0.01)


def test_a_fall_that_pauses_is_one_alarm_which_calls_again_only_when_it_is_worse():
    bench = Bench(pond(do_critical=0.5))
    for do, minutes in (
        (3.4, 30),
        (1.9, 40),
        (1.95, 40),
        (1.6, 10),
        (1.65, 40),
        (0.7, 25),
        (0.2, 10),
        (0.25, 40),
        (0.0, 5),
    ):
        bench.ramp(do, MINUTE * minutes)
        bench.send(Acknowledge(kind="do_falling"))
    told = [each for _, each in bench.actions if isinstance(each, Alarm) and each.kind == "do_falling"]
    assert (len({alarm.id for alarm in told}), told[-1].calls) == (1, 2)


def test_setting_the_clock_moves_the_times_that_were_noted_by_it():
    bench = Bench()
    bench.set_do(1.0)
    bench.run(2 * MINUTE)
    since = bench.alarm("low_do").since
    bench.wall_offset += 30 * 86400
    bench.run(MINUTE)
    assert bench.alarm("low_do").since == since + 30 * 86400
    assert not bench.alarm("probe_due")


def test_taking_the_last_aerator_of_a_low_pond_for_repair_warns_and_calls_again():
    bench = Bench(pond(aerators=2), do=1.0)
    bench.run(5 * MINUTE)
    bench.send(Acknowledge())
    assert "no aerator" not in bench.send(Repair(pond="north", aerator="a1")).message.render()
    assert bench.alarm("low_do").acknowledged
    assert "north now has no aerator" in bench.send(Repair(pond="north", aerator="a2")).message.render()
    assert bench.alarm("low_do").ringing


def test_oxygen_above_the_critical_limit_is_not_called_critical():
    bench = Bench(do=1.0)
    bench.run(5 * MINUTE)
    bench.set_do(1.9)
    bench.run(MINUTE)
    assert "oxygen is low at 1.9" in bench.alarm("low_do").message.render()


@pytest.mark.parametrize(("shown", "rings_again"), [(0.8, False), (1.4, True), (None, True)])
def test_a_further_fall_counts_from_the_oxygen_that_was_shown(shown, rings_again):
    bench = Bench(do=1.4)
    bench.run(120)
    bench.set_do(0.8)
    bench.run(120)
    alarm = bench.alarm("low_do")
    bench.send(Acknowledge(id=alarm.id, calls=alarm.calls, lowest_do=shown))
    bench.run(120)
    assert bench.alarm("low_do").ringing == rings_again


def test_the_siren_stops_once_the_cause_has_gone():
    bench = Bench(siren={"relay": "tasmota", "topic": "siren"})
    bench.set_do(None)
    bench.run(600)
    assert bench.state.siren
    bench.set_do(6.0)
    bench.run(30)
    assert bench.alarm("probe_lost").easing and not bench.state.siren


def test_a_steady_recovery_calls_nobody_again_until_it_stalls():
    bench = Bench(do=0.2)
    bench.run(600)
    bench.ramp(0.4, 1800)
    bench.send(Acknowledge())
    calls = bench.alarm("low_do").calls
    bench.ramp(1.2, 2 * 3600)
    assert bench.alarm("low_do").calls == calls
    bench.run(1800)
    assert bench.alarm("low_do").wakes_someone


def test_stocking_a_pond_answers_the_alarm_that_it_is_alive():
    bench = Bench(do=7.0)
    bench.send(SetMode(pond="north", mode="empty", confirm="north"))
    bench.ramp(2.0, 3 * 3600)
    assert bench.alarm("empty_pond_alive").wakes_someone
    bench.send(SetMode(pond="north", mode="normal"))
    bench.run(3600)
    assert not [alarm for alarm in bench.status().alarms if alarm.kind == "empty_pond_alive"]
