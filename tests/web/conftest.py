import pytest

from tests.rig.bench import Bench, configure


@pytest.fixture
def farm(tmp_path):
    """Starts a daemon with its page, which is at `.address`."""
    benches = []

    def start(ponds=("north", "south"), wall=None, **settings):
        bench = Bench(configure(tmp_path, ponds, **settings), wall)
        bench.address = f"http://127.0.0.1:{bench.config.web.port}"
        benches.append(bench)
        return bench

    yield start
    for bench in benches:
        bench.close()
