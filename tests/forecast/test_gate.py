"""What `push` makes of a new bundle's losses beside the running one's."""

import numpy as np
import pytest

from deploy.agent.gate import weigh

TIME = np.arange(7 * 24) * 3600.0
RUNNING = {"mae": np.full(len(TIME), 1.0), "pinball": np.full(len(TIME), 0.3), "night_low_mae": np.full(len(TIME), 0.7)}
SOME_DAYS = np.repeat([0.5, -0.4, 0.5, -0.4, 0.5, -0.4, 0.05], 24)  # 5 % on the whole


def finding(**changes):
    return weigh({name: loss * (1 + changes.get(name, 0)) for name, loss in RUNNING.items()}, RUNNING, TIME, "old")


@pytest.mark.parametrize("measure", RUNNING)
def test_a_small_loss_on_every_day_is_refused_in_any_measure(measure):
    refused = finding(**{measure: 0.05})
    assert refused.worse
    assert "(5 % worse)" in refused.reason


def test_a_small_loss_that_may_be_the_weather_is_taken_but_said():
    taken = finding(night_low_mae=SOME_DAYS)
    assert not taken.worse
    assert "night's low is 0.73 mg/L against 0.70 (5 % worse)" in taken.reason


def test_a_large_loss_is_refused_even_if_it_comes_from_some_days():
    assert finding(mae=SOME_DAYS + 0.07).worse


def test_a_better_bundle_is_taken():
    assert finding(mae=-0.1) == (False, "its error is 0.90 mg/L against 1.00, beside old over 168 forecasts")
