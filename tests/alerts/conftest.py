import threading

import pytest

from gateway.core.message import say
from gateway.outputs.phones import output
from gateway.outputs.phones.sender import Receipt
from tests.rig.bench import Bench, configure
from tests.rig.ntfy import Ntfy

AWAITED = ("sender", "digest", "heartbeat", "modem")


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
        while busy := [thread for thread in threading.enumerate() if thread.name in AWAITED]:
            busy[0].join()
            super().turn()
        super().turn()  # a thread may have ended before it was seen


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


class Sent(list):
    """Notifications as they are handed to Apprise, which takes a second for each. Its sets hold contacts."""

    def __init__(self):
        self.dead, self.flawed = set(), set()

    def to(self, name, urgency=None):
        return [each for each in self if each.contact == name and urgency in (None, each.urgency)]

    def woken(self):
        return list(dict.fromkeys(each.contact for each in self if each.urgency == "wake"))

    def __call__(self, notifications):
        for each in notifications:
            if each.body and each.contact not in self.dead:
                self.append(each)
            problem = say("no way through") if each.contact in self.dead else None
            flaw = say("it may be dropped") if each.contact in self.flawed else None
            yield Receipt(each.contact, problem, service="test", flaw=flaw)


@pytest.fixture
def sent(monkeypatch):
    monkeypatch.setattr(output, "send", recorder := Sent())
    return recorder
