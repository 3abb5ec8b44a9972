"""Runs a configured farm from this afternoon on, tells its story, and takes the user's faults."""

import dataclasses
import logging
import sys
from contextlib import suppress
from datetime import datetime
from math import inf
from queue import Empty
from tempfile import TemporaryDirectory

from msgspec.structs import replace
from rich.console import Console
from rich.text import Text

from gateway.config.schema import Config
from gateway.config.web import LOOPBACK
from gateway.core.actions import Action
from gateway.core.alarms import Alarm
from gateway.core.errors import InputError
from gateway.daemon import outputs
from gateway.devices.inventory import devices_of, refuse_mistakes, relays_of
from gateway.outputs.phones.output import Phones
from gateway.outputs.protocol import DaemonAccess
from gateway.outputs.web.output import page_address
from simulator.broker import free_port
from simulator.demo import screen
from simulator.demo.own_farm import keyboard
from simulator.demo.own_farm.farm import OwnFarm
from simulator.demo.own_farm.waters import OwnWater
from simulator.demo.script import Script
from simulator.demo.story import Story
from simulator.weather import DAY

START_HOUR = 16
USUAL_SPEED = 60
MAX_WIFI_RELAYS, MAX_PORTS = 150, 30  # each needs several of the thousand open files that a process may watch


def rehearse(config: Config, seconds: float, speed: float | None, notify: bool) -> None:
    refuse_mistakes(config)
    _refuse_too_large(config)
    logging.basicConfig(level=logging.ERROR, format="%(message)s")
    start = datetime.now(config.farm.zone).replace(hour=START_HOUR, minute=0, second=0, microsecond=0).timestamp()
    waters = {pond.name: OwnWater(config, pond, start) for pond in config.ponds}
    story = Story(Script("", config.farm.timezone, config.ponds, dict(waters), start, DAY, {}, endless=True))
    console, pace = Console(highlight=False), Pace(speed or USUAL_SPEED, notify)
    makers = (
        *(each for each in outputs.OUTPUTS if each is not outputs.phones),
        story.attach,
        pace.attach,
        *[_drill] * notify,
    )
    with (
        TemporaryDirectory(prefix="pondcast-") as folder,
        OwnFarm(_cut_off(config, folder, notify), waters, start, makers) as farm,
    ):
        console.print(_introduction(config, farm.config, notify), soft_wrap=True)
        pace.set(farm, pace.speed)
        with suppress(KeyboardInterrupt):
            _play(console, story, farm, pace, seconds)
        story.script = dataclasses.replace(story.script, seconds=farm.clock.now().monotonic)
        console.print(screen.summary(story))


def _cut_off(config: Config, folder: str, notify: bool) -> Config:
    """Without all that leads to the real farm, but for its hardware, which `OwnFarm` replaces."""
    urls = [contact for contact in config.contacts if contact.url and not contact.url.lower().startswith("mqtt")]
    if notify and not urls:
        raise InputError("--notify needs a [[contact]] with a `url`: a rehearsal uses no modem and no real broker.")
    return replace(
        config,
        farm=replace(config.farm, state_dir=folder),
        # Not the usual port, which the real daemon may want.
        web=replace(config.web, enabled=True, host=LOOPBACK, port=free_port()),
        alerts=replace(config.alerts, heartbeat_url=None),
        contacts=tuple(replace(contact, phone=None) for contact in urls if notify),
        modem=None,
        fleet=None,
    )


def _drill(daemon: DaemonAccess) -> Phones:
    return Phones(daemon, drill=True)


def _refuse_too_large(config: Config) -> None:
    relays = {(relay.topic, relay.payload_on) for _, relay in relays_of(config) if relay.topic}
    ports = {device.port for _, device in devices_of(config)}
    if len(relays) > MAX_WIFI_RELAYS or len(ports) + len(config.brokers) > MAX_PORTS:
        raise InputError(
            f"A rehearsal can have {MAX_WIFI_RELAYS} relays on MQTT, and {MAX_PORTS} ports and brokers: "
            "rehearse a copy with fewer ponds."
        )


