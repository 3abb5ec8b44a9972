import msgspec
import pytest

from tests.rig.bench import Bench, configure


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
