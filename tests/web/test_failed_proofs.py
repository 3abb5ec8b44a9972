"""What the installer found faulty never looks fine."""

from pathlib import Path

import pytest

from gateway.commissioning.access import Gateway
from gateway.core.commands import SetMode
from gateway.store.installer_record import steps_of
from tests.rig.bench import pond
from tests.rig.programs import eventually
from tests.web.visitors import Visitor


def note(bench, device, kind, passed):
    subject = next(step.subject for step in steps_of(bench.config) if step.subject.name == device)
    Gateway(bench.config, Path(bench.config.farm.state_dir)).note(kind, subject, passed, "it is dead")


def alarms(bench):
    eventually(lambda: bench.turn() or bench._state.failed_proofs)
    bench.run(60)
    return [(alarm.pond, alarm.kind, alarm.severity) for alarm in bench.status().alarms]


@pytest.mark.parametrize(
    ("device", "kind", "warning"),
    [
        ("paddle-1", "aerator", ("north", "proof_failed", "warning")),
        ("oxygen", "calibration", ("north", "proof_failed", "warning")),
        ("siren", "siren", (None, "farm_proof_failed", "warning")),
    ],
)
def test_a_failure_is_a_warning_through_restarts_until_the_device_passes(farm, device, kind, warning):
    bench = farm(siren={"relay": "tasmota", "topic": "siren"})
    assert alarms(bench) == []
    note(bench, device, kind, False)
    assert alarms(bench) == [warning]
    shown, [before] = Visitor(bench).read("/"), bench.status().alarms
    assert "Needs attention" in shown and f"{device} has failed the installer's test (it is dead)" in shown
    bench = farm.restart(bench)
    assert alarms(bench) == [warning]
    assert [(alarm.id, alarm.calls) for alarm in bench.status().alarms] == [(before.id, 1)]
    note(bench, device, kind, True)
    assert alarms(bench) == []


def test_a_failure_from_while_the_daemon_was_down_ends_when_the_device_is_configured_anew(farm):
    (bench := farm()).close()
    note(bench, "paddle-1", "aerator", False)
    bench = farm.restart(bench)
    assert alarms(bench) == [("north", "proof_failed", "warning")]
    north = pond("north")
    north["aerator"][0]["topic"] = "another"
    bench.close()
    assert alarms(farm([north, "south"], wall=bench.now().wall)) == []


def test_a_calibration_under_way_is_no_failure(farm):
    bench = farm()
    assert alarms(bench) == []
    bench.ask(SetMode(pond="north", mode="cleaning", probe="oxygen"))
    note(bench, "oxygen", "calibration", False)
    assert alarms(bench) == []
