"""Over random states, no output says "safe", "on" or "should hold" against what the controller knows."""

import json
import random
import re
from urllib.request import urlopen

import pytest

from gateway.core.commands import Acknowledge, Override, Record, SetMode
from gateway.core.events import MainsReport
from gateway.core.message import english
from gateway.outputs.home_assistant import discovery
from gateway.outputs.mqtt.payloads import Payloads
from gateway.outputs.phones import digests
from gateway.outputs.terminal import text
from gateway.outputs.terminal.report import report
from tests.rig.bench import pond

PONDS = ("north", "south")


def disturb(bench, chance):
    name = chance.choice(PONDS)
    aerator = name, "paddle-1"
    chance.choice(
        [
            lambda: bench.oxygen.update({name: chance.choice([None, 1.0, 2.2, 3.2, 3.2, 6.0, 6.0, 6.0])}),
            lambda: bench.oxygen.update({name: 6.0}),
            lambda: bench.forecast(name, *chance.choice([(5.0, 6.0), (2.0, 4.0), (2.0, 4.0), (1.0, 2.0)])),
            lambda: [bench.forecast(each, 5.0, 6.0) for each in PONDS],
            lambda: bench.tripped.add(aerator),
            lambda: bench.dead.update(chance.choice([[aerator], [(each, "paddle-1") for each in PONDS]])),
            lambda: bench.dead.clear(),
            lambda: bench.dead.clear(),
            lambda: bench.step(MainsReport(chance.random() < 0.7)),
            lambda: bench.step(Acknowledge()),
            lambda: bench.step(Override(pond=name, state=chance.choice(["on", "off", "auto"]), minutes=20)),
            lambda: bench.step(SetMode(pond=name, mode=chance.choice(["cleaning", "normal"]))),
        ]
    )()


def surfaces(bench, status, each):
    """What each output says of one pond: its words, and whether it shows paddle-1 as running."""
    with urlopen(f"{bench.address}/pond?name={each.name}") as response:
        page = response.read().decode().partition("What happened lately")[0]
    yield page, "<span>paddle-1</span> <b>on</b>" in page
    lines = "\n".join(text.lines(report(status, english, "", None, None, True)))
    terminal = re.search(rf"\n\n{each.name}\b.*?\n\n", lines, re.DOTALL)[0]
    yield terminal, "paddle-1: on;" in terminal
    summary = discovery.pond_summary(each, bench.config.farm.zone, english)
    yield summary["headline"], summary[discovery.aerator_key("paddle-1")]
    yield None, json.loads(Payloads(bench.config).aerator(each.aerators[0], status.time)[1])["condition"] == "on"
    dusk = [line.render() for line in digests.write("dusk", bench.config, status)[1]]
    line = next(line for line in dusk if line.startswith(f"{each.name}:"))
    yield line if each.troubled else f"{each.headline.render()} {line}", False


@pytest.mark.parametrize("seed", range(4))
def test_every_output_agrees_with_the_alarms(farm, seed):
    bench, chance, seen = farm([pond("north"), pond("south", 2)]), random.Random(seed), set()
    for _ in range(80):
        disturb(bench, chance)
        bench.run(chance.choice([30, 300]))
        status = bench.status()
        serious = [alarm for alarm in status.alarms if alarm.serious]
        assert not (serious and status.level in ("safe", "aerate", "waiting"))
        for each in status.ponds:
            seen.add(each.level)
            alarms = [alarm for alarm in serious if alarm.pond in (each.name, None)]
            own = [alarm for alarm in alarms if alarm.pond or each.name in alarm.strikes]
            broken = each.aerators[0].fault or status.mains is False
            assert each.troubled or not (own or broken)
            for words, shown_running in surfaces(bench, status, each):
                assert not (broken and shown_running)
                if words is not None:
                    assert each.headline.render() in words
                    assert not (each.troubled and "Looks safe" in words)
                    assert not (broken and "should hold" in words)
    assert len(seen) >= 3


def test_a_pond_whose_only_aerator_has_tripped_is_not_said_to_be_held(farm):
    bench = farm(["north"])
    bench.oxygen["north"] = 3.2
    bench.tripped.add(("north", "paddle-1"))
    bench.run(300)
    bench.forecast("north", 2.0, 3.1)
    (north,) = bench.status().ponds
    assert (north.level, north.aerators[0].fault) == ("critical", "no_power")
    assert north.plan.render() == "no aerator can be counted on"


def test_the_page_and_the_terminal_say_when_a_reading_is_by_hand(farm):
    bench = farm(["north"])
    bench.oxygen["north"] = None
    bench.run(600)
    bench.step(Record(pond="north", do=4.2))
    status = bench.status()
    page, terminal, *_ = (words for words, _ in surfaces(bench, status, status.ponds[0]))
    assert all(re.search(r"4\.2\smg/L by hand", words) for words in (page, terminal))


def test_ponds_that_are_equally_well_keep_the_order_of_the_configuration(farm):
    bench = farm(["c", "a", "d", "b"])
    for oxygen in ((5.0, 6.0, 7.0, 1.0), (7.0, 5.0, 6.0, 1.1)):
        bench.oxygen |= dict(zip("cadb", oxygen, strict=True))
        bench.run(60)
        assert [each.name for each in bench.status().ponds] == ["b", "c", "a", "d"]
