import pytest

from tests.rig.bench import Bench, at, configure


@pytest.fixture
def farm(tmp_path):
    """Starts a daemon on 10 June, and lets it take its first readings. Calling it again is a restart."""
    benches = []

    def start(time, ponds=("north",), **settings):
        for bench in benches:
            bench.close()
        benches[:] = [
            Bench(configure(tmp_path, ponds, web={"enabled": False}, **settings), at(f"2026-06-10 {time}") - 120)
        ]
        benches[0].run(120)
        return benches[0]

    yield start
    benches[0].close()
