"""The network. A BiLSTM with self-attention over the last day joins the features in a trunk, with a head per cluster.

One small network, the same for every hour ahead, then weighs what DO did at that hour on earlier days.
"""

from collections.abc import Callable, Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

from gateway.forecast.inputs.outputs import QUANTILES
from gateway.forecast.inputs.series import Array
from trainer.default.examples import Examples
from trainer.default.export import HOUR_PLACES, OUTPUTS, Weights

LSTM_UNITS = 16
WIDTH = 128
HOUR_WIDTH = 24
BLOCKS = 2
WEIGHT_DECAY = 0.2
HEAD = OUTPUTS * len(QUANTILES)
HEAD_PENALTY = 1e-2  # keeps each cluster's head near the common one: a farm has too little data to split
IMPORTANCE = np.array([1.0] * 12 + [2.0] + [0.5] * 12 + [2.0], np.float32)  # of each output
WARM_UP = 0.05


def build(sample: Examples, clusters: int, seed: int) -> keras.Model:
    """Outputs the quantiles, in swings from the present value, and the trunk's last layer."""
    keras.utils.set_random_seed(seed)
    features, sequence = keras.Input(sample.features.shape[1:]), keras.Input(sample.sequence.shape[1:])
    hours, membership = keras.Input(sample.hours.shape[1:]), keras.Input((clusters,))

    steps = layers.Bidirectional(layers.LSTM(LSTM_UNITS, return_sequences=True, unroll=True), name="bilstm")(sequence)
    queries = layers.Dense(2 * LSTM_UNITS, name="queries")(steps)
    day = layers.GlobalAveragePooling1D()(layers.Attention()([queries, steps]) + steps)

    trunk = layers.Dense(WIDTH, name="join")(ops.concatenate([features, day], axis=1))
    for block in range(BLOCKS):
        inner = layers.Dense(WIDTH, "swish", name=f"inner{block}")(trunk)
        trunk += layers.Dense(WIDTH, kernel_initializer="zeros", name=f"outer{block}")(inner)

    common = layers.Dense(HEAD, kernel_initializer="zeros", name="common")(trunk)
    heads = layers.EinsumDense(
        "bi,cio->bco",
        (clusters, HEAD),
        kernel_initializer="zeros",
        kernel_regularizer=keras.regularizers.L2(HEAD_PENALTY),
        name="heads",
    )(trunk)
    own = ops.sum(heads * ops.expand_dims(membership, -1), axis=1)
    quantiles = layers.Reshape((OUTPUTS, len(QUANTILES)))(common + own) + _by_hour(hours, trunk)
    return keras.Model([features, sequence, hours, membership], [quantiles, trunk])


def _by_hour(hours: Any, trunk: Any) -> Any:
    """The trunk sets the gates, and so chooses whether yesterday, the usual day or the present counts most."""
    context, own_bias = ops.expand_dims(trunk, 1), keras.initializers.RandomNormal(stddev=0.3)
    shape = (hours.shape[1], HOUR_WIDTH)
    hours = layers.EinsumDense("bhi,io->bho", shape, bias_axes="ho", bias_initializer=own_bias, name="hour_join")(hours)
    hours += layers.Dense(HOUR_WIDTH, name="hour_context")(context)
    for block in range(BLOCKS):
        inner = layers.Dense(HOUR_WIDTH, "swish", name=f"hour_inner{block}")(hours)
        gate = layers.Dense(HOUR_WIDTH, bias_initializer="ones", kernel_initializer="zeros", name=f"hour_gate{block}")
        hours += layers.Dense(HOUR_WIDTH, name=f"hour_outer{block}")(inner * gate(context))
    quantiles = layers.Dense(len(QUANTILES), kernel_initializer="zeros", name="hour_head")(hours)
    return layers.Lambda(lambda each: ops.einsum("oh,bhq->boq", HOUR_PLACES, each))(quantiles)


def weights_of(model: keras.Model) -> Weights:
    return {layer.name: layer.get_weights() for layer in model.layers if layer.weights}


def set_weights(model: keras.Model, weights: Mapping[str, list[Array]]) -> None:
    """A layer that `weights` leaves out starts from zero."""
    for layer in model.layers:
        layer.set_weights(weights.get(layer.name) or [np.zeros_like(array) for array in layer.get_weights()])


class Learning:
    """Trains one model, as often as wanted, on a graph that is traced once."""

    def __init__(self, model: keras.Model) -> None:
        self.model = model
        self._optimizer = keras.optimizers.AdamW(weight_decay=WEIGHT_DECAY, beta_2=0.99, global_clipnorm=1.0)
        self._optimizer.build(model.trainable_variables)
        self._step = tf.function(self._descend, reduce_retracing=True)
        self._predict = tf.function(model, reduce_retracing=True)

    def train(
        self,
        examples: Examples,
        membership: Array,
        steps: int,
        batch: int,
        rate: float,
        say: Callable[[float], None] = lambda done: None,
    ) -> None:
        """The learning rate rises briefly and then falls to zero. `say` hears the share done, ten times."""
        for variable in self._optimizer.variables:
            variable.assign(ops.zeros_like(variable))
        rng = np.random.default_rng(np.random.randint(2**31))  # follows the seed that `build` set
        for step in range(steps):
            done = (step + 1) / steps
            self._optimizer.learning_rate = rate * min(done / WARM_UP, (1 - step / steps) / (1 - WARM_UP))
            rows = rng.integers(len(examples), size=batch)
            some = examples.select(rows)
            self._step([some.features, some.sequence, some.hours, membership[rows]], some.target, some.weight)
            if (step + 1) * 10 // steps > step * 10 // steps:
                say(done)

    def predict(self, examples: Examples, membership: Array, batch: int = 2048) -> tuple[Array, Array]:
        parts = []
        for rows in (slice(at, at + batch) for at in range(0, len(examples), batch)):
            some = examples.select(rows)
            parts.append(self._predict([some.features, some.sequence, some.hours, membership[rows]]))
        quantiles, trunk = (np.concatenate(part) for part in zip(*parts, strict=True))
        return quantiles, trunk

    def _descend(self, inputs: Any, target: Any, weight: Any) -> None:
        with tf.GradientTape() as tape:
            quantiles, _ = self.model(inputs, training=True)
            loss = _pinball(target, quantiles, weight) + sum(self.model.losses)
        variables = self.model.trainable_variables
        self._optimizer.apply(tape.gradient(loss, variables), variables)


def _pinball(target: Any, quantiles: Any, weight: Any) -> Any:
    known = ops.isfinite(target)
    miss = ops.where(known, target, 0)[..., None] - quantiles
    levels = QUANTILES.astype(np.float32)
    losses = ops.sum(ops.maximum(levels * miss, (levels - 1) * miss), axis=-1)
    return ops.mean(losses * ops.cast(known, "float32") * IMPORTANCE * weight[:, None])
