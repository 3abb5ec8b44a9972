"""A tap does what the screen showed, once, or says that it did nothing."""

from playwright.sync_api import expect

from tests.web.visitors import PASSWORDS, card, log_in, tap


def middle(button):
    expect(button).to_be_enabled()
    button.scroll_into_view_if_needed()
    box = button.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def commands(bench):
    return [reply.command.__struct_config__.tag for reply in bench.replies]


def test_the_second_of_two_taps_presses_nothing_and_undoes_nothing(farm, page):
    bench = farm(["north"])
    bench.oxygen["north"] = 1.1
    bench.run(120)
    page.goto(bench.address)
    for label in ("Acknowledge", "Aerate for 1 hour", "Cleaning probe"):
        place = middle(page.get_by_role("button", name=label))
        for pause in (80, 300, 500, 0):
            page.touchscreen.tap(*place)
            page.wait_for_timeout(pause)
        expect(page.get_by_role("button", name=label)).to_have_count(0)
    assert commands(bench) == ["ack", "aerator", "mode"]
    (north,) = bench.status().ponds
    assert (north.mode, north.aerators[0].override) == ("cleaning", "on")


def test_a_button_that_a_refresh_has_just_put_under_the_finger_does_nothing_and_says_so(farm, page):
    bench = farm()
    bench.oxygen["south"] = 1.4
    bench.run(120)
    page.clock.install()
    page.goto(bench.address)
    expect(card(page, "south").get_by_role("button", name="Acknowledge")).to_be_enabled()
    page.clock.pause_at(page.evaluate("() => Date.now()") / 1000 + 60)
    page.clock.run_for(100)
    bench.oxygen |= {"north": 0.5}
    bench.run(120)
    while not page.evaluate("() => document.querySelectorAll('.alarms').length == 2"):
        page.clock.run_for(100)
    box = card(page, "north").get_by_role("button", name="Acknowledge").bounding_box()
    page.touchscreen.tap(box["x"] + 50, box["y"] + 20)
    expect(page.locator("#missed")).to_contain_text("that tap did nothing")
    assert bench.replies == []
    page.clock.resume()
    tap(card(page, "north"), "Acknowledge")
    expect(page.get_by_role("status")).to_contain_text("Another critical alarm is still calling")
    assert [alarm.pond for alarm in bench.status().alarms if alarm.acknowledged] == ["north"]


def test_acknowledge_all_covers_the_list_as_it_was_opened(farm, page):
    bench = farm(["a", "b", "c", "d", "e"])
    bench.oxygen |= dict.fromkeys("abcd", 2.2)
    bench.run(420)
    page.goto(bench.address)
    page.get_by_text("Acknowledge all (4)").click()
    bench.oxygen |= {"b": 1.0, "e": 1.0}
    bench.run(120)
    expect(page.locator("h1")).to_have_text("Act now")
    expect(page.locator("#waiting li")).to_have_text([f"{name}: Low oxygen" for name in "abcd"])
    tap(page, "Acknowledge the alarms in this list")
    expect(page.get_by_role("status")).to_contain_text(
        "Not acknowledged, because it is new or has become worse: Low oxygen (b)"
    )
    assert {alarm.pond for alarm in bench.status().alarms if alarm.ringing} == {"b", "e"}
    expect(page.get_by_text("Acknowledge all (2)")).to_be_visible()


def test_feed_is_entered_once_though_its_answer_was_lost(farm, page):
    bench = farm()
    page.goto(f"{bench.address}/record?name=north")
    page.route("**/act", lambda route: (route.fetch(), route.abort()), times=1)
    page.get_by_label("Feed given").fill("25")
    tap(page, "Save for north")
    expect(page.get_by_role("status")).to_contain_text("may not have been done")
    tap(page, "Save for north")
    expect(page.get_by_role("status")).to_contain_text("This had already been done")
    page.get_by_label("Feed given").fill("25")  # a second bag
    tap(page, "Save for north")
    expect(page.get_by_role("status")).to_have_text("north: 25 kg of feed is recorded.")
    assert commands(bench) == ["record", "record"]


def test_a_tap_after_the_login_has_ended_is_said_to_have_done_nothing_and_loses_no_typing(farm, page):
    bench = farm(["北塘 1"], web=PASSWORDS)
    bench.run(60)
    page.goto(f"{bench.address}/record?name=北塘 1")
    log_in(page, "worker")
    page.get_by_label("Note").fill("Herons")
    page.get_by_label("I cleaned").check()
    page.route("**/record?*", lambda route: route.abort())  # no refresh may notice first
    page.context.clear_cookies()
    tap(page, "Save for")
    expect(page.get_by_role("alert")).to_contain_text("your tap did nothing")
    page.unroute("**/record?*")
    log_in(page, "worker")
    expect(page.get_by_role("status")).to_contain_text("Your last tap did nothing")
    assert bench.replies == []
    tap(page, "Save for 北塘 1")
    expect(page.get_by_role("status")).to_contain_text("The cleaning is recorded. The note is recorded.")
    page.reload()
    expect(page.get_by_role("status")).to_be_empty()
    expect(page.get_by_label("Note")).to_be_empty()
