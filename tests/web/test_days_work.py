"""Each job of the day, done on a phone."""

import re

from playwright.sync_api import expect

from gateway.core.commands import Configure, Override, Repair, SetMode
from gateway.core.events import Reading
from tests.rig.bench import at, pond
from tests.web.visitors import PASSWORDS, Visitor, log_in, tap


def test_a_worker_enters_readings_and_feed_for_now_and_for_earlier(farm, page):
    bench = farm(web=PASSWORDS)
    bench.run(60)
    page.goto(bench.address)
    log_in(page, "worker")
    page.get_by_role("link", name="Enter readings or feed").click()
    page.get_by_role("link", name="north").click()
    for label, text in {"Oxygen": "3,0", "pH": "80", "Total ammonia": "1.0"}.items():
        page.get_by_label(label).fill(text)
    tap(page, "Save for north")
    expect(page.get_by_role("status")).to_have_text("pH: the number must be from 2 to 12. Nothing was saved.")
    page.get_by_label("pH").fill("8")
    bench.oxygen["south"] = 1.0
    bench.run(120)
    expect(page.get_by_text("A critical alarm is calling")).to_be_visible()  # and the typing is still there
    expect(page.get_by_label("pH")).to_be_focused()
    tap(page, "Save for north")
    expect(page.get_by_role("status")).to_contain_text(re.compile("The oxygen probe reads high.*toxic NH3-N"))
    expect(page.get_by_label("Oxygen")).to_be_empty()

    page.get_by_label("Feed given").fill("12,5")
    page.get_by_label("Note").fill("<b>Slow</b> to eat")
    page.get_by_label("Time").fill("17:30")
    tap(page, "Save for north")
    expect(page.locator(".entry").last).to_contain_text(re.compile(r"17:30.*12\.5 kg.*<b>Slow</b>.*By: Ravi", re.S))
    assert bench.replies[-1].command.time == at("2026-06-10 17:30")
    expect(page.get_by_role("link", name="Next pond: south")).to_be_visible()

    page.get_by_role("link", name="north", exact=True).click()
    expect(page.locator(".now")).to_have_text(
        re.compile(r"3\.0mg/L\s+corrected by a handheld meter; the probe shows 6")
    )
    expect(page.locator(".water")).to_contain_text(re.compile(r"pH\s+8\.0.*by hand.*Feed today\s+12\.5kg", re.S))


def test_one_button_aerates_every_pond(farm, page):
    bench = farm([pond("north", 2), "south"])
    bench.run(60)
    page.goto(bench.address)
    page.get_by_text("Aerate every pond").click()
    page.get_by_label("For how long?").select_option("480")
    tap(page, "Start all aerators")
    expect(page.get_by_role("status")).to_have_text("eluru: On until 06:01.")
    bench.run(120, 5)
    expect(page.locator(".chip b")).to_have_text(["on"] * 3)
    page.get_by_text("Aerate every pond").click()
    tap(page, "Put every pond back to automatic")
    expect(page.get_by_role("status")).to_contain_text("Back on automatic")
    assert not any(aerator.override for each in bench.status().ponds for aerator in each.aerators)


