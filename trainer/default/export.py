"""The default model as one ONNX graph, and the way back from a graph to the network's weights."""

from dataclasses import dataclass

import numpy as np
import onnx

from gateway.forecast.inputs.outputs import HALF, QUANTILES
from gateway.forecast.inputs.series import Array
from trainer.default.experts import Experts
from trainer.graph import Graph, keras_lstm_weights

Weights = dict[str, list[Array]]  # by layer
BILSTM = "bilstm"


@dataclass(frozen=True)
class Parts:
    network: Weights
    centroids: Array
    experts: Experts
    elm_share: float
    digest: tuple[Array, Array]  # kernel and bias from the trunk to the layer that the gateway learns on


def export(parts: Parts, sequence_shape: tuple[int, ...]) -> onnx.ModelProto:
    graph = Graph()
    features = graph.input("features", parts.centroids.shape[1])
    cluster = graph.nearest(features, parts.centroids)
    trunk, quantiles = _network(graph, parts.network, features, graph.input("sequence", *sequence_shape), cluster)

    experts = parts.experts
    design = graph.op("Concat", features, graph.dense(features, experts.kernel, experts.bias, "Tanh"), axis=1)
    linear = graph.expert(design, cluster, experts.readouts[:, :-1])
    second_opinion = graph.op("Add", linear, graph.op("Gather", experts.readouts[:, -1], cluster, axis=0))
    gap = graph.op("Sub", graph.op("Unsqueeze", second_opinion, [2]), graph.op("Gather", quantiles, [1], axis=2))
    blended = graph.op("Add", quantiles, graph.op("Mul", gap, parts.elm_share))

    now, scale = (graph.op("Unsqueeze", graph.input(name, 1), [2]) for name in ("now", "scale"))
    return graph.finish(
        {
            "quantiles": graph.op("Add", graph.op("Mul", blended, scale), now),
            "cluster": cluster,
            "hidden": graph.dense(trunk, *parts.digest, "Tanh"),
        }
    )


def _network(graph: Graph, weights: Weights, features: str, sequence: str, cluster: str) -> tuple[str, str]:
    """Mirrors `network.build`."""
    named = {
        layer: [graph.constant(array, f"{layer}/{index}") for index, array in enumerate(arrays)]
        for layer, arrays in weights.items()
        if layer != BILSTM
    }

    def dense(layer: str, value: str, activation: str | None = None) -> str:
        return graph.dense(value, named[layer][0], named[layer][1], activation)

    steps = graph.lstm(sequence, [array.astype(np.float32) for array in weights[BILSTM]], BILSTM)
    attended = graph.op("Add", graph.attention(dense("queries", steps), steps, steps, 1.0), steps)
    trunk = dense("join", graph.op("Concat", features, graph.op("ReduceMean", attended, axes=[1], keepdims=0), axis=1))
    for block in range(sum(layer.startswith("inner") for layer in named)):
        trunk = graph.op("Add", trunk, dense(f"outer{block}", dense(f"inner{block}", trunk, "Swish")))
    heads = graph.op("Add", dense("common", trunk), graph.expert(trunk, cluster, named["heads"][0]))
    return trunk, graph.op("Reshape", heads, [0, HALF, len(QUANTILES)])


def shared_weights(graph: bytes) -> Weights:
    """The network of an exported graph without its heads, which belong to another set of clusters."""
    weights: Weights = {}
    for tensor in onnx.load_from_string(graph).graph.initializer:
        layer, is_weight, _ = tensor.name.partition("/")
        if is_weight and layer != "heads":
            weights.setdefault(layer, []).append(onnx.numpy_helper.to_array(tensor).astype(np.float32))
    return weights | {BILSTM: keras_lstm_weights(*weights[BILSTM])}
