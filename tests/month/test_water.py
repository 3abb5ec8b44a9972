"""Lows, hours beyond the limits and gaps, in the report and in the export."""

import csv
import random
from datetime import datetime
from itertools import pairwise
from statistics import fmean

import pytest

from gateway.core.actions import Sample
from gateway.core.commands import SetMode
from gateway.store import upkeep
from gateway.store.writer import Store
from tests.month.farm import Past, busy_month, days, words
from tests.rig.programs import eventually, pondcast

AERATE, WARN, CRITICAL = (f"Oxygen at or below the {name} limit, hours" for name in ("aeration", "warning", "critical"))


def export(past, *options):
    result = pondcast("export", past.config, *options)
    assert result.returncode == 0, result.stderr
    return list(csv.DictReader(result.stdout.splitlines()))


def test_hours_count_from_each_reading_to_the_next_and_never_across_a_gap(past):
    past.read("2026-01-04", "2026-01-04 23:00", do=6)
    past.read("2026-01-04 23:00", "2026-01-05 02:00", do=2.5)
    past.read("2026-01-05 02:00", "2026-01-05 02:30", do=0)
    past.read("2026-01-05 02:30", "2026-01-05 06:00", temp=36)
    past.read("2026-01-05 06:00", "2026-01-06", do=9)
    first, second = past.rows(*days(4, 5))
    assert [first[key] for key in (AERATE, WARN, CRITICAL, "Gaps, hours")] == ["1.0", "1.0", "0.0", "0.0"]
    # The last low reading stands for three intervals.
    assert [second[key] for key in (WARN, CRITICAL, "Gaps, hours")] == ["2.667", "0.667", "3.333"]
    assert (second["Lowest oxygen, mg/L"], second["Temperature above its upper limit, hours"]) == ("0", "3.667")
    assert first["Temperature above its upper limit, hours"] == first["pH below its lower limit, hours"] == ""
    text = words(past.report(*days(4, 5)))
    assert "5 Jan | 0.00 | 02:00 | 9.00 | 2.7 | 2.7 | 0.7 | 3.3" in text
    assert "2026-01-05 02:40 | 2026-01-05 06:00 | 3.3 h" in text


def test_a_day_without_readings_shows_no_zero_and_an_empty_pond_has_no_gap(past):
    past.read("2026-01-04", "2026-01-04 12:00", do=6)
    past.command("2026-01-06", SetMode(pond="NORTH", mode="empty", confirm="north"))
    past.command("2026-01-06 12:00", SetMode(pond="north", mode="normal"), accepted=False)
    lost, empty = past.rows(*days(5, 6))
    assert [lost[key] for key in (WARN, "Gaps, hours", "Hours empty")] == ["", "24.0", "0.0"]
    assert [empty[key] for key in (WARN, "Gaps, hours", "Hours empty")] == ["", "0.0", "24.0"]
    assert "7 Jan | – | empty | – | – | – | – | 0 " in words(past.report(*days(7)))


def test_toxic_ammonia_follows_the_ph(past):
    past.read("2026-01-04", "2026-01-04 20:00", do=6, temp=28, ph=7, ammonia=2)
    past.read("2026-01-04 20:00", "2026-01-04 23:00", do=6, temp=28, ph=8, ammonia=2)
    past.read("2026-01-04 23:00", "2026-01-05", do=6, temp=28, ph=9, ammonia=2)
    [row] = past.rows(*days(4))
    hours = [row[f"Toxic ammonia at or above the {name} limit, hours"] for name in ("warning", "critical")]
    assert hours == ["4.0", "1.0"]


def test_a_slow_probe_has_no_gaps_and_a_few_minutes_do_not_look_like_none(past):
    past.read("2026-01-04", "2026-01-05", every=1200, do=6)
    past.read("2026-01-05", "2026-01-05 00:01", every=30, do=1)
    past.read("2026-01-05 00:01", "2026-01-06", every=30, do=6)
    text = words(past.report(*days(4, 5)))
    assert "There was no gap." in text and "6.00 | <0.1 | <0.1 | <0.1 | 0 " in text


@pytest.mark.parametrize(("day", "hours"), [("2026-03-29", 23), ("2026-10-25", 25)])
def test_a_day_on_which_the_clocks_change_has_its_true_length(tmp_path, day, hours):
    past = Past(tmp_path, zone="Europe/Madrid")
    past.read(past.at(day) - 3600, past.at(day) + 30 * 3600, do=2)
    [row] = past.rows("--from", day, "--to", day)
    hourly = export(past, "--from", day, "--to", day, "--every", "hour")
    assert float(row[WARN]) == len({each["time"] for each in hourly}) == hours
    assert len(export(past, "--from", day, "--to", day)) == 12 * hours


