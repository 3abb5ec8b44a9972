"""LDO-LSTM (Zhu, Wu, Yin, Wang, Jiang and Guo 2019): present DO from the other probes, weighted towards low DO."""

import math
from dataclasses import dataclass

import keras
import numpy as np
from keras import layers, ops
from msgspec import to_builtins
from msgspec.structs import replace
from sklearn.decomposition import PCA

from gateway.core.errors import InputError
from gateway.forecast.inputs import series
from gateway.forecast.inputs.outputs import QUANTILES
from gateway.forecast.inputs.series import Array, bounded
from gateway.forecast.published.gaps import DAY
from gateway.forecast.published.hours import HOURS, Hours
from gateway.forecast.published.soft_sensor_inputs import SoftSensorInputs, signs
from trainer.graph import Graph
from trainer.methods.parts.experts import Rows
from trainer.methods.parts.metrics import mae
from trainer.methods.parts.networks import Loss, Network, Tensor
from trainer.methods.parts.screening import by_correlation
from trainer.methods.parts.training_data import LEAST_DEVIATION, HourlySpan, TrainingData
from trainer.task import Fitted, Task

UNITS = 20
KEPT_VARIANCE = 0.99
NOISE, DROPOUT = 0.2, 0.2
EPOCHS, RATE = 16, 5e-3
FIRST_BAND = (-0.5, 0.0, 0.5)  # standard deviations about the anchor: what stands if training gains nothing
LOW, MIDDLE, HIGH = 4.5, 6.5, 8.5  # mg/L
LEAST_CASES = 24


def low_do_loss(truth: Tensor, estimate: Tensor) -> Tensor:
    """A percentage error that weighs more the lower the truth is, and the higher the estimate."""
    by_truth = ops.where(truth <= LOW, 1.5, ops.where(truth <= MIDDLE, 1.2, 1.0))
    by_estimate = ops.where(estimate <= LOW, 0.5, ops.where(estimate <= MIDDLE, 0.6, 0.7))
    depth = ops.sin(math.pi / 2 * ops.clip(1 - truth / HIGH, 0, 1))
    return ops.mean((by_truth + depth) * by_estimate * ops.abs(truth - estimate) / ops.maximum(truth, LOW))


@dataclass(frozen=True)
class Estimator:
    sensor: SoftSensorInputs
    alone: Network  # the paper's: it has never seen this pond's DO
    remembering: Network  # for a probe that was lost in the last week

    def predict(self, hours: Hours) -> Array:
        inputs = self.sensor.inputs(hours)
        scores = np.where(inputs["remembers"], self.remembering(inputs["clues"]), self.alone(inputs["clues"]))
        estimate: Array = inputs["anchor"] + self.sensor.do.deviation * scores[:, 1:2]
        return estimate

    def fitted(self) -> Fitted:
        graph = Graph()
        clues = graph.input("clues", *self.alone.model.input_shape[1:])
        remembers = graph.op("Greater", graph.input("remembers", 1), 0.0)
        scores = graph.op("Where", remembers, self.remembering.write(graph, clues), self.alone.write(graph, clues))
        band = graph.op("Add", graph.op("Mul", scores, self.sensor.do.deviation), graph.input("anchor", 1))
        return Fitted(graph.finish({"quantiles": graph.op("Unsqueeze", band, [1])}), settings=to_builtins(self.sensor))


def fit(task: Task) -> Fitted:
    data = TrainingData.of(task)
    estimator = train(data)
    spans = (_with_outages(data.validation, task.seed), data.validation)
    lost, alone = (mae(span.truth, estimator.predict(span.hours)) for span in spans)
    task.say(f"Validation error: {lost:.2f} mg/L in the week after losing the DO probe, {alone:.2f} with no DO at all.")
    return estimator.fitted()


