"""Builds ONNX graphs from plain weights. Written out by hand they are a quarter the size of a converter's."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from gateway.forecast.inputs.series import Array

OPSET, IR_VERSION = 17, 8
Operand = str | Array | float | list[int]


class Graph:
    """A value is the name of a tensor. Arrays and numbers among the operands become constants."""

    def __init__(self) -> None:
        self._inputs: dict[str, onnx.ValueInfoProto] = {}
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        self._numbers = itertools.count()

    def input(self, name: str, *shape: int) -> str:
        """`shape` leaves out the batch."""
        self._inputs[name] = helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", *shape])
        return name

    def constant(self, value: Array | float | list[int], name: str | None = None) -> str:
        """Half-precision arrays are stored as such, and widened by the graph."""
        array, name = np.asarray(value), name or f"c{next(self._numbers)}"
        if array.dtype != np.float16:
            array = array.astype(np.int64 if array.dtype.kind in "iu" else np.float32)
        self._constants.append(numpy_helper.from_array(array, name))
        return self.op("Cast", name, to=TensorProto.FLOAT) if array.dtype == np.float16 else name

    def op(self, kind: str, *operands: Operand, **attributes: Any) -> str:
        """The operator's first output."""
        inputs = [operand if isinstance(operand, str) else self.constant(operand) for operand in operands]
        output = f"v{next(self._numbers)}"
        self._nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

    def dense(self, value: str, kernel: Operand, bias: Operand | None = None, activation: str | None = None) -> str:
        """`activation` is an operator's name, or Swish."""
        value = self.op("MatMul", value, kernel)
        value = value if bias is None else self.op("Add", value, bias)
        if activation == "Swish":
            return self.op("Mul", value, self.op("Sigmoid", value))
        return self.op(activation, value) if activation else value

    def lstm(self, steps: str, weights: Sequence[Array], name: str | None = None) -> str:
        """One fused LSTM over (batch, step, channel), giving every step. `weights` are a Keras LSTM's three arrays, or
        a Bidirectional's six."""
        kernels, recurrent, biases = (np.stack([_onnx_gates(each).T for each in weights[n::3]]) for n in range(3))
        directions, _, units = recurrent.shape
        arrays = (kernels, recurrent, np.concatenate([biases, np.zeros_like(biases)], axis=1))
        fused = self.op(
            "LSTM",
            self.op("Transpose", steps, perm=[1, 0, 2]),
            *(self.constant(array, name and f"{name}/{index}") for index, array in enumerate(arrays)),
            hidden_size=units,
            direction="bidirectional" if directions == 2 else "forward",
        )
        return self.op("Reshape", self.op("Transpose", fused, perm=[2, 0, 1, 3]), [0, 0, directions * units])

    def attention(self, queries: str, keys: str, values: str, scale: float) -> str:
        scores = self.op("MatMul", queries, self.op("Transpose", keys, perm=[0, 2, 1]))
        return self.op("MatMul", self.op("Softmax", self.op("Mul", scores, float(scale)), axis=-1), values)

    def nearest(self, points: str, centroids: Array, name: str | None = None) -> str:
        """The number of each point's nearest centroid."""
        closeness = self.dense(points, self.constant(centroids.T, name), -(centroids**2).sum(1) / 2)
        return self.op("ArgMax", closeness, axis=1, keepdims=0)

    def expert(self, value: str, cluster: str, kernels: Operand) -> str:
        """Multiplies each row by its own cluster's matrix, out of (cluster, input, output)."""
        chosen = self.op("MatMul", self.op("Unsqueeze", value, [1]), self.op("Gather", kernels, cluster, axis=0))
        return self.op("Squeeze", chosen, [1])

    def finish(self, outputs: Mapping[str, str]) -> onnx.ModelProto:
        nodes = [*self._nodes, *(helper.make_node("Identity", [value], [name]) for name, value in outputs.items())]
        declared = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(nodes, "pondcast", list(self._inputs.values()), declared, self._constants)
        opsets = [helper.make_opsetid("", OPSET)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)
        model = onnx.shape_inference.infer_shapes(model)
        del model.graph.value_info[:]
        return model


def keras_lstm_weights(kernels: Array, recurrent: Array, biases: Array) -> list[Array]:
    """The inverse of what `Graph.lstm` does to its weights."""
    arrays = (kernels, recurrent, np.split(biases, 2, axis=1)[0])
    return [_onnx_gates(_onnx_gates(array[direction].T)) for direction in range(len(kernels)) for array in arrays]


def _onnx_gates(weights: Array) -> Array:
    """Rotates three of the four gates, so that doing it three times changes nothing."""
    enter, forget, cell, leave = np.split(weights, 4, axis=-1)
    return np.concatenate([enter, leave, forget, cell], axis=-1)
