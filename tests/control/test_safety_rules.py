"""The safety rules, held over seeded random runs of readings, faults, forecasts and commands."""

import random
from copy import deepcopy
from itertools import pairwise

import pytest

from gateway.control.step import step
from gateway.core.actions import Switch
from gateway.core.alarms import AlarmKind
from gateway.core.commands import Acknowledge, Override, Record, SetMode, Shelve
from gateway.core.events import Health, Reading
from tests.control.bench import Bench, pond

PONDS = ("a", "b")
AERATORS = 3
LIMITS = {"critical": 1.5, "aerate": 3.5}
# Three missed polls, the shortest rest, and a turn for every motor.
ALLOWANCE = 90 + 90 + 15 * AERATORS


def disturb(bench, chance):
    name = chance.choice(PONDS)
    key = chance.choice(list(bench.relays))
    relay, source = bench.relays[key], chance.choice(["cli", "web", "mqtt", "phone"])
    path = [chance.uniform(0, 9) for _ in range(12)]
    do, minutes = chance.choice([0.0, 1.0, 1.4, 2.2, 3.3, 4.0, 5.0, 7.8, 12.0, 25.0]), chance.uniform(1, 720)

    def fail_relay(**faults):
        vars(relay).update(faults)
        bench.send(bench.report(*key))

    chance.choices(
        [
            lambda: bench.set_do(do, name),
            lambda: bench.set_do(None, name),
            lambda: bench.set_do(-7.0, name),
            lambda: bench.frozen.symmetric_difference_update({(name, "p1")}),
            lambda: bench.forecast(path, [value + 1 for value in path], name),
            lambda: bench.send(Override(pond=name, state="off", minutes=minutes, source=source)),
            lambda: bench.send(Override(pond=name, state="on", minutes=minutes / 10, source=source)),
            lambda: bench.send(SetMode(pond=name, mode="cleaning", source=source)),
            lambda: bench.send(SetMode(pond=name, mode="empty", confirm=name, source="mqtt")),
            lambda: bench.send(Acknowledge(source=source)),
            lambda: bench.send(Shelve(pond=name, kind="low_do", minutes=minutes, source=source)),
            lambda: bench.send(Record(pond=name, do=do, source=source)),
            lambda: bench.send(Health(AlarmKind.STORAGE, "full")),
            lambda: fail_relay(reachable=not relay.reachable),
            lambda: fail_relay(verified=not relay.verified),
            lambda: fail_relay(reachable=True, verified=True),
            lambda: setattr(bench, "wall_offset", bench.wall_offset + (minutes - 360) * 3600),
            bench.restart,
        ],
        weights=[8, 1, 1, 1, 3, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 3, 1, 1],
    )[0]()


def new_bench():
    return Bench(pond("a", aerators=2, port="one"), pond("b", port="two"))


@pytest.mark.parametrize("seed", range(40))
def test_the_safety_rules_hold(seed):
    bench, chance = new_bench(), random.Random(seed)

    def check_switch(action):
        if isinstance(action, Switch) and not action.on:
            state = bench.state.ponds[action.pond]
            assert 300 <= action.off_seconds <= 300 + 15 * AERATORS, "off is a short lease"
            assert state.aerators[action.aerator].timer_verified, "and needs a verified timer"
            assert not state.critical
            assert not state.water.unknown or state.mode == "cleaning"

    bench.observer = check_switch
    danger_since, low_since = dict.fromkeys(PONDS), dict.fromkeys(PONDS)
    sound_since = dict.fromkeys(bench.relays, 0.0)
    for _ in range(500):
        if chance.random() < 0.25:
            disturb(bench, chance)
        began = bench.time
        bench.run(30)
        for key, relay in bench.relays.items():
            sound_since[key] = sound_since[key] if relay.reachable else bench.time
        for name in PONDS:
            values, state = bench.water[name, "p1"], bench.state.ponds[name]
            assert state.mode != "empty", "that never comes over MQTT"
            critical = values is not None and 0 <= values["do"] < LIMITS["critical"]
            unknown = (values is None or values["do"] < 0) and state.mode == "normal"
            danger_since[name] = (danger_since[name] or began) if critical or unknown else None
            low_since[name] = (low_since[name] or began) if critical else None
            for key in (key for key in bench.relays if key[0] == name and danger_since[name]):
                since = max(danger_since[name], sound_since[key], bench.state.began.monotonic)
                assert bench.relays[key].on or bench.time - since <= ALLOWANCE
            if low_since[name] and bench.time - max(low_since[name], bench.state.began.monotonic) > 90:
                assert bench.alarm("low_do", name).severity == "critical"


@pytest.mark.parametrize("seed", range(10))
def test_a_forecast_never_takes_away_measured_demand_or_an_alarm(seed):
    told, untold = new_bench(), new_bench()
    chances = random.Random(seed), random.Random(seed)
    for _ in range(150):
        for bench, chance in zip((told, untold), chances, strict=True):
            name, do = chance.choice(PONDS), chance.uniform(0, 7)
            path = [chance.uniform(0, 9) for _ in range(12)]
            if chance.random() < 0.4:
                bench.set_do(do, name)
            if bench is told:
                bench.forecast(path, [value + 1 for value in path], name)
            bench.run(120)
        for name in PONDS:
            wanted = [sum(m.wanted for m in bench.state.ponds[name].aerators.values()) for bench in (told, untold)]
            assert wanted[0] >= untold.state.ponds[name].stage
            assert told.alarm("low_do", name) or not untold.alarm("low_do", name)


@pytest.mark.parametrize("seed", range(10))
def test_our_own_starts_are_staggered(seed):
    bench, chance = new_bench(), random.Random(seed)
    for _ in range(200):
        bench.set_do(chance.choice([None, 1.0, 3.0, 6.0, 6.0, 6.0]), chance.choice(PONDS))
        bench.run(chance.choice([30, 600]))
    starts = sorted(time for relay in bench.relays.values() for time in relay.starts)
    assert len(starts) > 10
    assert min(b - a for a, b in pairwise(starts)) >= 15


@pytest.mark.parametrize("seed", range(5))
def test_step_changes_nothing_that_it_was_given(seed):
    bench, chance = new_bench(), random.Random(seed)
    for _ in range(60):
        disturb(bench, chance)
        bench.run(45)
        before = deepcopy(bench.state)
        events = [Reading("a", "p1", {"do": chance.uniform(0, 8), "temp": 28}, bench.time), Acknowledge()][
            : chance.randint(1, 2)
        ]
        assert step(bench.state, events, bench.now) == step(bench.state, events, bench.now)
        assert bench.state == before
