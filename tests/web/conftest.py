import pytest

from gateway.outputs.web.output import Page
from tests.rig.guard import Bench, configure


@pytest.fixture
def farm(tmp_path):
    """Starts a guard with its page, which is at `.address`."""
    benches = []

    def start(ponds=("north", "south"), wall=None, **settings):
        bench = Bench(configure(tmp_path, ponds, **settings), wall)
        bench.page = bench.add(Page)
        bench.address = f"http://127.0.0.1:{bench.config.web.port}"
        benches.append(bench)
        return bench

    yield start
    for bench in benches:
        bench.close()
