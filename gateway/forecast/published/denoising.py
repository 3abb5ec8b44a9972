"""Wavelet-threshold denoising of one trailing window at a time, so that no later reading leaks in."""

from typing import Literal

import numpy as np
from msgspec import Struct

from gateway.forecast.inputs.series import Array

Shrinkage = Literal["soft", "hard", "garrote"]
MEDIAN_OF_UNIT_NOISE = 0.6745


class Denoiser(Struct, frozen=True):
    """On a window of fixed length a wavelet transform is a matrix, so a gateway needs no wavelet library."""

    name: str
    analysis: list[list[float]]  # (hour, detail coefficient), finest level first
    synthesis: list[list[float]]  # (detail coefficient, hour)
    finest: int  # how many of the coefficients belong to the finest level
    thresholds: list[float]  # per coefficient, in standard deviations of the noise
    shrinkage: Shrinkage

    def __call__(self, windows: Array) -> Array:
        details = windows @ np.array(self.analysis)
        noise = np.median(np.abs(details[:, : self.finest]), axis=1, keepdims=True) / MEDIAN_OF_UNIT_NOISE
        kept = shrink(details, noise * np.array(self.thresholds), self.shrinkage)
        return np.asarray(windows - (details - kept) @ np.array(self.synthesis))


def shrink(details: Array, threshold: Array, shrinkage: Shrinkage) -> Array:
    ratio = threshold / np.maximum(np.abs(details), 1e-12)
    share = {"soft": 1 - ratio, "hard": np.ones_like(ratio), "garrote": 1 - ratio**2}[shrinkage]
    return np.where(ratio > 1, 0, details * share)
