import pytest

from gateway.core.commands import Record, SetMode
from gateway.core.events import Reading
from tests.control.bench import Bench, pond

MINUTE = 60


def condition(bench):
    return bench.status().ponds[0].probes[0].condition


def test_a_probe_is_lost_after_three_missed_polls_and_leaves_a_gap():
    bench = Bench()
    bench.set_do(None)
    bench.run(60)
    assert not bench.running()
    bench.run(30)
    assert bench.running()
    assert bench.alarm("probe_lost").severity == "critical"
    assert len(bench.samples()) == 1
    assert "do" not in bench.status().ponds[0].values
    bench.set_do(6.0)
    bench.run(2 * MINUTE)
    assert not bench.alarm("probe_lost")


def test_a_bus_that_says_nothing_at_all_counts_as_lost():
    bench = Bench()
    bench.water.clear()
    bench.run(2 * MINUTE)
    assert bench.running()


@pytest.mark.parametrize("poll_seconds", [1, 30, 300])
def test_a_frozen_probe_is_unknown_within_half_an_hour_and_stays_so_over_a_restart(poll_seconds):
    bench = Bench(farm={"poll_seconds": poll_seconds})
    bench.frozen.add(("north", "p1"))
    bench.run(30 * MINUTE)
    assert bench.running()
    bench.restart()
    assert condition(bench) == "stuck"


@pytest.mark.parametrize("do", [0.0, 20])
def test_true_anoxia_and_the_probes_ceiling_are_not_stuck(do):
    bench = Bench()
    bench.frozen.add(("north", "p1"))
    for minute in range(120):
        bench.set_do(do, temp=28 + minute / 100)
        bench.run(MINUTE)
    assert condition(bench) == "good"
    assert bench.samples()[-1].values["do"] == do


def test_a_stuck_low_reading_is_still_acted_on():
    bench = Bench()
    bench.set_do(0.0)
    bench.frozen.add(("north", "p1"))
    bench.run(90 * MINUTE)
    assert condition(bench) == "stuck"
    assert bench.alarm("low_do").severity == "critical"
    assert bench.running()


def test_a_sudden_crash_is_believed_at_once():
    bench = Bench()
    bench.set_do(0.4)
    bench.run(30)
    assert bench.running()
    assert bench.samples()[-1].values["do"] == pytest.approx(0.4, abs=0.01)


@pytest.mark.parametrize("do", [-1.0, 655.35, float("nan")])
def test_an_impossible_value_is_never_a_number(do):
    bench = Bench()
    bench.set_do(do)
    bench.run(3 * MINUTE)
    assert bench.running()
    assert [sample.values["do"] for sample in bench.samples()] == [6.0]
    assert bench.alarm("probe_suspect").severity == "critical"


def test_a_probe_lifted_into_the_air_stops_nothing_and_is_believed_again_in_the_water():
    bench = Bench()
    bench.set_do(3.0)
    bench.run(30 * MINUTE)
    for do, temp in [(5.0, 27.5), (7.0, 26.5), (8.0, 26.0)]:
        bench.set_do(do, temp=temp)
        bench.run(30)
    bench.run(4 * 3600)
    assert (condition(bench), bench.running()) == ("in_air", ["a1"])
    bench.set_do(5.5)
    bench.run(MINUTE)
    assert condition(bench) == "good"


def test_a_fast_morning_rise_through_saturation_is_not_air():
    bench = Bench()
    bench.set_do(4.0)
    bench.run(MINUTE)
    bench.ramp(16.0, 2 * 3600)
    assert not bench.told("warning", "critical")
    assert not bench.relays["north", "a1"].starts


@pytest.mark.parametrize(("last_night", "expected"), [(6.5, "good"), (4.5, "in_air")])
def test_clear_water_may_sit_at_saturation_for_hours_but_a_rich_pond_may_not(last_night, expected):
    bench = Bench()
    bench.set_do(last_night)
    bench.ramp(7.8, 3600)
    bench.run(4 * 3600)
    assert condition(bench) == expected


