"""The fleet's page in real Chromium, and the command as a process."""

import subprocess
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from playwright.sync_api import expect

from tests.fleet.rig import Operator
from tests.rig.programs import PONDCAST, accepts, eventually, pondcast
from tests.web.visitors import PHONE, tap

MARKUP = "<img src=x onerror=alert(1)> {0.__class__}"


def test_the_worst_farms_come_first_and_nothing_old_looks_safe(desk, page):
    alarm = {"severity": "critical", "message": MARKUP}
    crisis = {"level": "critical", "headline": "Act now", "pond": {"name": MARKUP, "do": 0.9}, "alarms": [alarm]}
    with desk.running():
        desk.run(1)
        del desk.says["farm-150"]
        desk.says |= {"farm-199": crisis | {"unanswered": {"a": 0}}, "farm-9": {"level": "warning", "headline": "Look"}}
        desk.run(11)
        page.goto(address := f"http://127.0.0.1:{desk.operator.page_port}/")
        expect(page.locator("#verdict")).to_contain_text("critical: 1, not known: 1, need attention: 1, look safe: 197")
        assert page.locator(".card h2").all_inner_texts()[:4] == ["farm-199", "farm-150", "farm-9", "farm-0"]
        expect(page.locator(".card").first).to_contain_text(f"{MARKUP} 0.9mg/L")
        assert page.locator("main img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE

        silent = page.locator(".card").nth(1)
        expect(silent.locator(".state")).to_have_text("Not heard for 12 min")
        tap(silent, "Acknowledge")
        expect(silent.locator(".answered")).to_have_text("Acknowledged by: page")

        desk.clock.time += 600  # its loop has stopped
        page.goto(address)
        expect(page.locator("#problems")).to_contain_text("so nobody is called")
        assert (page.locator(".card").count(), page.locator(".card.safe").count()) == (200, 0)


def test_the_command_serves_the_page_behind_its_password_and_only_once(tmp_path):
    with Operator(tmp_path, ["eluru"], 'password = "long enough"\nhost = "127.0.0.1"') as operator:
        process = operator.enter_context(subprocess.Popen([*PONDCAST, "fleet", operator.path]))
        operator.callback(process.kill)
        eventually(lambda: accepts(operator.page_port))
        with urlopen(address := f"http://127.0.0.1:{operator.page_port}/") as answer:
            assert "/login" in answer.url and b"eluru" not in answer.read()
        with pytest.raises(HTTPError, match="403"):
            urlopen(Request(f"{address}login", b"password=a+wrong+one"))
        assert "already runs" in pondcast("fleet", operator.path).stderr
        process.terminate()
        assert process.wait(60) == 0
