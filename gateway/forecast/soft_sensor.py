"""One pond's soft sensor: its estimate of DO, and whether the probe has parted from it, as when it fouls or drifts."""

import numpy as np

from gateway.core.forecast import Site
from gateway.forecast.bundle.model import Model
from gateway.forecast.clock import HOUR, clock_hour, zone_of
from gateway.forecast.inputs import series
from gateway.forecast.inputs.series import Array
from gateway.forecast.inputs.slots import RecentSlots
from gateway.forecast.inputs.windows import Windows

HOURS = 24  # a whole day, so that an estimate that only has the afternoon peak wrong is no report
LEAST_HOURS = 16
PARTED, REJOINED = 1.5, 1.0  # the mean gap, in half-widths of the estimate's band


class SoftSensor:
    """It works from the pond's history, so a restart loses nothing of the last day."""

    def __init__(self, model: Model, slots: RecentSlots, site: Site) -> None:
        self._model, self._slots, self._site = model, slots, site
        self._hours: dict[int, Array] = {}
        self._suspect = False

    def drift(self, time: float) -> float | None:
        """The last day's mean of probe minus estimate, while that is more than the estimate's error explains."""
        last = int(time // HOUR)
        self._hours = {
            hour: self._hours[hour] if hour in self._hours else self._compare(hour * HOUR)
            for hour in range(last - HOURS + 1, last + 1)
        }
        compared = np.array([hour for hour in self._hours.values() if np.isfinite(hour).all()])
        if len(compared) < LEAST_HOURS:
            return None  # and a probe that fell silent while it was suspect stays so
        gap, half_width = compared.mean(axis=0)
        self._suspect = bool(abs(gap) > half_width * (REJOINED if self._suspect else PARTED))
        return round(float(gap), 2) if self._suspect else None

    def estimate(self, time: float) -> Array | None:
        """The three quantiles. They owe nothing to a probe that `drift` last found suspect."""
        windows = self._windows(time)
        if self._suspect:
            windows.target[:] = np.nan
        band: Array = self._model.predict(windows).quantiles[0, 0]
        return band if np.isfinite(band).all() else None

    def _windows(self, time: float) -> Windows:
        hour = np.array([clock_hour(time, zone_of(self._site))])
        return self._model.windows(self._slots.window(time)[None], hour, self._site)

    def _compare(self, time: float) -> Array:
        """Against the middle of the band, since the estimate itself is trained to err low."""
        windows = self._windows(time)
        reading = series.latest(windows.target[0, -2:])  # an hourly logger fills only one of the hour's two slots
        low, _, high = self._model.predict(windows).quantiles[0, 0].clip(min=0)
        return np.array([reading - (low + high) / 2, (high - low) / 2])
