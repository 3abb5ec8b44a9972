"""Reports of what the real daemon did, from the command and from the page in Chromium."""

import csv
import re
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from gateway.core.commands import Acknowledge, Configure, Record
from gateway.locale.languages import Languages
from tests.month.farm import HOUR, busy_month, words
from tests.rig.bench import Bench, at, configure, pond
from tests.web.visitors import PASSWORDS, PHONE, Visitor, log_in, tap

WARN = "Oxygen at or below the warning limit, hours"
WITHOUT_NUMERICAL_LIBRARIES = """
import sys
sys.modules.update(dict.fromkeys(["numpy", "pandas", "matplotlib", "onnxruntime"]))
from gateway.cli import main
main()
"""
A4_TEXT_PIXELS = round((210 - 2 * 12) / 25.4 * 96)


def sheet(bench, month="2026-06"):
    bench.flush()
    visitor = Visitor(bench)
    assert visitor.ask(f"/report?month={month}&form=csv") == 200
    return {row["Date"]: row for row in csv.DictReader(visitor.text[1:].splitlines()) if row["Pond"] == "north"}


def test_each_hour_is_judged_by_the_limit_of_its_time(farm, tmp_path):
    bench = farm(["north"], at("2026-06-10 20:00"), farm={"poll_seconds": 120})
    bench.oxygen["north"] = 2.8
    bench.run(HOUR)
    assert bench.ask(Configure(pond="north", values={"do_warn": 3.0})).accepted
    bench.run(HOUR)
    bench.ask(Acknowledge(by="Ravi", source="web"))
    bench = farm.restart(bench)
    bench.run(HOUR)
    assert float(sheet(bench)["2026-06-10"][WARN]) == pytest.approx(2, abs=0.01)
    bench.close()

    config = replace(configure(tmp_path, [pond("north", species="pangasius")]), web=bench.config.web)
    farm.benches.append(bench := Bench(config, bench.now().wall, bench.now().monotonic, bench.oxygen))
    bench.run(HOUR / 2)
    row = sheet(bench)["2026-06-10"]
    assert float(row[WARN]) == pytest.approx(2, abs=0.01) and float(row["Aerator hours"]) + 0.5 > 3.3
    assert re.search(r"Warning: Low oxygen\. .*answered after (59|60) min by: Ravi \(page\)", row["What happened"])
    text = Visitor(bench)
    text.ask("/report?month=2026-06")
    assert "2.5 mg/L (From 2026-06-10 21:00 it was 3 mg/L.) (From 2026-06-10 23:00 it was 1.5 mg/L.)" in words(
        text.text
    )


def test_the_month_on_a_phone(farm, page):
    bench = farm(wall=at("2026-06-20 08:00"), web=PASSWORDS, tariff={"currency": "₹", "per_kwh": 6})
    bench.run(600)
    bench.ask(Record(pond="north", feed_kg=12.5, note="<img src=x> fish are lively"))
    bench.flush()
    page.goto(f"{bench.address}/report?month=2026-06")
    log_in(page, "worker")
    expect(page.locator("h1")).to_have_text("eluru")

    page.goto(bench.address)
    page.get_by_text("The month's report").click()
    with page.expect_download() as download:
        tap(page, "Download it as a spreadsheet")
    assert download.value.suggested_filename == "eluru-2026-06.csv"
    assert ",12.5," in download.value.path().read_text(encoding="utf-8-sig")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE

    page.wait_for_timeout(800)  # or it would be the second of a double tap
    tap(page, "Open it to read or print")
    expect(page.locator("h2")).to_have_text(["north", "south"])
    expect(page.get_by_text("<img src=x> fish are lively")).to_be_visible()
    expect(page.locator("td").first).to_have_css("border-bottom-style", "solid")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE

    page.goto(bench.address)
    page.get_by_text("The month's report").click()
    page.get_by_label("Which month?").select_option("2026-01")
    tap(page, "Open it to read or print")
    expect(page.locator("#reply")).to_have_text("The gateway has no history of that month.")


def test_the_page_reports_in_the_visitors_language_and_refuses_nonsense(farm):
    bench = farm()
    bench.run(60)
    bench.flush()
    visitor = Visitor(bench)
    visitor.ask("/?lang=zh")
    assert visitor.ask("/report?month=2026-06") == 200
    assert 'lang="zh' in visitor.text and f">{Languages()['zh']('Warning')}<" in visitor.text
    assert [visitor.ask(f"/report?{query}") for query in ("", "month=2026-13", "month=0000-01")] == [400] * 3


def test_a_month_prints_on_a4_and_needs_no_numerical_library(tmp_path, page):
    past, out = busy_month(tmp_path, 2, poll_seconds=600), tmp_path / "report.html"
    past.config.write_text(past.config.read_text().replace("per_kwh = ", "per_kwh = 300"))
    with closing(sqlite3.connect(tmp_path / "state/history.sqlite")) as connection, connection:
        connection.execute("UPDATE readings SET ammonia = ph / 8")
    command = [sys.executable, "-c", WITHOUT_NUMERICAL_LIBRARIES, "report", "-c", past.config, "--month", "2026-01"]
    subprocess.run([*command, "--out", out], check=True)
    page.goto(out.as_uri())
    pdf = page.pdf(prefer_css_page_size=True)
    sheets = re.findall(rb"/MediaBox \[0 0 (\d+)\S* (\d+)", pdf)
    assert set(sheets) == {(b"594", b"841")} and len(sheets) == 1 + 2 * 2
    page.emulate_media(media="print")
    page.set_viewport_size({"width": A4_TEXT_PIXELS, "height": 1000})
    assert page.evaluate("document.documentElement.scrollWidth") == A4_TEXT_PIXELS
