import threading

import pytest

from tests.rig.bench import Bench, configure
from tests.rig.ntfy import Ntfy


@pytest.fixture
def ntfy():
    server = Ntfy()
    server.start()
    yield server
    if server.running:
        server.stop()


class Phones(Bench):
    """Its clock holds still while a notification is on its way, so the timing does not depend on the machine."""

    def turn(self):
        super().turn()
        while busy := [thread for thread in threading.enumerate() if thread.name in ("sender", "digest", "heartbeat")]:
            busy[0].join()
            super().turn()


@pytest.fixture
def farm(tmp_path, ntfy):
    """Starts a daemon with these contacts, each an ntfy topic of the same name. Calling it again is a restart."""
    benches = []

    def start(contacts=("watch",), wall=None, monotonic=1000.0, oxygen=None, **settings):
        contacts = [{"name": each, "url": ntfy.url(each)} if isinstance(each, str) else each for each in contacts]
        benches.append(Phones(configure(tmp_path, contact=contacts, **settings), wall, monotonic, oxygen))
        return benches[-1]

    yield start
    for bench in benches:
        bench.close()
    print(*ntfy.messages, sep="\n")  # shown when a test fails
