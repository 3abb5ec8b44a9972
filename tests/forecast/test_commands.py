"""`pondcast train` and `pondcast backtest`, as an operator runs them."""

import json
import subprocess
import sys

import onnx
import pandas as pd
import pytest

from gateway.forecast.bundle import STARTER, read_members
from tests.rig.ponds import DAY, MIDNIGHT, aerated, waves
from tests.rig.programs import pondcast

SPLIT = "2026-01-17"


def succeeds(*arguments):
    result = pondcast(*arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def write_log(path, samples, offset=""):
    rows = [
        {"time": f"{pd.Timestamp(each.time, unit='s').isoformat()}{offset}", "pond": each.pond, **each.values}
        for each in samples
    ]
    pd.DataFrame(rows).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def eluru(shared, tmp_path_factory):
    log, folder = shared / "data" / "eluru.csv", tmp_path_factory.mktemp("eluru")
    said = succeeds("train", log, "--until", SPLIT, "--out", folder / "eluru.bundle")
    succeeds("backtest", folder / "eluru.bundle", log, "--from", SPLIT, "--out", folder / "forecasts.csv")
    return log, folder, said


def test_a_model_of_eluru_beats_yesterdays_curve(shared, eluru):
    log, folder, said = eluru
    scorer = [sys.executable, shared / "score.py", log, folder / "forecasts.csv", "--from", SPLIT, "--json"]
    scores = json.loads(subprocess.check_output(scorer))
    assert scores["forecast"]["mae"] <= 0.8 * scores["yesterday"]["mae"]
    assert 0.07 <= scores["forecast"]["below_q10"] <= 0.13
    assert "the starter" in said
    assert "persistence" in said
    assert "yesterday's curve" in said


def test_it_answers_for_the_whole_night_from_noon(shared, eluru):
    log, folder, _ = eluru
    scorer = [sys.executable, shared / "score_day.py", log, folder / "forecasts.csv", "--from", SPLIT, "--json"]
    scores = json.loads(subprocess.check_output(scorer))
    assert scores["forecast"]["dawn_low_mae"] < 0.95 * scores["yesterday"]["dawn_low_mae"]
    assert scores["forecast"]["mae_13_24h"] < 0.95 * scores["yesterday"]["mae_13_24h"]
    assert 0.05 <= scores["forecast"]["dawn_low_below_q10"] <= 0.15
    lows = pd.read_csv(folder / "forecasts.csv", parse_dates=["origin"]).query("variable == 'dawn_low'")
    assert set((lows.origin + pd.to_timedelta(lows.horizon_min, unit="min")).dt.strftime("%H:%M")) == {"10:00"}


def test_a_few_days_give_the_starters_forecasts_and_bands(shared, tmp_path):
    rows = pd.read_csv(shared / "data" / "madison.csv", dtype=str)
    rows[rows.time < "2021-07-15"].to_csv(log := tmp_path / "log.csv", index=False)
    assert "forecasts as the starter does" in succeeds("train", log, "--until", "2021-07-12", "--out", tmp_path / "b")
    for name, bundle in (("own.csv", tmp_path / "b"), ("starter.csv", "starter")):
        succeeds("backtest", bundle, log, "--from", "2021-07-12", "--out", tmp_path / name)
    assert (tmp_path / "own.csv").read_text() == (tmp_path / "starter.csv").read_text()


def test_the_bundle_is_small_fused_and_blind_to_the_test_span(eluru):
    path = eluru[1] / "eluru.bundle"
    manifest, members = read_members(path)
    operators = [node.op_type for node in onnx.load_from_string(members["do.onnx"]).graph.node]
    assert "LSTM" in operators
    assert "Loop" not in operators
    assert path.stat().st_size < 2e6
    assert manifest.models["do"].trained_on.end < pd.Timestamp(SPLIT).timestamp()


def test_cutting_the_log_changes_no_earlier_forecast(eluru):
    log, folder, _ = eluru
    cut, rows = "2026-01-19 21:00:00", pd.read_csv(log, dtype=str)
    rows[rows.time <= cut].to_csv(folder / "cut.csv", index=False)
    succeeds("backtest", folder / "eluru.bundle", folder / "cut.csv", "--from", SPLIT, "--out", folder / "early.csv")
    early, whole = (pd.read_csv(folder / name) for name in ("early.csv", "forecasts.csv"))
    assert early.origin.max() == cut
    pd.testing.assert_frame_equal(early, whole[whole.origin <= cut].reset_index(drop=True), check_exact=True)


def test_an_aerated_log_gets_both_scenarios_on_its_own_clock(tmp_path):
    log = write_log(tmp_path / "log.csv", aerated(2, 0.2), offset="+05:45")
    succeeds("backtest", "starter", log, "--from", "2024-10-05", "--out", tmp_path / "out.csv")
    forecasts = pd.read_csv(tmp_path / "out.csv")
    assert forecasts.origin.iloc[0] == "2024-10-05 00:00:00+05:45"
    assert forecasts.groupby(["scenario", "variable"]).size().to_dict() == {
        (scenario, variable): 22 * rows
        for scenario in ("off", "on")
        for variable, rows in (("do", 24), ("do_low", 1), ("dawn_low", 1))
    }


def test_one_scenario_can_be_scored_where_aeration_is_partly_known(shared, tmp_path):
    samples = [*waves(2), *waves(2, start=MIDNIGHT + 2 * DAY, aeration=0)]
    log, out = write_log(tmp_path / "log.csv", samples), tmp_path / "out.csv"
    succeeds("backtest", "starter", log, "--from", "0001-01-01", "--out", out, "--scenario", "off")
    assert set(pd.read_csv(out).scenario) == {"as_logged", "off"}
    subprocess.run([sys.executable, shared / "score.py", log, out, "--from", "2024-10-05"], check=True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train empty.csv --out b", "empty.csv"),
        ("train log.csv --out b", "too short"),
        ("train log.csv --out b --until 2001-01-01", "nothing before --until"),
        ("train log.csv --out b --until tuesday", "is not a time"),
        ("train log.csv --out b --method magic", "no method 'magic'"),
        ("train log.csv --out log.csv", "log.csv"),
        ("train log.csv --out log.csv/b", "cannot be written"),
        ("train log.csv --out b --budget nan", "--budget"),
        ("train log.csv --out b --until 9999-12-31T23:00 --timezone America/Chicago", "too short"),
        ("backtest starter log.csv --from 2024-10-05 --out b --limit 4", "add --report"),
        ("train log.csv", "either --out"),
        ("backtest damaged.bundle log.csv --from 2024-10-05 --out b", "damaged or not a bundle"),
        ("backtest starter log.csv --from 2030-01-01 --out b", "before --from"),
    ],
)
def test_bad_input_gets_one_sentence_and_changes_nothing(tmp_path, arguments, cause):
    write_log(tmp_path / "log.csv", waves(2))
    (tmp_path / "empty.csv").touch()
    (tmp_path / "damaged.bundle").write_bytes(STARTER.read_bytes()[:9000])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = pondcast(*arguments.split(), cwd=tmp_path)
    assert result.returncode == 2
    assert cause in result.stderr
    assert result.stderr.count("\n") == 1
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