def test_the_manager_shelves_changes_limits_and_marks_a_repair_and_a_harvest(farm, page):
    bench = farm([pond("north", 2)], web=PASSWORDS)
    bench.oxygen["north"] = 2.2
    bench.run(420)
    page.goto(f"{bench.address}/settings?name=north")
    log_in(page, "worker")
    expect(page.get_by_label("Lowest pH")).to_be_disabled()
    page.get_by_role("link", name="Log in as the manager").click()
    log_in(page, "manager")

    status = page.get_by_role("status")
    page.get_by_label("Oxygen that starts").fill("9")
    tap(page, "Save the limits")
    expect(status).to_contain_text("Oxygen that starts the aerators: the number must be from 2.5 to 6.5")
    page.get_by_label("Oxygen that starts").fill("4,2")
    page.get_by_label("Salinity").fill("5")
    tap(page, "Save the limits")
    expect(status).to_contain_text("These settings have changed")
    assert bench.replies[-1].command.values == {"do_aerate": 4.2, "salinity": 5}
    tap(page, "Mark paddle-2 as under repair")
    expect(status).to_contain_text("lock the isolator")

    bench = farm.restart(bench)
    bench.run(60)
    page.get_by_role("link", name="north").click()
    expect(page.locator(".legend")).to_contain_text("aerate at 4.2")
    page.get_by_text("Shelve: Low oxygen").click()
    page.get_by_label("Why?").fill("Water change")
    tap(page, "Shelve this alarm")
    expect(page.locator(".answered")).to_have_text("Shelved until 23:08")
    page.get_by_text("It is repaired").click()
    tap(page, "Put paddle-2 back in use")
    expect(status).to_contain_text("back in use")

    page.get_by_role("link", name="Limits, repairs and harvest").click()
    for typed, answer in (("south", "type its name"), ("North ", "north is empty")):
        page.get_by_label("type the pond's name").fill(typed)
        tap(page, "Mark as harvested")
        expect(status).to_contain_text(answer)
    page.get_by_text("The pond is stocked again").click()
    tap(page, "Guard north again")
    expect(status).to_have_text("north is guarded as normal.")
    bench.flush()
    page.goto(f"{bench.address}/diary?name=north")
    titles = ["Guarded as normal", "Marked as harvested", "refused", "Repaired", "Shelved", "Under repair", "Settings"]
    expect(page.locator(".entry b")).to_contain_text(titles)


def test_a_person_at_the_pond_ends_a_false_alarm_about_the_probe(farm, page):
    bench = farm(["north"])
    bench.run(60)
    bench.oxygen.clear()
    while bench.status().ponds[0].probes[0].condition != "stuck" or not bench.status().alarms:
        bench.jump(30)
        bench.step(Reading("north", "oxygen", {"do": 6.0, "temp": 29.0}, bench.now().monotonic))
    bench.turn()
    page.goto(bench.address)
    expect(page.locator(".now b")).to_have_text("?")
    page.get_by_text("The probe is in the water and works").click()
    tap(page, "I have seen it in the water")
    expect(page.locator(".now b")).to_have_text("6.0mg/L")
    expect(page.locator(".alarm")).to_contain_text("seems to be over")


def test_a_form_that_was_left_open_does_not_undo_the_change_of_somebody_else(farm):
    bench = farm(web=PASSWORDS)
    manager = Visitor(bench, "manager")
    manager.read("/settings?name=north")
    form = re.search(r'<form id="limits.*?</form>', manager.text, re.S)[0]
    assert bench.ask(Configure(pond="north", values={"do_aerate": 4.5, "do_warn": 3.2})).accepted
    assert manager.ask("/act", dict(re.findall(r'name="(\w+)" value="(.*?)"', form)) | {"salinity": "5"}) == 200
    assert bench.replies[-1].command.values == {"salinity": 5}


def test_a_command_for_every_pond_names_those_left_out_and_a_senseless_one_is_in_no_pond_s_diary(farm):
    bench = farm(["north", "south", pond("bare", 0), "dry"])
    bench.run(60)
    bench.ask(Repair(pond="south", aerator="paddle-1"))
    bench.ask(SetMode(pond="dry", mode="empty", confirm="dry"))
    answer = bench.ask(Override(pond=None, state="on")).message.render()
    assert answer == "On until 23:01. Nothing was started in south, bare: no aerator there can run."
    assert bench.ask(Override(pond="north", state="on")).message.render() == "On until 23:01."
    bench.ask(Override(pond=None, state="on", aerator="x"))
    bench.ask(Override(pond=None, state="off"))
    bench.flush()
    own = Visitor(bench).read("/diary?name=south")
    assert answer in own and "Name the pond" not in own
    assert Visitor(bench).read("/diary").count("Name the pond") == 2
