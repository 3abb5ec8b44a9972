"""`pondcast status` on the gateway itself."""

import json
import subprocess
import sys

from deploy.commands.status import _brief_lines
from gateway.core.errors import PondcastError
from gateway.core.forecast import Band, Skill
from gateway.outputs.terminal.report import AeratorReport, AlarmReport, PondReport, Report
from gateway.outputs.terminal.text import lines
from tests.rig.farm import Farm
from tests.rig.programs import eventually, pondcast


def test_it_shows_ponds_aerators_and_alarms_and_says_when_nothing_runs(tmp_path, broker):
    with Farm(tmp_path, broker, ponds=("north", "south")) as farm:
        stopped = pondcast("status", "--config", farm.path)
        assert (stopped.returncode, "pondcast is not running" in stopped.stderr) == (1, True)
        assert json.loads(pondcast("status", farm.path, "--json").stdout)[0]["ok"] is False

        farm.do["south"], farm.probes["north"].fault = 0.5, "silent"
        farm.spawn()
        eventually(
            lambda: "probe_lost" in farm.alarms() and all(p.aerators[0].confirmed for p in farm.status().farm.ponds)
        )
        shown = pondcast("status", cwd=tmp_path)
        assert shown.returncode == 0
        assert shown.stdout.splitlines()[0].endswith("forecasts off")
        assert "south: DO 0.5 mg/L, 28.0 °C\n  Critical oxygen\n  paddle: on; " in shown.stdout
        assert "north: DO UNKNOWN\n  Oxygen is unknown\n  probe renke-rs-ldo@1: lost\n  paddle: on; " in shown.stdout
        assert "CRITICAL" in shown.stdout and f"id {farm.alarms()['probe_lost'].id}" in shown.stdout

        [line] = pondcast("status", farm.path, "--brief").stdout.splitlines()
        assert line.startswith("CRITICAL  test: Act now: ") and "lowest DO now 0.5 mg/L (south)" in line

        [report] = json.loads(pondcast("status", farm.path, "--json").stdout)
        assert (report["host"], report["ok"], report["ponds"][0]["aerators"][0]["confirmed"]) == (None, True, True)
        assert ("north", "probe_lost") in [(alarm["pond"], alarm["kind"]) for alarm in report["alarms"]]


def test_it_shows_the_forecast_its_error_and_a_relay_that_disobeys():
    aerator = AeratorReport(
        "paddle", wanted=True, confirmed=False, reason="Oxygen is low", words="does not start", fault="stays_off"
    )
    pond = PondReport("north", "normal", {"do": 3.04}, 1, {}, [aerator], Band(1, 2, 3), 0, Skill(0.4, 0.9, 120))
    report = Report("eluru", "1.0", None, "spring", True, 0, "Asia/Kolkata", None, [pond], [])
    assert list(lines(report)) == [
        "eluru, 1970-01-01 05:30, pondcast 1.0, bundle spring",
        "",
        "north: DO 3.0 mg/L",
        "  paddle: DOES NOT START; Oxygen is low",
        "  lowest in the next 12 hours: 2.0 mg/L (1.0 to 3.0) at 05:30",
        '  forecast error: 0.40 mg/L over 120 recent forecasts ("same as yesterday": 0.90)',
        "",
        "No alarms.",
    ]


def test_a_missing_configuration_is_bad_input(tmp_path):
    result = pondcast("status", tmp_path / "absent.toml")
    assert (result.returncode, "cannot be read" in result.stderr) == (2, True)


def test_it_loads_nothing_heavy():
    script = "import sys, deploy.commands.status; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "onnxruntime", "paho", "sqlite3", "deploy.link"} & set(loaded)


def test_one_line_a_farm_comes_worst_first_and_makes_up_no_verdict():
    def farm(name, do, alarms=(), **verdict):
        pond = PondReport("north", "normal", {"do": do}, 1, {}, [], None, None, None)
        return Report(name, "0.1.0", None, None, False, 0, "UTC", None, [pond], list(alarms), **verdict)

    low = AlarmReport("a", "north", "low_do", "critical", 0, "", True, False, None)
    findings = {
        "a": farm("eluru", 6, level="safe", headline="Tonight looks safe"),
        "old": farm("nellore", 5),
        "pi@far": PondcastError("The connection failed."),
        "b": farm("bhima\x1bvaram", 1, [low], level="critical", headline="Act now", detail="north: Critical oxygen"),
    }
    assert _brief_lines(findings) == [
        "CRITICAL  b       bhima varam: Act now: north: Critical oxygen; lowest DO now 1.0 mg/L (north); "
        "1 alarm, 1 not acknowledged",
        "FAILED    pi@far  The connection failed.",
        "UNKNOWN   old     nellore: pondcast 0.1.0 gives no verdict; lowest DO now 5.0 mg/L (north)",
        "SAFE      a       eluru: Tonight looks safe; lowest DO now 6.0 mg/L (north)",
    ]
