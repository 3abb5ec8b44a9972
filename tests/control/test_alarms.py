import pytest

from gateway.core.actions import Siren
from gateway.core.alarms import AlarmKind
from gateway.core.commands import Acknowledge, Record, Shelve
from gateway.core.events import Health, MainsReport
from gateway.core.forecast import Band, Curve, Skill
from tests.control.bench import Bench, pond

MINUTE = 60


def test_an_ordinary_aerated_night_wakes_nobody():
    bench = Bench()
    bench.forecast(off=[5, 4, 3, 2, 1], on=[6, 5, 4])
    assert bench.alarm("forecast_low_do").severity == "notice"
    bench.ramp(3.3, 3 * 3600)
    bench.ramp(3.1, 3 * 3600)
    assert bench.turning()
    assert not bench.told("warning", "critical")


@pytest.mark.parametrize(("aerators", "words"), [(0, "bring an aerator"), (1, "even with aerators on")])
def test_a_forecast_rings_where_aeration_is_missing_or_too_weak(aerators, words):
    bench = Bench(pond(aerators=aerators))
    bench.forecast(off=[4, 3, 2, 1], on=[5, 4, 3, 2, 1.2] if aerators else None)
    alarm = bench.alarm("forecast_low_do")
    assert alarm.severity == "critical"
    assert words in alarm.message.render()


def test_low_oxygen_has_a_delay_a_deadband_and_one_identity():
    bench = Bench(pond(aerators=0))
    bench.set_do(2.4)
    bench.run(4 * MINUTE)
    assert not bench.alarm("low_do")
    bench.run(2 * MINUTE)
    warning = bench.alarm("low_do")
    assert warning.message.render().startswith("north: oxygen is low at 2.4 mg/L (since 18:00). Stop feeding")

    bench.set_do(1.4)
    bench.run(MINUTE)
    critical = bench.alarm("low_do")
    assert (critical.id, critical.severity, critical.calls) == (warning.id, "critical", 2)
    bench.set_do(2.8)
    bench.run(30 * MINUTE)
    assert bench.alarm("low_do").severity == "warning"
    bench.set_do(3.2)
    bench.run(11 * MINUTE)
    assert not bench.alarm("low_do")


def test_missing_samples_do_not_clear_an_alarm():
    bench = Bench()
    bench.set_do(1.0)
    bench.run(2 * MINUTE)
    bench.set_do(None)
    bench.run(3600)
    assert bench.alarm("low_do").severity == "critical"


def test_an_acknowledged_alarm_calls_again_when_it_worsens_or_lasts():
    bench = Bench(siren={"relay": "tasmota", "topic": "siren"})

    def siren():
        return [action.on for _, action in bench.actions if isinstance(action, Siren)][-1]

    bench.set_do(1.4)
    bench.run(2 * MINUTE)
    assert siren()
    bench.send(Acknowledge())
    bench.run(10 * MINUTE)
    assert not siren()
    assert bench.turning()
    bench.set_do(0.8)
    bench.run(30)
    assert bench.alarm("low_do").ringing
    bench.send(Acknowledge())
    bench.run(21 * MINUTE)
    assert bench.alarm("low_do").calls == 3
    assert siren()


def test_a_shelf_ends_and_leaves_critical_live():
    bench = Bench(pond(aerators=0))
    bench.set_do(2.2)
    bench.send(Shelve(pond="north", kind="low_do", minutes=60))
    bench.run(50 * MINUTE)
    assert not bench.alarm("low_do").ringing
    bench.run(11 * MINUTE)
    assert bench.alarm("low_do").ringing
    bench.send(Shelve(pond="north", kind="low_do", minutes=60))
    bench.set_do(1.0)
    bench.run(MINUTE)
    assert bench.alarm("low_do").ringing


@pytest.mark.parametrize("jump", [0, -14 * 86400])
def test_alarms_survive_a_restart_and_a_wrong_clock_lengthens_no_shelf(jump):
    bench = Bench(pond(aerators=0, probes=("do", "ph")))
    bench.set_do(2.2)
    bench.water["north", "p2"]["ph"] = 10.0
    bench.run(40 * MINUTE)
    bench.send(Acknowledge(kind="low_do"), Shelve(pond="north", kind="ph", minutes=30))
    before = bench.alarm("low_do")
    bench.restart(wall_jump=jump)
    bench.run(20 * MINUTE)
    after = bench.alarm("low_do")
    assert (after.id, after.acknowledged) == (before.id, True)
    assert not bench.alarm("ph").ringing
    bench.run(11 * MINUTE)
    assert bench.alarm("ph").ringing


