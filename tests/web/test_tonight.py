"""What the page and the dusk message may call safe."""

import pytest

from gateway.core.commands import Acknowledge, Override
from gateway.core.events import MainsReport
from gateway.core.forecast import Skill
from tests.rig.bench import pond


def judge(bench):
    status = bench.status()
    return status.ponds[0].level, status.headline.render()


@pytest.mark.parametrize(
    ("aerators", "do", "lows", "level"),
    [
        (1, 6.0, (5.0, 6.0), "safe"),
        (1, 6.0, None, "waiting"),  # without a forecast nothing vouches for the night
        (1, 6.0, (2.0, 4.0), "aerate"),
        (1, 6.0, (1.8, 2.2), "warning"),
        (0, 6.0, (2.0,), "warning"),
        (0, 6.0, (3.0,), "warning"),  # the median stays above the limit, but not the pessimistic low
        (1, 2.4, (5.0, 6.0), "warning"),  # a cheerful forecast does not outvote the probe
        (1, 1.0, (5.0, 6.0), "critical"),
        (1, None, (5.0, 6.0), "unknown"),
    ],
)
def test_the_verdict_on_a_pond(farm, aerators, do, lows, level):
    bench = farm([pond("north", aerators)])
    bench.oxygen["north"] = do
    bench.run(120)
    if lows:
        bench.forecast("north", *lows)
    assert judge(bench)[0] == level


@pytest.mark.parametrize(
    ("event", "level"), [(Override(pond="north", state="off"), "warning"), (MainsReport(False), "critical")]
)
def test_aerators_that_are_off_or_without_power_are_not_counted_on(farm, event, level):
    bench = farm(["north"])
    bench.run(60)
    bench.forecast("north", 2.0, 4.0)
    bench.step(event)
    assert judge(bench)[0] == level
    assert bench.status().ponds[0].plan.render() == "no aerator can be counted on"


def test_a_critical_alarm_that_ended_unseen_stays_in_view(farm):
    bench = farm(["south", "north"])
    for do, minutes in ((1.0, 5), (4.0, 20)):
        bench.oxygen["north"] = do
        bench.run(60 * minutes)
    assert judge(bench) == ("warning", "Needs attention")
    bench.step(Acknowledge())
    assert judge(bench) == ("waiting", "Fine for now")


def test_so_does_one_of_the_whole_farm(farm):
    bench = farm(["north"])
    for mains in (False, True):
        bench.step(MainsReport(mains))
        bench.run(180)
    bench.forecast("north", 5.0, 6.0)
    assert judge(bench) == ("safe", "Needs attention")
    bench.step(Acknowledge())
    assert judge(bench) == ("safe", "Tonight looks safe")


def test_a_forecast_that_has_proved_poor_vouches_for_nothing(farm):
    bench = farm(["north"])
    for _ in range(3):
        bench.run(35 * 60)
        bench.forecast("north", 5.0, 6.0, skill=Skill(mae=2.0, yesterday_mae=1.0, forecasts=200))
    assert judge(bench) == ("waiting", "Fine for now")


def test_a_pond_without_a_forecast_does_not_hide_one_that_needs_its_aerators(farm):
    bench = farm(["north", "south"])
    bench.run(60)
    bench.forecast("north", 2.0, 4.0)
    assert judge(bench) == ("aerate", "Tonight needs the aerators")


def test_what_every_aerator_would_hold_is_not_promised_while_one_is_off(farm):
    def plan():
        return bench.status().ponds[0].plan

    bench = farm([pond("north", 2)])
    bench.step(Override(pond="north", state="on"))
    bench.run(120)
    bench.forecast("north", 2.0, 4.0)
    assert plan().render() == "aerators should hold about 4.0 mg/L"
    bench.step(Override(pond="north", aerator="paddle-2", state="off"))
    assert plan() is None
