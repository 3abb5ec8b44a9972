"""What the gateway learns from its own forecasts."""

import numpy as np
import pytest

from gateway.forecast.forecaster import Forecaster
from gateway.forecast.learning import CORRECTION_LIMIT, Learner
from tests.rig.ponds import DAY, HOUR, MIDNIGHT, SITES, fed, ruled_bundle, waves

BAND = np.tile([4.0, 5.0, 6.0], (13, 1))
HIDDEN = np.ones(1)


def taught(learner, truths):
    for truth in truths:
        lesson = learner.adapt(BAND, HIDDEN, np.full(12, 5.0), 2.0, evening=True)
        learner.grade(lesson, np.full(13, truth))
    return learner.adapt(BAND, HIDDEN, np.full(12, 5.0), 2.0, evening=True).issued


def run(forecaster, samples):
    for sample in samples:
        forecaster.observe(*sample)
        forecast = forecaster.forecast("north", sample[1]) if sample[1] % HOUR == 0 else None
    return forecast


def test_a_steady_bias_is_learnt():
    assert taught(Learner(1), [4.4] * 600)[:, 1] == pytest.approx(4.4, abs=0.2)


def test_no_readings_can_move_the_forecast_past_its_bound():
    assert taught(Learner(1), [1e5] * 2000)[:, 1].max() <= 5 + 2.0 * CORRECTION_LIMIT + 1e-6


def test_a_correction_that_does_harm_is_dropped():
    learner = Learner(1)
    learner.state["weights"] = 0.4
    assert taught(learner, [5.0] * 3)[:, 1] == pytest.approx(5.0)
    assert learner.state["weights"].min() > 0.2


@pytest.mark.parametrize("spread", [0.4, 1.8])
def test_bands_settle_at_a_tenth_outside(spread):
    issued = taught(Learner(1), np.random.default_rng(0).normal(5, spread, 2500))
    assert issued[:, 2] - issued[:, 0] == pytest.approx(2 * 1.28 * spread, rel=0.25)


def test_it_shows_when_it_is_no_better_than_yesterday(tmp_path):
    skill = run(Forecaster(ruled_bundle(tmp_path / "b", 0), SITES), waves(5)).skill
    assert skill.mae > 2 > skill.yesterday_mae


def test_what_was_learnt_survives_a_restart_and_is_not_learnt_twice(tmp_path, starter):
    learned, samples = tmp_path / "state" / "learned", waves(4)
    first = Forecaster(starter, SITES, learned)
    before = run(first, samples)
    first.save()
    second = fed(Forecaster(starter, SITES, learned), samples)
    after = second.forecast("north", MIDNIGHT + 4 * DAY)
    assert (after.skill, after.scenarios) == (before.skill, before.scenarios)
    assert run(second, waves(1, start=MIDNIGHT + 4 * DAY)).skill.forecasts == before.skill.forecasts + 24


def test_learning_belongs_to_its_bundle_and_a_damaged_file_costs_only_that(tmp_path, starter, caplog):
    learned, samples = tmp_path / "learned", waves(3)
    other = Forecaster(ruled_bundle(tmp_path / "b", 0), SITES, learned)
    run(other, samples)
    other.save()
    fresh = fed(Forecaster(starter, SITES), samples).forecast("north", MIDNIGHT + 3 * DAY)
    assert fed(Forecaster(starter, SITES, learned), samples).forecast("north", MIDNIGHT + 3 * DAY) == fresh
    learned.write_bytes(learned.read_bytes()[:-9])
    assert fed(Forecaster(starter, SITES, learned), samples).forecast("north", MIDNIGHT + 3 * DAY) == fresh
    assert "starts afresh" in caplog.text


def test_a_failing_disk_does_not_stop_forecasts(tmp_path, starter, caplog):
    (tmp_path / "file").touch()
    Forecaster(starter, SITES, tmp_path / "file" / "learned").save()
    assert "Cannot save" in caplog.text