def test_a_critical_alarm_that_cleared_unseen_is_listed_until_acknowledged():
    bench = Bench()
    bench.set_do(None)
    bench.run(3 * MINUTE)
    bench.set_do(6.0)
    bench.run(30 * MINUTE)
    assert [(alarm.kind, alarm.active) for alarm in bench.status().alarms] == [("probe_lost", False)]
    bench.send(Acknowledge())
    assert not bench.status().alarms


def test_a_dead_bus_is_one_alarm_as_it_dies_and_as_it_returns():
    names = [f"pond-{n}" for n in range(12)]
    bench = Bench(*map(pond, names))
    for name in names:
        bench.set_do(None, name)
    bench.run(15 * MINUTE)
    assert all(relay.on for relay in bench.relays.values())
    for name in names:
        bench.set_do(6.0, name)
    bench.run(15 * MINUTE)
    assert [alarm.kind for alarm in bench.told("warning", "critical")] == ["bus_lost"]
    assert not bench.alarm("bus_lost", None)


def test_all_aerators_on_and_oxygen_still_falling():
    bench = Bench()
    bench.ramp(3.5, 1800)
    bench.ramp(2.0, 3600)
    assert "minutes from critical" in bench.alarm("do_falling").message.render()


@pytest.mark.parametrize(("salinity", "alarmed"), [(0, True), (15, False)])
def test_an_ion_selective_probe_alarms_only_in_fresh_water(salinity, alarmed):
    bench = Bench(pond(probes=("do", "ise"), salinity=salinity))
    bench.set_do(5.0, temp=30)
    bench.water["north", "p2"] = {"ammonium": 1.0, "ph": 9.0, "temp": 30.0}
    bench.run(30 * MINUTE)
    assert bool(bench.alarm("nh3")) == alarmed
    assert bench.samples()[-1].values.get("ammonia") == (pytest.approx(1.80, abs=0.02) if alarmed else None)


def test_a_test_kit_counts_where_there_is_no_probe():
    bench = Bench(pond(probes=("do", "ph")))
    bench.water["north", "p2"]["ph"] = 8.6
    bench.run(MINUTE)
    assert "toxic" in bench.send(Record(pond="north", ammonia=1.0)).message.render()
    bench.run(4 * 3600)
    assert bench.alarm("nh3").severity == "warning"


def test_a_test_kit_with_critical_ammonia_calls_at_once():
    bench = Bench()
    bench.run(MINUTE)
    bench.send(Record(pond="north", ammonia=4, ph=9))
    assert bench.alarm("nh3").severity == "critical"
    bench.send(Record(pond="north", ammonia=0.1, ph=7.5))
    bench.run(32 * MINUTE)
    assert not bench.alarm("nh3")


def test_of_critical_ponds_the_lowest_comes_first():
    bench = Bench(*(pond(name) for name in "abcd"), do=1.3)
    bench.set_do(0.3, "d")
    bench.run(5 * MINUTE)
    status = bench.status()
    assert [each.name for each in status.ponds] == [alarm.pond for alarm in status.alarms] == list("dabc")


def test_an_ammonia_forecast_warns_ahead():
    bench = Bench(pond(probes=("do", "ise")))
    bench.water["north", "p2"] = {"ammonium": 0.1, "ph": 8.5, "temp": 28.0}
    bench.run(5 * MINUTE)
    bench.forecast(off=[6], ammonia=Curve(*[(0.1,) * 6 + (4.0,) * 6] * 3))
    assert bench.alarm("forecast_nh3")
    assert not bench.alarm("nh3")


def test_an_estimate_can_alarm_but_stops_no_aerator():
    bench = Bench()
    bench.set_do(None)
    bench.run(30 * MINUTE)
    bench.forecast(off=[9], estimate=Band(8, 9, 10))
    bench.run(30 * MINUTE)
    assert bench.turning()
    bench.forecast(off=[9], estimate=Band(0.5, 1, 2))
    assert bench.alarm("estimated_low_do").severity == "critical"


