"""A restart or reload never makes a pond less protected, or an alarm quieter."""

import random

import msgspec
import pytest

from gateway.core.actions import Switch
from gateway.core.alarms import SEVERITY_RANK, AlarmKind
from gateway.core.commands import Acknowledge, Configure, Override, Record, Repair, SetMode, Shelve
from gateway.core.events import Health, MainsReport
from tests.control.bench import Bench, pond

MINUTE, HOUR = 60, 3600


def new_bench():
    return Bench(
        pond("a", aerators=2, probes=("do", "do"), port="one"), pond("b", port="two"), mains={"topic": "mains"}
    )


def disturb(bench, chance):
    name, probe = chance.choice(list(bench.water))
    key, path = chance.choice(list(bench.relays)), [chance.uniform(0, 9) for _ in range(12)]
    do, minutes = chance.choice([0.0, 1.2, 2.2, 3.3, 4.0, 5.5, 7.8, 12.0]), chance.uniform(1, 240)
    relay = bench.relays[key]
    chance.choices(
        [
            lambda: bench.set_do(do, name, probe),
            lambda: bench.set_do(None, name, probe),
            lambda: bench.frozen.symmetric_difference_update({(name, probe)}),
            lambda: bench.forecast(path, [value + 1 for value in path], name),
            lambda: bench.send(Override(pond=name, state="on", minutes=minutes / 4)),
            lambda: bench.send(SetMode(pond=name, mode=random.Random(do).choice(["cleaning", "empty"]), confirm=name)),
            lambda: bench.send(SetMode(pond=name, mode="normal")),
            lambda: bench.send(Acknowledge()),
            lambda: bench.send(Shelve(pond=name, kind="low_do", minutes=minutes)),
            lambda: bench.send(Record(pond=name, do=do, ammonia=do, ph=8.5)),
            lambda: bench.send(Configure(pond=name, values={"do_aerate": 4.5})),
            lambda: bench.send(Repair(pond=key[0], aerator=key[1], under_repair=do < 2)),
            lambda: bench.send(MainsReport(do > 2)),
            lambda: setattr(relay, "watts", 0 if do < 2 else 1500),
        ],
        weights=[10, 1, 1, 3, 1, 2, 3, 2, 1, 2, 1, 1, 1, 1],
    )[0]()


def shortfalls(plain, restarted):
    """A start brings one more poll, so an alarm may come a little sooner, and be acknowledged sooner."""

    def is_as_loud(alarm):
        twin = restarted.alarm(alarm.kind, alarm.pond)
        if not twin or SEVERITY_RANK[twin.severity] < SEVERITY_RANK[alarm.severity]:
            return False
        return twin.ringing or not alarm.ringing or 0 < alarm.since - twin.since <= MINUTE

    alarms = {(each.pond, each.kind) for each in plain.status().alarms if each.active and not is_as_loud(each)}
    return alarms | {name for name in "ab" if len(restarted.turning(name)) < len(plain.turning(name))}


@pytest.mark.parametrize("seed", range(20))
def test_with_a_restart_anywhere_no_aerator_runs_less_and_no_alarm_is_quieter(seed):
    plain, restarted = benches = new_bench(), new_bench()
    chances, restarts = (random.Random(seed), random.Random(seed)), random.Random(-seed)
    before = set()
    for _ in range(250):
        for bench, chance in zip(benches, chances, strict=True):
            if chance.random() < 0.3:
                disturb(bench, chance)
            bench.run(MINUTE)
        if restarts.random() < 0.1:
            restarted.restart(reboot=restarts.random() < 0.5)
            restarted.send(MainsReport(plain.state.mains))
        found = shortfalls(plain, restarted)
        assert not found & before, "to within a minute, since the two are polled at different moments"
        before = found


@pytest.mark.parametrize("down", [0, 3 * HOUR])
@pytest.mark.parametrize("swapped", [False, True])
def test_a_probe_that_is_on_the_bank_after_a_restart_is_not_believed(down, swapped):
    bench = Bench()
    bench.ramp(4.0, 2 * HOUR)
    tables = msgspec.to_builtins(bench.config)
    if swapped:
        tables["pond"][0]["probe"][0]["name"], bench.water = "new", {}
    bench.set_do(7.8, probe="new" if swapped else "p1")
    bench.restart(down=down, config=msgspec.convert(tables, type(bench.config)))
    bench.run(2 * HOUR)
    assert bench.turning()
    bench.run(2 * HOUR)
    assert "out of the water" in bench.alarm("probe_suspect").message.render()


@pytest.mark.parametrize("how", [{}, {"down": 600, "reboot": True}])
def test_the_better_of_two_probes_stops_no_aerator_after_a_restart(how):
    bench = Bench(pond(probes=("do", "do")))
    bench.set_do(5.5)
    bench.set_do(1.2, probe="p2")
    bench.run(HOUR)
    bench.set_do(None, probe="p2")
    bench.restart(**how)
    bench.actions.clear()
    bench.run(30 * MINUTE)
    assert all(action.on for _, action in bench.actions if isinstance(action, Switch))
    assert bench.alarm("low_do").severity == "critical"


