"""Experts that are solved for rather than trained: the regularised extreme learning machine, and a plain line."""

from dataclasses import dataclass

import numpy as np

from gateway.forecast.inputs.series import Array
from trainer import elm
from trainer.graph import Graph
from trainer.methods.parts.experts import Rows


@dataclass(frozen=True)
class Linear:
    weights: Array  # (input and then the constant, output)

    def __call__(self, inputs: Array) -> Array:
        answers: Array = with_constant(inputs) @ self.weights
        return answers

    def write(self, graph: Graph, inputs: str) -> str:
        return graph.dense(inputs, self.weights[:-1], self.weights[-1])


@dataclass(frozen=True)
class Elm:
    kernel: Array
    bias: Array
    output: Linear

    @classmethod
    def solved(cls, rows: Rows, nodes: int, penalty: float, seed: int) -> "Elm":
        kernel, bias = elm.random_layer(rows.inputs.shape[1], nodes, np.random.default_rng(seed))
        hidden = np.tanh(rows.inputs @ kernel + bias)
        return cls(kernel, bias, Linear(elm.ridge(with_constant(hidden), rows.targets, penalty)))

    def __call__(self, inputs: Array) -> Array:
        return self.output(np.tanh(inputs @ self.kernel + self.bias))

    def write(self, graph: Graph, inputs: str) -> str:
        return self.output.write(graph, graph.dense(inputs, self.kernel, self.bias, "Tanh"))


def with_constant(inputs: Array) -> Array:
    return np.pad(inputs, ((0, 0), (0, 1)), constant_values=1)
