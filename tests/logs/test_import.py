"""`pondcast import`, the real exports, and the log that it writes."""

import csv
import subprocess
import sys
from zoneinfo import ZoneInfo

import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.cli import pondcast
from gateway.core.errors import InputError
from gateway.core.quantities import VARIABLES
from gateway.system.log_format import field_text, text_field, time_field
from trainer.logs import read_logs

NAMES = ["=1+1", "+north", "-", "@sum", "'=1", "007", "7", "1e5", "NA", "null", 'a, "b"', "北塘", "O'Neil"]


def run_import(*arguments):
    return CliRunner().invoke(pondcast, ["import", *map(str, arguments)], catch_exceptions=False).output


@pytest.mark.parametrize(
    ("name", "rows", "last", "first_do"),
    [
        ("farm-monitor.csv", 4665, "2026-01-30 23:45", 19.86),
        ("ysi-korexo.csv", 1723, "2019-05-16 10:35", 8.51),
        ("ysi-kor.xlsx", 1999, "2017-02-28 13:00", 12.68),
        ("hobo-u26.csv", 4337, "2020-03-21 13:00", 8.36),
        ("minidot-raw.txt", 49, "2019-12-14 15:17:00+00:00", 9.654),
        ("minidot-cat.csv", 680, "2020-06-12 19:43:00+00:00", 14.403),
        ("campbell-toa5.dat", 655, "2023-09-04 00:30", 8.55),
        ("insitu-aquatroll.csv", 124, "2016-05-24 12:05", 7.625),
        ("chinese-station.csv", 8478, "2020-12-31 23:00", 13.49),
    ],
)
def test_real_exports(name, rows, last, first_do, shared):
    log = read_logs([shared / "exports" / name])
    assert log.report.rows == rows == len(log.table) + log.report.dropped.total()
    assert log.table["time"].iloc[-1].floor("min") == pd.Timestamp(last)
    assert log.table["do"].iloc[0] == first_do
    assert 4 < log.table["temp"].median() < 30


def test_the_real_export_without_times_lists_its_columns(shared):
    with pytest.raises(InputError, match=r"no time column.*溶解氧DO"):
        read_logs([shared / "exports/chinese-gbk-no-time.csv"])


@pytest.mark.parametrize("zone", ["Asia/Kolkata", "America/Chicago", "Europe/London", "Australia/Adelaide"])
@pytest.mark.parametrize("days", [2, 300])
def test_our_own_log_comes_back_unchanged(zone, days, save, tmp_path):
    values = "0.0,27.5,7.9,0.25,15.0,30.5,0.333,,2.5,-1.0,1008.2,80.0,0.0"
    lines = [
        f"{time_field(1_706_000_000 + 1800 * step, ZoneInfo(zone))},{text_field(name)},{values}"
        for name in ("007", "=x")
        for step in range(48 * days)
    ]
    text = "\n".join([",".join(["time", "pond", *VARIABLES]), *lines]) + "\n"
    run_import(save(text), "--out", tmp_path / "again.csv")
    assert (tmp_path / "again.csv").read_text().splitlines() == text.splitlines()
    assert len(lines[0].split(",")[0]) == (19 if zone == "Asia/Kolkata" else 25)


def test_names_stay_text_for_spreadsheets_for_pandas_and_for_us(clean, tmp_path):
    pd.concat(clean[:2].assign(pond=name) for name in NAMES).to_csv(tmp_path / "in.csv", index=False)
    (tmp_path / "in.csv").write_text((tmp_path / "in.csv").read_text("utf-8").replace("'=1", "''=1"), "utf-8")
    run_import(tmp_path / "in.csv", "--out", tmp_path / "log.csv")
    cells = pd.read_csv(tmp_path / "log.csv", dtype={"pond": str})["pond"]
    assert cells.nunique() == len(NAMES)
    assert not cells.str.match(r"[-=+@]").any()
    assert set(read_logs([tmp_path / "log.csv"]).table["pond"]) == set(NAMES)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.text("'=+-@\", \t\nNA07e北", min_size=1, max_size=6))
def test_any_name_survives_its_field(name):
    [(cell, _)] = csv.reader([f"{text_field(name)},x"])
    assert field_text(cell) == name
    assert not cell.lstrip().startswith(("=", "+", "-", "@"))


def test_it_says_what_it_understood(spell, save, tmp_path):
    path = save(spell("Date,Time,ODO mg/L,Temp °F,Battery", "{t:%d/%m/%Y,%H:%M},{do},80,3.1") + "Total,,9,9,9")
    said = run_import(path, "--out", tmp_path / "new/log.csv", "--pond", "east", "--timezone", "UTC+05:30")
    for fact in (
        "'Date + Time', day first",
        "'ODO mg/L', mg/L",
        "°F converted to °C",
        "not used  'Battery'",
        "145 rows read, 144 kept",
        "east: 144 rows, 2024-03-13 00:00 to 2024-03-15 23:30, every 30 min",
        "1  no readable time",
    ):
        assert fact in said
    assert (tmp_path / "new/log.csv").read_text().splitlines()[1] == "2024-03-13 00:00:00,east,5.0,26.667"


def test_nothing_is_overwritten_by_a_refused_import(spell, save, tmp_path):
    path, out = save(spell("time,Sensor 1,temp", "{t},{do},{temp}"), "logs/a.csv"), save("kept", "log.csv")
    with pytest.raises(InputError, match="one of the files to be read"):
        run_import(tmp_path / "logs", "--out", path)
    with pytest.raises(InputError, match="No DO was found"):
        run_import(path, "--out", out)
    assert out.read_text() == "kept"
    assert "Wrote" in run_import(path, "--out", out, "--column", "do=")


def test_a_new_column_of_the_log_format_needs_no_change_in_the_reader(save, tmp_path):
    text = "time,pond,do,chlorophyll,do_bottom,battery\n2024-03-13 00:00:00,north,5.0,31.5,2.5,3.3\n"
    program = (
        "from gateway.core import quantities as q;"
        "q.UNITS |= {'chlorophyll': 'µg/L', 'do_bottom': 'mg/L', 'battery': 'V'}; q.VARIABLES = tuple(q.UNITS);"
        "from gateway.cli import main; main()"
    )
    subprocess.run([sys.executable, "-c", program, "import", save(text), "--out", tmp_path / "log.csv"], check=True)
    assert (tmp_path / "log.csv").read_text() == text
