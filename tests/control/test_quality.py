import math

import msgspec
import pytest

from gateway.core.commands import Configure, Record, SetMode, Strike
from tests.control.bench import Bench, pond

MINUTE, HOUR = 60, 3600


def condition(bench):
    return bench.status().ponds[0].probes[0].condition


def test_a_probe_is_lost_after_three_missed_polls_and_leaves_a_gap():
    bench = Bench()
    bench.set_do(None)
    bench.run(60)
    assert not bench.turning()
    bench.run(30)
    assert bench.turning()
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
    assert bench.turning()


def swing(bench, days=2, low=2.0, high=10.0):
    for _ in range(days):
        bench.ramp(high, 12 * HOUR)
        bench.ramp(low, 12 * HOUR)


@pytest.mark.parametrize("poll_seconds", [1, 30])
def test_a_noisy_probe_that_freezes_is_unknown_within_half_an_hour_and_stays_so_over_a_restart(poll_seconds):
    bench = Bench(farm={"poll_seconds": poll_seconds})
    bench.set_do(3.0)
    bench.run(60 * poll_seconds)
    bench.frozen.add(("north", "p1"))
    bench.run(30 * MINUTE)
    assert "do" not in bench.status().ponds[0].values
    bench.restart()
    assert (condition(bench), bench.turning()) == ("stuck", ["a1"])
    assert bench.samples()[-1].time < bench.now.wall - 200


def test_a_reading_that_stops_moving_starts_an_aerator_quietly_and_calls_later():
    bench = Bench(pond(aerators=2), farm={"poll_seconds": 120})
    swing(bench)
    bench.ramp(6.0, 6 * HOUR)
    bench.actions.clear()
    bench.run(2 * HOUR)
    assert len(bench.turning()) == 1 and not bench.told("warning", "critical")
    assert bench.status().ponds[0].headline.render() == "Checking the probe"
    bench.run(2 * HOUR)
    assert len(bench.turning()) == 2 and "stopped moving" in bench.alarm("probe_suspect").message.render()


def test_a_coarse_probe_may_stand_still_for_hours_in_a_calm_pond():
    bench = Bench(do=9.0, farm={"poll_seconds": 300})
    bench.frozen.add(("north", "p1"))
    for do in (9.0, 9.1, 9.2, 9.1, 9.0, 8.9) * 3:
        bench.set_do(do)
        bench.run(5 * HOUR)
    assert not bench.told("warning", "critical")
    assert not bench.relays["north", "a1"].starts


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
    bench.set_do(1.0)
    bench.run(30 * MINUTE)
    bench.frozen.add(("north", "p1"))
    bench.run(90 * MINUTE)
    assert "may be as low as 1.0" in bench.alarm("low_do").message.render()
    assert condition(bench) == "stuck"
    assert bench.alarm("low_do").severity == "critical"
    assert bench.turning()


def test_a_sudden_crash_is_believed_at_once():
    bench = Bench()
    bench.set_do(0.4)
    bench.run(30)
    assert bench.turning()
    assert bench.samples()[-1].values["do"] == pytest.approx(0.4, abs=0.01)


@pytest.mark.parametrize("do", [-1.0, 655.35, float("nan")])
def test_an_impossible_value_is_never_a_number(do):
    bench = Bench()
    bench.set_do(do)
    bench.run(3 * MINUTE)
    assert bench.turning()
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
    assert (condition(bench), bench.turning()) == ("in_air", ["a1"])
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


@pytest.mark.parametrize(("last_night", "expected"), [(6.7, "good"), (4.0, "in_air")])
def test_clear_water_may_sit_at_saturation_for_hours_but_a_rich_pond_may_not(last_night, expected):
    bench = Bench(do=last_night)
    bench.ramp(last_night + 0.2, 2 * HOUR)
    bench.ramp(7.8, 3600)
    bench.run(4 * 3600)
    assert condition(bench) == expected


def test_with_two_probes_the_lower_rules_and_either_is_enough():
    bench = Bench(pond(probes=("do", "do")))
    bench.set_do(None, probe="p1")
    bench.run(5 * MINUTE)
    assert not bench.turning()
    assert bench.alarm("probe_lost").severity == "warning"
    bench.set_do(6.0, probe="p1")
    bench.set_do(3.0, probe="p2")
    bench.run(MINUTE)
    assert bench.turning()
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
    assert bench.turning()
    assert bench.alarm("probe_suspect")
    bench.set_do(2.0)
    bench.run(MINUTE)
    assert "reads low" in bench.send(Record(pond="north", do=7.0)).message.render()
    bench.run(40 * MINUTE)
    assert bench.turning()


