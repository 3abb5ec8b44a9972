"""The full thousand pond-nights are in benchmarks/safety.py."""

from math import inf

import pytest

from gateway.control.aeration import policy
from gateway.control.probes import quality
from simulator.trials.faults import Fault, Kind
from simulator.trials.night import Night


@pytest.fixture(scope="module")
def verdicts():
    return [Night(seed).run() for seed in range(15)]


def test_no_working_aerator_waits_longer_than_the_rules_allow(verdicts):
    assert [(verdict.seed, wait) for verdict in verdicts for wait in verdict.violations] == []


def test_the_nights_put_the_rules_to_the_test(verdicts):
    waits = [wait for verdict in verdicts for wait in verdict.waits]
    assert {fault.kind for verdict in verdicts for fault in verdict.faults} == set(Kind)
    assert any(wait.seen for wait in waits)
    assert any(wait.hidden_by for wait in waits)


def test_a_probe_lifted_into_cold_air_while_the_daemon_was_frozen_is_noticed():
    night = Night(0)
    spans = {Kind.DAEMON_FROZEN: (600, 2400), Kind.PROBE_IN_AIR: (900, 9000), Kind.CRASH: (900, 9000)}
    night.faults = [Fault(kind, *span, "pond-1", "paddle-1", 1.0) for kind, span in spans.items()]
    assert not night.run(hours=2).violations


@pytest.mark.parametrize(
    ("kind", "module", "constant"),
    [
        (Kind.PROBE_FROZEN, quality, "DO_STUCK_SECONDS"),
        (Kind.DAEMON_DEAD, policy, "LEASE_SECONDS"),
    ],
)
def test_the_referee_catches_a_broken_controller(monkeypatch, kind, module, constant):
    def violations():
        night = Night(0)
        night.faults = [Fault(each, 600, 9000, "pond-1", "paddle-1", 1.0) for each in (kind, Kind.CRASH)]
        return night.run(hours=3).violations

    assert not violations()
    monkeypatch.setattr(module, constant, inf)
    assert violations()
