"""The soft sensor's inputs (LDO-LSTM).

While the DO probe reports, none of its readings is among them, so the estimate cannot follow a probe that drifts.
Once it is silent, the days that it last saw tell the estimate what level this pond keeps.
"""

import numpy as np
from msgspec import Struct, convert

from gateway.forecast.inputs import series
from gateway.forecast.inputs.series import Array, bounded
from gateway.forecast.inputs.windows import Windows
from gateway.forecast.published.gaps import DAY, by_day
from gateway.forecast.published.hours import Hours, Spread

STEPS = 10
LEAST_HOURS = 8  # of the last day
OUTLIER = 4.0  # standard deviations from the window's median
LEAST_SWING = 0.02  # standard deviations
FADING = 0.6  # of a day's weight, with each day of age


class SoftSensorInputs(Struct, frozen=True):
    do: Spread
    columns: dict[str, Spread]
    means: list[float] = []  # of each sign in training
    deviations: list[float] = []
    components: list[list[float]] = []  # (sign, principal component)

    def inputs(self, hours: Hours) -> dict[str, Array]:
        """A network reads `clues` and answers with a change from `anchor`. `remembers` chooses the network."""
        probes = self.probes(hours)
        silent = np.stack([np.isnan(probe[:, -1, -STEPS:]) for probe in probes], axis=-1)
        components = bounded((signs(probes) - np.array(self.means)) / np.array(self.deviations)) @ np.array(
            self.components
        )
        usual, memories = self._memories(hours["do"], probes)
        channels = [components, np.stack(hours.sun(STEPS), axis=-1), silent, memories]
        anchor = self.do.mean + self.do.deviation * series.known_or(usual, 0)
        return {
            "clues": np.concatenate(channels, axis=-1, dtype=np.float32),
            # With no probe left the sensor says nothing, rather than what is usual for the hour.
            "anchor": np.where(silent[:, -1].all(-1), np.nan, anchor)[:, None],
            "remembers": np.isfinite(usual)[:, None],
        }

    def probes(self, hours: Hours) -> list[Array]:
        """Each as (case, day, hour) about its own median, which cancels its calibration. All NaN if it is silent."""
        probes = []
        for name, spread in self.columns.items():
            values = (hours[name] - series.median(hours[name])[:, None]) / spread.deviation
            known = np.isfinite(values[:, -DAY:])
            heard = known[:, -1:] & (known.sum(-1, keepdims=True) >= LEAST_HOURS)
            days = by_day(np.where(heard & (np.abs(values) <= OUTLIER), values, np.nan))
            days[:, -1] = median_filter(series.filled(days[:, -1]))
            probes.append(days)
        return probes

    def _memories(self, do: Array, probes: list[Array]) -> tuple[Array, Array]:
        """A silent DO probe's usual value for this hour, and how today differs from the days that it comes from."""
        days = by_day(np.where(np.isnan(do[:, -1:]), (do - self.do.mean) / self.do.deviation, np.nan))
        weights = np.isfinite(days[:, :-1]) * FADING ** np.arange(days.shape[1] - 1)[::-1, None]
        usual = series.mean(days[:, :-1], weights, axis=1)
        differences = [each[:, -1] - series.mean(each[:, :-1], weights, axis=1) for each in (days, *probes)]
        memories = np.stack([usual, np.isfinite(usual), np.isfinite(differences[0]), *differences], axis=-1)
        return usual[:, -1], bounded(memories[:, -STEPS:])


def signs(probes: list[Array]) -> Array:
    """(case, step, sign): each probe against its own last day and week."""
    found = []
    for days in probes:
        today = days[:, -1]
        low, high = today.min(-1, keepdims=True), today.max(-1, keepdims=True)
        swing = series.mean(np.abs(days - series.mean(days)[..., None]).reshape(len(days), -1))[:, None] + LEAST_SWING
        unusual = today - series.mean(days[:, :-1], axis=1)
        place = (today - (high + low) / 2) / (high - low + LEAST_SWING)
        found += [today - today.mean(-1, keepdims=True), unusual, unusual / swing, place, np.log(swing)]
    return np.stack(np.broadcast_arrays(*found), axis=-1)[:, -STEPS:]


def median_filter(values: Array) -> Array:
    """The median of each hour and its two neighbours. The present has no later neighbour, and stays as it is."""
    padded = np.pad(values, ((0, 0), (1, 1)), mode="edge")
    return series.median(np.stack([padded[:, :-2], values, padded[:, 2:]], axis=-1))


def soft_sensor_inputs(windows: Windows) -> dict[str, Array]:
    sensor = convert(windows.settings, SoftSensorInputs)
    return sensor.inputs(Hours.of(windows, ["do", *sensor.columns]))
