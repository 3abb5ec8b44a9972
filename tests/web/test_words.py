"""What the page and the diary say after the events of a night."""

import re

import pytest
from msgspec.structs import replace

from gateway.core.commands import Acknowledge, Override, Record, SetMode
from gateway.core.events import MainsReport, Reading
from gateway.core.forecast import Band
from tests.rig.bench import at
from tests.web.visitors import PASSWORDS, Visitor


def diary(bench, query="name=north"):
    bench.flush()
    return Visitor(bench).read(f"/diary?{query}")


def test_a_critical_night_that_recovers_slowly_keeps_its_worst_its_lowest_and_who_answered(farm):
    bench = farm(["north"])
    for do, minutes in ((1.4, 5), (0.9, 5), (2.6, 15)):
        bench.oxygen["north"] = do
        bench.run(60 * minutes)
    assert "Earlier it was critical. The lowest oxygen was 0.9 mg/L" in Visitor(bench).read("/")
    bench.oxygen["north"] = 5.0
    bench.run(900)
    assert "this was critical, and is over. It lasted from 22:00 to 22:35. The lowest oxygen was 0.9" in Visitor(
        bench
    ).read("/")
    assert "Nobody has acknowledged it" in diary(bench)
    bench.step(Acknowledge(id=bench.status().alarms[0].id, by="Sita", source="phone"))
    assert (
        "22:00 Critical alarm: Low oxygen The lowest oxygen was 0.9 mg/L. It ended at 22:35, after 35 min. "
        "Acknowledged at 22:40 by: Sita (phone)."
    ) in diary(bench)


def test_a_farms_alarm_is_on_the_page_and_in_the_diary_of_each_pond_that_it_struck(farm):
    bench = farm(["north", "south", "dry"])
    bench.step(SetMode(pond="dry", mode="empty", confirm="dry"))
    bench.oxygen["south"] = 4.0
    bench.run(180)
    bench.forecast("north", 5.5)
    bench.step(MainsReport(False))
    bench.run(300)
    bench.step(Acknowledge(by="Sita"))
    words = Visitor(bench).read("/pond?name=north")
    assert "the mains power is off" in words and "Acknowledged by: Sita (command line)" in words
    assert "Looks safe" not in words
    bench.step(MainsReport(True))
    bench.run(300)
    assert "Critical alarm: Power cut The lowest oxygen was 6.0 mg/L. It ended at" in diary(bench)
    assert "Critical alarm: Power cut The lowest oxygen was 4.0" in diary(bench, "name=south")
    assert "Power cut" not in diary(bench, "name=dry") and "Power cut" in diary(bench, "")


@pytest.mark.parametrize(
    ("state", "event", "words"),
    [
        ("on", "time", "23:01 The run by hand ended: paddle-1 Its time was up."),
        ("on", "auto", "It was to last until 23:01, and was ended early by: Sita (command line)."),
        ("off", "fall", "The stop by hand ended: paddle-1 It was to last until 23:01, but oxygen became critical"),
        ("off", "restart", "It was to last until 23:01, but the gateway restarted."),
    ],
)
def test_the_diary_says_why_an_override_ended(farm, state, event, words):
    bench = farm(["north"])
    bench.run(60)
    bench.step(Override(pond="NORTH", state=state))
    bench.run(600)
    if event == "auto":
        bench.step(Override(pond=None, state="auto", by="Sita"))
    bench = farm.restart(bench) if event == "restart" else bench
    bench.oxygen["north"] = 1.0 if event == "fall" else 6.0
    bench.run(3600 if event == "time" else 60)
    assert words in diary(bench) and "by hand: every aerator" in diary(bench)


def test_a_command_that_was_cut_short_or_refused_says_so(farm):
    bench = farm(["north"], web=PASSWORDS)
    bench.run(60)
    visitor = Visitor(bench, "worker")
    assert visitor.act(command="aerator", pond="north", state="off", minutes=600) == 200
    assert "Off lasts 4 hours at most" in visitor.words
    bench.dead.add(("north", "paddle-1"))
    bench.run(300)
    assert visitor.act(command="aerator", pond="north", state="on") == 409
    bench.flush()
    assert re.search("refused Not known to run.*Off lasts 4 hours", visitor.read("/diary?name=north"))


def test_an_outage_is_in_the_diary_and_on_the_chart_and_old_entries_are_on_their_own_days(farm):
    bench = farm(["north"])
    bench.run(600)
    bench = farm.restart(bench, after=18 * 3600)
    bench.run(600)
    bench.step(Record(pond="north", note="Limed", time=at("2026-05-20 09:00")))
    assert "10 Jun 22:10 The gateway was off It was back at 16:10, after 18 h." in diary(bench)
    assert "Limed" not in diary(bench) and "20 May 09:00" in diary(bench, "name=north&day=2026-05-21")
    assert "The gateway was off" not in diary(bench, "day=2026-06-09")
    assert "gateway off" in Visitor(bench).read("/pond?name=north")


def test_cleaning_says_before_the_tap_that_an_aerator_will_start(farm):
    bench = farm()
    for do in range(60, 39, -1):
        bench.oxygen["north"] = do / 10
        bench.run(60)
    visitor = Visitor(bench)
    assert "An aerator will start" not in visitor.read("/pond?name=south")
    assert "Cleaning probe An aerator will start." in visitor.read("/pond?name=north")
    visitor.act(command="mode", pond="north", mode="cleaning")
    assert "Stand clear: an aerator is about to start." in visitor.read("/")
    bench.run(120)
    assert "paddle-1 on" in visitor.read("/pond?name=north") and "Stand clear:" not in visitor.read("/")


