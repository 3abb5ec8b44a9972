"""The soft sensor's inputs (LDO-LSTM). DO is never among them, so its estimate cannot follow a probe that drifts."""

import numpy as np
from msgspec import Struct, convert

from gateway.forecast import series
from gateway.forecast.papers.gaps import DAY, by_day
from gateway.forecast.papers.hours import Hours, Spread, bounded
from gateway.forecast.series import Array
from gateway.forecast.windows import Windows

STEPS = 10
LEAST_HOURS = 8  # of the last day
OUTLIER = 4.0  # standard deviations from the window's median


class Clues(Struct, frozen=True):
    columns: dict[str, Spread]
    deviations: list[float] = []  # of each sign in training
    components: list[list[float]] = []  # (sign, principal component)

    def signs(self, hours: Hours) -> Array:
        """(case, step, sign): each probe against its own last day and week, which cancels its calibration."""
        signs = []
        for name, spread in self.columns.items():
            values = (hours[name] - series.median(hours[name])[:, None]) / spread.deviation
            values = np.where(_is_heard(hours[name]), values, np.nan)
            days = by_day(np.where(np.abs(values) > OUTLIER, np.nan, values))
            today = median_filter(series.filled(days[:, -1]))
            low, high = today.min(-1, keepdims=True), today.max(-1, keepdims=True)
            swing = series.mean(np.abs(days - series.mean(days)[..., None]).reshape(len(days), -1))[:, None] + 0.02
            unusual = today - series.mean(days[:, :-1], axis=1)
            place = (today - (high + low) / 2) / (high - low + 0.02)
            signs += [today - today.mean(-1, keepdims=True), unusual, unusual / swing, place, np.log(swing) + 1]
        return np.stack(np.broadcast_arrays(*signs), axis=-1)[:, -STEPS:]

    def inputs(self, hours: Hours) -> dict[str, Array]:
        components = bounded(self.signs(hours) / np.array(self.deviations)) @ np.array(self.components)
        heard = np.stack([_is_heard(hours[name]) for name in self.columns], axis=-1)
        channels = [components, np.stack(hours.sun(STEPS), axis=-1), (~heard).repeat(STEPS, axis=1)]
        return {
            "clues": np.concatenate(channels, axis=-1, dtype=np.float32),
            # Added to the answer: with no probe left the sensor says nothing, rather than the usual for the hour.
            "silence": np.where(heard.any(-1), 0, np.nan),
        }


def _is_heard(values: Array) -> Array:
    known = np.isfinite(values[:, -DAY:])
    heard: Array = known[:, -1:] & (known.sum(-1, keepdims=True) >= LEAST_HOURS)
    return heard


def median_filter(values: Array) -> Array:
    """The median of each hour and its two neighbours. The present has no later neighbour, and stays as it is."""
    padded = np.pad(values, ((0, 0), (1, 1)), mode="edge")
    return series.median(np.stack([padded[:, :-2], values, padded[:, 2:]], axis=-1))


def clue_inputs(windows: Windows) -> dict[str, Array]:
    clues = convert(windows.settings, Clues)
    return clues.inputs(Hours.of(windows, list(clues.columns)))