class Pace:
    """An output of the daemon. While real phones ring, time passes as it does for those who hold them."""

    def __init__(self, speed: float, notify: bool) -> None:
        self.speed, self._notify = speed, notify
        self._ringing: set[str] = set()
        self._farm: OwnFarm | None = None

    @property
    def is_real_time(self) -> bool:
        return bool(self._ringing)

    def attach(self, _: DaemonAccess) -> "Pace":
        return self

    def set(self, farm: OwnFarm, speed: float) -> None:
        self._farm, self.speed = farm, speed
        self.tick()

    def handle(self, action: Action) -> None:
        if self._notify and isinstance(action, Alarm):
            rings = action.ringing and action.severity != "notice"
            self._ringing = self._ringing | {action.id} if rings else self._ringing - {action.id}
            self.tick()

    def tick(self) -> None:
        if self._farm:
            self._farm.set_speed(1 if self._ringing else self.speed)

    def close(self) -> None:
        """Nothing is held open."""


def _play(console: Console, story: Story, farm: OwnFarm, pace: Pace, seconds: float) -> None:
    lines, resume_at, was_real_time = keyboard.typed_lines(), 0.0, False
    farm.pause()  # a script's first lines are there by then, so it always runs the same
    while (now := farm.clock.now().monotonic) < seconds:
        _tell(console, story)
        if pace.is_real_time and not was_real_time:
            console.print(Text("Phones are ringing, so time passes at its real pace until `ack` or a tap.", "bold"))
            resume_at = now if sys.stdin and sys.stdin.isatty() else resume_at  # or a typed `ack` would wait for hours
        was_real_time = pace.is_real_time
        try:
            while now >= resume_at:
                word, _, rest = " ".join(lines.get_nowait().split()).partition(" ")
                if (word := word.lower()) in ("quit", "exit", "q"):
                    return
                resume_at = now + _obey(console, farm, pace, word, rest)
        except Empty:
            pass
        farm.clock.stop_at = min(seconds, resume_at if resume_at > now else inf)
        farm.pause()
    _tell(console, story)


def _obey(console: Console, farm: OwnFarm, pace: Pace, word: str, rest: str) -> float:
    """Returns how long to wait before the next line."""
    try:
        if word == "wait":
            return 60 * _number(rest, 1e5)
        if word == "speed":
            pace.set(farm, _number(rest, 1e6))
        elif word:
            console.print(Text(keyboard.obey(farm, word, rest), "" if word == "status" else "magenta"), soft_wrap=True)
    except keyboard.TypingError as error:
        console.print(Text(str(error)))
    return 0.0


def _number(text: str, most: float) -> float:
    with suppress(ValueError):
        if 0 < float(text) <= most:
            return float(text)
    raise keyboard.TypingError("Give a number above 0, as in `wait 30` or `speed 300`.")


def _tell(console: Console, story: Story) -> None:
    while story.lines:
        console.print(screen.line(*story.lines.popleft()))


def _introduction(real: Config, config: Config, notify: bool) -> Text:
    called = [contact.name for contact in config.contacts]
    phones = (
        f"{', '.join(called)}, with every message marked as a drill" if notify else "none rings; --notify rings yours"
    )
    if left_out := [contact.name for contact in real.contacts if notify and contact.name not in called]:
        phones += f". Not {', '.join(left_out)}: a rehearsal uses no modem and no real broker"
    aerators = sum(len(pond.aerators) for pond in config.ponds)
    return Text.assemble(
        (f"A rehearsal of {config.farm.name}: the real pondcast daemon, on simulated water and hardware\n", "bold"),
        ("  Farm    ", "dim"),
        f"{len(config.ponds)} ponds and {aerators} aerators, from {START_HOUR}:00. The water is made up",
        ("\n  Phones  ", "dim"),
        phones,
        ("\n  Page    ", "dim"),
        (page_address(config.web), "bold underline"),
        ("\nType a line, and press Enter:\n", "bold"),
        keyboard.HELP,
    )
