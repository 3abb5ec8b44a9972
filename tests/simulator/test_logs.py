import numpy as np
import pytest

from gateway.core.quantities import VARIABLES
from simulator.logs import random_logs
from simulator.population import PRETRAINING, STUDY


@pytest.fixture(scope="module")
def logs():
    return list(random_logs(60, days=10, seed=3))


def test_logs_are_in_the_log_format_and_repeat_with_their_seed(logs):
    assert all(set(log.values) <= set(VARIABLES) for log in logs)
    assert all(len(series) == len(log.time) == 960 for log in logs for series in log.values.values())
    np.testing.assert_array_equal(next(random_logs(1, days=10, seed=3)).values["do"], logs[0].values["do"])


def test_logs_range_from_anoxic_to_supersaturated_and_have_gaps(logs):
    oxygen = np.concatenate([log.values["do"] for log in logs])
    assert 0 <= np.nanmin(oxygen) < 0.2
    assert np.nanmax(oxygen) > 20
    assert 0 < np.isnan(oxygen).mean() < 0.4


def test_the_unaerated_future_is_the_log_itself_unless_aerators_ran(logs):
    dusk, helped = 5 * 96 + 72, []
    night = slice(dusk + 1, dusk + 49)
    for log in logs:
        gain = np.nan_to_num(log.values["do"][night] - log.ahead(dusk))
        if log.values["aeration"][night].any():
            helped.append(gain[-12:].mean())
        else:
            assert np.count_nonzero(gain) <= 2  # stray readings
    assert np.median(helped) > 0.3


@pytest.mark.parametrize("trait", ["light_saturation", "q10", "half_saturation"])
def test_the_study_draws_from_ranges_that_pretraining_never_saw(trait):
    first, second = sorted([getattr(PRETRAINING, trait), getattr(STUDY, trait)])
    assert first[1] <= second[0]
