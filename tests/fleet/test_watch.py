"""When the operator is called, and what a card says."""

import msgspec
import pytest

from fleet.config import Watching
from fleet.service import SNAPSHOT
from fleet.watch import Watch
from gateway.core.alarms import Alarm, AlarmKind
from gateway.core.commands import Acknowledge
from gateway.core.message import english, say
from gateway.core.status import FarmStatus
from gateway.core.time import Now
from gateway.outputs.fleet import FarmVerdict, verdict_of

MINUTE = 60
SAFE, EMPTY = FarmVerdict("safe", "Tonight looks safe"), FarmVerdict("empty", "Every pond is empty")


class Bench:
    """Each farm speaks once a minute, at its own second, unless it is `cut_off`."""

    def __init__(self, count=4):
        self.farms = [f"farm-{number}" for number in range(count)]
        self.config = Watching(name="Coast", timezone="UTC", farms=tuple(self.farms))
        self.time, self.wall_offset, self.problem = 0, 1.8e9, None
        self.says, self.ringing_since, self.cut_off, self.changes = dict.fromkeys(self.farms, SAFE), {}, set(), []
        self.watch = Watch(self.config, self.now)

    @property
    def now(self):
        return Now(self.time, self.time + self.wall_offset)

    def run(self, seconds):
        for _ in range(seconds // 5):
            self.time += 5
            for farm in self.farms[self.time // 5 % 12 :: 12]:
                if farm not in self.cut_off and not self.problem:
                    self.watch.hear(farm, self._verdict(farm), self.now)
            self.changes += [(self.time, alarm) for alarm in self.watch.step(self.now, self.problem)]

    def restart(self, down=0):
        saved = SNAPSHOT.decode(SNAPSHOT.encode(self.watch.snapshot), SNAPSHOT.version)
        self.time += down
        self.watch = Watch(self.config, self.now)
        self.watch.restore(saved)

    def calls(self):
        return [(alarm.kind, alarm.pond) for _, alarm in self.changes if alarm.ringing]

    def card(self, farm):
        return next(card for card in self.watch.cards(self.now) if card.farm == farm)

    def acknowledge(self, alarm):
        return self.watch.acknowledge(Acknowledge(id=alarm.id, calls=alarm.calls, source="web"), self.now)

    def _verdict(self, farm):
        rung = {key: self.time - since for (name, key), since in self.ringing_since.items() if name == farm}
        return crisis(rung) if rung else self.says[farm]


def crisis(ringing, answered=()):
    alarms = tuple(
        Alarm(key, key, AlarmKind.LOW_DO, "critical", 0, say(f"<{key}>"), acknowledged=key in answered)
        for key in (*ringing, *answered)
    )
    status = FarmStatus("farm", 0, "UTC", 30, "critical", say("Act now"), None, False, (), None, alarms, None)
    return msgspec.json.decode(msgspec.json.encode(verdict_of(status, ringing, english)), type=FarmVerdict)


@pytest.fixture
def bench():
    bench = Bench()
    bench.run(MINUTE)
    return bench


def test_a_silent_farm_stops_looking_safe_long_before_the_call(bench):
    bench.cut_off = {"farm-2"}
    bench.run(3 * MINUTE)
    first = bench.watch.cards(bench.now)[0]
    assert (first.farm, first.level, first.headline.render()) == ("farm-2", "unknown", "Not heard for 4 min")
    bench.run(6 * MINUTE)
    assert not bench.calls()
    bench.run(5 * MINUTE)
    assert bench.calls() == [("farm_silent", "farm-2")]
    assert "Its last word was: Tonight looks safe." in bench.watch.alarms[0].message.render()
    bench.cut_off = set()
    bench.run(MINUTE)
    assert (bench.watch.alarms, bench.changes[-1][1].active, bench.card("farm-2").level) == ((), False, "safe")


def test_nobody_is_woken_for_a_farm_that_is_not_installed_yet_or_has_no_stock():
    bench = Bench()
    bench.cut_off, bench.says["farm-1"] = {"farm-0"}, EMPTY
    bench.run(MINUTE)
    bench.cut_off.add("farm-1")
    bench.run(30 * MINUTE)
    assert [(alarm.pond, alarm.severity) for alarm in bench.watch.alarms] == [("farm-1", "warning")]
    assert bench.card("farm-0").headline.render() == "Never heard"


def test_farms_that_are_cut_off_together_are_called_for_together():
    bench = Bench(200)
    bench.run(MINUTE)
    bench.cut_off = set(bench.farms[1:])
    bench.run(15 * MINUTE)
    assert (len(bench.calls()), len({time for time, _ in bench.changes})) == (199, 1)


@pytest.mark.parametrize("problem", [None, "no connection"], ids=["its internet", "its broker"])
def test_a_break_at_the_operators_end_is_one_call_and_hides_no_dead_farm(problem):
    bench = Bench(200)
    bench.run(MINUTE)
    bench.cut_off, bench.problem = set(bench.farms), problem
    bench.run(9 * MINUTE)
    assert not bench.calls()
    assert {card.level for card in bench.watch.cards(bench.now)} == {"unknown"}
    bench.run(20 * MINUTE)
    bench.restart()
    bench.run(20 * MINUTE)
    bench.problem = None
    for back in (bench.farms[:1], bench.farms[1:100], bench.farms[100:199]):  # the bridges take minutes to return
        bench.cut_off -= set(back)
        bench.run(2 * MINUTE)
    assert (bench.calls(), bench.watch.alarms) == ([("fleet_silent", None)], ())
    bench.run(5 * MINUTE)
    assert bench.calls()[1:] == [("farm_silent", "farm-199")]


def test_a_lone_farm_is_named():
    bench = Bench(1)
    bench.run(MINUTE)
    bench.cut_off = {"farm-0"}
    bench.run(30 * MINUTE)
    bench.problem = "a restart of the broker"
    bench.run(10)
    assert bench.calls() == [("farm_silent", "farm-0")]


def test_after_a_restart_nothing_old_is_shown_as_present_and_nobody_is_called(bench):
    bench.restart(down=3 * 3600)
    assert {(card.level, card.age is None) for card in bench.watch.cards(bench.now)} == {("waiting", False)}
    bench.run(30 * MINUTE)
    assert (bench.calls(), bench.card("farm-0").level) == ([], "safe")


def test_restarts_of_the_fleet_neither_lose_nor_repeat_a_call(bench):
    bench.cut_off = {"farm-1"}
    for _ in range(6):
        bench.run(2 * MINUTE)
        bench.restart(down=5)
    assert bench.calls() == [("farm_silent", "farm-1")]
    assert bench.acknowledge(bench.watch.alarms[0])
    bench.restart(down=3600)
    bench.run(30 * MINUTE)
    assert (len(bench.calls()), bench.watch.alarms[0].acknowledged) == (1, True)


def test_an_alarm_that_the_farm_answers_in_time_is_not_the_operators(bench):
    bench.ringing_since["farm-3", "a"] = bench.time
    bench.run(14 * MINUTE)
    assert bench.watch.cards(bench.now)[0].farm == "farm-3"
    bench.ringing_since.clear()
    bench.run(30 * MINUTE)
    assert not bench.calls()


def test_the_wait_for_an_answer_goes_on_through_restarts_of_the_gateway(bench):
    for _ in range(4):
        bench.ringing_since["farm-0", "a"] = bench.time
        bench.run(4 * MINUTE)
    assert bench.calls() == [("unanswered", "farm-0")]


def test_an_alarm_that_began_while_the_fleet_was_down_is_called_for_at_once(bench):
    bench.ringing_since["farm-0", "a"] = bench.time + MINUTE
    bench.restart(down=20 * MINUTE)
    bench.run(MINUTE)
    assert bench.calls() == [("unanswered", "farm-0")]


def test_an_acknowledgement_covers_only_what_was_shown(bench):
    bench.ringing_since["farm-0", "a"] = bench.time
    bench.run(MINUTE)
    bench.ringing_since["farm-0", "its neighbour"] = bench.time
    bench.run(14 * MINUTE)
    [shown] = bench.watch.alarms
    assert bench.acknowledge(shown)
    bench.ringing_since["farm-0", "b"] = bench.time
    bench.run(16 * MINUTE)
    assert (len(bench.calls()), bench.acknowledge(shown), bench.watch.alarms[0].ringing) == (2, [], True)


@pytest.mark.parametrize("earlier", [1, 4, 30])
def test_a_further_call_begins_with_the_alarm_that_is_its_reason(bench, earlier):
    bench.ringing_since = {("farm-0", f"old {number}"): bench.time for number in range(earlier)}
    bench.run(16 * MINUTE)
    assert bench.acknowledge(bench.watch.alarms[0])
    bench.ringing_since["farm-0", "new"] = bench.time
    bench.run(16 * MINUTE)
    assert len(bench.calls()) == 2 and "min. <new> <old" in bench.changes[-1][1].message.render()
    card = bench.card("farm-0")
    assert len(card.other_alarms) + card.verdict.more_alarms == max(0, earlier - 2)
    assert card.alarms[0].message.render().endswith(f"here: {earlier - 2}.") == (earlier > 2)


def test_an_alarm_that_the_farm_answers_late_stands_until_it_is_over_and_can_call_again(bench):
    for _ in range(2):
        bench.ringing_since["farm-0", "a"] = bench.time
        bench.run(16 * MINUTE)
        bench.ringing_since.clear()
        bench.says["farm-0"] = crisis({}, answered=["a"])
        bench.run(30 * MINUTE)
        assert bench.watch.alarms[0].message.render() == "farm-0 has answered, but the alarm still stands. <a>"
    bench.says["farm-0"] = crisis({}, answered=["another"])
    bench.run(MINUTE)
    stages = [(alarm.ringing, alarm.active) for _, alarm in bench.changes]
    assert stages == [(True, True), (False, True)] * 2 + [(False, False)]


def test_a_farm_that_falls_silent_in_a_crisis_stays_critical(bench):
    bench.ringing_since["farm-1", "a"] = bench.time
    bench.run(MINUTE)
    bench.cut_off = {"farm-0", "farm-1"}
    bench.run(16 * MINUTE)
    assert [(card.farm, card.level) for card in bench.watch.cards(bench.now)[:2]] == [
        ("farm-1", "critical"),
        ("farm-0", "unknown"),
    ]
    assert "when it was last heard" in bench.card("farm-1").alarms[0].message.render()


@pytest.mark.parametrize("jump", [-86400, 86400])
def test_a_jump_of_the_operators_clock_calls_nobody_and_hides_nothing(bench, jump):
    bench.cut_off = {"farm-0"}
    bench.wall_offset += jump
    bench.run(5 * MINUTE)
    assert (bench.calls(), bench.card("farm-0").level, bench.card("farm-1").level) == ([], "unknown", "safe")


def test_a_farm_that_leaves_the_file_takes_its_call_with_it(bench):
    bench.cut_off = {"farm-3"}
    bench.run(15 * MINUTE)
    bench.config = msgspec.structs.replace(bench.config, farms=tuple(bench.farms[:3]))
    bench.restart()
    bench.run(5)
    assert (bench.watch.alarms, bench.changes[-1][1].active) == ((), False)