def test_a_probe_is_due_for_cleaning_after_a_week():
    bench = Bench()
    bench.restart(down=8 * 86400)
    assert bench.alarm("probe_due").severity == "notice"
    bench.send(Record(pond="north", cleaned=True))
    assert not bench.alarm("probe_due")


def test_a_probe_pegged_at_its_ceiling_is_stuck_once_the_water_cools():
    bench = Bench()
    bench.frozen.add(("north", "p1"))
    for minute in range(240):
        bench.set_do(20, temp=30 - minute / 120)
        bench.run(MINUTE)
    assert (condition(bench), bench.turning()) == ("stuck", ["a1"])


@pytest.mark.parametrize("in_air", [7.3, 8.0])
def test_a_slow_probe_lifted_from_middling_water_is_caught_within_minutes(in_air):
    bench = Bench()
    bench.set_do(5.6)
    bench.restart()
    bench.run(30 * MINUTE)
    for poll in range(1, 11):
        bench.set_do(in_air - (in_air - 5.6) * 0.6**poll, temp=28 - 0.05 * poll)
        bench.run(30)
    assert bench.turning()
    bench.run(15 * MINUTE)
    assert condition(bench) == "in_air"


def test_losing_the_lower_of_two_probes_stops_no_aerator():
    bench = Bench(pond(probes=("do", "do")))
    bench.set_do(2.0, probe="p1")
    bench.run(30 * MINUTE)
    bench.set_do(None, probe="p1")
    bench.run(3 * 3600)
    assert bench.turning()
    assert bench.alarm("low_do")
    assert bench.alarm("probe_lost").severity == "critical"


def test_a_low_handheld_value_counts_while_the_probe_is_being_cleaned():
    bench = Bench()
    bench.send(SetMode(pond="north", mode="cleaning"), Record(pond="north", do=0.8))
    bench.run(MINUTE)
    assert bench.turning()
    assert bench.alarm("low_do").severity == "critical"


def test_an_afternoons_gap_to_the_handheld_is_scaled_for_the_night():
    bench = Bench()
    bench.set_do(14.0)
    bench.run(MINUTE)
    bench.send(Record(pond="north", do=11.5))
    bench.ramp(3.9, 8 * 3600)
    bench.restart()
    bench.run(30 * MINUTE)
    assert bench.turning()
    assert not bench.alarm("low_do")


def test_water_that_was_taken_for_air_is_believed_again_once_it_moves():
    bench = Bench()
    bench.ramp(4.0, 2 * HOUR)
    bench.run(HOUR)
    bench.ramp(7.8, 3600)
    bench.run(4 * 3600)
    assert condition(bench) == "in_air"
    bench.ramp(7.0, 3600)
    assert condition(bench) == "good"


def test_a_probe_that_reads_high_is_still_caught_when_it_is_lifted():
    bench = Bench(do=2.8)
    bench.run(30 * MINUTE)
    bench.set_do(7.83 * 1.12)
    bench.run(20 * MINUTE)
    assert (condition(bench), bench.turning()) == ("in_air", ["a1"])


def refilled():
    bench = Bench(do=4.0, farm={"poll_seconds": 120})
    bench.run(30 * MINUTE)
    bench.ramp(7.8, 2 * HOUR)
    bench.run(5 * HOUR)
    assert bench.alarm("probe_suspect").severity == "critical"
    return bench


def frozen(until="stuck"):
    """The probe of a pond that swung for two days now stands at 6.0."""
    bench = Bench(farm={"poll_seconds": 120})
    bench.frozen.add(("north", "p1"))
    for step in range(2 * 144):
        bench.set_do(6.5 + 2.3 * math.sin(2 * math.pi * step / 144))
        bench.run(10 * MINUTE)
    bench.set_do(6.0)
    while condition(bench) != until:
        bench.run(10 * MINUTE)
    return bench


def test_a_person_at_the_pond_ends_a_false_in_air():
    bench = refilled()
    bench.send(Record(pond="north", source="web", in_water=True))
    bench.run(24 * HOUR)
    assert not bench.alarm("probe_suspect") and not bench.turning()


def test_one_check_that_agrees_ends_the_alarm_and_a_second_some_hours_later_counts_for_a_day():
    bench = refilled()
    for hours in (1, 24):
        bench.send(Record(pond="north", do=7.7))
        bench.run(hours * HOUR - MINUTE)
        assert not bench.alarm("probe_suspect") and condition(bench) == "good"
        bench.run(4 * HOUR)


