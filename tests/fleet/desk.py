"""The fleet on a real broker, with a clock that is moved by hand."""

import json
import threading
import time
from contextlib import contextmanager

from msgspec import structs

from fleet.page import FleetPage
from fleet.service import Fleet
from fleet.set_up import broker_of
from gateway.core.time import Now
from gateway.system.clock import Clock
from tests.fleet.rig import listen
from tests.rig.programs import eventually

FARMS = [f"farm-{number}" for number in range(200)]
SAFE = {"level": "safe", "headline": "Tonight looks safe"}


class HandClock(Clock):
    time = 0.0

    def now(self):
        return Now(self.time, 1.8e9 + self.time)


class Desk:
    """All farms speak through one client, on a broker that has no access rules."""

    def __init__(self, operator, phone):
        self.operator, self.phone, self.clock = operator, phone, HandClock()
        self.says, self.known = dict.fromkeys(FARMS, SAFE), 0
        self.farms = listen(operator, structs.replace(broker_of(operator.config), **self._login("farm-0")), "none")

    @contextmanager
    def running(self):
        self.fleet = Fleet(self.operator.config, broker_of(self.operator.config), self.clock)
        self.fleet.outputs.append(FleetPage(self.fleet))
        with self.fleet.running():
            eventually(lambda: not self.fleet.problems())
            yield self.fleet

    def run(self, minutes):
        for _ in range(minutes):
            if self.says:
                eventually(self._all_are_heard)
            for _ in range(12):
                self.clock.time += 5
                self.fleet.turn()

    def next_message(self):
        """Time stands still while it is being sent."""
        known = self.known
        eventually(lambda: self.fleet.turn() or self.phone.on("boss")[known:])
        eventually(lambda: not any(thread.name == "sender" for thread in threading.enumerate()))
        self.known = known + 1
        return self.phone.on("boss")[known]

    def card(self, farm):
        return next(card for card in self.fleet.cards() if card.farm == farm)

    def _all_are_heard(self):
        heard = self.fleet._watch.snapshot.farms
        missing = [farm for farm in self.says if farm not in heard or heard[farm].wall != self.clock.now().wall]
        for farm in missing:
            self.farms.send(f"pondcast/{farm}/verdict", json.dumps(self.says[farm]))
        time.sleep(0.02)
        return not missing

    def _login(self, farm):
        return {
            "username": farm,
            "password": json.loads((self.operator.config.folder / "logins.json").read_text())[farm],
        }
