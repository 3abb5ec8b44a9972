"""The papers' ways to fill gaps in trailing windows of (case, hour). Nothing after a window's last hour is used."""

import numpy as np

from gateway.forecast.inputs import series
from gateway.forecast.inputs.series import Array

DAY = 24
LONGEST_BRIDGE = 4


def _neighbours(values: Array) -> tuple[Array, Array]:
    """For every hour, the nearest known hour at or before it (-1 if none) and at or after it (the length if none)."""
    known, length = np.isfinite(values), values.shape[1]
    hours = np.arange(length)
    before = np.maximum.accumulate(np.where(known, hours, -1), axis=1)
    after = np.minimum.accumulate(np.where(known, hours, length)[:, ::-1], axis=1)[:, ::-1]
    return before, after


def bridged(values: Array) -> Array:
    """Straight lines across gaps of under five hours. Longer ones stay."""
    before, after = _neighbours(values)
    return np.where(after - before - 1 <= LONGEST_BRIDGE, series.filled(values), np.nan)


def lagrange(values: Array) -> Array:
    """The cubic through two readings on each side of a short gap (Lin et al.). Other gaps get a line."""
    before, after = _neighbours(values)
    length = values.shape[1]
    earlier = np.where(before > 0, np.take_along_axis(before, np.maximum(before - 1, 0), axis=1), -1)
    later = np.where(after < length - 1, np.take_along_axis(after, np.minimum(after + 1, length - 1), axis=1), length)
    short = after - before - 1 <= LONGEST_BRIDGE  # over a long gap a cubic swings far outside the readings
    rows, hours = np.nonzero(np.isnan(values) & short & (earlier >= 0) & (later < length))
    knots = np.stack([side[rows, hours] for side in (earlier, before, after, later)])
    filled = series.filled(values).copy()
    filled[rows, hours] = 0
    for own, knot in enumerate(knots):
        others = np.delete(knots, own, axis=0)
        filled[rows, hours] += values[rows, knot] * np.prod((hours - others) / (knot - others), axis=0)
    return filled


def from_similar_day(values: Array, weather: Array) -> Array:
    """The last day of each window, its long gaps taken from the earlier day most alike in `weather` (Shi et al.)."""
    days, skies = by_day(bridged(values)), by_day(weather)
    unlikeness = series.mean(np.abs(skies[:, :-1] - skies[:, -1:]))
    # Days that cannot be compared come last, and the most recent of them first.
    unlikeness = series.known_or(unlikeness, 1e6 - np.arange(unlikeness.shape[1]))
    donor = np.where(np.isnan(days[:, :-1]), np.inf, unlikeness[:, :, None]).argmin(axis=1)
    borrowed = np.take_along_axis(days, donor[:, None], axis=1)[:, 0]
    return series.filled(series.known_or(days[:, -1], borrowed))


def by_day(values: Array) -> Array:
    """(case, day, hour). The last day ends at the origin."""
    return values.reshape(len(values), -1, DAY)
