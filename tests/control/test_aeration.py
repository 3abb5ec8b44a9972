from itertools import pairwise

import msgspec
import pytest

from gateway.config.schema import Config
from gateway.control.aeration.policy import lease_seconds
from gateway.core.actions import Switch
from gateway.core.alarms import AlarmKind
from gateway.core.commands import Override, Repair, SetMode
from gateway.core.events import Health, MainsReport, Shutdown
from tests.control.bench import Bench, pond

MINUTE = 60


def switches(bench):
    return [(time, action) for time, action in bench.actions if isinstance(action, Switch)]


def test_off_is_a_lease_that_is_renewed_and_differs_by_motor():
    bench = Bench(pond(aerators=2))
    bench.run(20 * MINUTE)
    assert {(s.aerator, s.off_seconds) for _, s in switches(bench)} == {("a1", 300), ("a2", 315)}
    assert max(b - a for a, b in pairwise(time for time, s in switches(bench) if s.aerator == "a1")) <= MINUTE
    assert not any(relay.starts for relay in bench.relays.values())


def test_stages_come_in_as_oxygen_falls_and_leave_with_hysteresis():
    bench = Bench(pond(aerators=2))
    for do, expected in [(3.6, 0), (3.4, 1), (2.9, 2)]:
        bench.set_do(do)
        bench.run(MINUTE)
        assert len(bench.turning()) == expected
    for do, expected in [(3.9, 2), (4.2, 1), (4.6, 0)]:
        bench.set_do(do)
        bench.run(30 * MINUTE)
        assert len(bench.turning()) == expected


def test_one_high_reading_stops_nothing():
    bench = Bench()
    bench.set_do(3.0)
    bench.run(60 * MINUTE)
    bench.set_do(11.0)
    bench.run(30)
    bench.set_do(3.0)
    bench.run(30)
    assert bench.relays["north", "a1"].starts == [30]
    assert bench.turning()


def test_shortest_run_and_rest_hold_but_critical_oxygen_cuts_the_rest():
    bench = Bench()
    bench.set_do(3.0)
    bench.run(30)
    bench.set_do(5.0)
    bench.run(19 * MINUTE)
    assert bench.turning()
    bench.run(MINUTE)
    assert not bench.turning()
    bench.set_do(3.0)
    bench.run(2 * MINUTE)
    assert not bench.turning()
    bench.set_do(1.0)
    bench.run(30)
    assert bench.turning()


def test_the_lead_aerator_rotates():
    bench, leads = Bench(pond(aerators=2)), []
    for _ in range(3):
        bench.set_do(3.4)
        bench.run(MINUTE)
        leads += bench.turning()
        bench.set_do(5.0)
        bench.run(40 * MINUTE)
    assert leads == ["a1", "a2", "a1"]


def test_starts_are_staggered_with_the_worst_pond_first():
    bench = Bench(pond("a"), pond("b"), pond("c"), pond("d"))
    for name, do in {"a": 3.4, "b": 3.2, "c": 1.0, "d": 2.0}.items():
        bench.set_do(do, name)
    bench.run(2 * MINUTE)
    starts = sorted((relay.starts[0], name) for (name, _), relay in bench.relays.items())
    assert starts == [(30, "a"), (45, "c"), (60, "d"), (75, "b")], "the first to be read starts at once"


def test_a_schedule_runs_over_midnight():
    bench = Bench(pond(aerator={"schedule": ["23:00-01:00"]}))
    seen = []
    for hours, do in ((4.9, 9), (0.2, 9.1), (1.8, 11), (0.2, 11.1)):
        bench.ramp(do, 3600 * hours)
        seen.append(bool(bench.turning()))
    assert seen == [False, True, True, False]


def test_a_relay_without_a_verified_timer_is_kept_on_unless_opted_in():
    for opted_in in (False, True):
        bench = Bench(pond(aerator={"allow_off_without_timer": opted_in}))
        bench.relays["north", "a1"].verified = False
        bench.run(5 * MINUTE)
        assert bool(bench.turning()) == bool(bench.alarm("relay_unsafe")) == (not opted_in)


def test_a_motor_that_draws_no_power_raises_an_alarm_and_starts_the_next():
    bench = Bench(pond(aerators=2))
    bench.relays["north", "a1"].watts, bench.relays["north", "a2"].watts = 0, 1500
    bench.set_do(3.4)
    bench.run(70)
    assert bench.turning() == ["a1", "a2"]
    assert bench.alarm("aerator_failed").severity == "critical"
    bench.run(30)
    assert bench.samples()[-1].values["aeration"] == 0.5


def test_an_off_that_we_did_not_order_is_undone_and_alarmed():
    bench = Bench()
    bench.set_do(3.0)
    bench.run(5 * MINUTE)
    bench.relays["north", "a1"].on = False
    bench.send(bench.report("north", "a1"))
    assert bench.turning()
    assert bench.alarm("aerator_switched_off").severity == "critical"


