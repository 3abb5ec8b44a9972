"""K-BiLSTM's measure of how alike two windows are."""

import numpy as np

from gateway.forecast.inputs.series import Array


def similarity(samples: Array, centres: Array) -> Array:
    """cos(x, y) / (1 + |x - y|) for every sample and centre (Feng et al., equation 13)."""
    lengths = np.linalg.norm(samples, axis=1)[:, None] * np.linalg.norm(centres, axis=1)
    distance = np.linalg.norm(samples[:, None] - centres, axis=2)
    alike: Array = samples @ centres.T / np.maximum(lengths, 1e-12) / (1 + distance)
    return alike
