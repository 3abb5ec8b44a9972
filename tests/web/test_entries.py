"""What staff enter, through the controller and the store to the diary and the report."""

import csv
import re
from unittest.mock import patch

from click.testing import CliRunner
from playwright.sync_api import expect

from gateway.commands import operate
from gateway.core.commands import Record, Strike
from tests.month.farm import words
from tests.web.visitors import PASSWORDS, Visitor, log_in, tap


def reports(bench):
    bench.flush()
    visitor = Visitor(bench, "worker")
    assert visitor.ask("/report?month=2026-06&form=html") == 200
    html = words(visitor.text)
    assert visitor.ask("/report?month=2026-06&form=csv") == 200
    return html, visitor.text


def test_the_report_gives_what_the_probe_itself_read_at_the_time_that_the_diary_gives(farm):
    bench = farm(web=PASSWORDS)
    bench.run(60)
    bench.ask(Record(pond="north", do=1.5, time=bench.now().wall + 180))
    bench.run(60)
    assert "agrees (6.0" in bench.ask(Record(pond="north", do=6.2)).message.render()
    bench.run(300)
    html, sheet = reports(bench)
    assert "22:01 | 1.5 | 6.03" in html and "22:02 | 6.2 | 6.03" in html
    assert sheet.count("The probe read 6.03 mg/L.") == 2
    assert "22:01 Entered by hand Oxygen: 1.5" in Visitor(bench, "worker").read("/diary?name=north")


def test_the_manager_strikes_out_feed_in_the_diary_and_it_leaves_the_totals(farm, page):
    bench = farm(["north"], web=PASSWORDS)
    bench.run(60)
    right, wrong, _ = (bench.ask(Record(pond="North", feed_kg=kg, by="Li")) for kg in (12.5, 12500, 12.5))
    assert Visitor(bench, "worker").act(command="strike", pond="north", entry=right.entry) == 403
    assert not bench.ask(Strike(pond="north", entry=right.entry, source="mqtt")).accepted
    bench.flush()
    page.goto(f"{bench.address}/diary?name=north")
    log_in(page, "manager")
    page.locator(f"#strike-{wrong.entry} summary").click()
    tap(page, "Strike out this entry")
    expect(page.locator(".struck")).to_contain_text(re.compile(r"12500 kg.*Struck out by: Ravi \(page.*By: Li", re.S))
    expect(page.locator(".entry details")).to_have_count(2)
    bench.run(60)
    assert "Feed today 25 kg" in Visitor(bench, "worker").read("/pond?name=north")
    html, sheet = reports(bench)
    assert "Struck out by: Ravi (page). Feed given: 12500 kg | Li (command line)" in html
    assert "25" in list(csv.DictReader(sheet.splitlines()))[-1]["Feed, kg"] and "12525" not in html + sheet


def test_a_check_or_kit_that_is_struck_out_at_the_terminal_is_no_longer_acted_on(farm, tmp_path):
    bench = farm(["north"])
    bench.run(60)
    older = bench.ask(Record(pond="north", do=1.5))
    wrong = bench.ask(Record(pond="north", do=1.2, ammonia=50, ph=8.5, note="\x1b[2J"))
    bench.run(120)
    bench = farm.restart(bench)
    assert "no longer" not in bench.ask(Strike(pond="north", entry=older.entry)).message.render()
    bench.run(60)
    assert {"low_do", "nh3"} <= {alarm.kind for alarm in bench.status().alarms if alarm.active}
    bench.flush()

    def strike(*arguments):
        with patch("gateway.commands.operate.find_state_dir", return_value=tmp_path):
            return CliRunner().invoke(operate.strike, ["NORTH", *arguments])

    first, second = strike().output.splitlines()
    assert "Struck out by" in first and second.startswith(f"{wrong.entry}  2026-06-10 22:01  Oxygen: 1.2 mg/L;")
    assert "Note:  [2J" in second and "has no entry 'x'" in str(strike("x").exception)
    assert "no longer acts on it" in strike(wrong.entry).output
    bench.ask(Record(pond="north", ammonia=0.1, ph=7.5))
    bench.run(900)
    assert bench.status().ponds[0].values["do"] > 5.9
    assert not [alarm for alarm in bench.status().alarms if alarm.active]
