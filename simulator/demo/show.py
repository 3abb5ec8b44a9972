"""Plays a script on a simulated farm, and tells the story as it happens."""

import logging
from contextlib import suppress
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.console import Console
from rich.live import Live
from rich.text import Text

from gateway.config.schema import Config, Farm
from gateway.config.web import Web
from gateway.daemon.outputs import OUTPUTS
from gateway.outputs.web.output import page_address
from simulator.broker import free_port
from simulator.demo import screen
from simulator.demo.script import Script
from simulator.demo.story import Story
from simulator.farm import SimulatedFarm

POLL_SECONDS = 120
LINGERING_SPEED = 60


def show(script: Script, bundle: Path, real_seconds: float, linger: bool) -> None:
    # The story tells all that the daemon's log would, so only its errors are left to be printed.
    logging.basicConfig(level=logging.ERROR, format="%(message)s")
    console, story, web = Console(highlight=False), Story(script), Web(port=free_port(Web().port))
    page = page_address(web)
    with TemporaryDirectory(prefix="pondcast-") as folder:
        settings = Farm(
            name="demo",
            timezone=script.timezone,
            state_dir=folder,
            poll_seconds=POLL_SECONDS,
            bundle=str(bundle.absolute()),
        )
        config = Config(farm=settings, ponds=script.ponds, web=web)
        with SimulatedFarm(config, script.waters, script.start, (*OUTPUTS, story.attach)) as farm:
            console.print(_introduction(script, farm, page))
            farm.clock.speed = script.seconds / real_seconds if real_seconds else inf
            with suppress(KeyboardInterrupt):
                _follow(console, story, farm, page, script.seconds)
                console.print(screen.farm_panel(story, farm.daemon.status(), page), screen.summary(story))
                if linger:
                    what = "The farm goes on, a minute each second," if script.endless else "The page stays"
                    console.print(Text(f"\n{what} at {page} until you press Ctrl-C.\n", "bold"))
                    farm.clock.speed = LINGERING_SPEED if script.endless else 1e-9
                    _follow(console, story, farm, page, inf, with_panel=False)


def _introduction(script: Script, farm: SimulatedFarm, page: str) -> Text:
    assert farm.config.mqtt
    return Text.assemble(
        (f"{script.title}, guarded by the real pondcast daemon\n", "bold"),
        ("  Ponds   ", "dim"),
        ", ".join(f"{pond.name} ({pond.species})" for pond in script.ponds),
        ("\n  Wires   ", "dim"),
        "Modbus probes on pseudo-terminals, Tasmota relays over MQTT",
        ("\n  Broker  ", "dim"),
        f"{farm.config.mqtt.host}:{farm.config.mqtt.port}, topics under pondcast/{farm.config.farm.name}/",
        ("\n  Page    ", "dim"),
        (page, "bold underline"),
    )


def _follow(
    console: Console, story: Story, farm: SimulatedFarm, page: str, seconds: float, with_panel: bool = True
) -> None:
    with Live(console=console, auto_refresh=False, transient=True) as live:

        def catch_up() -> None:
            while story.lines:
                console.print(screen.line(*story.lines.popleft()))
            if with_panel and console.is_terminal:
                live.update(screen.farm_panel(story, farm.daemon.status(), page), refresh=True)

        farm.run(seconds, catch_up)