@pytest.mark.parametrize(("vouching", "hours"), [({"do": 6.4}, 2), ({"in_water": True}, 28)])
def test_nobody_s_word_makes_a_frozen_probe_believed_for_good(vouching, hours):
    bench = frozen("doubted")
    bench.send(Record(pond="north", **vouching))
    assert condition(bench) == "good"
    bench.run(hours * HOUR)
    assert bench.turning()


@pytest.mark.parametrize("vouching", [{"do": 6.2}, {"in_water": True}])
def test_an_entry_that_is_struck_out_vouches_for_nothing(vouching):
    bench = frozen()
    bench.send(Strike(pond="north", entry=bench.send(Record(pond="north", **vouching)).entry))
    bench.run(5 * MINUTE)
    assert condition(bench) == "stuck"


def test_a_stuck_probe_is_not_believed_after_a_cleaning_until_it_moves():
    bench = frozen()
    bench.send(SetMode(pond="north", mode="cleaning"))
    bench.run(5 * MINUTE)
    bench.send(SetMode(pond="north", mode="normal"))
    bench.run(HOUR)
    assert (condition(bench), bench.turning()) == ("stuck", ["a1"])
    bench.set_do(5.2)
    bench.run(5 * MINUTE)
    assert condition(bench) == "good"


def test_the_other_probe_cannot_speak_for_a_low_one_that_has_left_the_water():
    bench = Bench(pond(probes=("do", "do"), aerators=2))
    bench.ramp(2.2, HOUR)
    bench.set_do(7.8)
    for minutes in (2, 13, 30):
        bench.run(minutes * MINUTE)
        assert len(bench.turning()) == 2 and bench.status().ponds[0].feed.hold


def test_a_handheld_check_counts_although_the_last_poll_was_missed():
    bench = Bench()
    bench.run(10 * MINUTE)
    bench.set_do(None)
    bench.run(30)
    bench.set_do(6.0)
    bench.send(Record(pond="north", do=1.0))
    bench.run(10 * MINUTE)
    assert bench.turning() and bench.alarm("low_do")


def test_a_sender_that_may_stop_nothing_cannot_have_a_lifted_probe_believed():
    bench = Bench(mqtt={"host": "localhost"})
    bench.ramp(3.2, HOUR)
    bench.send(SetMode(pond="north", mode="cleaning"))
    bench.set_do(7.8)
    bench.run(10 * MINUTE)
    assert bench.send(SetMode(pond="north", mode="normal", source="mqtt")).accepted
    bench.run(30 * MINUTE)
    assert (condition(bench), bench.turning()) == ("in_air", ["a1"])


def test_a_probe_that_is_back_in_after_a_cleaning_is_believed():
    bench = Bench(do=6.75)
    bench.run(30 * MINUTE)
    bench.send(SetMode(pond="north", mode="cleaning"))
    bench.set_do(8.4, temp=24)
    bench.run(20 * MINUTE)
    bench.send(SetMode(pond="north", mode="normal"))
    bench.run(MINUTE)
    bench.set_do(6.75)
    bench.run(50 * MINUTE)
    assert not bench.told("warning", "critical") and condition(bench) == "good"


def test_a_dead_probe_that_is_polled_seldom_does_not_look_safe():
    bench = Bench(farm={"poll_seconds": 300})
    bench.forecast(off=[6])
    bench.set_do(None)
    bench.run(8 * MINUTE)
    assert bench.status().ponds[0].headline.render() == "The reading is late"


def test_a_handheld_correction_is_shown_and_lasts_until_the_probe_is_put_right():
    bench = Bench(do=6.5, farm={"poll_seconds": 120})
    bench.send(Record(pond="north", do=3.0))
    assert bench.status().ponds[0].values["do"] == pytest.approx(3.0)
    bench.set_do(None)
    bench.run(10 * MINUTE)
    bench.send(Record(pond="north", do=3.1))
    bench.set_do(6.5)
    swing(bench, low=6.5, high=12)
    assert bench.samples()[-1].values["do"] == pytest.approx(3.0, abs=0.05)
    assert "+3.5 mg/L off" in bench.alarm("probe_suspect").message.render()
    bench.send(Record(pond="north", cleaned=True, time=bench.now.wall - 3 * 86400))
    assert bench.status().ponds[0].values["do"] < 3.1
    bench.send(Record(pond="north", calibrated=True))
    bench.run(10 * MINUTE)
    assert not bench.alarm("probe_suspect")


