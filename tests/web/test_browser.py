"""The page in real Chromium, in front of the real controller and store."""

import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from gateway.core.commands import Record
from gateway.core.events import MainsReport
from gateway.core.forecast import Skill
from tests.rig.bench import at, pond
from tests.web.visitors import DESKTOP, PHONE, card, tap


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
def test_a_night_can_be_watched_and_acknowledged(farm, page, width):
    bench = farm()
    bench.turn()
    page.set_viewport_size({"width": width, "height": 740})
    page.goto(bench.address)
    expect(page.locator("h1")).to_have_text("Waiting for the first readings")

    bench.run(60)
    bench.forecast("north", 5.0, 6.0)
    bench.forecast("south", 3.0, 5.0)
    expect(page.locator("h1")).to_have_text("Tonight needs the aerators")
    expect(page.locator(".card h2")).to_have_text(["north", "south"])
    expect(card(page, "south")).to_contain_text(
        re.compile(r"3\.0mg/L\s+around 06:00 unless aerated.*start about", re.S)
    )

    bench.oxygen["south"] = 1.2
    bench.run(120)
    expect(page.locator("h1")).to_have_text("Act now")
    expect(page.locator(".card h2")).to_have_text(["south", "north"])
    expect(card(page, "south").locator(".state")).to_have_text("Critical oxygen")
    expect(card(page, "south").locator(".chip")).to_have_text("paddle-1 on")
    tap(card(page, "south"), "Acknowledge")
    expect(card(page, "south").locator(".answered")).to_have_text("Acknowledged by: page")
    assert [alarm.kind for alarm in bench.status().alarms if alarm.acknowledged] == ["low_do"]


def test_one_tap_runs_an_aerator_or_holds_for_cleaning_and_is_recorded(farm, page):
    bench = farm(["北塘"])
    bench.run(60)
    page.goto(bench.address)
    tap(page, "Aerate for 1 hour")
    expect(page.get_by_role("status")).to_have_text("北塘: On until 23:01.")
    expect(page.locator(".chip")).to_have_text("paddle-1 on")
    tap(page, "Cleaning probe")
    expect(page.locator(".state")).to_have_text("Probe being cleaned")
    tap(page, "Probe is back in")
    expect(page.locator(".state")).to_have_text("Fine for now")

    bench.flush()
    page.get_by_role("link", name="北塘").click()
    expect(page.locator(".motor")).to_contain_text("Switched on by hand")
    expect(page.locator(".entry").filter(has_text=re.compile(r"On until 23:01\.\s+By: page"))).to_have_count(1)
    expect(page.get_by_text("Stop an aerator")).to_have_count(0)
    page.get_by_label("Language").click()
    page.get_by_role("link", name="中文").click()
    expect(page.locator(".motor")).to_contain_text("已手动临时开启")
    page.get_by_role("link", name="全部池塘").click()
    expect(page.locator("h1")).to_have_text("目前正常")


