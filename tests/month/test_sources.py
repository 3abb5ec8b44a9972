"""State folders, pulled folders and logs, of this release and of 0.1.0."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from gateway.core.actions import Reply
from gateway.core.commands import Record
from gateway.core.message import say
from gateway.store import database, upkeep
from gateway.store.ledger import PULLED_NAME
from gateway.store.writer import Store
from simulator.clock import FastClock
from tests.deploy.gateways import pull_from_folder
from tests.month.farm import Past, busy_month, days, words
from tests.rig.programs import ROOT, pondcast

FORMATS = ROOT / "tests/formats"
WARN = "Oxygen at or below the warning limit, hours"
LOG = "time,pond,do,temp\n" + "".join(
    f"2026-01-04 {hour:02}:00:00,north,{2 if hour < 3 else 6},28\n" for hour in range(24)
)


def test_a_pulled_folder_gives_the_same_report_as_the_gateway(tmp_path):
    past = busy_month(tmp_path, 3, poll_seconds=600)
    pull_from_folder(past.config, tmp_path / "pulled")
    for form in ("html", "csv"):
        own = past.report("--month", "2026-01", form=form)
        assert past.report(tmp_path / "pulled", "--month", "2026-01", form=form) == own
    assert past.report(tmp_path / "state", "--config", past.config, "--month", "2026-01", form="csv") == own


def test_later_pulls_bring_changes_repeat_nothing_and_outlive_the_card(past, tmp_path):
    pulled = tmp_path / "pulled"
    past.read("2026-01-04", "2026-01-05", do=6)
    past.command("2026-01-04 08:00", Record(pond="north", feed_kg=10))
    past.alarm("2026-01-04 03:00", None)
    past.alarm("2026-01-04 03:30", "2026-01-04 03:40", kind="ph")
    past.connection.execute("VACUUM INTO ?", [str(tmp_path / "backup")])
    pull_from_folder(past.config, pulled)
    assert "No end is recorded" in past.report(pulled, *days(4))

    past.alarm("2026-01-04 03:00", "2026-01-04 05:00", answered=past.at("2026-01-04 03:05"), acknowledged_by="Li (web)")
    past.command("2026-01-04 16:00", Record(pond="north", feed_kg=5))
    whole = past.report(*days(4))
    pull_from_folder(past.config, pulled)
    assert past.report(pulled, *days(4)) == whole and "after 5 min" in whole

    past.connection.close()
    shutil.move(tmp_path / "backup", tmp_path / "state" / database.FILE_NAME)
    pull_from_folder(past.config, pulled)
    assert past.report(pulled, *days(4)) == whole

    shutil.rmtree(tmp_path / "state")
    Past(tmp_path).command("2026-01-09 08:00", Record(pond="north", feed_kg=7))
    pull_from_folder(past.config, pulled)
    assert [row["Feed, kg"] for row in past.rows(pulled, *days(4, 9)) if row["Feed, kg"][:1].isdigit()] == [
        "15.0",
        "7.0",
    ]


def test_a_pull_brings_the_summaries_of_readings_that_were_dropped_before_it(tmp_path):
    past = busy_month(tmp_path, 1, poll_seconds=300)
    with closing(database.open_for_writing(tmp_path / "state" / database.FILE_NAME)) as connection:
        upkeep.tidy(connection, 500_000)
    pull_from_folder(past.config, tmp_path / "pulled")
    own = past.report("--month", "2026-01")
    assert past.report(tmp_path / "pulled", "--month", "2026-01") == own and "only hourly summaries" in own


def test_a_pull_holds_back_records_until_the_clock_is_set(past, tmp_path):
    clock, pulled = FastClock(past.at("2026-01-02")), tmp_path / "pulled"
    clock.time_source = "none"
    with closing(Store(tmp_path / "state", clock=clock)) as store:
        store.add(Reply(Record(pond="north", feed_kg=10), True, say("on")), clock.now().wall)
    pull_from_folder(past.config, pulled)
    assert "clock is in doubt" in past.report(*days(4))
    clock.jump(7 * 86400)
    Store(tmp_path / "state", clock=clock).close()
    pull_from_folder(past.config, pulled)
    with closing(sqlite3.connect(pulled / PULLED_NAME)) as ledger:
        assert ledger.execute("SELECT time FROM replies").fetchall() == [(past.at("2026-01-09"),)]


def test_a_folder_that_the_release_pulled_says_what_it_lacks_until_the_next_pull(tmp_path):
    past, pulled = Past(tmp_path), shutil.copytree(FORMATS / "pulled-0.1.0", tmp_path / "pulled")
    text = words(past.report(pulled, "--month", "2027-01"))
    assert "only readings for this period" in text and "A pull brings" in past.result.stderr
    assert "north | 5.98" in text and "No alarm is recorded" not in text and "kWh" not in text
    assert {row["Alarms"] for row in past.rows(pulled, "--month", "2027-01")} == {"unknown"}

    past.connection.close()
    shutil.copy(FORMATS / "state-0.1.0" / database.FILE_NAME, tmp_path / "state")
    shutil.copy(pulled / "config/farm.toml", past.config)
    pull_from_folder(past.config, pulled)
    own = past.report("--month", "2027-01")
    assert past.report(pulled, "--month", "2027-01") == own
    assert all(part in words(own) for part in ("Probe lost | Critical alarm", "An earlier release ran", "marked empty"))


def test_a_log_needs_no_configuration(tmp_path):
    past, log = Past(tmp_path), tmp_path / "log of 2026.csv"
    log.write_text(LOG)
    assert past.rows(log, *days(4), "--species", "tilapia")[0][WARN] == "3.0"
    assert past.rows(log, *days(4), "--config", past.config)[0][WARN] == "3.0"
    assert past.rows(log, *days(4))[0][WARN] == "" and "limits of these ponds are unknown" in past.result.stderr
    log.write_text(LOG.replace(":00,north", ":00+01:00,north"))
    assert "add --timezone" in past.report(log, *days(4), fails=True)
    assert past.rows(log, *days(4), "--species", "tilapia", "--timezone", "Europe/London")[0][WARN] == "2.0"


def test_a_log_gives_the_same_however_it_was_saved_and_in_whatever_order(tmp_path):
    past, log = Past(tmp_path), tmp_path / "a.csv"
    log.write_text(LOG)
    clean, (header, *lines) = past.rows(log, *days(4)), LOG.splitlines()
    earlier = [f"2025-06-01 00:00:00,north,{step % 9},28" for step in range(20_000)]
    lines = [*earlier, *lines[::-1], "", ",,,", *earlier]
    log.write_bytes("\r\n".join([header, *lines]).replace("north", '"north"').encode("utf-8-sig"))
    assert past.rows(log, *days(4)) == clean


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (",", ";"),
        ("temp", "Temp"),
        ("2026-01-04", "4 Jan 2026"),
        ("05:00:00,north", "05:00:00, north "),
        (",6,28\n2026-01-04 09", ",-9999,28\n2026-01-04 09"),
    ],
)
def test_any_other_file_goes_through_import(tmp_path, old, new):
    (log := tmp_path / "a.csv").write_text(LOG.replace(old, new))
    [row] = Past(tmp_path).rows(log, *days(4), "--species", "tilapia")
    assert (row["Lowest oxygen, mg/L"], row[WARN], row["Lowest temperature, °C"]) == ("2.0", "3.0", "28.0")


def test_a_file_that_can_be_read_in_two_ways_is_refused(tmp_path):
    (log := tmp_path / "a.csv").write_text(LOG.replace("2026-01-04", "04/01/2026"))
    error = Past(tmp_path).report(log, *days(4), fails=True)
    assert "pondcast import" in error and "--date-order" in error


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["--month", "January"], "like 2027-01"),
        (["--month", "2025-01"], "between 2026-01-04 and"),
        (["--month", "2026-01", "--from", "2026-01-02"], "either"),
        (["--from", "2026-01-05", "--to", "2026-01-04"], "before it begins"),
        (["--from", "2020-01-01", "--to", "2026-01-04"], "at most 366 days"),
        (["--month", "2026-01", "--pond", "nort"], "choose from north"),
        (["--month", "2026-01", "--language", "xx"], "choose from en"),
    ],
)
def test_bad_input_gets_one_sentence(past, arguments, advice):
    assert advice in past.report(*arguments, fails=True)


def test_the_report_never_takes_the_place_of_its_log(tmp_path):
    (log := tmp_path / "log.csv").write_text(LOG)
    assert pondcast("report", tmp_path, *days(4), "--out", log).returncode == 2
    assert log.read_text() == LOG
