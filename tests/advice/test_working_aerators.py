"""A forecast counts only on the aerators that can run, and is replaced as soon as it no longer fits."""

import time

import pytest

from gateway.core.actions import Reforecast, Sample
from gateway.core.commands import Repair
from gateway.core.events import MainsReport, Reading
from gateway.core.forecast import Forecast
from gateway.store.writer import Store
from tests.control import bench as control
from tests.rig.bench import at, pond
from tests.rig.nights import night
from tests.rig.ponds import DAY, HOUR, MIDNIGHT, aerated

DEAD = Repair(pond="north", aerator="paddle-2", under_repair=True)


def warning(bench):
    return next(alarm for alarm in bench.status().alarms if alarm.kind == "forecast_low_do")


def shares(bench):
    return {action.pond: action.working_share for _, action in bench.actions if isinstance(action, Reforecast)}


@pytest.fixture
def forecasting(farm, tmp_path):
    """A daemon with the real forecaster, at 21:00 after four days of history."""
    store, shift = Store(tmp_path), at("2026-06-10 20:55") - (MIDNIGHT + 4 * DAY - 3 * HOUR)
    for sample in (samples := aerated(4, 0.25)):
        store.add_sample(Sample("north", sample.time + shift, sample.values))
    store.close()

    def start(aerators=2):
        bench = farm("20:57", [pond("north", aerators)], farm={"bundle": None})
        bench.oxygen["north"], bench.others["temp"] = samples[-1].values["do"], 20.0
        answered(bench)
        bench.run(150)
        bench.step(bench._supervisor.ask_now(bench.now()) or MainsReport(None))
        return bench, answered(bench)

    return start


def answered(bench):
    """The forecast in hand once the forecaster owes no answer. The bench's clock stands still meanwhile."""
    deadline = time.monotonic() + 60
    while bench.step() or bench._supervisor.busy or bench._supervisor.due_at <= bench.now().monotonic:
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return bench.status().ponds[0].forecast


def test_a_lost_aerator_brings_a_forecast_for_the_others_at_once(forecasting):
    bench, both = forecasting()
    bench.step(DEAD)
    one = answered(bench)
    assert (one.origin, both.working_share, one.working_share) == (both.origin, 1, 0.5)
    assert one.on.low.q50 < both.on.low.q50 - 0.3


def test_a_disproved_forecast_is_replaced_at_once_by_one_that_knows_the_reading(forecasting):
    bench, old = forecasting()
    bench.oxygen["north"] = old.off.q10[0] - 2
    bench.run(30)
    new = answered(bench)
    assert new.origin == bench.now().wall == old.origin + 30
    assert new.off.q50[0] < old.off.q50[0] - 0.7


def test_an_added_aerator_counts_at_once_although_the_history_knows_only_the_old_ones(forecasting):
    two, three = (forecasting(aerators)[1].aeration.transfer_rate for aerators in (2, 3))
    assert two == pytest.approx(0.25, rel=0.25)
    assert three == pytest.approx(1.5 * two, rel=0.15)


def test_the_new_forecast_is_asked_for_only_when_the_reading_has_reached_the_forecaster():
    bench = control.Bench(control.pond(probes=("do", "ph")))
    bench.forecast(off=[6.0])
    bench.send(Reading("north", "p1", {"do": 4.0, "temp": 28.0}, bench.time))
    bench.send(Reading("north", "p2", {"ph": 7.5, "temp": 28.0}, bench.time))
    told = [action for _, action in bench.actions if isinstance(action, Sample | Reforecast | Forecast)]
    assert [type(action) for action in told[-3:]] == [Forecast, Sample, Reforecast]
    assert told[-2].values["do"] == 4.0


def test_with_one_of_two_dead_the_notice_becomes_a_warning(farm):
    bench = farm("20:00", [pond("north", 2)])
    bench.forecast("north", night(bench, 0.5), night(bench, 3.2))
    bench.step(DEAD)
    (north,) = bench.status().ponds
    assert (warning(bench).severity, north.forecast.on, north.is_held) == ("notice", None, None)
    bench.forecast("north", night(bench, 0.5), night(bench, 2.0), working_share=0.5)
    assert warning(bench).severity == "warning"
    assert bench.status().ponds[0].plan.render() == "oxygen goes down to 2.0 mg/L with the aerators that can run"


def test_so_it_does_if_no_new_forecast_comes(farm):
    bench = farm("20:00", [pond("north", 2)])
    bench.forecast("north", night(bench, 0.5), night(bench, 3.2))
    bench.step(DEAD)
    bench.run(120)
    assert warning(bench).severity == "warning"
    assert "the others may not be enough" in warning(bench).message.render()


def test_an_aerator_that_has_only_just_been_lost_wakes_nobody_by_a_forecast(farm):
    bench = farm("23:00", [pond("north", 2)])
    bench.step(DEAD)
    bench.forecast("north", night(bench, 0.2), night(bench, 1.0), working_share=0.5)
    bench.run(9 * 60)
    assert warning(bench).severity == "warning"
    bench.run(2 * 60)
    assert warning(bench).severity == "critical"


def test_the_share_goes_by_power():
    north = control.pond(aerators=2, aerator={"kw": 1.0})
    north["aerator"][1]["kw"] = 3.0
    bench = control.Bench(north)
    bench.relays["north", "a2"].reachable = False
    bench.run(180)
    assert shares(bench) == {"north": 0.25}


def test_a_generator_is_shared_before_the_ponds_ask_for_it():
    ponds = [control.pond(name, aerators=2, aerator={"kw": 2.0}) for name in ("calm", "north", "south")]
    bench = control.Bench(*ponds, farm={"generator_kw": 7.0}, mains={"topic": "mains"})
    for name, low in (("calm", 6.0), ("north", 1.0), ("south", 1.0)):
        bench.forecast(off=[6, 5, 4, low if low < 6 else 4], name=name)
    bench.send(MainsReport(False))
    assert shares(bench) == {"calm": 0, "south": 0.5}
    bench.send(MainsReport(True))
    assert shares(bench) == {"calm": 1, "south": 1}
