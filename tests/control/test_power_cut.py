"""A power cut on a farm whose relays keep their power, and whose sensors show which motors turn."""

import pytest

from gateway.core.alarms import AlarmKind
from gateway.core.commands import Acknowledge, Override, SetMode
from gateway.core.events import Health, MainsReport
from tests.control.bench import Bench, pond

MINUTE, HOUR = 60, 3600
MAINS = {"topic": "tele/mains/SENSOR", "every_seconds": 10}


class Sensed(Bench):
    """Ponds in need, each with two aerators of 1.5 kW."""

    def __init__(self, *names, **farm):
        self.has_supply, self.broken = True, set()
        aerator = {"kw": 1.5, "feedback": {"topic": "turns"}}
        super().__init__(*(pond(name, aerators=2, aerator=aerator) for name in names), farm=farm, mains=MAINS, do=3.1)
        self.send(MainsReport(True))
        self.run(30 * MINUTE)

    def report(self, name, aerator):
        relay = self.relays[name, aerator]
        relay.more = {"turning": relay.on and self.has_supply and (name, aerator) not in self.broken}
        return super().report(name, aerator)

    def supply(self, present):
        self.has_supply = present
        self.send(*(self.report(*key) for key in self.relays))

    def closed(self):
        return {key for key, relay in self.relays.items() if relay.on}


@pytest.mark.parametrize("sensors_first", [False, True])
def test_the_generator_s_budget_holds_before_it_is_started_and_then_passes_over_a_broken_motor(sensors_first):
    bench = Sensed("north", "south", "east", generator_kw=3.0)
    bench.supply(not sensors_first)
    bench.send(MainsReport(False))
    bench.supply(False)
    for minute in range(20):
        if minute == 10:
            bench.supply(True)
        bench.run(MINUTE)
        assert 1 <= len(bench.closed()) <= 2, "one may just be handing over to another"
    bench.broken.add(min(bench.closed()))
    bench.run(10 * MINUTE)
    assert len(bench.closed() - bench.broken) == 2


@pytest.mark.parametrize("broke_before", [False, True])
def test_a_motor_that_only_lacked_power_is_sound_when_the_mains_returns(broke_before):
    bench = Sensed("north")
    if broke_before:
        bench.broken.add(("north", "a1"))
        bench.run(10 * MINUTE)
    bench.send(MainsReport(False))
    bench.supply(False)
    bench.ramp(6.0, 3 * HOUR)
    bench.send(MainsReport(True))
    bench.supply(True)
    bench.ramp(7.0, HOUR)
    assert bool(bench.alarm("aerator_failed")) == broke_before


def test_a_relay_that_is_on_proves_nothing_once_the_mains_input_has_died_in_a_cut():
    bench = Bench(mains=MAINS, do=3.5)
    bench.send(MainsReport(False))
    bench.run(2 * MINUTE)
    bench.send(Health(AlarmKind.MAINS, "no answer"), MainsReport(None))
    bench.run(10 * MINUTE)
    assert bench.status().ponds[0].aerators[0].runs is None and not bench.state.ponds["north"].working_share


def test_a_restart_does_not_end_the_alarm_of_a_mains_input_that_is_still_silent():
    bench = Bench(mains=MAINS)
    bench.send(Health(AlarmKind.MAINS, "no answer"))
    bench.run(10 * MINUTE)
    alarm = bench.alarm("mains", None)
    bench.restart()
    bench.run(10 * MINUTE)
    assert bench.alarm("mains", None) == alarm


def test_a_pond_whose_oxygen_is_unknown_gets_the_generator_before_ponds_that_need_nothing():
    sized = {"kw": 1.5}
    ponds = pond(aerators=2, aerator=sized, port="one"), pond("south", aerator=sized, port="two")
    bench = Bench(*ponds, farm={"generator_kw": 3.0}, mains=MAINS)
    bench.set_do(None)
    bench.send(Override(pond="south", state="on"))
    bench.run(5 * MINUTE)
    bench.send(MainsReport(False))
    bench.run(MINUTE)
    assert (bench.turning(), bench.turning("south")) == (["a1", "a2"], [])


def test_a_power_cut_keeps_the_lowest_oxygen_of_any_pond_and_lists_the_ponds_by_their_time():
    bench = Bench(pond(), pond("south"), mains=MAINS, do=8.0)
    bench.send(MainsReport(False))
    for step in range(60):
        bench.set_do(8.0 - 0.004 * step)
        bench.set_do(8.0 - 0.005 * step, "south")
        bench.run(30)
    alarm = bench.alarm("power_cut", None)
    assert alarm.lowest_do == pytest.approx(7.705, abs=0.01) and "Worst first: south" in alarm.message.render()


@pytest.mark.parametrize("generator_starts", [True, False])
def test_whoever_answers_a_power_cut_at_once_has_time_to_start_the_generator(generator_starts):
    bench = Sensed("north")
    bench.send(MainsReport(False))
    while not bench.alarm("power_cut", None):
        bench.run(1)
    bench.send(Acknowledge())
    bench.supply(False)
    bench.run(2 * MINUTE)
    assert bench.alarm("power_cut", None).acknowledged
    bench.supply(generator_starts)
    bench.run(2 * MINUTE)
    assert bench.alarm("power_cut", None).acknowledged == generator_starts


def test_the_spare_gets_the_generator_when_the_only_running_motor_breaks():
    bench = Sensed("north", generator_kw=1.5)
    bench.send(MainsReport(False))
    bench.run(30 * MINUTE)
    bench.broken |= bench.closed()
    for _ in range(15):
        bench.run(MINUTE)
        assert len(bench.closed()) <= 1
    assert bench.closed() - bench.broken


def test_a_cleaning_holds_the_aerators_of_an_unknown_pond_through_a_short_cut_and_calls_if_they_fail():
    bench = Sensed("north")
    bench.ramp(6.0, HOUR)
    bench.set_do(None)
    bench.run(HOUR)
    bench.send(SetMode(pond="north", mode="cleaning"))
    for present in (False, True):
        bench.send(MainsReport(present))
        bench.supply(present)
        bench.run(MINUTE)
    bench.run(21 * MINUTE)
    assert len(bench.closed()) == 2
    bench.broken |= bench.closed()
    bench.run(5 * MINUTE)
    assert bench.alarm("aerator_failed").wakes_someone


def test_sharing_out_the_generator_calls_nobody_while_each_pond_in_need_gets_some():
    bench = Sensed("north", "south", generator_kw=3.0)
    bench.ramp(6.0, HOUR)
    bench.run(30 * MINUTE)
    bench.send(MainsReport(False))
    bench.run(5 * MINUTE)
    bench.send(Acknowledge())
    bench.ramp(2.8, HOUR)
    alarm = bench.alarm("power_cut", None)
    assert alarm.acknowledged and "Keep the generator running" in alarm.message.render()
    assert "Needed but not running: north/" in alarm.message.render()