def test_the_report_the_daily_rows_the_hourly_rows_and_the_readings_agree(tmp_path):
    past = busy_month(tmp_path, 3, poll_seconds=600)
    noise = random.Random(1)
    holes = [(start := noise.randrange(13_000), start + noise.randrange(40)) for _ in range(60)]
    past = Past(tmp_path, ["pond-1", "pond-2", "pond-3"])
    past.connection.executemany('UPDATE readings SET "do" = NULL WHERE id BETWEEN ? AND ?', holes)
    span = days(2, 30)
    rows = {(row["Date"], row["Pond"]): row for row in past.rows(*span) if row["Pond"]}
    daily, hourly, readings = (export(past, *span, *every) for every in (("--every", "day"), ("--every", "hour"), ()))
    assert len(rows) == len(daily) == 29 * 3
    for day in daily:
        key = day["time"][:10], day["pond"]
        hours, own = (
            [each for each in found if (each["time"][:10], each["pond"]) == key] for found in (hourly, readings)
        )
        do = [float(each["do"]) for each in own if each["do"]]
        assert (rows[key][WARN], rows[key]["Hours measured"]) == (day["hours_do_warn"], day["hours_measured"])
        assert float(rows[key]["Lowest oxygen, mg/L"]) == float(day["do_min"]) == min(do)
        assert float(rows[key]["Mean oxygen, mg/L"]) == float(day["do_mean"]) == round(fmean(do), 3)
        assert float(day["do_max"]) == max(float(each["do_max"] or 0) for each in hours) == max(do)
        for column in ("hours_measured", "hours_do_aerate"):
            assert sum(float(each[column] or 0) for each in hours) == pytest.approx(float(day[column]), abs=0.012)
        # Counted the plain way: each reading of that day, for up to 30 minutes.
        times = [datetime.fromisoformat(each["time"]).timestamp() for each in own if each["do"]]
        lasts = (min(later - time, 1800) for time, later in pairwise(times))
        plainly = sum(seconds for seconds, value in zip(lasts, do, strict=False) if value <= 2.5) / 3600
        assert float(day["hours_do_warn"]) == pytest.approx(plainly, abs=0.001)


def test_the_export_ends_after_a_date_and_before_a_time(past):
    past.read("2026-01-04", "2026-01-07", every=3600, do=6)
    assert export(past, "--to", "2026-01-05")[-1]["time"] == "2026-01-05 23:00:00"
    assert export(past, "--to", "2026-01-05T06:00")[-1]["time"] == "2026-01-05 05:00:00"
    [row] = export(past, "--from", "2026-01-05T06:00", "--to", "2026-01-05T09:30", "--every", "day")
    assert (row["time"], row["hours_measured"]) == ("2026-01-05 06:00:00", "3.5")
    assert "must come after" in pondcast("export", past.config, "--from", "2026-01-06", "--to", "2026-01-05").stderr


def test_a_row_of_a_wrong_clock_or_a_garbled_value_spoils_nothing(past):
    past.read("2026-01-04", "2026-01-05", do=6)
    past.read(86400, 86401, do=5)
    past.connection.execute("""UPDATE readings SET "do" = 'x' WHERE id = 7""")
    assert [row["time"][:10] for row in export(past, "--every", "day") if row["do_min"]] == ["1970-01-02", "2026-01-04"]
    assert past.rows(*days(4))[0]["Hours measured"] == "24.0"


def test_readings_that_are_still_in_the_spool_count(past):
    store = Store(past.folder / "state")
    for minute, do in enumerate([6.0, 6.0, 1.0]):
        store.add_sample(Sample("north", past.at("2026-01-04") + 60 * minute, {"do": do}))
        eventually(lambda: store.latest_row.id)
    assert past.connection.execute('SELECT min("do") FROM readings').fetchone()[0] != 1
    assert past.rows(*days(4))[0]["Lowest oxygen, mg/L"] == "1.0"
    store.close()


def test_a_trimmed_history_gives_lows_from_its_summaries_and_says_what_is_gone(tmp_path):
    past = busy_month(tmp_path, 1, poll_seconds=300)
    past = Past(tmp_path, ["pond-1"], aerators={"paddle-1": 1.5, "paddle-2": 2.2})
    before = past.rows(*days(1, 31))
    for _ in range(2):
        upkeep.tidy(past.connection, 500_000)
    after = past.rows(*days(1, 31))
    assert after[0]["Lowest oxygen, mg/L"] == before[0]["Lowest oxygen, mg/L"]
    assert [after[0][key] for key in ("Gaps, hours", "Alarms", "kWh", WARN)] == ["unknown"] * 3 + [""]
    assert after[25:31] == before[25:31]
    assert export(past, "--every", "day")[0]["do_min"] == before[0]["Lowest oxygen, mg/L"]
    text = words(past.report(*days(1, 31)))
    assert "only hourly summaries" in text and "aerator hours are missing" in text
    assert "| unknown | unknown | unknown | unknown |" in text and "There was no gap" not in text
