"""The order of a model's outputs.

A model of DO answers in halves of thirteen: hours 1 to 12 and their lowest, and then, if it sees a whole day, hours 13
to 24 and the lowest until morning.
"""

from typing import TypeVar

import numpy as np

from gateway.core.forecast import HORIZON_HOURS, NIGHT_ENDS_HOUR
from gateway.forecast.inputs.series import Array

Hour = TypeVar("Hour", float, Array)

QUANTILES = np.array([0.1, 0.5, 0.9])
DAY_HOURS = 2 * HORIZON_HOURS
HALF = HORIZON_HOURS + 1
FIRST, LOW, LATER, DAWN_LOW = slice(HORIZON_HOURS), HALF - 1, slice(HALF, 2 * HALF - 1), 2 * HALF - 1
MOST_MISSING_HOURS = 2  # of those that a low is taken from
# For each half, the hours of the day from which its low is asked about: the first and the one after the last.
LOW_ORIGINS = ((18, 23), (12, 23))


def path_of(outputs: Array) -> Array:
    """(case, hour, ...), without the lows."""
    return np.concatenate([outputs[:, FIRST], outputs[:, LATER]], axis=1)


def with_lows(path: Array, hour: Array) -> Array:
    """(case, output), from 12 or 24 hourly values."""
    outputs = np.empty((len(path), path.shape[1] // HORIZON_HOURS * HALF), np.float32)
    outputs[:, FIRST], outputs[:, LOW] = path[:, FIRST], _lowest(path[:, FIRST])
    if path.shape[1] == DAY_HOURS:
        outputs[:, LATER], outputs[:, DAWN_LOW] = (
            path[:, HORIZON_HOURS:],
            _lowest(np.where(until_morning(hour), path, np.inf)),
        )
    return outputs


def _lowest(path: Array) -> Array:
    lowest = np.fmin.reduce(path, axis=-1)
    return np.where((np.add.reduce(np.isnan(path), -1) <= MOST_MISSING_HOURS) & (lowest < np.inf), lowest, np.nan)


def hours_to_morning(hour: Hour) -> Hour:
    """To the first end of a night that is an hour or more away."""
    hours: Hour = (NIGHT_ENDS_HOUR - 1 - hour) % 24 + 1
    return hours


def until_morning(hour: Array, hours: int = DAY_HOURS) -> Array:
    """(case, hour ahead): whether it belongs to the night."""
    return np.arange(1, hours + 1) <= hours_to_morning(hour)[:, None]


def low_matters(hour: Array, half: int = 0) -> Array:
    return (hour >= LOW_ORIGINS[half][0]) & (hour < LOW_ORIGINS[half][1])
