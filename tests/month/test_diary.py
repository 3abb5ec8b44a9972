"""Alarms, and what staff entered."""

import csv

import pytest

from gateway.core.actions import Reply
from gateway.core.commands import Acknowledge, Record, SetMode, Shelve, Strike
from gateway.core.message import say
from tests.month.farm import Past, days, words

NOTES = ["=1+2", "+cmd|' /C calc'!A0", 'a;=1+2;"@x', "<script>alert(1)</script>", "{who} {0}", "two\n=lines", "చేపలు 鱼"]


def test_a_record_counts_on_the_day_that_it_speaks_of_and_a_refused_one_never(past):
    past.read("2026-01-04", "2026-01-04 07:00", do=5.4)
    past.read("2026-01-04 07:00", "2026-01-05", do=4.0)
    past.command("2026-01-07", Record(pond="North", do=4.1, feed_kg=12.5, time=past.at("2026-01-04 07:00"), by="Ravi"))
    past.command("2026-01-04 16:00", Record(pond="north", feed_kg=10))
    past.command("2026-01-04 17:00", Record(pond="north", feed_kg=99), accepted=False)
    past.command("2026-01-04 09:00", SetMode(pond="north", mode="cleaning"))
    past.command("2026-01-04 09:20", Record(pond="north", cleaned=True))
    first, *_, last = past.rows(*days(4, 7))
    assert [(row["Feed, kg"], row["Checks by hand"], row["Cleanings"]) for row in (first, last)] == [
        ("22.5", "1", "1"),
        ("", "0", "0"),
    ]
    assert "2026-01-04 07:00 | 4.1 | – | – | – | – | Ravi (command line)" in words(past.report(*days(4)))


@pytest.mark.parametrize(
    ("fields", "command", "told"),
    [
        ({"answered": 240, "acknowledged_by": "Ravi (web)"}, None, "answered after 4 min by: Ravi (page)."),
        ({"answered": 240, "acknowledged_by": "Li (phone)", "calls": 2}, None, "after 4 min, and last by: Li (phone)."),
        ({}, None, "It lasted 60 min. No answer is recorded."),
        ({}, Shelve(pond="north", kind="low_do", minutes=60, by="Li"), "shelved after 10 min by: Li"),
        ({"severity": "notice", "worst": "critical", "lowest_do": 0.8}, None, "Critical alarm | 0.80"),
        ({"ended": None, "acknowledged": True}, None, "at most 60 min. It was acknowledged, but it is not recorded"),
        ({"ended": None, "acknowledged": True}, Acknowledge(by="Li"), "answered after 10 min by: Li"),
        ({"ended": None, "acknowledged": True}, Acknowledge(pond="south"), "it is not recorded by whom"),
    ],
)
def test_each_alarm_tells_who_answered_as_far_as_it_is_known(past, fields, command, told):
    if "answered" in fields:
        fields = fields | {"answered": past.at("2026-01-04 03:00") + fields["answered"], "acknowledged": True}
    past.alarm("2026-01-04 03:00", "2026-01-04 04:00", **fields)
    if command:
        past.command("2026-01-04 03:10", command)
    assert told in words(past.report(*days(4)))


def test_a_standing_alarm_has_the_lowest_oxygen_since_it_began(past):
    past.read("2026-01-04", "2026-01-04 03:00", do=0.5)
    past.read("2026-01-04 03:00", "2026-01-04 04:00", do=0.94)
    past.alarm("2026-01-04 03:00", None, lowest_do=1.05)
    assert "Critical alarm | 0.94" in words(past.report(*days(4)))


def test_an_alarm_is_listed_wherever_it_stood_and_whomever_it_struck(tmp_path):
    past = Past(tmp_path, ["north", "south"])
    past.up("2026-01-01", "2026-01-09")
    past.alarm("2026-01-01 03:00", None, kind="ph")
    past.alarm("2026-01-02 03:00", "2026-01-02 04:00", kind="ph")
    past.alarm("2026-01-02 05:00", None, kind="temperature")
    past.alarm("2026-01-03 23:00", "2026-01-04 01:00")
    past.alarm("2026-01-04 09:00", "2026-01-04 10:00", kind="probe_due", severity="notice")
    past.alarm("2026-01-04 11:00", "2026-01-04 12:00", kind="bus_lost", pond=None, strikes=("south",))
    north, south = (words(past.report(*days(4), "--pond", pond)).partition("tilapia")[2] for pond in ("north", "south"))
    assert "2026-01-03 23:00 | Low oxygen" in north and "Temperature out of range" in north
    assert not any(label in north for label in ("pH out of range", "Probe due", "No probe answers", "south"))
    assert "No probe answers" in south


def test_what_staff_type_stays_text(tmp_path):
    past = Past(tmp_path, ["=<b>pond"], more="[tariff]\ncurrency = '<i>'\n[[tariff.band]]\nname = '=<u>'\nper_kwh = 1")
    past.up("2026-01-04", "2026-01-05")
    past.aerator("2026-01-04", "on", "=<b>pond")
    for minute, note in enumerate(NOTES):
        past.command(f"2026-01-04 08:0{minute}", Record(pond="=<b>pond", note=note, by="@<b>me"))
    html, sheet = past.report(*days(4)), past.report(*days(4), form="csv")
    assert not any(tag in html for tag in ("<b>", "<i>", "<u>", "<script"))
    assert all(" ".join(note.split()) in words(html) for note in NOTES)
    for separator in ",;":
        cells = [cell for row in csv.reader(sheet.splitlines(), delimiter=separator) for cell in row]
        assert not [cell for cell in cells if cell.strip(' "')[:1] in tuple("=+-@")]
    assert len(sheet.splitlines()) == 2 and NOTES[-1] in sheet


def test_an_entry_of_the_release_has_no_id_and_can_be_struck_out_in_a_later_month(past):
    past.read("2026-01-04", "2026-01-05", do=5.4)
    past.command("2026-01-04 08:00", wrong := Record(pond="north", do=1.5))
    past.command("2026-01-04 09:00", Record(pond="north", do=5.1))
    entry = Reply(wrong, True, say("on")).entry_id(past.at("2026-01-04 08:00"))
    past.command("2026-02-02", Strike(pond="north", entry=entry))
    assert past.rows(*days(4))[0]["Checks by hand"] == "1"
