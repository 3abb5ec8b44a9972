"""`pondcast backtest --report`, with the starter bundle."""

import html
import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from gateway.cli import pondcast
from gateway.core.errors import InputError

SCORERS = ("score.py", "score_day.py")
FIGURES = ("mae", "mae_1h", "mae_6h", "mae_12h", "night_low_mae", "mae_13_24h", "dawn_low_mae")
NAME = '<script>$x^$ "北塘"'


def backtest(table, folder, *options, start="2024-03-09"):
    table.to_csv(folder / "log.csv", index=False)
    arguments = ["backtest", "starter", folder / "log.csv", "--from", start, "--out", folder / "f.csv", *options]
    return CliRunner().invoke(pondcast, list(map(str, arguments)), catch_exceptions=False).output


@pytest.fixture
def log():
    time = pd.date_range("2024-03-06", periods=48 * 6, freq="30min", tz="America/Chicago")
    wave = np.cos((time.hour + time.minute / 60 - 16) * np.pi / 12)
    return pd.DataFrame({"time": time, "pond": NAME, "do": (6.5 + 5 * wave).round(2)})


def test_the_page_stands_alone_and_agrees_with_the_forecasts_file(log, tmp_path):
    said = backtest(log, tmp_path, "--report")
    page = (tmp_path / "f.html").read_text("utf-8")
    assert re.search(r"warned of an hour ahead: 100 % \(3 of 3\)", said)
    assert "Warn at every dusk" in page
    assert "Warn under" in page
    assert html.escape(NAME) in page
    assert "<script" not in page
    assert [source[:5] for source in re.findall(r'(?:src|href)="([^"]*)', page)] == ["data:"] * 3

    forecasts = pd.read_csv(tmp_path / "f.csv").query("variable == 'do' and horizon_min <= 720")
    due = pd.to_datetime(forecasts["origin"], utc=True) + pd.to_timedelta(forecasts["horizon_min"], unit="min")
    truth = log.set_index("time")["do"].reindex(due).to_numpy()
    shown = float(re.search(r"<b>([\d.]+)</b>mg/L mean error, 1 to 12", page)[1])
    assert shown == pytest.approx(np.nanmean(abs(truth - forecasts["q50"])), abs=0.02)
    low = re.search(r"<b>([\d.]+)</b>mg/L mean error of the low by morning", page)[1]
    assert ">Low by morning</th></tr>" in page and low == cells(page, "Mean error of the forecast, mg/L")[-1]


def cells(page, row):
    return re.findall(r"<td>([^<]*)", page.partition(f">{row}</th>")[2].partition("</tr>")[0])


def test_a_first_word_more_than_twelve_hours_ahead_counts(log, tmp_path):
    backtest(log, tmp_path, "--report")
    warned, *_, lead = cells((tmp_path / "f.html").read_text("utf-8"), "Gateway: the first word, which names none")
    assert "3 of 3" in warned
    assert float(lead.split()[0]) > 12


def test_its_figures_are_the_scorers_on_a_real_log_with_gaps(shared, tmp_path):
    table, start = (
        pd.read_csv(shared / "data/eluru.csv", dtype={"pond": str}).drop_duplicates(["pond", "time"]),
        "2026-01-17",
    )
    backtest(
        table[table["pond"].isin(table["pond"].unique()[-4:]) & (table["time"] > "2026-01-14")],
        tmp_path,
        "--report",
        start=start,
    )
    page, arguments = (
        (tmp_path / "f.html").read_text("utf-8"),
        [tmp_path / "log.csv", tmp_path / "f.csv", "--from", start, "--json"],
    )
    scores = [json.loads(subprocess.check_output([sys.executable, shared / name, *arguments])) for name in SCORERS]
    for row, source in (
        ("Mean error of the forecast, mg/L", "forecast"),
        ("Mean error of repeating yesterday", "yesterday"),
    ):
        figures = {name: value for each in scores for name, value in each[source].items()}
        assert cells(page, row) == [f"{figures[name]:.2f}" for name in FIGURES]


def test_it_opens_with_whether_to_trust_the_forecast_and_marks_where_it_loses(log, tmp_path):
    changing = log.assign(pond="changing", do=log["do"] + 4 + np.arange(len(log)) / 24)
    said = backtest(pd.concat([log, changing]), tmp_path, "--report")
    page = (tmp_path / "f.html").read_text("utf-8")
    opening = next(line for line in said.splitlines() if line.startswith("Trust the forecast here only in part"))
    assert opening.endswith(f"a rule of thumb does better in {NAME}.")
    assert page.index(html.escape(opening)) < page.index("<h2")
    assert cells(page, html.escape(NAME))[-1].startswith("Loses by the hour")
    assert cells(page, "changing")[-1] == ""
    assert "Do not rely on the forecast here" in backtest(log, tmp_path, "--report")


def test_the_report_changes_no_forecast(log, tmp_path):
    log = log.set_index("time").resample("10min").ffill().reset_index()
    written = []
    for options in ([], ["--report"]):
        backtest(log[:-8], tmp_path, *options, start="2024-03-09 05:10")
        written.append((tmp_path / "f.csv").read_bytes())
    assert written[0] == written[1]


def test_a_span_with_no_fall_and_nothing_to_score(log, tmp_path):
    backtest(log, tmp_path, "--report", tmp_path / "page.html", "--limit", "1", start="2024-03-12 00:00")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "too few days" in page
    assert "no such fall" in page
    assert "set an earlier --from" in page


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--report", "other.csv"], "must end in .html"), (["--report", "--limit", "0"], "--limit")],
)
def test_bad_options_are_refused_before_the_work(options, message, log, tmp_path):
    with pytest.raises(InputError, match=message):
        backtest(log, tmp_path, *options)
    assert not (tmp_path / "f.csv").exists()


def test_a_log_without_do_is_refused_before_the_work(log, tmp_path):
    with pytest.raises(InputError, match="needs a log with DO"):
        backtest(log.rename(columns={"do": "ammonia"}), tmp_path, "--report")
    assert not (tmp_path / "f.csv").exists()
