"""What the gateway learns from its own forecasts."""

import numpy as np
import pytest
from msgspec import structs

from gateway.forecast.bundle.manifest import TrainingSpan
from gateway.forecast.forecaster import Forecaster
from gateway.forecast.online.correction import CORRECTION_LIMIT, Correction
from gateway.forecast.online.saved import FILE_NAME
from tests.rig.ponds import DAY, HOUR, MIDNIGHT, SITES, fed, ruled_bundle, waves

BAND = np.tile([4.0, 5.0, 6.0], (13, 1))
HIDDEN = np.ones(1)


def taught(correction, truths):
    for truth in truths:
        pending = correction.adapt(BAND, HIDDEN, np.full(12, 5.0), 2.0, low_matters=True)
        correction.grade(pending, np.full(13, truth))
    return correction.adapt(BAND, HIDDEN, np.full(12, 5.0), 2.0, low_matters=True).issued


def run(forecaster, samples):
    for sample in samples:
        forecaster.observe(sample)
        forecast = forecaster.forecast("north", sample.time) if sample.time % HOUR == 0 else None
    return forecast


def test_a_steady_bias_is_learnt():
    assert taught(Correction(1), [4.4] * 600)[:, 1] == pytest.approx(4.4, abs=0.2)


def test_no_readings_can_move_the_forecast_past_its_bound():
    assert taught(Correction(1), [1e5] * 2000)[:, 1].max() <= 5 + 2.0 * CORRECTION_LIMIT + 1e-6


def test_a_correction_that_does_harm_is_dropped():
    correction = Correction(1)
    correction.learnt.weights[:] = 0.4
    assert taught(correction, [5.0] * 3)[:, 1] == pytest.approx(5.0)
    assert correction.learnt.weights.min() > 0.2


@pytest.mark.parametrize("spread", [0.4, 1.8])
def test_bands_settle_at_a_tenth_outside(spread):
    issued = taught(Correction(1), np.random.default_rng(0).normal(5, spread, 2500))
    assert issued[:, 2] - issued[:, 0] == pytest.approx(2 * 1.28 * spread, rel=0.25)


def test_it_shows_when_it_is_no_better_than_yesterday(tmp_path):
    skill = run(Forecaster(ruled_bundle(tmp_path / "b", 0), SITES), waves(5)).skill
    assert skill.mae > 2 > skill.yesterday_mae


@pytest.mark.parametrize("learns", [False, True])
def test_days_that_a_bundle_was_trained_on_never_count_for_its_error_or_its_bands(tmp_path, learns):
    bundle, span = ruled_bundle(tmp_path / "b", 0), TrainingSpan(("north",), MIDNIGHT, MIDNIGHT + 9 * DAY)
    bundle.models["do"].card = structs.replace(
        bundle.models["do"].card, trained_on=span, learns_from_training_span=learns
    )
    forecast = run(Forecaster(bundle, SITES), waves(5))
    assert forecast.skill is None
    assert np.subtract(forecast.off.q90, forecast.off.q50) == pytest.approx(1, abs=0.002)
    assert (np.ptp(forecast.off.q50) > 0.01) == learns


def test_what_was_learnt_survives_a_restart_and_is_not_learnt_twice(tmp_path, starter):
    learned, samples = tmp_path / "state", waves(4)
    first = Forecaster(starter, SITES, learned)
    before = run(first, samples)
    first.save()
    second = fed(Forecaster(starter, SITES, learned), samples)
    after = second.forecast("north", MIDNIGHT + 4 * DAY)
    assert (after.skill, after.scenarios) == (before.skill, before.scenarios)
    assert run(second, waves(1, start=MIDNIGHT + 4 * DAY)).skill.forecasts == before.skill.forecasts + 24


def test_learning_belongs_to_its_bundle_and_a_damaged_file_costs_only_that(tmp_path, starter):
    learned, samples = tmp_path, waves(3)
    other = Forecaster(ruled_bundle(tmp_path / "b", 0), SITES, learned)
    run(other, samples)
    other.save()
    fresh = fed(Forecaster(starter, SITES), samples).forecast("north", MIDNIGHT + 3 * DAY)
    assert fed(Forecaster(starter, SITES, learned), samples).forecast("north", MIDNIGHT + 3 * DAY) == fresh
    (learned / FILE_NAME).write_bytes((learned / FILE_NAME).read_bytes()[:-9])
    forecaster = fed(Forecaster(starter, SITES, learned), samples)
    assert forecaster.forecast("north", MIDNIGHT + 3 * DAY) == fresh
    assert "cannot be read" in forecaster.learning_problem.render()


def test_a_failing_disk_does_not_stop_forecasts(tmp_path, starter):
    (tmp_path / "file").touch()
    forecaster = Forecaster(starter, SITES, tmp_path / "file" / "state")
    forecaster.save()
    assert "cannot be written" in forecaster.learning_problem.render()
    assert fed(forecaster, waves(1)).forecast("north", MIDNIGHT + DAY)
