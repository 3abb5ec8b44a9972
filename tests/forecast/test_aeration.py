"""The aeration trap: a log of an aerated pond says that DO stops falling by itself."""

import numpy as np
import pytest

from gateway.core.actions import Sample
from gateway.core.forecast import Site
from gateway.forecast.forecaster import Forecaster
from gateway.forecast.scoring import score_last_days
from tests.rig.ponds import DAY, MIDNIGHT, SITES, aerated, fed, pond_log_of, ruled_bundle, waves
from trainer.cases import all_cases


def last_forecast(bundle, samples, sites=SITES):
    return fed(Forecaster(bundle, sites), samples).forecast("north", samples[-1].time)


@pytest.mark.parametrize("rate", [0.15, 0.4])
@pytest.mark.parametrize("nameplate", [None, 0.3])
def test_the_aerators_strength_is_read_from_the_record(rate, nameplate):
    cases = all_cases([pond_log_of(aerated(11, rate), Site(transfer_rate=nameplate))], "do").select(slice(-1, None))
    ((windows, _),) = cases.batches()
    assert windows.rate[0] == pytest.approx(rate, rel=0.35)


def test_a_pond_held_up_by_aerators_is_forecast_to_fall_without_them(starter):
    samples = aerated(8, 0.25)
    assert min(each.values["do"] for each in samples) > 3.8
    scenarios = last_forecast(starter, samples).scenarios
    assert scenarios["off"].low.q50 < 2.5
    assert scenarios["on"].low.q50 > 4


def test_aerators_that_are_too_weak_are_seen_to_be(starter):
    samples = aerated(8, 0.03)
    lowest = min(each.values["do"] for each in samples[-288:])
    on = last_forecast(starter, samples, {"north": Site(transfer_rate=0.03)}).scenarios["on"]
    assert on.low.q50 == pytest.approx(lowest, abs=1)


def test_a_pond_that_was_never_aerated_gets_both_scenarios(starter):
    samples = waves(2 + 20 / 24, aeration=0.0)
    weak, strong = (last_forecast(starter, samples, {"north": Site(transfer_rate=rate)}) for rate in (0.05, 0.3))
    assert weak.scenarios["off"] == strong.scenarios["off"]
    assert weak.scenarios["off"].low.q50 < weak.scenarios["on"].low.q50 < strong.scenarios["on"].low.q50


def test_training_learns_the_night_without_aerators():
    cases = all_cases([pond_log_of(aerated(8, 0.25))], "do")
    late = cases.select((cases.hour == 21) & (cases.time > MIDNIGHT + 3 * DAY))
    assert np.nanmax((late.truth - late.lift)[:, -1]) < 3


def test_the_comparison_does_not_favour_the_bundle_that_counts_on_aerators(tmp_path):
    """In permanent gloom, aerators on a threshold hold DO level; without them it would fall."""
    do, running, samples = 5.0, 0.0, []
    for time in range(MIDNIGHT, MIDNIGHT + 4 * DAY, 300):
        do += (running * 0.15 * (9.09 - do) - 0.35) / 12
        samples.append(Sample("north", float(time), {"do": do, "temp": 20.0, "aeration": running}))
        running = float(do < 4.5 + running)
    bundles = [ruled_bundle(tmp_path / "trusting", 0.25), ruled_bundle(tmp_path / "wary", 0)]
    expects_level, expects_fall = (last_forecast(bundle, samples[:800]).off.q50[-1] for bundle in bundles)
    assert expects_fall < 3 and 4 < expects_level < 6

    models = [bundle.models["do"] for bundle in bundles]
    trusting, wary = (each["mae"] for each in score_last_days(models, samples, Site(), MIDNIGHT + 2 * DAY).losses)
    assert np.nanmean(wary) < np.nanmean(trusting) / 2
    assert np.isfinite(wary).sum() == np.isfinite(trusting).sum() > 24


def test_only_the_aerators_that_can_run_are_counted_on(starter):
    samples = aerated(8, 0.25)
    forecaster = fed(Forecaster(starter, SITES), samples)
    none, half, both = (forecaster.forecast("north", samples[-1].time, share) for share in (0, 0.5, 1))
    assert [each.working_share for each in (none, half, both)] == [0, 0.5, 1]
    assert none.on == none.off == half.off == both.off
    assert none.on.low.q50 + 0.5 < half.on.low.q50 < both.on.low.q50 - 0.5


def test_half_the_aerators_do_what_aerators_of_half_the_size_would(starter):
    samples = waves(2 + 20 / 24, aeration=0.0)
    large = fed(Forecaster(starter, {"north": Site(transfer_rate=0.3)}), samples)
    small = last_forecast(starter, samples, {"north": Site(transfer_rate=0.15)})
    assert large.forecast("north", samples[-1].time, 0.5).on == small.on