def test_with_two_probes_the_lower_rules_and_either_is_enough():
    bench = Bench(pond(probes=("do", "do")))
    bench.set_do(None, probe="p1")
    bench.run(5 * MINUTE)
    assert not bench.running()
    assert bench.alarm("probe_lost").severity == "warning"
    bench.set_do(6.0, probe="p1")
    bench.set_do(3.0, probe="p2")
    bench.run(MINUTE)
    assert bench.running()
    assert bench.samples()[-1].values["do"] == pytest.approx(3, abs=0.01)


def test_each_round_of_polls_is_one_sample_even_as_a_probe_comes_and_goes():
    bench = Bench(pond(probes=("do", "ph")))
    bench.water["north", "p2"] = None
    bench.run(5 * MINUTE)
    bench.water["north", "p2"] = {"ph": 8.0, "temp": 28.0}
    bench.run(5 * MINUTE)
    assert len(bench.samples()) == 21
    assert ["ph" in sample.values for sample in bench.samples()] == [True] + [False] * 11 + [True] * 9


def test_a_handheld_check_that_is_lower_is_acted_on_and_a_higher_one_is_not():
    bench = Bench()
    assert "reads high" in bench.send(Record(pond="north", do=3.0)).message.render()
    bench.run(6 * MINUTE)
    assert bench.running()
    assert bench.alarm("probe_suspect")
    bench.set_do(2.0)
    bench.run(MINUTE)
    assert "reads low" in bench.send(Record(pond="north", do=7.0)).message.render()
    bench.run(40 * MINUTE)
    assert bench.running()


def test_a_probe_is_due_for_cleaning_after_a_week():
    bench = Bench()
    bench.wall_offset += 8 * 86400
    bench.send(Reading("north", "p1", {"do": 6.1, "temp": 28}, bench.time))
    assert bench.alarm("probe_due").severity == "notice"
    bench.send(Record(pond="north", cleaned=True))
    assert not bench.alarm("probe_due")


def test_a_probe_pegged_at_its_ceiling_is_stuck_once_the_water_cools():
    bench = Bench()
    bench.frozen.add(("north", "p1"))
    for minute in range(240):
        bench.set_do(20, temp=30 - minute / 120)
        bench.run(MINUTE)
    assert (condition(bench), bench.running()) == ("stuck", ["a1"])


@pytest.mark.parametrize("in_air", [7.3, 8.0])
def test_a_slow_probe_lifted_from_middling_water_is_caught_within_minutes(in_air):
    bench = Bench()
    bench.set_do(5.6)
    bench.restart()
    bench.run(30 * MINUTE)
    for poll in range(1, 11):
        bench.set_do(in_air - (in_air - 5.6) * 0.6**poll, temp=28 - 0.05 * poll)
        bench.run(30)
    assert condition(bench) == "in_air"


def test_losing_the_lower_of_two_probes_stops_no_aerator():
    bench = Bench(pond(probes=("do", "do")))
    bench.set_do(2.0, probe="p1")
    bench.run(30 * MINUTE)
    bench.set_do(None, probe="p1")
    bench.run(3 * 3600)
    assert bench.running()
    assert bench.alarm("low_do")
    assert bench.alarm("probe_lost").severity == "critical"


def test_a_low_handheld_value_counts_while_the_probe_is_being_cleaned():
    bench = Bench()
    bench.send(SetMode(pond="north", mode="cleaning"), Record(pond="north", do=0.8))
    bench.run(MINUTE)
    assert bench.running()
    assert bench.alarm("low_do").severity == "critical"


def test_an_afternoons_gap_to_the_handheld_is_scaled_for_the_night():
    bench = Bench()
    bench.set_do(14.0)
    bench.run(MINUTE)
    bench.send(Record(pond="north", do=11.5))
    bench.ramp(3.9, 8 * 3600)
    bench.restart()
    bench.run(30 * MINUTE)
    assert bench.running()
    assert not bench.alarm("low_do")


def test_water_that_was_taken_for_air_is_believed_again_once_it_moves():
    bench = Bench()
    bench.set_do(4.5)
    bench.ramp(7.8, 3600)
    bench.run(4 * 3600)
    assert condition(bench) == "in_air"
    bench.ramp(7.0, 3600)
    assert condition(bench) == "good"
