"""`pondcast replay`, as its user runs it."""

import numpy as np
import pandas as pd
import pytest

from tests.rig.programs import pondcast

CONFIG = """
[farm]
name = "farm"
timezone = "Asia/Kolkata"
[[pond]]
name = "North"
species = "trout"
[[pond.probe]]
model = "renke-rs-ldo"
port = "/dev/ttyUSB0"
address = 1
"""


@pytest.fixture
def log(tmp_path):
    """Three days that each fall to 1 mg/L. The probe is silent for two hours, and the log ends in the third fall."""
    time = pd.date_range("2026-01-01 12:00", "2026-01-04 05:00", freq="10min")
    do = 6 + 5 * np.cos(2 * np.pi * ((time.hour + time.minute / 60) - 17) / 24)
    table = pd.DataFrame({"time": time, "pond": "north", "do": np.round(do, 2), "temp": 20})
    table[~table["time"].between("2026-01-02 14:00", "2026-01-02 16:00")].to_csv(tmp_path / "log.csv", index=False)
    return tmp_path / "log.csv"


def replay(log, *options):
    result = pondcast("replay", log, "--out", log.with_name("events.csv"), *options)
    assert result.returncode == 0, result.stderr
    return pd.read_csv(log.with_name("events.csv")), result.stdout


def test_each_alarm_and_each_run_is_one_row(log):
    log.with_name("events.csv").write_text("from an earlier run")
    events, said = replay(log, "--species", "tilapia", "--bundle", "none")
    assert list(events) == ["pond", "kind", "severity", "start", "end"]
    counts = {"aerating": 4, "low_do": 3, "do_falling": 3, "probe_lost": 1}
    assert events["kind"].value_counts().to_dict() == counts
    lows = events[events["kind"] == "low_do"]
    assert list(lows["severity"]) == ["critical"] * 3  # the worst reached, though each ended as a warning
    assert list(lows["end"].isna()) == [False, False, True]
    assert lows["start"].iloc[0] == "2026-01-02 02:05:00"
    assert "0.4 pond-weeks" in said and "cannot answer the aerators" in said


def test_a_configuration_gives_the_limits_and_the_starter_adds_warnings(log):
    log.with_name("farm.toml").write_text(CONFIG)
    events, _ = replay(log, "--config", log.with_name("farm.toml"))
    assert {"forecast_low_do", "low_do"} <= set(events["kind"]) and "aerating" not in set(events["kind"])
    assert events[events["kind"] == "low_do"]["start"].iloc[0] < "2026-01-02"


@pytest.mark.parametrize(("options", "words"), [((), "--species"), (("--species", "whale"), "choose from")])
def test_it_names_what_is_missing(log, options, words):
    result = pondcast("replay", log, "--out", log.with_name("events.csv"), *options)
    assert (result.returncode, words in result.stderr) == (2, True)