def test_a_reading_from_earlier_is_recorded_but_corrects_nothing():
    bench = Bench()
    assert bench.send(Record(pond="north", do=2.0, feed_kg=12, note="x", time=bench.now.wall - HOUR)).accepted
    assert bench.status().ponds[0].values["do"] == pytest.approx(6.0, abs=0.01)
    assert not bench.send(Record(pond="north", do=2.0, time=bench.now.wall + HOUR)).accepted


@pytest.mark.parametrize("hours", [2, 96])
def test_an_ammonia_test_replaces_the_one_before(hours):
    bench = Bench(farm={"poll_seconds": 300})
    bench.send(Record(pond="north", ammonia=5, ph=8.8))
    bench.ramp(9, hours * HOUR)
    assert bench.told("critical")
    bench.send(Record(pond="north", ammonia=0, ph=8.8))
    bench.run(MINUTE)
    bench.actions.clear()
    bench.ramp(6, 4 * HOUR)
    assert not bench.alarm("nh3") and not [alarm for alarm in bench.told("critical") if alarm.kind == "nh3"]


@pytest.mark.parametrize("minutes", [2, 8])
def test_a_probe_that_is_wiped_and_put_straight_back_calls_nobody(minutes):
    bench = Bench(do=6.75)
    for do, temp, spell in ((6.75, 28, 30), (8.4, 24, minutes), (6.75, 28, 50)):
        bench.set_do(do, temp=temp)
        bench.run(spell * MINUTE)
    assert not bench.told("warning", "critical")


@pytest.mark.parametrize("command", [Record(pond="north", do=3.2), Record(pond="north", in_water=True)])
def test_a_probe_that_is_lifted_just_after_a_check_is_still_noticed(command):
    bench = Bench(do=3.2)
    bench.run(30 * MINUTE)
    bench.send(command)
    bench.set_do(8.4, temp=24)
    bench.run(30 * MINUTE)
    assert (condition(bench), bench.turning()) == ("in_air", ["a1"])


@pytest.mark.parametrize("minutes_in_air", [3, 25])
def test_a_handheld_check_against_a_lifted_probe_corrects_nothing_once_it_is_back(minutes_in_air):
    bench = Bench(do=4.8)
    bench.run(30 * MINUTE)
    bench.set_do(7.8)
    bench.run(MINUTE)
    bench.send(Record(pond="north", do=2.0))
    bench.run(minutes_in_air * MINUTE)
    bench.set_do(4.8)
    bench.run(3 * MINUTE)
    assert bench.status().ponds[0].values["do"] == pytest.approx(4.8, abs=0.1)


@pytest.mark.parametrize(("corrects_itself", "do"), [(False, 3.68), (True, 3.2)])
def test_a_change_of_salinity_leaves_a_probe_that_corrects_itself_alone(corrects_itself, do):
    bench = Bench(pond(salinity=30), do=3.2)
    probe = bench.state.ponds["north"].probes["p1"]
    probe.traits = msgspec.structs.replace(probe.traits, corrects_itself=corrects_itself)
    bench.send(Configure(pond="north", values={"salinity": 5}))
    bench.run(MINUTE)
    assert bench.status().ponds[0].values["do"] == pytest.approx(do, abs=0.01)


def test_a_probe_that_is_lifted_out_of_critical_water_does_not_silence_the_siren():
    bench = Bench(siren={"relay": "tasmota", "topic": "siren"})
    bench.ramp(0.8, HOUR)
    do, silent = 0.8, 0
    for _ in range(60):
        bench.set_do(do := (do + 7.7) / 2)
        bench.run(30)
        silent += 30 * (not bench.state.siren)
    assert silent <= 2 * MINUTE


def test_a_live_probe_takes_over_as_the_lower_one_from_a_doubted_probe():
    bench = Bench(pond(probes=("do", "do")), do=5.5)
    bench.frozen.add(("north", "p1"))
    bench.set_do(4.4)
    while condition(bench) != "doubted":
        bench.set_do(6 + math.sin(bench.time / HOUR), probe="p2")
        bench.run(2 * MINUTE)
    for do in (5.0, 4.0, 3.3, 2.7, None):
        bench.set_do(do, probe="p2")
        bench.run(5 * MINUTE)
    assert bench.alarm("probe_lost").wakes_someone