def test_a_reading_that_is_doubted_or_taken_by_hand_is_shown_as_such(farm):
    bench = farm(["north"])
    bench.run(60)
    bench.oxygen.clear()
    visitor = Visitor(bench)
    while bench.status().ponds[0].probes[0].condition == "good":
        bench.jump(30)
        bench.step(Reading("north", "oxygen", {"do": 4.0, "temp": 29.0}, bench.now().monotonic))
    assert "4.0 mg/L may be wrong: the probe is being checked" in visitor.read("/")
    bench.run(300)
    bench.step(Record(pond="north", do=3.0))
    bench.run(120)
    assert "Oxygen now ? 3.0 mg/L by hand, 2 min ago" in visitor.read("/")


def test_the_table_and_the_chart_have_the_lows_that_the_words_name(farm):
    bench = farm(["north"])
    bench.run(60)
    for do in (6.0, 4.2, 6.0, 6.0, 6.0):  # a dip that a mean would hide
        bench.oxygen["north"] = do
        bench.run(30)
    bench.run(120)
    bench.forecast("north", 1.5, 2.2)
    forecast = bench.status().ponds[0].forecast
    bench.step(replace(forecast, scenarios=forecast.scenarios | {"off": replace(forecast.off, low=Band(0.5, 1.2, 2))}))
    bench.flush()
    visitor = Visitor(bench)
    words = visitor.read("/pond?name=north")
    assert "1.2 mg/L around 06:00 unless aerated" in words and "down to 2.2 mg/L even with every aerator" in words
    assert "06:00 1.2 0.5–2.0 2.2" in words
    assert "measured 4.2" in visitor.text and "forecast 1.2" in visitor.text


def test_the_low_with_aerators_is_never_above_the_present_reading(farm):
    bench = farm(["north"])
    bench.oxygen["north"] = 1.0
    bench.run(120)
    bench.forecast("north", [0.9, *[1.5] * 23], [1.3, *[2.2] * 23])
    assert "even with every aerator" not in Visitor(bench).read("/")
    bench.forecast("north", [0.6, *[1.5] * 23], [0.8, *[2.2] * 23])
    assert "down to 0.8 mg/L even with every aerator" in Visitor(bench).read("/")


def test_the_diary_says_that_an_acknowledged_alarm_called_again_unanswered(farm):
    bench = farm(["north"])
    bench.oxygen["north"] = 1.0
    bench.run(120)
    bench.step(Acknowledge(by="Sita"))
    bench.run(600)
    assert "called again" not in diary(bench)
    bench.run(900)
    assert "by: Sita" in diary(bench) and "It called again after that, and nobody has answered." in diary(bench)


def test_a_shelf_covers_only_the_alarm_that_was_shown(farm):
    bench = farm(["north"], web=PASSWORDS)
    visitor, shown = Visitor(bench, "manager"), None
    for do, words in ((2.2, None), (1.0, "has become worse"), (6.0, "is over"), (2.2, "is over")):
        bench.oxygen["north"] = do
        bench.run(900)
        visitor.read("/pond?name=north")
        shown = shown or re.search(r'name="alarm" value="(.*?)"', visitor.text)[1]
        if words:
            assert visitor.act(command="shelve", pond="north", kind="low_do", minutes=60, alarm=shown) == 409
            assert words in visitor.words


def test_numbers_and_times_are_read_as_people_type_them_or_refused_by_name(farm):
    bench = farm()
    visitor = Visitor(bench)
    for text, kg in {
        "2,5": 2.5,
        " 2.5 ": 2.5,
        ",5": 0.5,
        "7,": 7,
        "２．５": 2.5,
        "౨.౫": 2.5,
        "0,125": 0.125,
        "0": 0,
    }.items():
        assert visitor.act(command="record", pond="north", feed_kg=text) == 200
        assert bench.replies.pop().command.feed_kg == kg
    for form, words in [
        ({"feed_kg": "1.200"}, "Write 1200 or 1.2"),
        ({"feed_kg": "1,200.5"}, "Feed given: “1,200.5” is not a number"),
        *(({"do": text}, "is not a number") for text in ("nan", "1e1", "5 mg", "1_0", "-", "9" * 5000)),
        ({"do": "-1"}, "Oxygen: the number must be from 0 to 50"),
        ({"note": "x" * 501}, "500 characters at most"),
        ({"do": "5", "day": "2026-06-09"}, "Give the time"),
        ({"do": "5", "time": "6pm"}, "Write the time as 06:30"),
    ]:
        assert visitor.act(command="record", pond="north", **form) == 400 and words in visitor.words
    assert bench.replies == []
    for day, moment in {"": "2026-06-09 23:30", "2026-06-01": "2026-06-01 23:30"}.items():
        assert visitor.act(command="record", pond="north", ph="7,125", day=day, time="23:30") == 200
        assert bench.replies.pop().command.time == at(moment)
    assert visitor.act(command="record", pond="north", do="5", day="2026-06-11", time="06:00") == 409


def test_reloading_the_answer_to_a_form_does_not_send_it_again(farm):
    bench = farm()
    visitor = Visitor(bench)
    form = visitor.token() | {"attempt": re.search(r'name="attempt" value="(.*?)"', visitor.text)[1]}
    for _ in range(2):
        assert visitor.ask("/act", form | {"command": "record", "pond": "north", "feed_kg": "25"}) == 200
    assert len(bench.replies) == 1 and "already been done" in visitor.words


def test_a_warning_that_was_critical_and_over_before_the_tap_stays_to_be_seen(farm):
    bench = farm(["north"])
    for do in (2.2, 1.0, 6.0):
        bench.oxygen["north"] = do
        bench.run(900)
    visitor = Visitor(bench)
    assert visitor.act(command="ack", alarm=f"{bench.status().alarms[0].id}:1") == 409
    assert "this was critical, and is over" in visitor.read("/")
