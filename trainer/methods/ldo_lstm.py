"""LDO-LSTM (Zhu, Wu, Yin, Wang, Jiang and Guo 2019): present DO from the other probes, weighted towards low DO."""

import math
from dataclasses import dataclass

import keras
import numpy as np
from keras import layers, ops
from msgspec import to_builtins
from msgspec.structs import replace
from sklearn.decomposition import PCA

from gateway.errors import InputError
from gateway.forecast import series
from gateway.forecast.papers.clues import Clues
from gateway.forecast.papers.gaps import DAY
from gateway.forecast.papers.hours import Hours, Spread, bounded
from gateway.forecast.series import Array
from gateway.forecast.windows import QUANTILES
from trainer.graph import Graph
from trainer.methods.parts.experts import Rows
from trainer.methods.parts.material import Material, Span
from trainer.methods.parts.networks import Loss, Network, Tensor
from trainer.methods.parts.screening import by_correlation
from trainer.task import Fitted, Task

UNITS = 20
KEPT_VARIANCE = 0.99
NOISE, DROPOUT = 0.2, 0.2
EPOCHS, RATE = 16, 5e-3
LOW, MIDDLE, HIGH = 4.5, 6.5, 8.5  # mg/L
LEAST_CASES = 24


def low_do_loss(truth: Tensor, estimate: Tensor) -> Tensor:
    """A percentage error that weighs more the lower the truth is, and the higher the estimate."""
    by_truth = ops.where(truth <= LOW, 1.5, ops.where(truth <= MIDDLE, 1.2, 1.0))
    by_estimate = ops.where(estimate <= LOW, 0.5, ops.where(estimate <= MIDDLE, 0.6, 0.7))
    depth = ops.sin(math.pi / 2 * ops.clip(1 - truth / HIGH, 0, 1))
    return ops.mean((by_truth + depth) * by_estimate * ops.abs(truth - estimate) / ops.maximum(truth, LOW))


@dataclass(frozen=True)
class SoftSensor:
    clues: Clues
    network: Network
    do: Spread

    def predict(self, hours: Hours) -> Array:
        inputs = self.clues.inputs(hours)
        estimate: Array = self.do.mean + self.do.deviation * self.network(inputs["clues"])[:, 1:2] + inputs["silence"]
        return estimate

    def fitted(self) -> Fitted:
        graph = Graph()
        scores = self.network.write(graph, graph.input("clues", *self.network.model.input_shape[1:]))
        band = graph.op("Add", graph.op("Mul", scores, self.do.deviation), self.do.mean)
        quantiles = graph.op("Unsqueeze", graph.op("Add", band, graph.input("silence", 1)), [1])
        return Fitted(graph.finish({"quantiles": quantiles}), settings=to_builtins(self.clues))


def fit(task: Task) -> Fitted:
    return train(Material.of(task)).fitted()


def train(material: Material, loss: Loss = low_do_loss) -> SoftSensor:
    clues, do = _clues(material), material.spreads(["do"])["do"]
    rows, validation = _rows(clues, material.train), _rows(clues, material.validation)
    keras.utils.set_random_seed(material.seed)
    source = keras.Input(rows.inputs.shape[1:])
    memory = layers.Dropout(DROPOUT)(layers.LSTM(UNITS)(layers.GaussianNoise(NOISE)(source)))
    network = Network(keras.Model(source, layers.Dense(len(QUANTILES))(memory)))

    def with_band(truth: Tensor, scores: Tensor) -> Tensor:
        band = do.mean + do.deviation * scores
        miss, edges = (truth - band[:, ::2]) / do.deviation, QUANTILES[::2].astype(np.float32)
        return loss(truth, band[:, 1:2]) + ops.mean(ops.maximum(miss * edges, miss * (edges - 1)))

    network.train(rows, validation, EPOCHS, RATE, material.seed, with_band)
    return SoftSensor(clues, network, do)


def _clues(material: Material) -> Clues:
    if not material.companions:
        raise InputError("The soft sensor estimates DO from other probes, and this log has none: record pH as well.")
    hours = material.train.hours
    # Against each column's own last day, since ponds and calibrations differ in their levels.
    swings = {name: values[:, -1] - series.mean(values[:, -DAY:]) for name, values in hours.columns.items()}
    clues = Clues(material.spreads(by_correlation({name: swings[name] for name in material.companions}, swings["do"])))
    signs = clues.signs(hours)[:, -1]
    deviations = np.maximum(np.nanstd(signs, axis=0), 1e-3)
    pca = PCA(KEPT_VARIANCE).fit(bounded(signs / deviations))
    material.say(f"Estimating DO from {', '.join(clues.columns)}, as {pca.n_components_} principal components.")
    return replace(clues, deviations=deviations.tolist(), components=pca.components_.T.tolist())


def _rows(clues: Clues, span: Span) -> Rows:
    inputs = clues.inputs(span.hours)
    heard = np.isfinite(inputs["silence"][:, 0])
    if heard.sum() < LEAST_CASES:
        raise InputError(
            f"The soft sensor reads {', '.join(clues.columns)}, which the end of the log lacks: "
            "train it with --until set to a time when those were still recorded."
        )
    return Rows(inputs["clues"][heard], span.truth[heard].astype(np.float32), np.zeros(heard.sum()))
