"""`train` keeps the starter's answer, output by output, unless tuning has clearly beaten it."""

import numpy as np
import pytest

from gateway.forecast.inputs.outputs import DAWN_LOW, FIRST, LATER, LOW
from tests.rig.ponds import DAY, MIDNIGHT, pond_log_of, waves
from trainer.cases import all_cases
from trainer.default.blend import clear_wins, gains

BAND = np.array([-1.0, 0, 1])


@pytest.fixture(scope="module")
def cases():
    return all_cases([pond_log_of(waves(9))], "do", whole_day=True)


def wins(cases, tuned_error):
    """The starter is 0.5 mg/L out in every output."""
    return clear_wins(gains(cases, (cases.truth + tuned_error)[..., None] + BAND, cases.truth[..., None] + 0.5 + BAND))


def test_each_output_must_win_for_itself(cases):
    error = np.full(26, 0.3)
    error[[2, LOW]], error[LATER] = 0.55, 0.5
    found = wins(cases, error)
    assert found[FIRST].tolist() == [hour != 2 for hour in range(12)]
    assert (found[LOW], found[LATER].any(), found[DAWN_LOW]) == (False, False, True)


def test_a_gain_that_comes_and_goes_with_the_weather_is_no_win(cases):
    assert not wins(cases, np.where(cases.time // DAY % 2, 0.1, 0.8)[:, None]).any()


def test_two_days_show_nothing(cases):
    assert not wins(cases.select(cases.time < MIDNIGHT + 2 * DAY), 0.0).any()
