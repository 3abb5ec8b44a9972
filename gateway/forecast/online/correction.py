"""What the gateway learns of one pond from its graded forecasts, for one half of their outputs.

It is graded against DO with the aerators' share taken out, or it would learn that every night ends well.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from msgspec import Struct, structs

from gateway.core.forecast import HORIZON_HOURS, Skill
from gateway.forecast.inputs.outputs import FIRST, HALF, QUANTILES
from gateway.forecast.inputs.series import Array

PRIOR_VARIANCE = 0.2  # of the correction, against a graded forecast's noise of 1
KEEP = 1 - 1 / (24 * 40)  # per graded forecast: what was learnt fades in about 40 days
SURPRISE_LIMIT = 0.3  # swings; one wild reading teaches no more than this
CORRECTION_LIMIT = 0.5  # swings
SCORE_KEEP = 1 - 1 / (24 * 5)
LEAST_GRADED = 24
BAND_STEP = 0.02
BAND_LIMIT = math.log(3)
OUTSIDE = float(QUANTILES[0])  # the share of truths that belongs beyond each edge of the band
BAND_GROUPS = 3  # the hours, the low from the origins where it matters, and the low from any other
# By whether the low matters: each output's group, its quantiles' places in `widening`, and its step for each group.
GROUPS = [np.array([0] * HORIZON_HOURS + [low]) for low in (2, 1)]
WIDENINGS = [2 * groups[:, None] + [0, 0, 1] for groups in GROUPS]
BAND_STEPS = [BAND_STEP * np.diag([1 / HORIZON_HOURS, 2, 2])[:, groups] for groups in GROUPS]


class Pending(NamedTuple):
    """A forecast that waits for its truth."""

    alone: Array  # the bundle's own median
    hidden: Array
    correction: Array  # whether or not it was used
    issued: Array
    yesterday: Array
    scale: float
    low_matters: bool


class Learnt(Struct):
    weights: Array  # (hidden unit, output)
    covariance: Array
    widening: Array  # logarithms: (band group, lower and upper half)
    errors: Array  # fading sums: bundle alone, corrected, as issued, yesterday's curve; and their weight
    graded: int = 0
    graded_until: float = 0.0


class Correction:
    def __init__(self, units: int) -> None:
        weights, widening = np.zeros((units, HALF), np.float32), np.zeros((BAND_GROUPS, 2), np.float32)
        self.learnt = Learnt(weights, _prior(units).copy(), widening, np.zeros(5, np.float32))

    def adopt(self, saved: Learnt, same_model: bool) -> None:
        """Raises ValueError. Of another model, the width of the bands and the recent errors still hold."""
        if not same_model:
            saved.weights, saved.covariance, saved.errors[:2] = self.learnt.weights, self.learnt.covariance, 0
        for found, fresh in zip(structs.astuple(saved), structs.astuple(self.learnt), strict=True):
            if np.shape(found) != np.shape(fresh) or not np.isfinite(found).all():
                raise ValueError("its numbers do not fit the bundle")
        self.learnt = saved

    @property
    def skill(self) -> Skill | None:
        if self.learnt.graded < LEAST_GRADED:
            return None
        *_, issued, yesterday, weight = self.learnt.errors.tolist()
        return Skill(round(issued / weight, 3), round(yesterday / weight, 3), self.learnt.graded)

    def adapt(self, quantiles: Array, hidden: Array, yesterday: Array, scale: float, low_matters: bool) -> Pending:
        correction = scale * _within(hidden @ self.learnt.weights, CORRECTION_LIMIT)
        middle, (alone, corrected, *_) = quantiles[:, 1:2], self.learnt.errors.tolist()
        spread = (quantiles - middle) * np.exp(self.learnt.widening.take(WIDENINGS[low_matters]))
        issued = spread + (middle + correction[:, None] if corrected <= alone else middle)
        return Pending(quantiles[:, 1], hidden, correction, issued, yesterday, scale, low_matters)

    def grade(self, pending: Pending, truth: Array, fair: bool = True) -> None:
        """A forecast that is not `fair` teaches the correction, but counts for neither the score nor the bands."""
        known = np.isfinite(truth)
        if np.count_nonzero(known) < HORIZON_HOURS / 2:
            return
        truth = np.where(known, truth, 0)
        if fair:
            self._score(pending, truth[FIRST], known[FIRST])
            self._calibrate(pending, truth, known)
        self._fit(pending.hidden, (truth - pending.alone) / pending.scale, known)

    def _score(self, pending: Pending, truth: Array, known: Array) -> None:
        alone = pending.alone[FIRST]
        paths = np.array([alone, alone + pending.correction[FIRST], pending.issued[FIRST, 1], pending.yesterday])
        errors = np.abs(np.maximum(paths, 0) - np.maximum(truth, 0)) @ known / np.count_nonzero(known)
        self.learnt.errors *= SCORE_KEEP
        self.learnt.errors += [*errors.tolist(), 1]
        self.learnt.graded += 1

    def _calibrate(self, pending: Pending, truth: Array, known: Array) -> None:
        """Each half of the band widens when the truth escapes it and narrows a little when not."""
        excess = np.array([truth < pending.issued[:, 0], truth > pending.issued[:, 2]]) - OUTSIDE
        self.learnt.widening[:] = _within(
            self.learnt.widening + BAND_STEPS[pending.low_matters] @ (excess * known).T, BAND_LIMIT
        )

    def _fit(self, hidden: Array, residual: Array, known: Array) -> None:
        """Recursive least squares. It forgets towards its prior, so its gain cannot wind up in a quiet spell."""
        weights, covariance = self.learnt.weights, self.learnt.covariance
        weights *= KEEP**0.5
        covariance *= KEEP
        covariance += (1 - KEEP) * _prior(len(hidden))
        spread = covariance @ hidden
        gain = spread[:, None] / (1 + hidden @ spread)
        weights += gain * (_within(residual - hidden @ weights, SURPRISE_LIMIT) * known)
        covariance -= gain * spread


@cache
def _prior(units: int) -> Array:
    return np.eye(units, dtype=np.float32) * PRIOR_VARIANCE / units


def _within(values: Array, limit: float) -> Array:
    """As `clip`, whose set-up costs more than the work on so few values."""
    within: Array = np.minimum(np.maximum(values, -limit), limit)
    return within