def test_a_pond_shows_its_past_its_future_and_its_water(farm, page):
    bench = farm(["north"], at("2026-06-09 22:00"), farm={"poll_seconds": 300})
    bench.others |= {"ph": 8.0, "ammonia": 1.0}
    for hours, do in ((6, 3.3), (6, 5.0), (2, None), (10, 5.0)):
        bench.oxygen["north"] = do
        bench.run(hours * 3600)
    bench.forecast("north", 2.0, 4.0, skill=Skill(0.9, 0.7, 30))
    bench.flush()
    page.goto(f"{bench.address}/pond?name=north")

    assert page.locator(".chart .past").get_attribute("d").count("M") == 2  # no line is drawn across the gap
    for part in (".chart .band", ".chart .ahead", ".chart .aerated", ".chart .night", ".lane path"):
        assert page.locator(part).bounding_box()["width"] > 10
    expect(page.locator(".water")).to_contain_text(re.compile(r"29\.0°C.*8\.0.*0\.07\dmg/L", re.S))
    expect(page.get_by_text("no better than repeating the day before")).to_be_visible()
    chart = page.locator("#chart")
    for hours_ago, do, words in ((21, 3.3, "measured 3.3"), (40, 5, "no value"), (-8, 2, "06:00 forecast 2.0")):
        box = chart.bounding_box()
        chart.tap(position={"x": box["width"] * (48 - hours_ago) / 60, "y": box["height"] * (1 - do / 6)})
        expect(page.locator("#readout")).to_contain_text(words)
    bench.oxygen["north"] = 4.8
    bench.run(300)
    expect(page.locator(".now")).to_contain_text("4.8")
    expect(page.locator("#readout")).to_contain_text("11 Jun 06:00 forecast 2.0")  # a refresh leaves it
    bench.flush()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    lines = download.value.path().read_text().splitlines()
    assert lines[0].startswith("time,pond,do,temp,ph,") and lines[1].startswith("2026-06-09 22:05:00,north,3.3")
    assert len(lines) == 2 + 22 * 12
    page.get_by_role("link", name="1 year").click()
    expect(page.locator(".legend")).to_contain_text("daily low")
    chart.tap(position={"x": box["width"] * (1 - 10 / 24 / 14), "y": 50})
    expect(page.locator("#readout")).to_contain_text("10 Jun from 3.3 to 5.0")


def test_a_lost_probe_a_lost_connection_and_a_frozen_guard_all_look_stale(farm, page):
    bench = farm(["north"])
    bench.run(60)
    bench.forecast("north", 5.0)
    page.clock.install()
    page.goto(bench.address)
    expect(page.locator("h1")).to_have_text("Tonight looks safe")

    page.context.set_offline(True)
    page.clock.fast_forward("05:00")
    expect(page.get_by_role("alert")).to_contain_text("No connection to the gateway This is how things stood 5 min ago")
    expect(page.locator("h1")).to_be_hidden()
    expect(page).to_have_title("No connection to the gateway")
    tap(page, "Aerate for 1 hour")
    expect(page.get_by_role("status")).to_contain_text("may not have been done")
    page.context.set_offline(False)
    expect(page.locator("h1")).to_be_visible()

    bench.jump(600)
    expect(page.get_by_role("alert")).to_contain_text("The gateway has stopped working")
    expect(page).to_have_title("The gateway has stopped working")
    expect(page.locator("h1")).to_be_hidden()

    bench.oxygen["north"] = None
    bench.run(120)
    expect(page.locator("h1")).to_have_text("Oxygen is unknown")
    expect(page.locator(".now")).to_have_text(re.compile(r"\?\s+last read 12 min ago"))


def test_with_a_password_one_logs_in_and_is_told_to_lock_the_isolator(farm, page):
    bench = farm(web={"password": "鱼塘 password", "host": "127.0.0.1"})
    bench.run(60)
    page.goto(f"{bench.address}/pond?name=north")
    page.get_by_label("Your name").fill("Watch")
    page.get_by_label("password").fill("guess")
    tap(page, "Log in")
    expect(page.get_by_role("alert")).to_have_text("That is not the password.")
    page.get_by_label("password").fill("鱼塘 password")
    tap(page, "Log in")

    page.get_by_text("Stop an aerator").click()
    bench.oxygen["north"] = 5.5
    bench.run(30)
    expect(page.locator(".now")).to_contain_text("5.5")
    expect(page.locator(".isolate")).to_be_visible()  # a refresh leaves the panel open
    expect(page.locator("#stop")).to_contain_text("Lock the isolator")
    tap(page, "Stop paddle-1")
    expect(page.get_by_role("status")).to_contain_text("lock the isolator")
    expect(page.locator(".chip")).to_have_text("paddle-1 off by hand")
    assert (bench.replies[0].command.source, bench.replies[0].command.by) == ("web", "Watch")
    tap(page, "Log out")
    page.goto(bench.address)
    expect(page.locator("h1")).to_have_text("Log in")


