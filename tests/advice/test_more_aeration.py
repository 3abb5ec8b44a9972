"""How much more aeration a pond needs: for tonight, and as its stock grows."""

from dataclasses import replace
from datetime import date

import msgspec
import pytest

from gateway.core import chemistry
from gateway.core.actions import Sample
from gateway.core.commands import Repair
from gateway.core.forecast import Site
from gateway.forecast.bundle import STARTER, load_bundle
from gateway.forecast.forecaster import Forecaster
from simulator import pond as physics
from simulator.demo.script import DAWN, TIMEZONE, conditions_at
from tests.rig.bench import pond
from tests.rig.nights import aeration, night

TODAY = date(2026, 6, 10).toordinal()


def unrated(settings):
    return settings | {"aerator": [{key: each[key] for key in each.keys() - {"kw"}} for each in settings["aerator"]]}


def notice(bench):
    return next((alarm.message.render() for alarm in bench.status().alarms if alarm.kind == "outgrowing"), None)


@pytest.mark.parametrize(
    ("settings", "kw", "advice"),
    [
        (pond("north", 2), 3, "add about 3 kW of aeration."),
        (unrated(pond("north", 2)), None, "add about 90 % more aeration."),
        (pond("north", 0, area_ha=0.5), 7.5, "add about 7.5 kW of aeration."),
        (pond("north", 0), None, "add about 15 kW of aeration for each hectare."),
    ],
)
def test_the_advice_is_in_kw_where_the_configuration_allows(farm, settings, kw, advice):
    bench = farm("13:00", [settings])
    paths = [night(bench, 0.2), night(bench, 1.7)][: 2 if settings["aerator"] else 1]
    bench.forecast("north", *paths, aeration=aeration(0.2, 1.7))
    (north,) = bench.status().ponds
    assert (north.shortfall.kw, north.shortfall.advice.render()) == (kw, f"Stop feeding, and {advice}")
    assert north.alarms[0].message.render().endswith(advice)


def test_a_dead_aerator_has_to_be_made_up_for(farm):
    bench = farm("13:00", [pond("north", 2)])
    bench.step(Repair(pond="north", aerator="paddle-2", under_repair=True))
    bench.forecast("north", night(bench, 1.0), night(bench, 2.1), aeration=aeration(1.0, 3.2), working_share=0.5)
    assert bench.status().ponds[0].shortfall.kw == 1.5


def test_no_figure_is_made_up_where_no_aeration_would_do(farm):
    bench = farm("13:00")
    bench.forecast("north", night(bench, 0.2), night(bench, 0.3), aeration=aeration(0.2, 0.3))
    shortfall = bench.status().ponds[0].shortfall
    assert (shortfall.kw, shortfall.advice.render()) == (None, "Stop feeding, and bring an aerator or fresh water.")


def test_the_ponds_that_will_not_be_held_come_worst_first(farm):
    bench = farm("13:00", ["held", "close", "far"])
    for name, low in (("held", 3.0), ("close", 2.2), ("far", 1.0)):
        bench.forecast(name, night(bench, 0.2), night(bench, low))
    assert [(each.name, each.is_held) for each in bench.status().ponds] == [
        ("far", False),
        ("close", False),
        ("held", True),
    ]


def test_a_pond_that_outgrows_its_aerators_gets_a_notice_that_one_bad_night_does_not_bring(farm):
    def nights(*demands, **more):
        bench.forecast("north", 5.0, 6.0, aeration=aeration(5.0, 6.0, demands, TODAY, **more))
        return bench.status().ponds[0].demand

    bench = farm("13:00", [pond("north", 2, area_ha=0.5)])
    assert nights(2.0, 0.6) is None
    assert nights(2.0, 0.6, 0.6).summary.render() == (
        "At night the pond uses about 3.6 kg of oxygen an hour. Its aerators and the air can deliver 5.6."
    )
    assert nights(1.1, 1.1, 1.0, is_known=False).delivered is None
    assert not notice(bench)
    nights(1.1, 1.1, 1.0)
    assert notice(bench).endswith("Add about 2 kW of aeration, or thin the stock.")
    assert not any(alarm.serious for alarm in bench.status().alarms)


def test_aerators_are_not_judged_while_the_pond_crashes(farm):
    bench, usual = farm("22:00"), aeration(5.0, 6.0, [0.6] * 5, TODAY)
    bench.forecast("north", 5.0, 6.0, aeration=usual)
    bench.oxygen["north"] = 2.0
    bench.run(120)
    bench.forecast("north", 1.0, 1.5, aeration=msgspec.structs.replace(usual, transfer_rate=0.01))
    assert not notice(bench)


def test_the_nights_of_a_pond_that_stays_low_still_count(farm):
    bench = farm("13:00")
    bench.oxygen["north"] = 2.0
    bench.run(120)
    bench.forecast("north", 1.0, 1.5, aeration=aeration(1.0, 1.5, [3.0] * 5, TODAY))
    bench.run(120)
    assert notice(bench)


def test_the_weeks_outlive_a_restart_and_the_notice_ends_with_a_new_aerator(farm):
    bench = farm("13:00")
    for today in (TODAY - 18, TODAY - 9, TODAY):
        bench.forecast("north", 5.0, 6.0, aeration=aeration(5.0, 6.0, [1.1] * 9, today))
    assert notice(bench)
    bench = farm("13:10")
    assert (len(bench.status().ponds[0].demand.nights), bool(notice(bench))) == (27, True)
    bench = farm("13:20", [pond("north", 2)])
    assert "seems to be over" in notice(bench)


@pytest.mark.parametrize("respiration", [0.5, 0.9])
def test_the_demand_of_a_simulated_pond_is_found_although_aerators_hide_it(respiration):
    model = physics.Pond(photosynthesis=2 * respiration, respiration=respiration, aerator_transfer=0.15)
    forecaster = Forecaster(load_bundle(STARTER), {"north": Site(TIMEZONE, transfer_rate=0.12)})
    water, running, used = physics.fresh_water(model, 6.0), 0.0, []
    for wall in range(start := int(DAWN.timestamp()), start + 6 * 86400 + 3600, 300):
        conditions = conditions_at(wall)
        if conditions.light == 0:
            unfed = physics.advance(replace(model, depth_m=1e6), water, conditions, 0, 1 / 12)
            used.append(12 * (water.do - unfed.do))
        water = physics.advance(model, water, conditions, running, 1 / 12)
        forecaster.observe(Sample("north", wall, {"do": water.do, "temp": water.temp, "aeration": running}))
        running = float(water.do < min(4.5 + running, chemistry.saturation(water.temp)))
    nights = forecaster.forecast("north", wall).aeration.nights
    assert [each.day - DAWN.toordinal() for each in nights] == [1, 2, 3, 4, 5, 6]
    assert sum(each.demand for each in nights) / 6 == pytest.approx(sum(used) / len(used), rel=0.2)
