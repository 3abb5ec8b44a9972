"""What the gateway learns of one pond: it grades its own forecasts once their 12 hours have passed.

It is graded against DO with the aerators' share taken out, or it would learn that every night ends well.
"""

from typing import NamedTuple

import numpy as np

from gateway.core.forecast import HORIZON_HOURS, Skill
from gateway.forecast import series
from gateway.forecast.series import Array
from gateway.forecast.windows import OUTPUTS, QUANTILES

PRIOR_VARIANCE = 0.2  # of the correction, against a lesson's noise of 1
KEEP = 1 - 1 / (24 * 40)  # per lesson: what was learnt fades in about 40 days
SURPRISE_LIMIT = 0.3  # swings; one wild reading teaches no more than this
CORRECTION_LIMIT = 0.5  # swings
SCORE_KEEP = 1 - 1 / (24 * 5)
LEAST_GRADED = 24
BAND_STEP = 0.02
BAND_LIMIT = np.log(3.0)
BAND_GROUPS = 3  # the hours, the lowest DO seen from the evening, and the lowest seen from any other time


class Lesson(NamedTuple):
    """A forecast that waits for its truth."""

    quantiles: Array  # the bundle's own
    hidden: Array
    correction: Array  # in swings, whether or not it was used
    issued: Array
    yesterday: Array
    scale: float
    evening: bool


class Learner:
    def __init__(self, units: int) -> None:
        self.state = np.zeros((), self.layout(units))
        self.state["covariance"] = self._prior(units)

    @staticmethod
    def layout(units: int) -> np.dtype[np.void]:
        return np.dtype(
            [
                ("weights", "<f4", (units, OUTPUTS["do"])),
                ("covariance", "<f4", (units, units)),
                ("widening", "<f4", (BAND_GROUPS, 2)),  # logarithms, for the lower and upper half of the band
                ("errors", "<f4", (5,)),  # fading sums: bundle alone, corrected, as issued, yesterday's curve; weight
                ("graded", "<i8"),
                ("graded_until", "<f8"),
            ]
        )

    @property
    def helps(self) -> bool:
        alone, corrected, *_ = self.state["errors"]
        return bool(corrected <= alone)

    @property
    def skill(self) -> Skill | None:
        if self.state["graded"] < LEAST_GRADED:
            return None
        *_, issued, yesterday, weight = self.state["errors"].tolist()
        return Skill(round(issued / weight, 3), round(yesterday / weight, 3), int(self.state["graded"]))

    def adapt(self, quantiles: Array, hidden: Array, yesterday: Array, scale: float, evening: bool) -> Lesson:
        correction = (hidden @ self.state["weights"]).clip(-CORRECTION_LIMIT, CORRECTION_LIMIT)
        middle = quantiles[:, 1:2]
        widths = np.exp(self.state["widening"][self._groups(evening)])[:, [0, 0, 1]]
        issued = middle + (quantiles - middle) * widths + self.helps * scale * correction[:, None]
        return Lesson(quantiles, hidden, correction, issued, yesterday, scale, evening)

    def grade(self, lesson: Lesson, truth: Array) -> None:
        if np.isfinite(truth).sum() < HORIZON_HOURS / 2:
            return
        self._score(lesson, truth[:HORIZON_HOURS])
        self._calibrate(lesson, truth)
        self._fit(lesson.hidden, (truth - lesson.quantiles[:, 1]) / lesson.scale)

    def _score(self, lesson: Lesson, truth: Array) -> None:
        alone = lesson.quantiles[:, 1]
        paths = np.array([alone, alone + lesson.scale * lesson.correction, lesson.issued[:, 1]])[:, :HORIZON_HOURS]
        errors = series.mean(np.abs(np.vstack([paths, lesson.yesterday]).clip(min=0) - truth.clip(min=0)))
        self.state["errors"] = SCORE_KEEP * self.state["errors"] + np.append(errors, 1)
        self.state["graded"] += 1

    def _calibrate(self, lesson: Lesson, truth: Array) -> None:
        """Each half of the band widens when the truth escapes it and narrows a little when not."""
        escaped = np.column_stack([truth < lesson.issued[:, 0], truth > lesson.issued[:, 2]])
        excess = np.where(np.isfinite(truth)[:, None], escaped - QUANTILES[0], 0)
        widening = self.state["widening"]
        widening[0] += BAND_STEP * excess[:HORIZON_HOURS].mean(0)
        widening[self._groups(lesson.evening)[-1]] += 2 * BAND_STEP * excess[-1]
        widening.clip(-BAND_LIMIT, BAND_LIMIT, out=widening)

    def _fit(self, hidden: Array, residual: Array) -> None:
        """Recursive least squares. It forgets towards its prior, so its gain cannot wind up in a quiet spell."""
        weights = self.state["weights"] * np.sqrt(KEEP)
        covariance = KEEP * self.state["covariance"] + (1 - KEEP) * self._prior(len(hidden))
        spread = covariance @ hidden
        gain = spread / (1 + hidden @ spread)
        surprise = series.known_or(residual - hidden @ weights, 0).clip(-SURPRISE_LIMIT, SURPRISE_LIMIT)
        self.state["weights"] = weights + np.outer(gain, surprise)
        self.state["covariance"] = covariance - np.outer(gain, spread)

    @staticmethod
    def _prior(units: int) -> Array:
        return np.eye(units, dtype=np.float32) * PRIOR_VARIANCE / units

    @staticmethod
    def _groups(evening: bool) -> list[int]:
        return [0] * HORIZON_HOURS + [1 if evening else 2]
