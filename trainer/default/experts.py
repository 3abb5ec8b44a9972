"""One regularised ELM per cluster. They share a hidden layer, and each is shrunk towards the ELM of all windows."""

from dataclasses import dataclass

import numpy as np

from gateway.forecast.inputs.series import Array
from trainer import elm
from trainer.default.examples import Examples

UNITS = 96
GAIN = 2.0
PENALTY = 300.0
CLUSTER_PENALTY = 3000.0


@dataclass(frozen=True)
class Experts:
    kernel: Array
    bias: Array
    readouts: Array  # (cluster, features + units + 1, output)

    def predict(self, features: Array, clusters: Array) -> Array:
        design = _design(features, self.kernel, self.bias)
        predicted: Array = (design @ self.readouts)[clusters, np.arange(len(design))]
        return predicted


def fit_experts(examples: Examples, clusters: Array, count: int, seed: int) -> Experts:
    kernel, bias = elm.random_layer(examples.features.shape[1], UNITS, np.random.default_rng(seed))
    kernel = (GAIN * kernel).astype(np.float16)
    design = _design(examples.features, kernel, bias)
    weights = elm.robust_weights(design, examples.target, PENALTY, examples.weight)
    common = elm.ridge(design, examples.target, PENALTY, weights)
    left = examples.target - design @ common
    members = (clusters == cluster for cluster in range(count))
    own = [elm.ridge(design[rows], left[rows], CLUSTER_PENALTY, weights[rows]) for rows in members]
    return Experts(kernel, bias, common + np.array(own))


def _design(features: Array, kernel: Array, bias: Array) -> Array:
    """The features also reach the output directly: most of the answer is linear in them."""
    hidden = np.tanh(features @ kernel.astype(np.float32) + bias)
    return np.concatenate([features, hidden, np.ones((len(features), 1), np.float32)], axis=1)