def test_a_reload_during_a_cleaning_rings_nobody():
    bench = Bench()
    bench.run(10 * MINUTE)
    bench.send(SetMode(pond="north", mode="cleaning"))
    bench.set_do(8.3, temp=24)
    bench.run(5 * MINUTE)
    bench.restart()
    bench.run(20 * MINUTE)
    assert not bench.told("warning", "critical")


def test_a_snapshot_that_may_be_out_of_date_takes_no_protection_away():
    bench = Bench(pond("a"), pond("b"))
    bench.set_do(1.0, "b")
    bench.run(2 * MINUTE)
    bench.send(SetMode(pond="a", mode="empty", confirm="a"), Repair(pond="b", aerator="a1"), Acknowledge())
    bench.send(Health(AlarmKind.STORAGE, "full"))
    assert "cannot be saved" in bench.send(Configure(pond="a", values={"do_aerate": 3})).message.render()
    bench.set_do(3.2, "a")
    bench.restart(outdated=True)
    bench.run(3 * MINUTE)
    assert bench.turning("a") and bench.turning("b")
    assert bench.alarm("low_do", "b").wakes_someone


def test_limits_changed_by_hand_are_bounded_and_last_until_the_file_changes_them():
    bench = Bench()
    for values in ({"do_critical": 0.2}, {"do_warn": 4}, {"colour": 1}, {"do_warn": float("nan")}):
        assert not bench.send(Configure(pond="north", values=values)).accepted
    assert (
        "Oxygen that starts the aerators: 3.5 → 5.5 mg/L"
        in bench.send(Configure(pond="north", values={"do_aerate": 5.5, "salinity": 30})).message.render()
    )
    bench.restart(down=60, reboot=True)
    bench.run(MINUTE)
    assert bench.status().ponds[0].values["do"] == pytest.approx(5.08, abs=0.02)
    assert bench.turning()
    bench.restart(config=Bench(pond(do_aerate=4.0)).config)
    assert (bench.status().ponds[0].limits.do_aerate, bench.status().ponds[0].salinity) == (4.0, 30)


@pytest.mark.parametrize("down", [25, 10 * MINUTE])
def test_an_aerator_that_started_while_the_daemon_was_down_is_not_sent_back_to_rest(down):
    bench = Bench(do=5.0)
    bench.run(10 * MINUTE)
    bench.relays["north", "a1"].lease_ends = bench.time + 1
    bench.restart(down=down)
    bench.run(MINUTE)
    bench.set_do(2.0)
    bench.run(MINUTE)
    assert bench.turning() == ["a1"]
    assert len(bench.relays["north", "a1"].starts) == 1


@pytest.mark.parametrize("renamed", [pond(aerator={"name": "new"}), pond("south", aerator={"topic": "north1"})])
def test_a_repair_follows_its_relay_to_a_new_name(renamed):
    bench, after = Bench(do=2.0), Bench(renamed, do=2.0)
    bench.send(Repair(pond="north", aerator="a1"))
    bench.water, bench.relays = after.water, after.relays
    bench.restart(config=after.config)
    bench.run(5 * MINUTE)
    assert not bench.turning(renamed["name"])
    assert bench.status().ponds[0].aerators[0].condition == "under_repair"


def test_a_reload_does_not_ring_an_answered_power_cut_while_the_aerators_turn():
    bench = Bench(do=2.2, mains={"topic": "mains"})
    relay = bench.relays["north", "a1"]
    relay.more = {"turning": True}
    bench.send(MainsReport(False))
    bench.run(10 * MINUTE)
    bench.send(Acknowledge())
    relay.reachable = False
    bench.restart()
    bench.send(MainsReport(False))
    bench.run(5)
    relay.reachable = True
    bench.send(bench.report("north", "a1"))
    bench.run(2 * MINUTE)
    assert bench.alarm("power_cut", None).acknowledged


@pytest.mark.parametrize("down", [20, 28, 34])
def test_a_probe_is_not_lost_for_the_time_in_which_nobody_listened(down):
    bench = Bench(pond("a"), pond("b"), farm={"poll_seconds": 10})
    bench.run(10 * MINUTE)
    water, bench.water = bench.water, {}
    bench.restart(down=down)
    bench.run(16)
    bench.water = water
    bench.run(MINUTE)
    assert not bench.told("warning", "critical")


def test_the_last_oxygen_of_a_lost_pond_is_its_last_reading():
    bench = Bench(pond("a"), pond("b"))
    bench.run(10 * MINUTE)
    bench.set_do(3.1, "a")
    bench.run(30)
    bench.water = {}
    bench.run(5 * MINUTE)
    assert "a (last 3.1 mg/L)" in bench.alarm("bus_lost", None).message.render()
