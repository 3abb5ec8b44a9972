"""`pondcast compare`, and odd logs, on the methods that need no TensorFlow."""

import os
import re

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from pytest import approx

from gateway.cli import pondcast as cli
from gateway.core.errors import InputError
from tests.methods.ponds import START, day, farm_log
from tests.rig.programs import pondcast
from trainer.comparison.contest import Contest, Entrant
from trainer.comparison.plots import taylor_point
from trainer.comparison.report import Standings
from trainer.methods.parts import metrics


@pytest.fixture
def compare(tmp_path):
    def compare(log, *options):
        log.to_csv(tmp_path / "log.csv", index=False)
        arguments = ["compare", tmp_path / "log.csv", "--out", tmp_path / "page.html", *options]
        CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
        return (tmp_path / "page.html").read_text()

    return compare


def test_the_measures():
    truth, answers = np.array([0, 2, 4, 10, np.nan]), np.array([1.0, 2, 2, 12, 50])
    assert metrics.mae(truth, answers) == 1.25
    assert metrics.rmse(truth, answers) == 1.5
    assert metrics.mape(truth, answers, "do") == approx((100 + 0 + 50 + 20) / 4)
    assert metrics.efficiency(truth, answers) == approx(1 - 9 / 56)
    assert taylor_point(np.array([1.0, 2, 3]), np.array([2.0, 6, 4])) == approx((0.5, 2))


def test_the_page_has_every_part_and_pc_relm_needs_no_tensorflow(tmp_path):
    farm_log(ponds=["<b>$x^$</b>", "塘"]).to_csv(tmp_path / "log.csv", index=False)
    arguments = ["compare", tmp_path / "log.csv", "--method", "pc-relm,median", "--out", tmp_path / "page.html"]
    result = pondcast(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    page = (tmp_path / "page.html").read_text()
    assert "sklearn" in result.stderr and "tensorflow" not in result.stderr
    assert "[2/2] Training median" in result.stdout
    assert re.search(r"(pc-relm|median) does best", page)
    for part in ("MAPE", "NSE", "12 h", "under 3 mg/L", "Training", "persistence", "Taylor", "pc-relm: each cluster"):
        assert part in page
    assert page.count("<figure>") == 5
    assert "&lt;b&gt;$x^$" in page and "<b>$" not in page


def test_the_test_span_does_not_reach_the_training():
    log = farm_log()
    changed = log.assign(do=log["do"].where(log["time"] < day(14), 3.0))
    first, second = (Contest(table, day(12), "do") for table in (log, changed))
    before = [contest.cases.time < day(14).timestamp() for contest in (first, second)]
    answers = [contest.enter("pc-relm", 0, None, print).answers for contest in (first, second)]
    assert first.cases.time.min() == day(12).timestamp()
    assert np.array_equal(answers[0][before[0]], answers[1][before[1]])


def test_the_verdict_admits_a_tie_and_a_defeat():
    contest = Contest(farm_log(), day(10), "do")
    noise = np.random.default_rng(0).normal(0, 0.1, (2, *contest.truth.shape))
    one, twin, poor = (Entrant(n, contest.truth + e, 1.0) for n, e in (("a", noise[0]), ("b", noise[1]), ("c", 9)))
    assert re.search(r"too short to tell it from [ab]\.$", Standings(contest, [poor, one, twin]).verdict())
    assert Standings(contest, [poor]).verdict().startswith("No method beats yesterday's curve")


def local_time(log):
    return log.assign(time=(log["time"] + pd.Timedelta(days=133)).dt.tz_localize("UTC").dt.tz_convert("Europe/Oslo"))


ODD_LOGS = {
    "oxygen alone": lambda: farm_log()[["time", "pond", "do"]],
    "hourly, at ten past": lambda: farm_log(start=START + pd.Timedelta(minutes=10), step="1h"),
    "stuck": lambda: farm_log().assign(do=5.0, ph=7.0, light=0.0),
    "a third missing": lambda: farm_log().sample(frac=0.66, random_state=0),
    "clocks go back": lambda: local_time(farm_log()),
    "aerated": lambda: (log := farm_log()).assign(aeration=(log["do"] < 4) * 1.0),
}


@pytest.mark.parametrize("name", ODD_LOGS)
def test_odd_logs_still_get_figures(compare, name):
    page = compare(ODD_LOGS[name](), "--method", "pc-relm")
    ours, persistence = (float(re.search(f"{row}</th><td>(.*?)<", page)[1]) for row in ("pc-relm", "persistence"))
    assert ours <= persistence / 2


def test_ammonia(compare):
    assert "Ammonia forecasts" in compare(
        farm_log(8), "--method", "median", "--method", "pc-relm", "--target", "ammonia"
    )


@pytest.mark.parametrize(
    ("log", "options", "message"),
    [
        (farm_log(2), [], "too short to train on"),
        (farm_log(8), ["--method", "lstm"], "There is no method 'lstm'"),
        (farm_log(8), ["--method", "blend", "--target", "ammonia"], "does not forecast ammonia"),
        (farm_log(8), ["--from", "2030-01-01"], "set an earlier --from"),
        (farm_log(8), ["--from", "2020-01-01"], "set a later --from"),
        (farm_log(8).drop(columns="ammonia"), ["--target", "ammonia"], "no `ammonia` readings"),
    ],
)
def test_what_cannot_be_compared_is_refused_before_any_training(compare, log, options, message):
    with pytest.raises(InputError, match=message):
        compare(log, *options)
