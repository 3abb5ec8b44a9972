"""The real daemon on a stand-in for a configured farm, with the faults that its user can cause."""

from collections.abc import Sequence
from contextlib import ExitStack
from math import inf

from gateway.config.schema import Config
from gateway.core.time import Now
from gateway.daemon.outputs import OutputMaker
from simulator.demo.own_farm.hardware import Hardware, Key
from simulator.demo.own_farm.waters import OwnWater
from simulator.farm import RunningFarm

GENERATOR_START_SECONDS = 60
LONGEST_STEP_SECONDS = 15
# Any table that is neither here nor hardware, such as the modem's, never reaches the daemon.
WITHOUT_HARDWARE = ("farm", "web", "alerts", "contacts", "tariff")


class OwnFarm(RunningFarm):
    """Faults are set from any thread, and take hold at the next step of the clock.

    `config` must have a state folder of its own.
    """

    def __init__(self, config: Config, waters: dict[str, OwnWater], start: float, outputs: Sequence[OutputMaker]):
        super().__init__(config, waters, start, outputs)
        self.own_waters = waters
        self.tripped: set[Key] = set()
        self.cut_at = inf  # on the monotonic clock
        self._unpowered: set[object] = set()

    def set_speed(self, speed: float) -> None:
        """The clock steps at least once in a real second, and stops for every message of a sensor."""
        self.clock.speed, self.clock.longest_step = speed, min(self._longest_step, max(1, speed))

    def mend(self) -> None:
        self.tripped.clear()
        self.hardware.dead.clear()
        self.cut_at = inf
        for water in self.own_waters.values():
            water.is_crashing = False

    def _build(self, parts: ExitStack) -> Config:
        config = self.config
        self.hardware = Hardware(config, self.clock, parts)
        config = Config(**{table: getattr(config, table) for table in WITHOUT_HARDWARE}, **self.hardware.build())
        intervals = (
            topic.every_seconds for each in self.hardware.publishers.values() for topic in each.topics.values()
        )
        self._longest_step = min([LONGEST_STEP_SECONDS, *intervals])
        return config

    def _follow(self, now: Now) -> None:
        hardware = self.hardware
        self._supply_power(now.monotonic)
        for pond in self.config.ponds:
            contacts = [hardware.contacts[pond.name, aerator.name] for aerator in pond.aerators]
            share = sum(each.watts for each in contacts) / (sum(1000 * each.kw for each in contacts) or 1)
            self.aeration[pond.name] = share
            hardware.water[pond.name] = self.own_waters[pond.name].all_quantities(now.wall, share)
        for key, probe in hardware.wired_probes.items():
            # A dead probe refuses, since silence would cost a time-out of real time at every poll.
            probe.fault = "refuses" if key in hardware.dead else None
        for publisher in hardware.publishers.values() if now.monotonic else ():
            publisher.follow(now)

    def _supply_power(self, now: float) -> None:
        """A relay on Wi-Fi shares its aerator's supply. All else is on the battery."""
        hardware = self.hardware
        hardware.has_grid = now < self.cut_at
        has_generator = bool(self.config.farm.generator_kw) and now >= self.cut_at + GENERATOR_START_SECONDS
        powered: set[Key] = {(None, "siren")}
        for pond in self.config.ponds:
            for aerator in pond.aerators:
                key = pond.name, aerator.name
                powered |= {key} if hardware.has_grid or (has_generator and aerator.on_generator) else set()
                hardware.contacts[key].tripped = key in self.tripped or key not in powered
        alive = {device for key, device in hardware.on_wifi.items() if key in powered}
        for device in set(hardware.on_wifi.values()):
            if device in alive and device in self._unpowered:
                self._unpowered.remove(device)
                device.power_cycle()
            elif device not in alive and device not in self._unpowered:
                self._unpowered.add(device)
                device.close()
