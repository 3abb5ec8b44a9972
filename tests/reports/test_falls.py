import numpy as np
import pytest

from gateway.core.forecast import Band, Forecast, Outlook
from trainer.reports.falls import Course, Warned, judge
from trainer.reports.plain_rules import at_every_dusk, best_threshold
from trainer.reports.replay import gateway_warnings

HOUR = 3600


def course(do, aerated=()):
    """A reading every quarter hour from midnight; NaN is a gap."""
    do = np.array(do, float)
    known = np.isfinite(do)
    return Course(900.0 * np.flatnonzero(known), do[known], HOUR * np.array(aerated, float), limit=3, start=0)


def hours(*values):
    return Warned(*(HOUR * value for value in values))


def daily(time):
    """Under 3 mg/L from 01:00 to 07:00."""
    return 6.535 + 5 * np.cos((time / HOUR - 16) * np.pi / 12)


NIGHT = [5] * 40 + [2] * 8 + [5] * 48  # one fall, at 10:00


@pytest.mark.parametrize(
    ("do", "falls"),
    [
        (NIGHT, [10]),
        ([5] * 8 + [2, 2, 5], []),
        ([5] * 8 + [2, 2, 2, 5], [2]),
        ([5] * 8 + [2] * 4 + [3.1] + [2] * 4 + [5] * 8 + [2] * 4, [2, 6.25]),
        ([2] * 8 + [5] * 4 + [np.nan] * 8 + [2] * 8, []),
    ],
    ids=["a night", "a dip", "half an hour", "a flicker is the same fall", "unseen beginnings"],
)
def test_what_counts_as_a_fall(do, falls):
    assert list(course(do).falls / HOUR) == falls


@pytest.mark.parametrize(
    ("warning", "caught", "true"),
    [
        (hours(9, 12, 13), 1, 1),
        (hours(9.25, 10, 13), 0, 1),
        (hours(5, 7.75, 13), 1, 0),
        (hours(5, 9, 8), 0, 1),
        (hours(10.5, 11, 13), 0, 0),
    ],
    ids=["at both edges", "too late", "wrong time", "withdrawn", "after the fall"],
)
def test_judging_a_warning(warning, caught, true):
    verdict = judge({"a": course(NIGHT)}, {"a": [warning]})
    assert (verdict.caught, len(verdict.leads), verdict.true, len(verdict.misses)) == (caught, 1, true, 1)


def test_a_warning_is_not_judged_across_a_gap_or_after_aeration():
    for doubtful in (course([5] * 40 + [np.nan] * 8 + [5] * 40), course([5] * 96, aerated=[9])):
        verdict = judge({"a": doubtful}, {"a": [hours(8, 11, 13)]})
        assert (len(verdict.misses), verdict.unjudged) == (0, 1)


def test_the_plain_rules_find_their_best_settings():
    courses = {"a": course(daily(900 * np.arange(96 * 5 + 48)))}
    name, verdict = at_every_dusk(courses, None)
    assert "every dusk" in name
    assert (verdict.caught, len(verdict.leads), verdict.true) == (5, 6, 5)  # the log starts after the first dusk
    name, verdict = best_threshold(courses, 3)
    assert name.startswith("Warn under 4")
    assert verdict.true == len(verdict.misses) >= 5


@pytest.mark.parametrize("step", [60, 900, 3600])
def test_perfect_forecasts_through_the_real_controller_warn_of_every_fall_once(step):
    time = np.arange(8 * HOUR, 84 * HOUR, step, dtype=float)
    truth = Course(time, daily(time), time[:0], limit=3, start=time[0])

    def forecast(origin):
        path = tuple(daily(origin + HOUR * np.arange(1, 13)))
        outlook = Outlook(path, path, path, Band(*[min(path)] * 3), origin)
        return Forecast("a", origin, "perfect", scenarios={"as_logged": outlook})

    stages = gateway_warnings("a", truth, map(forecast, np.arange(time[0], time[-1], 900).tolist()), time[0])
    timed, early = judge({"a": truth}, {"a": stages.timed}), judge({"a": truth}, {"a": stages.early})
    assert (timed.caught, len(timed.leads), timed.true, len(stages.timed)) == (3, 3, 3, 3)
    assert all(2.5 * HOUR <= lead <= 4 * HOUR for lead in timed.leads)
    assert all(lead >= 11 * HOUR for lead in early.leads)