def train(data: TrainingData, loss: Loss = low_do_loss) -> Estimator:
    sensor, spans = _fit_inputs(data), (data.train, data.validation)

    def with_band(targets: Tensor, scores: Tensor) -> Tensor:
        truth, band = targets[:, :1], targets[:, 1:] + sensor.do.deviation * scores
        miss, edges = (truth - band[:, ::2]) / sensor.do.deviation, QUANTILES[::2].astype(np.float32)
        return loss(truth, band[:, 1:2]) + ops.mean(ops.maximum(miss * edges, miss * (edges - 1)))

    def learn(rows: Rows, validation: Rows) -> Network:
        keras.utils.set_random_seed(data.seed)
        source = keras.Input(rows.inputs.shape[1:])
        memory = layers.Dropout(DROPOUT)(layers.LSTM(UNITS)(layers.GaussianNoise(NOISE)(source)))
        start = keras.initializers.Constant(FIRST_BAND)
        scores = layers.Dense(len(QUANTILES), kernel_initializer="zeros", bias_initializer=start)(memory)
        network = Network(keras.Model(source, scores))
        network.train(rows, validation, EPOCHS, RATE, data.seed, with_band)
        _calibrate(network, validation, sensor.do.deviation)
        return network

    alone = learn(*(_rows(sensor, span) for span in spans))
    return Estimator(sensor, alone, learn(*(_rows(sensor, _with_outages(span, data.seed)) for span in spans)))


def _calibrate(network: Network, validation: Rows, deviation: float) -> None:
    """Leaves a tenth of the cases outside each edge. The two networks err differently, so one offset cannot do."""
    misses = (validation.targets[:, :1] - validation.targets[:, 1:]) / deviation - network(validation.inputs)
    shift = [np.quantile(misses[:, 0], QUANTILES[0]), 0, np.quantile(misses[:, 2], QUANTILES[2])]
    network.model.layers[-1].bias.assign_add(np.array(shift, np.float32))


def _fit_inputs(data: TrainingData) -> SoftSensorInputs:
    if not data.companions:
        raise InputError("The soft sensor estimates DO from other probes, and this log has none: record pH as well.")
    hours = data.train.hours
    # Against each column's own last day, since ponds and calibrations differ in their levels.
    swings = {name: values[:, -1] - series.mean(values[:, -DAY:]) for name, values in hours.columns.items()}
    kept = by_correlation({name: swings[name] for name in data.companions}, swings["do"])
    sensor = SoftSensorInputs(data.spreads(["do"])["do"], data.spreads(kept))
    latest = signs(sensor.probes(hours))[:, -1]
    means = series.known_or(series.mean(latest, axis=0), 0)
    deviations = np.fmax(np.sqrt(series.mean((latest - means) ** 2, axis=0)), LEAST_DEVIATION)
    pca = PCA(KEPT_VARIANCE).fit(bounded((latest - means) / deviations))
    data.say(f"Estimating DO from {', '.join(kept)}, as {pca.n_components_} principal components.")
    return replace(sensor, means=means.tolist(), deviations=deviations.tolist(), components=pca.components_.T.tolist())


def _with_outages(span: HourlySpan, seed: int) -> HourlySpan:
    """The same cases, each with its DO probe lost for between an hour and a week."""
    outage = np.exp(np.random.default_rng(seed).uniform(0, math.log(HOURS - DAY), (len(span.truth), 1)))
    lost = np.where(np.arange(HOURS)[::-1] < outage, np.nan, span.hours["do"])
    return HourlySpan(Hours(span.hours.columns | {"do": lost}, span.hours.clock), span.truth)


def _rows(sensor: SoftSensorInputs, span: HourlySpan) -> Rows:
    inputs = sensor.inputs(span.hours)
    targets = np.hstack([span.truth, inputs["anchor"]], dtype=np.float32)
    heard = np.isfinite(targets).all(-1)
    if heard.sum() < LEAST_CASES:
        raise InputError(
            f"The soft sensor reads {', '.join(sensor.columns)}, which the end of the log lacks: "
            "train it with --until set to a time when those were still recorded."
        )
    return Rows(inputs["clues"][heard], targets[heard], np.zeros(heard.sum()))