@pytest.mark.parametrize("part", [kind for kind in AlarmKind if kind.rule.advice])
def test_every_part_of_the_gateway_has_its_alarm(part):
    bench = Bench()
    bench.send(Health(part, "the {cause}"))
    bench.run(part.rule.delay)
    assert "the {cause}" in bench.alarm(part, None).message.render()
    bench.send(Health(part, None))
    bench.run(2 * MINUTE)
    assert not bench.alarm(part, None)


@pytest.mark.parametrize("poll_seconds", [30, 60])
def test_one_bad_sample_starts_the_aerator_but_wakes_nobody(poll_seconds):
    bench = Bench(farm={"poll_seconds": poll_seconds})
    bench.set_do(0.0)
    bench.run(poll_seconds)
    bench.set_do(6.0)
    bench.run(10 * MINUTE)
    assert bench.turning()
    assert not bench.told("warning", "critical")


def test_a_second_failed_aerator_calls_again():
    bench = Bench(pond(aerators=2))
    bench.relays["north", "a1"].watts, bench.relays["north", "a2"].watts = 0, 1500
    bench.set_do(3.4)
    bench.run(5 * MINUTE)
    bench.send(Acknowledge())
    bench.relays["north", "a2"].watts = 0
    bench.run(2 * MINUTE)
    assert bench.alarm("aerator_failed").ringing


def test_a_repaired_motor_wakes_nobody_at_its_next_start():
    bench = Bench()
    relay = bench.relays["north", "a1"]
    for do, watts in [(3.4, 0), (5.0, 0), (3.4, 1500)]:
        relay.watts, bench.actions = watts, []
        bench.set_do(do)
        bench.run(2400)
    assert not bench.told("critical")
    assert not bench.alarm("aerator_failed")


def test_a_running_aerator_that_loses_its_network_wakes_somebody_only_if_that_lasts():
    bench = Bench()
    bench.set_do(3.4)
    bench.run(5 * MINUTE)
    bench.relays["north", "a1"].reachable = False
    bench.run(5 * MINUTE)
    assert not bench.told("critical")
    bench.run(10 * MINUTE)
    assert bench.alarm("aerator_failed").severity == "critical"


def test_a_generator_that_stops_calls_again():
    bench = Bench(mains={"topic": "mains"})
    bench.set_do(3.0)
    bench.send(MainsReport(False))
    bench.run(5 * MINUTE)
    bench.send(Acknowledge())
    bench.relays["north", "a1"].reachable = False
    bench.run(3 * MINUTE)
    assert bench.alarm("power_cut", None).ringing


def test_a_probe_that_parts_from_the_soft_sensor_is_reported_quietly():
    bench = Bench()
    bench.forecast(off=[6], drift=-2.0)
    bench.run(10 * MINUTE)
    alarm = bench.alarm("probe_suspect")
    assert alarm.severity == "notice"
    assert "-2.0 mg/L" in alarm.message.render()


@pytest.mark.parametrize(("mae", "is_poor"), [(0.2, False), (0.5, True)])
def test_a_small_error_is_no_poor_forecast_even_where_yesterday_is_better(mae, is_poor):
    bench = Bench(farm={"poll_seconds": 300})
    for _ in range(14):
        bench.forecast([6], skill=Skill(mae, 0.05, 200))
        bench.ramp(11.5 - bench.water["north", "p1"]["do"], 60 * MINUTE)
    assert bool(bench.alarm("forecast_poor")) == is_poor


def test_the_feed_is_held_while_an_ammonia_alarm_says_so():
    bench = Bench()
    bench.run(300)
    bench.send(Record(pond="north", ammonia=8, ph=9))
    bench.run(600)
    assert "stop feeding" in bench.alarm("nh3").message.render() and bench.status().ponds[0].feed.reason == "ammonia"


def test_a_ph_that_follows_its_ammonia_test_calls_at_once_and_the_alarm_waits_for_a_new_test():
    bench = Bench(farm={"poll_seconds": 300})
    bench.run(600)
    bench.send(Record(pond="north", ammonia=2))
    assert "toxic NH3-N" in bench.send(Record(pond="north", ph=8.9)).message.render()
    bench.run(60)
    assert bench.alarm("nh3").wakes_someone
    bench.run(30 * 3600)
    assert bench.alarm("nh3").severity == "warning" and "over a day old" in bench.alarm("nh3").message.render()
    bench.ramp(5.0, 1800)
    bench.send(Record(pond="north", ammonia=0.1, ph=7.5))
    bench.run(3600)
    assert not bench.alarm("nh3")
