"""Training a Keras model, and writing it as ONNX."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

from gateway.forecast.inputs.series import Array
from trainer.graph import Graph
from trainer.methods.parts.experts import Rows

Tensor = Any
Loss = Callable[[Tensor, Tensor], Tensor]  # of the targets and the answers
BATCH = 128
LEAST_STEPS = 20  # in an epoch: a short log is gone through several times
WEIGHT_DECAY = 0.1
PATIENCE = 5

tf.get_logger().setLevel("ERROR")  # it takes each new candidate of a search for needless retracing


def known_errors(targets: Tensor, answers: Tensor) -> Tensor:
    return answers - ops.where(ops.isnan(targets), ops.stop_gradient(answers), targets)


def absolute_error(targets: Tensor, answers: Tensor) -> Tensor:
    return ops.mean(ops.abs(known_errors(targets, answers)))


@dataclass(frozen=True)
class Network:
    model: keras.Model

    def __call__(self, inputs: Array) -> Array:
        return np.asarray(self.model(inputs))

    def copy(self) -> "Network":
        twin = keras.models.clone_model(self.model)
        twin.set_weights(self.model.get_weights())
        return Network(twin)

    def train(
        self,
        rows: Rows,
        validation: Rows,
        epochs: int,
        rate: float,
        seed: int,
        loss: Loss = absolute_error,
        stop_early: bool = True,
    ) -> None:
        """With `stop_early`, it ends on the weights that validated best, which may be those it began with."""
        model, random = self.model, np.random.default_rng(seed)
        steps = max(len(rows.inputs) // BATCH, LEAST_STEPS)
        optimizer = keras.optimizers.AdamW(
            keras.optimizers.schedules.CosineDecay(rate, epochs * steps), weight_decay=WEIGHT_DECAY
        )
        optimizer.build(model.trainable_variables)

        def run_epoch(inputs: Tensor, targets: Tensor) -> None:
            def step(number: Tensor) -> tuple[Tensor]:
                with tf.GradientTape() as tape:
                    value = loss(targets[number], model(inputs[number], training=True))
                optimizer.apply(tape.gradient(value, model.trainable_variables))
                return (number + 1,)

            tf.while_loop(lambda number: number < steps, step, (0,), parallel_iterations=1)

        epoch = tf.function(run_epoch, autograph=False)
        judge = tf.function(lambda: loss(validation.targets, model(validation.inputs)), autograph=False)
        least, best_epoch, best = float(judge()), 0, model.get_weights()
        for number in range(1, epochs + 1):
            order = np.resize(random.permutation(len(rows.inputs)), (steps, BATCH))
            epoch(rows.inputs[order], rows.targets[order])
            if stop_early and (error := float(judge())) < least:
                least, best_epoch, best = error, number, model.get_weights()
            elif stop_early and number - best_epoch >= PATIENCE:
                break
        if stop_early:
            model.set_weights(best)

    def write(self, graph: Graph, inputs: str) -> str:
        values = {self.model.inputs[0].name: inputs}
        for layer in self.model.layers[1:]:
            sources = [values[tensor.name] for tensor in keras.tree.flatten(layer.input)]
            values[layer.output.name] = _write_layer(graph, layer, sources)
        return values[self.model.outputs[0].name]


def _write_layer(graph: Graph, layer: layers.Layer, sources: list[str]) -> str:
    weights = layer.get_weights()
    match layer:
        case layers.Dense():
            name = layer.activation.__name__
            return graph.dense(sources[0], weights[0], weights[1], None if name == "linear" else name.capitalize())
        case layers.LSTM() | layers.Bidirectional():
            steps = graph.lstm(sources[0], weights)
            return steps if layer.return_sequences else graph.op("Gather", steps, -1, axis=1)
        case layers.BatchNormalization():
            gamma, beta, mean, variance = weights
            gain = gamma / np.sqrt(variance + layer.epsilon)
            return graph.op("Add", graph.op("Mul", sources[0], gain), beta - mean * gain)
        case layers.MultiHeadAttention():
            width = weights[0].shape[-1]  # one head
            query, key, value = (graph.dense(sources[0], weights[n][:, 0], weights[n + 1][0]) for n in (0, 2, 4))
            return graph.dense(graph.attention(query, key, value, width**-0.5), weights[6][0], weights[7])
        case layers.Add():
            return graph.op("Add", *sources)
        case layers.Flatten():
            return graph.op("Flatten", sources[0])
        case layers.Dropout() | layers.GaussianNoise():
            return sources[0]
    raise TypeError(f"no ONNX form is written for {type(layer).__name__}")