def test_off_by_hand_expires():
    bench = Bench()
    bench.set_do(3.0)
    bench.run(MINUTE)
    assert "isolator" in bench.send(Override(pond="north", state="off", minutes=30)).message.render()
    bench.run(29 * MINUTE)
    assert not bench.turning()
    bench.run(2 * MINUTE)
    assert bench.turning()


@pytest.mark.parametrize("do", [1.0, None])
def test_critical_or_unknown_oxygen_overrides_off_by_hand(do):
    bench = Bench()
    bench.send(Override(pond="north", state="off", minutes=120))
    bench.set_do(do)
    bench.run(90)
    assert bench.turning()
    assert not bench.send(Override(pond="north", state="off")).accepted


def test_a_restart_forgets_off_but_not_on_cleaning_and_empty():
    bench = Bench(pond("a"), pond("b"), pond("c"), pond("d"))
    bench.send(Override(pond="a", state="off"), Override(pond="b", state="on"))
    bench.send(SetMode(pond="c", mode="cleaning"), SetMode(pond="d", mode="empty", confirm="d"))
    bench.restart()
    found = {each.name: (each.mode, each.aerators[0].override) for each in bench.status().ponds}
    assert found == {"a": ("normal", None), "b": ("normal", "on"), "c": ("cleaning", None), "d": ("empty", None)}


def test_a_restart_does_not_stop_an_aerator_short_of_its_stop_level():
    bench = Bench()
    bench.set_do(3.0)
    bench.run(60 * MINUTE)
    bench.set_do(4.0)
    bench.restart()
    bench.run(30 * MINUTE)
    assert bench.turning()


def test_cleaning_holds_the_aerators_and_expires():
    bench = Bench()
    bench.set_do(3.0)
    bench.run(30 * MINUTE)
    bench.send(SetMode(pond="north", mode="cleaning"))
    bench.set_do(7.8, temp=24)
    bench.run(29 * MINUTE)
    assert bench.turning()
    assert not bench.told("warning", "critical")
    assert bench.samples()[-1].values["do"] < 3.1
    bench.run(5 * MINUTE)
    assert "out of the water" in bench.alarm("probe_suspect").message.render()


def test_an_empty_pond_rests_until_it_shows_a_living_cycle():
    bench = Bench()
    assert not bench.send(SetMode(pond="north", mode="empty")).accepted
    assert bench.send(SetMode(pond="north", mode="empty", confirm="north")).accepted
    bench.ramp(3.0, 3600)
    assert not bench.turning()
    assert not bench.told("warning", "critical")
    bench.ramp(6.0, 3600)
    assert bench.alarm("empty_pond_alive").severity == "critical"


def test_a_forecast_starts_aerators_only_below_ninety_percent_saturation():
    bench = Bench(pond(aerators=2))
    bench.ramp(7.3, 1800)
    bench.forecast(off=[5, 3, 1], on=[6, 4, 1.2])
    bench.run(MINUTE)
    assert not bench.turning()
    bench.set_do(6.8)
    bench.run(MINUTE)
    assert len(bench.turning()) == 2


def test_a_reassuring_forecast_stops_nothing():
    bench = Bench()
    bench.set_do(2.0)
    bench.forecast(off=[9])
    bench.run(40 * MINUTE)
    assert bench.turning()
    assert bench.alarm("low_do")


def test_the_generator_serves_the_worst_ponds_within_its_budget():
    ponds = [pond(name, aerators=2, aerator={"kw": 2}) for name in "abc"]
    bench = Bench(*ponds, farm={"generator_kw": 5}, mains={"topic": "mains"})
    for name, do in {"a": 2.8, "b": 1.2, "c": 2.0}.items():
        bench.set_do(do, name)
    bench.run(30 * MINUTE)
    bench.send(MainsReport(False))
    bench.run(MINUTE)
    assert [len(bench.turning(name)) for name in "abc"] == [0, 2, 0]
    message = bench.alarm("power_cut", None).message.render()
    assert message.index("b (") < message.index("c (") < message.index("a (")
    bench.send(MainsReport(True))
    bench.run(8 * MINUTE)
    assert all(relay.on for relay in bench.relays.values())


def test_relays_that_come_back_together_start_one_after_another():
    bench = Bench(pond("a"), pond("b"), pond("c"))
    for name in "abc":
        bench.set_do(2.0, name)
    bench.run(10 * MINUTE)
    for key, relay in bench.relays.items():
        relay.reachable, relay.on, relay.starts = False, False, []
        bench.send(bench.report(*key))
    bench.run(10 * MINUTE + 1)
    assert {alarm.kind for alarm in bench.told("critical")} == {"relays_lost"}
    for key, relay in bench.relays.items():
        relay.reachable = True
        bench.send(bench.report(*key))
    bench.run(MINUTE)
    starts = sorted(relay.starts[0] for relay in bench.relays.values())
    assert [b - a for a, b in pairwise(starts)] == [15, 15]


