"""Arithmetic on readings with gaps. A gap is NaN, and time runs along the last axis."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def median(values: Array) -> Array:
    """As `np.nanmedian`, but silent about empty rows and ten times faster on small ones."""
    rows = np.sort(values.reshape(-1, values.shape[-1]))
    count, row = np.isfinite(rows).sum(-1), np.arange(len(rows))
    middle: Array = (rows[row, (count - 1) // 2] + rows[row, count // 2]) / 2
    return middle.reshape(values.shape[:-1])


def mean(values: Array, weights: Array | float = 1.0, axis: int = -1) -> Array:
    """NaN where nothing is known."""
    known, weights = np.isfinite(values), np.asarray(weights, values.dtype)
    weight = np.add.reduce(known * weights, axis)
    total: Array = np.add.reduce(np.where(known, values, 0) * weights, axis)
    return total / np.where(weight > 0, weight, np.nan)


def average(values: Array, axis: int = -1) -> Array:
    """As `ndarray.mean` for floats, whose set-up costs more than the sums of a single window."""
    result: Array = np.add.reduce(values, axis) / values.shape[axis]
    return result


def latest(values: Array) -> Array:
    rows = values.reshape(-1, values.shape[-1])[:, ::-1]
    found: Array = rows[np.arange(len(rows)), np.isfinite(rows).argmax(-1)]
    return found.reshape(values.shape[:-1])


def filled(values: Array) -> Array:
    """Gaps bridged by straight lines and ends held level. A row with no value stays NaN."""
    rows = values.reshape(-1, values.shape[-1])
    known = np.isfinite(rows)
    if np.count_nonzero(known) in (0, known.size):
        return values
    if len(rows) == 1:
        places = np.arange(known.size)
        return np.interp(places, places[known[0]], rows[known]).astype(values.dtype).reshape(values.shape)
    # Each row gets both of its ends, so that one interpolation over all rows cannot run from one into the next.
    rows = rows.copy()
    rows[:, 0], rows[:, -1] = latest(rows[:, ::-1]), latest(rows)
    known[:, [0, -1]] = True
    gaps = ~known & np.isfinite(rows[:, :1])
    rows[gaps] = np.interp(np.flatnonzero(gaps), np.flatnonzero(known), rows[known])
    return rows.reshape(values.shape)


def known_or(values: Array, otherwise: Array | float) -> Array:
    return np.where(np.isfinite(values), values, otherwise)


def bounded(values: Array, bound: float = 3.0) -> Array:
    """An input far outside its training range must not carry a model with it. A gap counts as 0."""
    return np.asarray(known_or(values, 0).clip(-bound, bound), np.float32)
