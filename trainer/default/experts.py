"""One regularised ELM per cluster. They share a hidden layer, and each is shrunk towards the ELM of all windows."""

from dataclasses import dataclass

import numpy as np

from gateway.forecast.inputs.series import Array
from trainer import elm
from trainer.default.examples import Examples

UNITS = 96
GAIN = 2.0
PENALTY = 300.0
FARM_PENALTY = 3000.0  # holds a farm's ELM near the starter's: a few weeks teach it less than they mislead it
CLUSTER_PENALTY = 10_000.0


@dataclass(frozen=True)
class Experts:
    kernel: Array
    bias: Array
    readouts: Array  # (cluster, features + units + 1, output)

    def predict(self, features: Array, clusters: Array) -> Array:
        design = _design(features, self.kernel, self.bias)
        predicted: Array = (design @ self.readouts)[clusters, np.arange(len(design))]
        return predicted


def fit_experts(examples: Examples, clusters: Array, count: int, seed: int, starter: Experts | None = None) -> Experts:
    """Rounded as a bundle stores them."""
    kernel, bias = elm.random_layer(examples.features.shape[1], UNITS, np.random.default_rng(seed))
    kernel, bias = (starter.kernel, starter.bias) if starter else (GAIN * kernel, bias)
    kernel, penalty = kernel.astype(np.float16), FARM_PENALTY if starter else PENALTY
    design = _design(examples.features, kernel, bias)
    start = starter.readouts.mean(0) if starter else np.zeros((design.shape[1], examples.target.shape[1]), np.float32)
    left = examples.target - design @ start
    weights = elm.robust_weights(design, left, penalty, examples.weight)
    common = elm.ridge(design, left, penalty, weights)
    left -= design @ common
    members = (clusters == cluster for cluster in range(count))
    own = [elm.ridge(design[rows], left[rows], CLUSTER_PENALTY, weights[rows]) for rows in members]
    return Experts(kernel, bias, (start + common + np.array(own)).astype(np.float16))


def _design(features: Array, kernel: Array, bias: Array) -> Array:
    """The features also reach the output directly: most of the answer is linear in them."""
    features = features.astype(np.float32)
    hidden = np.tanh(features @ kernel.astype(np.float32) + bias)
    return np.concatenate([features, hidden, np.ones((len(features), 1), np.float32)], axis=1)