@pytest.mark.parametrize("language", ["en", "zh"])
def test_24_ponds_with_odd_names_stay_text_and_fit_a_phone_in_150_kb(farm, page, language):
    odd = ['<img src=x onerror="alert(1)">', "{pond} 100% & 'co'", "..", "W" * 60]
    bench = farm([pond(name, aerators=2) for name in (*odd, *map(str, range(20)))], farm={"language": language})
    bench.oxygen |= dict.fromkeys(odd, 1.0)
    bench.run(120)
    for name in bench.oxygen:
        bench.forecast(name, 2.0, 4.0)
    responses = []
    page.on("response", lambda response: responses.append(response))
    page.goto(bench.address)

    assert all(response.url.startswith(bench.address) for response in responses)
    assert sum(len(response.body()) for response in {each.url: each for each in responses}.values()) < 150_000
    assert page.locator("main img").count() == 0
    for name in odd:
        page.goto(bench.address)
        assert page.evaluate("() => document.documentElement.scrollWidth") == PHONE
        page.locator(".head h2, .line strong").get_by_text(name, exact=True).click()
        expect(page.locator("h1")).to_have_text(name)
        for path in ("pond", "record", "settings", "diary"):
            page.goto(f"{bench.address}/{path}?{urlencode({'name': name})}")
            expect(page.locator("h1")).to_contain_text(name)
            assert page.evaluate("() => document.documentElement.scrollWidth") == PHONE


@pytest.mark.parametrize("night", ["quiet", "bad", "power cut"])
def test_the_first_screen_of_24_ponds_has_the_worst_pond_and_its_numbers(farm, page, night):
    names = [f"pond-{number}" for number in range(1, 25)]
    bench = farm(names)
    bench.oxygen |= {"pond-17": 4.6} if night == "quiet" else {**dict.fromkeys(names[4:20], 2.2), "pond-17": 1.1}
    bench.run(420)
    for number, name in enumerate(names):
        bench.forecast(name, 3.1 if name == "pond-17" else 4 + number % 3, 5.0)
    if night == "power cut":
        bench.step(MainsReport(False))
        bench.run(60)
    page.set_viewport_size({"width": PHONE, "height": 560})
    page.goto(bench.address)

    first = page.locator(".card, .line").first
    for part in ("h2, strong", "b >> nth=0"):
        expect(first.locator(part)).to_be_in_viewport(ratio=1)
    expect(first).to_contain_text(re.compile(r"pond-17.*4\.6.*3\.1" if night == "quiet" else r"pond-17.*1\.1", re.S))
    calm = {"quiet": names, "bad": names[:4] + names[20:], "power cut": []}[night]
    expect(page.locator("#calm strong")).to_have_text(calm)
    assert page.evaluate("() => document.documentElement.scrollHeight") < (1800 if night == "quiet" else 4500)


def test_a_reading_of_two_digits_stays_on_one_line_in_large_text(farm, page):
    bench = farm(["north", "south", "east", "west"])
    bench.oxygen["north"] = 10.8
    bench.run(60)
    page.goto(bench.address)
    reading = page.locator("#calm b").first
    expect(reading).to_have_text("10.8")
    assert reading.evaluate("each => (each.style.fontSize = '30px', each.offsetHeight)") < 60


def test_a_value_outside_its_limits_stays_inside_its_tile(farm, page):
    bench = farm(["north"])
    bench.run(60)
    bench.ask(Record(pond="north", ammonia=40, ph=9.6))
    page.goto(f"{bench.address}/pond?name=north")
    expect(page.locator(".tiles .outside")).to_have_count(2)
    assert page.locator(".tiles b").evaluate_all("all => all.filter(b => b.scrollWidth > b.clientWidth).length") == 0
    assert page.locator(".tiles").evaluate("tiles => tiles.scrollWidth <= tiles.clientWidth")
