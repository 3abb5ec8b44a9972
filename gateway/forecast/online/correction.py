"""What the gateway learns of one pond: it grades its own forecasts once their 12 hours have passed.

It is graded against DO with the aerators' share taken out, or it would learn that every night ends well.
"""

from typing import NamedTuple

import numpy as np
from msgspec import Struct, structs

from gateway.core.forecast import HORIZON_HOURS, Skill
from gateway.forecast.inputs import series
from gateway.forecast.inputs.series import Array
from gateway.forecast.inputs.windows import OUTPUTS, QUANTILES

PRIOR_VARIANCE = 0.2  # of the correction, against a graded forecast's noise of 1
KEEP = 1 - 1 / (24 * 40)  # per graded forecast: what was learnt fades in about 40 days
SURPRISE_LIMIT = 0.3  # swings; one wild reading teaches no more than this
CORRECTION_LIMIT = 0.5  # swings
SCORE_KEEP = 1 - 1 / (24 * 5)
LEAST_GRADED = 24
BAND_STEP = 0.02
BAND_LIMIT = np.log(3.0)
BAND_GROUPS = 3  # the hours, the lowest DO seen from the evening, and the lowest seen from any other time


class Pending(NamedTuple):
    """A forecast that waits for its truth."""

    quantiles: Array  # the bundle's own
    hidden: Array
    correction: Array  # in swings, whether or not it was used
    issued: Array
    yesterday: Array
    scale: float
    evening: bool


class Learnt(Struct):
    weights: Array  # (hidden unit, output)
    covariance: Array
    widening: Array  # logarithms: (band group, lower and upper half)
    errors: Array  # fading sums: bundle alone, corrected, as issued, yesterday's curve; and their weight
    graded: int = 0
    graded_until: float = 0.0


class Correction:
    def __init__(self, units: int) -> None:
        weights, widening = np.zeros((units, OUTPUTS["do"]), np.float32), np.zeros((BAND_GROUPS, 2), np.float32)
        self.learnt = Learnt(weights, self._prior(units), widening, np.zeros(5, np.float32))

    def adopt(self, saved: Learnt, same_model: bool) -> None:
        """Raises ValueError. Of another model, the width of the bands and the recent errors still hold."""
        if not same_model:
            saved.weights, saved.covariance, saved.errors[:2] = self.learnt.weights, self.learnt.covariance, 0
        for found, fresh in zip(structs.astuple(saved), structs.astuple(self.learnt), strict=True):
            if np.shape(found) != np.shape(fresh) or not np.isfinite(found).all():
                raise ValueError("its numbers do not fit the bundle")
        self.learnt = saved

    @property
    def helps(self) -> bool:
        alone, corrected, *_ = self.learnt.errors
        return bool(corrected <= alone)

    @property
    def skill(self) -> Skill | None:
        if self.learnt.graded < LEAST_GRADED:
            return None
        *_, issued, yesterday, weight = self.learnt.errors.tolist()
        return Skill(round(issued / weight, 3), round(yesterday / weight, 3), self.learnt.graded)

    def adapt(self, quantiles: Array, hidden: Array, yesterday: Array, scale: float, evening: bool) -> Pending:
        correction = (hidden @ self.learnt.weights).clip(-CORRECTION_LIMIT, CORRECTION_LIMIT)
        middle = quantiles[:, 1:2]
        widths = np.exp(self.learnt.widening[self._groups(evening)])[:, [0, 0, 1]]
        issued = middle + (quantiles - middle) * widths + self.helps * scale * correction[:, None]
        return Pending(quantiles, hidden, correction, issued, yesterday, scale, evening)

    def grade(self, pending: Pending, truth: Array) -> None:
        if np.isfinite(truth).sum() < HORIZON_HOURS / 2:
            return
        self._score(pending, truth[:HORIZON_HOURS])
        self._calibrate(pending, truth)
        self._fit(pending.hidden, (truth - pending.quantiles[:, 1]) / pending.scale)

    def _score(self, pending: Pending, truth: Array) -> None:
        alone = pending.quantiles[:, 1]
        paths = np.array([alone, alone + pending.scale * pending.correction, pending.issued[:, 1]])[:, :HORIZON_HOURS]
        errors = series.mean(np.abs(np.vstack([paths, pending.yesterday]).clip(min=0) - truth.clip(min=0)))
        self.learnt.errors[:] = SCORE_KEEP * self.learnt.errors + np.append(errors, 1)
        self.learnt.graded += 1

    def _calibrate(self, pending: Pending, truth: Array) -> None:
        """Each half of the band widens when the truth escapes it and narrows a little when not."""
        escaped = np.column_stack([truth < pending.issued[:, 0], truth > pending.issued[:, 2]])
        excess = np.where(np.isfinite(truth)[:, None], escaped - QUANTILES[0], 0)
        widening = self.learnt.widening
        widening[0] += BAND_STEP * excess[:HORIZON_HOURS].mean(0)
        widening[self._groups(pending.evening)[-1]] += 2 * BAND_STEP * excess[-1]
        widening.clip(-BAND_LIMIT, BAND_LIMIT, out=widening)

    def _fit(self, hidden: Array, residual: Array) -> None:
        """Recursive least squares. It forgets towards its prior, so its gain cannot wind up in a quiet spell."""
        weights = self.learnt.weights * np.sqrt(KEEP)
        covariance = KEEP * self.learnt.covariance + (1 - KEEP) * self._prior(len(hidden))
        spread = covariance @ hidden
        gain = spread / (1 + hidden @ spread)
        surprise = series.known_or(residual - hidden @ weights, 0).clip(-SURPRISE_LIMIT, SURPRISE_LIMIT)
        self.learnt.weights[:] = weights + np.outer(gain, surprise)
        self.learnt.covariance[:] = covariance - np.outer(gain, spread)

    @staticmethod
    def _prior(units: int) -> Array:
        return np.eye(units, dtype=np.float32) * PRIOR_VARIANCE / units

    @staticmethod
    def _groups(evening: bool) -> list[int]:
        return [0] * HORIZON_HOURS + [1 if evening else 2]