def test_a_shutdown_starts_one_aerator_and_shortens_the_other_leases():
    bench = Bench(pond(aerators=3))
    bench.actions.clear()
    bench.send(Shutdown())
    assert [switch.off_seconds for _, switch in switches(bench)] == [None, 15, 30]


def test_an_aerator_started_at_its_button_gets_a_whole_run():
    bench = Bench()
    bench.run(5 * MINUTE)
    bench.relays["north", "a1"].on = True
    bench.send(bench.report("north", "a1"))
    bench.run(19 * MINUTE)
    assert bench.turning()
    bench.run(2 * MINUTE)
    assert not bench.turning()


def test_a_mains_input_that_falls_silent_lifts_the_generators_budget():
    bench = Bench(pond(aerators=2, aerator={"kw": 2}), farm={"generator_kw": 2}, mains={"topic": "mains"})
    bench.set_do(1.0)
    bench.send(MainsReport(False))
    bench.run(5 * MINUTE)
    assert len(bench.turning()) == 1
    bench.send(Health(AlarmKind.MAINS, "silent"))
    bench.run(MINUTE)
    assert len(bench.turning()) == 2


@pytest.mark.parametrize(("ponds", "aerators"), [(1, 1), (3, 2), (10, 4), (100, 4), (2, 40)])
def test_leases_end_in_time_on_a_farm_of_any_size(ponds, aerators):
    tables = {"farm": {"name": "farm", "timezone": "UTC"}, "pond": [pond(f"p{n}", aerators) for n in range(ponds)]}
    leases = lease_seconds(msgspec.convert(tables, Config))
    assert 300 <= min(leases.values()) <= max(leases.values()) <= 900
    assert max(leases[f"p{n}", "a1"] for n in range(ponds)) <= 420
    assert len(set(leases.values())) == len(leases)


def test_an_empty_pond_that_only_falls_is_alarmed():
    bench = Bench()
    bench.set_do(7.0)
    bench.send(SetMode(pond="north", mode="empty", confirm="north"))
    bench.ramp(2.4, 5 * 3600)
    assert bench.alarm("empty_pond_alive").wakes_someone


def test_cleaning_says_that_an_aerator_will_start_before_it_does():
    bench = Bench()
    bench.ramp(3.8, 3600)
    assert bench.status().ponds[0].cleaning_starts_aerator
    assert "about to start" in bench.send(SetMode(pond="north", mode="cleaning")).message.render()
    bench.run(45)
    assert not bench.turning()
    bench.run(45)
    assert bench.turning()


def test_aerating_by_hand_does_not_report_success_on_a_dead_relay():
    bench = Bench(pond(aerators=2), pond("south"))
    bench.relays["north", "a1"].reachable = False
    bench.run(2 * MINUTE)
    reply = bench.send(Override(pond="north", aerator="a1", state="on"))
    assert not reply.accepted and "north/a1 (no answer)" in reply.message.render()
    reply = bench.send(Override(pond=None, state="on"))
    assert reply.accepted and "north/a1 (no answer)" in reply.message.render()
    bench.run(MINUTE)
    assert bench.turning() == ["a2"] and bench.turning("south")


def test_an_aerator_under_repair_is_not_started_counted_on_or_alarmed():
    bench = Bench(pond(aerators=2))
    assert not bench.send(Repair(pond="north", aerator="a1", source="mqtt")).accepted
    assert "isolator" in bench.send(Repair(pond="north", aerator="a1")).message.render()
    bench.relays["north", "a1"].reachable = False
    bench.restart(down=30, reboot=True)
    bench.set_do(3.4)
    bench.run(10 * MINUTE)
    assert not any(switch.on for _, switch in switches(bench) if switch.aerator == "a1")
    bench.relays["north", "a1"].reachable = True
    bench.set_do(1.0)
    bench.send(bench.report("north", "a1"), Override(pond="north", state="on"))
    bench.run(10 * MINUTE)
    bench.send(Shutdown())
    assert bench.turning() == ["a2"]
    assert {alarm.kind for alarm in bench.told("warning", "critical")} == {"low_do"}
    bench.send(Repair(pond="north", aerator="a1", under_repair=False))
    bench.run(2 * MINUTE)
    assert bench.turning() == ["a1", "a2"]


def test_a_slow_probe_is_acted_on_ahead_of_its_next_reading_and_at_its_first_critical_one():
    bench = Bench(intervals={"p1": 1200})
    bench.ramp(3.9, 4800)
    assert bench.turning()
    bench.set_do(1.2)
    bench.run(1200 + MINUTE)
    assert bench.alarm("low_do").severity == "critical"
    assert not bench.alarm("probe_lost")


