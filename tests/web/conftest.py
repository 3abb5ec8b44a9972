import msgspec
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.rig.bench import Bench, configure
from tests.rig.programs import program
from tests.web.visitors import PHONE

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
expect.set_options(timeout=60_000)


class Farms:
    """Starts daemons on one state folder. Each has its page at `.address`."""

    def __init__(self, folder):
        self.folder, self.benches = folder, []

    def __call__(self, ponds=("north", "south"), wall=None, **settings):
        return self._opened(Bench(configure(self.folder, ponds, **settings), wall))

    def restart(self, bench, after=5, **web):
        bench.close()
        bench.jump(after)
        config = msgspec.structs.replace(bench.config, web=msgspec.structs.replace(bench.config.web, **web))
        return self._opened(Bench(config, bench.now().wall, bench.now().monotonic, bench.oxygen))

    def _opened(self, bench):
        bench.address = f"http://127.0.0.1:{bench.config.web.port}"
        self.benches.append(bench)
        return bench


@pytest.fixture
def farm(tmp_path):
    farms = Farms(tmp_path)
    yield farms
    for bench in farms.benches:
        bench.close()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=FLAGS, timeout=120_000)


@pytest.fixture
def page(browser):
    page = browser.new_page(viewport={"width": PHONE, "height": 740}, has_touch=True)
    page.set_default_timeout(60_000)
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    yield page
    page.context.close()
    assert faults == []
