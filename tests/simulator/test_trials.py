"""The full thousand pond-nights are in benchmarks/safety.py."""

import pytest

from gateway.control.aeration import aerators, policy
from gateway.control.probes import stillness
from simulator.trials.mishaps import Kind, Mishap
from simulator.trials.night import Night


@pytest.fixture(scope="module")
def outcomes():
    return [Night(seed).run() for seed in range(12)]


def test_no_pond_waits_longer_for_an_aerator_or_a_call_than_the_rules_allow(outcomes):
    assert [(outcome.seed, wait) for outcome in outcomes for wait in outcome.violations] == []


def test_the_nights_put_the_rules_to_the_test(outcomes):
    waits = [wait for outcome in outcomes for wait in outcome.waits]
    assert {mishap.kind for outcome in outcomes for mishap in outcome.mishaps} == set(Kind)
    assert any(wait.seen for wait in waits)
    assert any(wait.aerator is None for wait in waits)
    assert any(wait.hidden_by for wait in waits)


def night_with(mishaps, hours):
    night = next(night for night in map(Night, range(99)) if night.interval == 30 and not night.wired)
    night.mishaps = [
        Mishap(kind, *span, "pond-1", "paddle-1", 1.0, probe) for kind, span in mishaps.items() for probe in (0, 1)
    ]
    return night.run(hours).violations


def test_a_probe_lifted_into_cold_air_while_the_daemon_was_frozen_is_noticed():
    assert not night_with({Kind.DAEMON_FROZEN: (600, 2400), Kind.PROBE_IN_AIR: (900, 9000), Kind.CRASH: (900, 9000)}, 2)


@pytest.mark.parametrize(
    ("mishaps", "module", "name", "broken"),
    [
        ({Kind.PROBE_FROZEN: (2400, 9000), Kind.CRASH: (2400, 9000)}, stillness, "judge", lambda *_: "good"),
        ({Kind.DAEMON_DEAD: (600, 9000), Kind.CRASH: (600, 9000)}, policy, "LEASE_SECONDS", 3600),
        (
            {Kind.POWER_CUT: (600, 50000), Kind.GENERATOR: (900, 9000), Kind.ACKNOWLEDGING: (0, 50000)},
            aerators,
            "stakes",
            lambda *_: set(),
        ),
    ],
)
def test_the_referee_catches_a_broken_controller(monkeypatch, mishaps, module, name, broken):
    hours = 13 if Kind.GENERATOR in mishaps else 3
    assert not night_with(mishaps, hours)
    monkeypatch.setattr(module, name, broken)
    if module is policy:
        monkeypatch.setattr(policy, "FIRST_LEASE_LIMIT_SECONDS", broken)
    assert night_with(mishaps, hours)
