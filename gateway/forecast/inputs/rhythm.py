"""The daily rhythm of a series: its usual curve, and its record with the gaps filled along that curve."""

from functools import cached_property

import numpy as np

from gateway.forecast.inputs import series
from gateway.forecast.inputs.series import Array
from gateway.forecast.inputs.slots import SLOTS_PER_DAY

FIRST_HOURS_SWING = 0.25  # of the level, assumed until a whole day has been seen


class Rhythm:
    """`values` is (..., slot) over whole days. A day here ends at the origin, so its start is what comes next."""

    def __init__(self, values: Array) -> None:
        self.days = values.reshape(*values.shape[:-1], -1, SLOTS_PER_DAY)
        self.known = np.isfinite(self.days)
        self.usual = self.curve(self.recency(0.8)[:, None])

    def recency(self, keep: float) -> Array:
        """A weight for each day, which shrinks to `keep` with each day of age."""
        weights: Array = keep ** np.arange(self.days.shape[-2], dtype=np.float32)[::-1]
        return weights

    def curve(self, weights: Array) -> Array:
        return series.filled(series.mean(self.days, weights, axis=-2))

    @cached_property
    def whole(self) -> Array:
        """(..., day, slot) without gaps."""
        departure = (self.days - self.usual[..., None, :]).reshape(*self.days.shape[:-2], -1)
        whole: Array = series.filled(departure).reshape(self.days.shape) + self.usual[..., None, :]
        return whole

    @cached_property
    def swing(self) -> Array:
        """Twice the mean distance from the day's mean: about two thirds of the daily range."""
        level = series.average(self.whole)[..., None]
        spread = series.mean(series.average(np.abs(self.whole - level)), self.recency(0.7) * self.known.mean(-1))
        hours_seen = (self.known[..., ::2] | self.known[..., 1::2]).any(-2).mean(-1, dtype=np.float32)
        swing: Array = 2 * spread + (1 - hours_seen) * FIRST_HOURS_SWING * np.abs(level[..., -1, 0])
        return swing