@pytest.mark.parametrize(
    ("do", "sensor", "condition", "severity"),
    [(3.0, {"turning": False}, "no_power", "critical"), (6.0, {"turning": True}, "turns_when_off", "warning")],
)
def test_a_sensor_shows_an_aerator_that_stands_still_or_is_wired_the_wrong_way(do, sensor, condition, severity):
    bench = Bench()
    bench.relays["north", "a1"].more = sensor
    bench.set_do(do)
    bench.run(5 * MINUTE)
    assert bench.status().ponds[0].aerators[0].fault == condition
    assert bench.alarm("aerator_failed").severity == severity


@pytest.mark.parametrize(("cause", "kinds"), [("rebooted", set()), ("tripped", {"aerator_failed"})])
def test_a_relay_that_restarts_or_trips_was_not_switched_off_by_somebody(cause, kinds):
    bench = Bench()
    bench.set_do(3.0)
    bench.run(5 * MINUTE)
    relay = bench.relays["north", "a1"]
    relay.on, relay.more = False, {cause: True}
    bench.send(bench.report("north", "a1"))
    bench.run(MINUTE)
    assert {alarm.kind for alarm in bench.told("warning", "critical")} == kinds


def test_an_aerator_that_the_generator_does_not_feed_takes_none_of_its_power():
    north = pond(aerators=2, aerator={"kw": 2})
    north["aerator"][0]["on_generator"] = False
    bench = Bench(north, farm={"generator_kw": 2}, mains={"topic": "mains"})
    bench.send(MainsReport(False))
    bench.set_do(3.4)
    bench.run(2 * MINUTE)
    assert bench.turning() == ["a2"]


def test_a_tap_on_the_page_does_not_cut_a_longer_run_short():
    bench = Bench()
    bench.send(Override(pond="north", state="on", minutes=360))
    assert bench.send(Override(pond="north", state="on", source="web")).message.render() == "On until 00:00."


def test_an_aerator_that_stops_when_it_is_started_is_named_as_inverted_at_once():
    bench = Bench()
    relay = bench.relays["north", "a1"]
    report = bench.report
    bench.report = lambda *key: msgspec.structs.replace(report(*key), turning=not relay.on)
    bench.send(bench.report("north", "a1"))
    bench.set_do(3.0)
    bench.run(MINUTE)
    assert "its wiring or its sensor is inverted" in bench.alarm("aerator_failed").message.render()
    assert bench.alarm("aerator_failed").severity == "critical"
    bench.report = lambda *key: msgspec.structs.replace(report(*key), turning=relay.on)
    bench.run(15 * MINUTE)
    assert not bench.alarm("aerator_failed")


def test_a_run_of_every_pond_does_not_shorten_a_longer_one():
    bench = Bench(pond("a"), pond("b"))
    bench.send(Override(pond="a", state="on", minutes=180))
    bench.send(Override(pond=None, state="on", minutes=60))
    bench.run(120 * MINUTE)
    assert (bench.turning("a"), bench.turning("b")) == (["a1"], [])


def test_a_cleaning_starts_no_spare_for_a_failed_aerator_that_is_already_covered():
    bench = Bench(pond(aerators=3))
    bench.relays["north", "a1"].watts = 0
    bench.ramp(3.45, 3600)
    bench.run(120)
    bench.ramp(3.9, 1800)
    before = bench.turning()
    bench.send(SetMode(pond="north", mode="cleaning"))
    bench.run(300)
    assert bench.turning() == before == ["a1", "a2"]


def test_a_cleaning_in_rich_water_makes_no_known_fault_critical():
    bench = Bench(pond(aerators=2), do=8.0)
    bench.run(60)
    bench.relays["north", "a1"].reachable = False
    bench.run(900)
    bench.send(SetMode(pond="north", mode="cleaning"))
    bench.run(300)
    assert bench.alarm("aerator_failed").severity == "warning" and "a2" not in bench.turning()


@pytest.mark.parametrize(("source", "runs_on"), [("mqtt", True), ("web", True), ("cli", False)])
def test_only_a_typed_command_shortens_a_run(source, runs_on):
    bench = Bench()
    bench.send(Override(pond="north", state="on", minutes=720))
    bench.send(Override(pond="north", state="on", minutes=1, source=source))
    bench.run(3600)
    assert bool(bench.turning()) == runs_on


def test_nothing_is_said_to_be_told_to_run_when_all_is_under_repair():
    bench = Bench()
    bench.send(Repair(pond="north", aerator="a1"))
    bench.set_do(None)
    bench.run(600)
    assert "measure it by hand" in bench.alarm("probe_lost").message.render()
