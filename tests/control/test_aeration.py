from itertools import pairwise

import pytest

from gateway.core.actions import Switch
from gateway.core.alarms import AlarmKind
from gateway.core.commands import Override, SetMode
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
        assert len(bench.running()) == expected
    for do, expected in [(3.9, 2), (4.2, 1), (4.6, 0)]:
        bench.set_do(do)
        bench.run(30 * MINUTE)
        assert len(bench.running()) == expected


def test_one_high_reading_stops_nothing():
    bench = Bench()
    bench.set_do(3.0)
    bench.run(60 * MINUTE)
    bench.set_do(11.0)
    bench.run(30)
    bench.set_do(3.0)
    bench.run(30)
    assert bench.relays["north", "a1"].starts == [30]
    assert bench.running()


def test_shortest_run_and_rest_hold_but_critical_oxygen_cuts_the_rest():
    bench = Bench()
    bench.set_do(3.0)
    bench.run(30)
    bench.set_do(5.0)
    bench.run(19 * MINUTE)
    assert bench.running()
    bench.run(MINUTE)
    assert not bench.running()
    bench.set_do(3.0)
    bench.run(2 * MINUTE)
    assert not bench.running()
    bench.set_do(1.0)
    bench.run(30)
    assert bench.running()


def test_the_lead_aerator_rotates():
    bench, leads = Bench(pond(aerators=2)), []
    for _ in range(3):
        bench.set_do(3.4)
        bench.run(MINUTE)
        leads += bench.running()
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
    for hours in (4.9, 0.2, 1.8, 0.2):
        bench.run(3600 * hours)
        seen.append(bool(bench.running()))
    assert seen == [False, True, True, False]


def test_a_relay_without_a_verified_timer_is_kept_on_unless_opted_in():
    for opted_in in (False, True):
        bench = Bench(pond(aerator={"allow_off_without_timer": opted_in}))
        bench.relays["north", "a1"].verified = False
        bench.run(5 * MINUTE)
        assert bool(bench.running()) == bool(bench.alarm("relay_unsafe")) == (not opted_in)


def test_a_motor_that_draws_no_power_raises_an_alarm_and_starts_the_next():
    bench = Bench(pond(aerators=2))
    bench.relays["north", "a1"].watts, bench.relays["north", "a2"].watts = 0, 1500
    bench.set_do(3.4)
    bench.run(70)
    assert bench.running() == ["a1", "a2"]
    assert bench.alarm("aerator_failed").severity == "critical"
    bench.run(30)
    assert bench.samples()[-1].values["aeration"] == 0.5


def test_an_off_that_we_did_not_order_is_undone_and_alarmed():
    bench = Bench()
    bench.set_do(3.0)
    bench.run(5 * MINUTE)
    bench.relays["north", "a1"].on = False
    bench.send(bench.report("north", "a1"))
    assert bench.running()
    assert bench.alarm("aerator_switched_off").severity == "critical"


def test_off_by_hand_expires():
    bench = Bench()
    bench.set_do(3.0)
    bench.run(MINUTE)
    assert "isolator" in bench.send(Override(pond="north", state="off", minutes=30)).message.render()
    bench.run(29 * MINUTE)
    assert not bench.running()
    bench.run(2 * MINUTE)
    assert bench.running()


@pytest.mark.parametrize("do", [1.0, None])
def test_critical_or_unknown_oxygen_overrides_off_by_hand(do):
    bench = Bench()
    bench.send(Override(pond="north", state="off", minutes=120))
    bench.set_do(do)
    bench.run(90)
    assert bench.running()
    assert not bench.send(Override(pond="north", state="off")).accepted


def test_a_restart_forgets_off_and_cleaning_but_not_on_and_empty():
    bench = Bench(pond("a"), pond("b"), pond("c"), pond("d"))
    bench.send(Override(pond="a", state="off"), Override(pond="b", state="on"))
    bench.send(SetMode(pond="c", mode="cleaning"), SetMode(pond="d", mode="empty", confirm="d"))
    bench.restart()
    found = {each.name: (each.mode, each.aerators[0].override) for each in bench.status().ponds}
    assert found == {"a": ("normal", None), "b": ("normal", "on"), "c": ("normal", None), "d": ("empty", None)}


def test_a_restart_does_not_stop_an_aerator_short_of_its_stop_level():
    bench = Bench()
    bench.set_do(3.0)
    bench.run(60 * MINUTE)
    bench.set_do(4.0)
    bench.restart()
    bench.run(30 * MINUTE)
    assert bench.running()


def test_cleaning_holds_the_aerators_and_expires():
    bench = Bench()
    bench.set_do(3.0)
    bench.run(30 * MINUTE)
    bench.send(SetMode(pond="north", mode="cleaning"))
    bench.set_do(7.8, temp=24)
    bench.run(29 * MINUTE)
    assert bench.running()
    assert not bench.told("warning", "critical")
    assert bench.samples()[-1].values["do"] < 3.1
    bench.run(5 * MINUTE)
    assert "out of the water" in bench.alarm("probe_suspect").message.render()


def test_an_empty_pond_rests_until_it_shows_a_living_cycle():
    bench = Bench()
    assert not bench.send(SetMode(pond="north", mode="empty")).accepted
    assert bench.send(SetMode(pond="north", mode="empty", confirm="north")).accepted
    bench.ramp(1.0, 3600)
    assert not bench.running()
    assert not bench.told("warning", "critical")
    bench.ramp(6.0, 3600)
    assert bench.alarm("empty_pond_alive").severity == "critical"


def test_a_forecast_starts_aerators_only_below_ninety_percent_saturation():
    bench = Bench(pond(aerators=2))
    bench.ramp(7.3, 1800)
    bench.forecast(off=[5, 3, 1], on=[6, 4, 1.2])
    bench.run(MINUTE)
    assert not bench.running()
    bench.set_do(6.8)
    bench.run(MINUTE)
    assert len(bench.running()) == 2


def test_a_reassuring_forecast_stops_nothing():
    bench = Bench()
    bench.set_do(2.0)
    bench.forecast(off=[9])
    bench.run(40 * MINUTE)
    assert bench.running()
    assert bench.alarm("low_do")


def test_the_generator_serves_the_worst_ponds_within_its_budget():
    ponds = [pond(name, aerators=2, aerator={"kw": 2}) for name in "abc"]
    bench = Bench(*ponds, farm={"generator_kw": 5}, mains={"topic": "mains"})
    for name, do in {"a": 2.8, "b": 1.2, "c": 2.0}.items():
        bench.set_do(do, name)
    bench.run(30 * MINUTE)
    bench.send(MainsReport(False))
    bench.run(MINUTE)
    assert [len(bench.running(name)) for name in "abc"] == [0, 2, 0]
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
    assert bench.running()
    bench.run(2 * MINUTE)
    assert not bench.running()


def test_a_mains_input_that_falls_silent_lifts_the_generators_budget():
    bench = Bench(pond(aerators=2, aerator={"kw": 2}), farm={"generator_kw": 2}, mains={"topic": "mains"})
    bench.set_do(1.0)
    bench.send(MainsReport(False))
    bench.run(5 * MINUTE)
    assert len(bench.running()) == 1
    bench.send(Health(AlarmKind.MAINS, "silent"))
    bench.run(MINUTE)
    assert len(bench.running()) == 2
