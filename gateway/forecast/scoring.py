"""The measures of a forecast of DO. `train`, `push` and the report all judge by these."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from gateway.core.actions import Sample
from gateway.core.forecast import Site
from gateway.forecast.backtest import origin_times
from gateway.forecast.bundle.model import Model
from gateway.forecast.clock import DAY, clock_hour, zone_of
from gateway.forecast.inputs import series
from gateway.forecast.inputs.outputs import DAWN_LOW, FIRST, LATER, LOW, QUANTILES, low_matters
from gateway.forecast.inputs.series import Array
from gateway.forecast.inputs.slots import COLUMN, SLOT_SECONDS, SLOTS_PER_DAY, RecentSlots
from gateway.forecast.inputs.windows import Windows, is_ready

LOW_DO = 3.0
LEAST_DAYS = 3  # fewer show nothing clearly
STUDENTS_T = {90: (1.28, 1.2), 95: (1.65, 2.5)}  # by % of confidence: close to first + second / degrees of freedom
MEASURES = {
    "mae": "error",
    "pinball": "pinball loss",  # aerators start on the lower band, so a good median does not excuse bad bands
    "night_low_mae": "error of the night's low",
    "later_mae": "error after 12 hours",
    "dawn_low_mae": "error of the low by morning",
}
NO_ANSWER = 99.0  # mg/L: a model must not win by skipping the hard cases


def pinball(truth: Array, bands: Array) -> Array:
    """The loss that is least for honest quantiles, as their mean."""
    miss = truth[..., None] - bands
    return series.average(np.maximum(QUANTILES * miss, (QUANTILES - 1) * miss))


def losses(truth: Array, bands: Array, hour: Array) -> dict[str, Array]:
    """By measure, each case's loss in mg/L, or NaN where it does not count."""
    truth, bands = truth[:, : bands.shape[1]].clip(min=0), bands.clip(min=0)
    errors = np.abs(truth - bands[..., 1])
    found = {
        "mae": series.mean(errors[:, FIRST]),
        "pinball": series.mean(pinball(truth, bands)[:, FIRST]),
    }
    if bands.shape[1] > LOW:
        found["night_low_mae"] = np.where(low_matters(hour), errors[:, LOW], np.nan)
    if bands.shape[1] > DAWN_LOW:
        found["later_mae"] = series.mean(errors[:, LATER])
        found["dawn_low_mae"] = np.where(low_matters(hour, 1), errors[:, DAWN_LOW], np.nan)
    return found


def is_clearly_positive(excess: Array, time: Array, confidence: int = 95) -> bool:
    """Whether the mean of the cases' `excess` is, with so many % of confidence.

    A day's forecasts share their weather, so they count once.
    """
    known = np.isfinite(excess)
    _, day = np.unique(time[known] // DAY, return_inverse=True)
    if (days := day.max(initial=0) + 1) < LEAST_DAYS:
        return False
    scatter = np.bincount(day, excess[known] - excess[known].mean())
    normal, for_few_days = STUDENTS_T[confidence]
    standard_errors = normal + for_few_days / (days - 1)
    return bool(excess[known].sum() > standard_errors * np.sqrt((scatter**2).sum() * days / (days - 1)))


class Scored(NamedTuple):
    time: Array
    losses: list[dict[str, Array]]  # for each model


def score_last_days(models: Sequence[Model], samples: Iterable[Sample], site: Site, start: float) -> Scored | None:
    """The models on the same whole hours of one pond, from `start`, which is within ten days of its last sample.

    The truth has the aerators' share taken out: against the readings themselves, the model that expects aerators
    to save the night would win. Models are judged as they come, before any learning on the gateway.
    """
    slots = RecentSlots()
    seen = {time: slots.window(time) for time, _ in origin_times(samples, slots, site) if time >= start}
    if not (seen := {time: window for time, window in seen.items() if is_ready(window[:, COLUMN["do"]])}):
        return None
    values, hour = np.array([*seen.values()]), np.array([clock_hour(time, zone_of(site)) for time in seen])
    ahead = np.array([slots.ending(int(time // SLOT_SECONDS) + SLOTS_PER_DAY, SLOTS_PER_DAY) for time in seen])
    truth = Windows(values, hour, site).truth(ahead)
    answers = (
        series.known_or(model.predict(model.windows(values, hour, site)).quantiles, NO_ANSWER) for model in models
    )
    return Scored(np.array([*seen]), [losses(truth, bands, hour) for bands in answers])
