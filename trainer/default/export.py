"""The default model as one ONNX graph, and the way back from the starter's graph to its parts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import onnx

from gateway.forecast.inputs.outputs import HALF, QUANTILES, path_of
from gateway.forecast.inputs.series import Array
from trainer.default.examples import INPUTS
from trainer.default.experts import Experts
from trainer.graph import Graph, keras_lstm_weights

Weights = dict[str, list[Array]]  # by layer
BILSTM = "bilstm"
OUTPUTS = 2 * HALF
HOUR_PLACES = np.eye(OUTPUTS, dtype=np.float32)[path_of(np.arange(OUTPUTS)[None])[0]].T  # (output, hour)
# A network trusts what it was trained on too far. A nearly linear second opinion makes it better on other waters.
ELM_SHARE = 0.22


@dataclass(frozen=True)
class Parts:
    network: Weights
    centroids: Array
    experts: Experts
    digest: tuple[Array, Array]  # kernel and bias from the trunk to the layer that the gateway learns on


def export(starter: Parts, inputs: Mapping[str, Array], tuned: tuple[Parts, Array] | None = None) -> onnx.ModelProto:
    """`tuned` is a farm's own model, and its share in each output. `inputs` shows their shapes."""
    graph = Graph()
    for name in INPUTS:
        graph.input(name, *inputs[name].shape[1:])
    features = graph.op("Concat", "features", "habits", axis=1)
    quantiles, cluster, trunk = _blend(graph, starter, features, "")
    if tuned:
        # The gateway still learns on the starter's trunk, so an answer that stays is corrected as the starter's is.
        parts, shares = tuned
        own, cluster, _ = _blend(graph, parts, features, "tuned.")
        quantiles = _towards(graph, quantiles, own, quantiles, shares[:, None])
    now, scale = (graph.op("Unsqueeze", name, [2]) for name in ("now", "scale"))
    return graph.finish(
        {
            "quantiles": graph.op("Add", graph.op("Mul", quantiles, scale), now),
            "cluster": cluster,
            "hidden": graph.dense(trunk, *_named(graph, "digest", starter.digest), "Tanh"),
        }
    )


def _towards(graph: Graph, value: str, goal: str, start: str, share: Array | float) -> str:
    return graph.op("Add", value, graph.op("Mul", graph.op("Sub", goal, start), share))


def _named(graph: Graph, layer: str, arrays: Sequence[Array]) -> tuple[str, str]:
    kernel, bias = (graph.constant(array, f"{layer}/{index}") for index, array in enumerate(arrays))
    return kernel, bias


def _blend(graph: Graph, parts: Parts, features: str, prefix: str) -> tuple[str, str, str]:
    """The quantiles in swings, the cluster and the trunk."""
    cluster = graph.nearest(features, parts.centroids, f"{prefix}centroids/0")
    trunk, quantiles = _network(graph, parts.network, features, cluster, prefix)
    experts = parts.experts
    hidden = graph.dense(features, *_named(graph, f"{prefix}elm", (experts.kernel, experts.bias)), "Tanh")
    kernels, biases = _named(graph, f"{prefix}readouts", (experts.readouts[:, :-1], experts.readouts[:, -1]))
    linear = graph.expert(graph.op("Concat", features, hidden, axis=1), cluster, kernels)
    second_opinion = graph.op("Unsqueeze", graph.op("Add", linear, graph.op("Gather", biases, cluster, axis=0)), [2])
    return (
        _towards(graph, quantiles, second_opinion, graph.op("Gather", quantiles, [1], axis=2), ELM_SHARE),
        cluster,
        trunk,
    )


def _network(graph: Graph, weights: Weights, features: str, cluster: str, prefix: str) -> tuple[str, str]:
    """Mirrors `network.build`."""

    def dense(layer: str, value: str, activation: str | None = None) -> str:
        return graph.dense(value, *_named(graph, prefix + layer, weights[layer]), activation)

    def blocks(name: str) -> range:
        return range(sum(layer.startswith(name) for layer in weights))

    steps = graph.lstm("sequence", [array.astype(np.float32) for array in weights[BILSTM]], prefix + BILSTM)
    attended = graph.op("Add", graph.attention(dense("queries", steps), steps, steps, 1.0), steps)
    trunk = dense("join", graph.op("Concat", features, graph.op("ReduceMean", attended, axes=[1], keepdims=0), axis=1))
    for block in blocks("inner"):
        trunk = graph.op("Add", trunk, dense(f"outer{block}", dense(f"inner{block}", trunk, "Swish")))
    heads = dense("common", trunk)
    if "heads" in weights and (own := weights["heads"][0]).any():
        heads = graph.op("Add", heads, graph.expert(trunk, cluster, own))

    context = graph.op("Unsqueeze", trunk, [1])
    hours = graph.op("Add", dense("hour_join", "hours"), dense("hour_context", context))
    for block in blocks("hour_inner"):
        gated = graph.op("Mul", dense(f"hour_inner{block}", hours, "Swish"), dense(f"hour_gate{block}", context))
        hours = graph.op("Add", hours, dense(f"hour_outer{block}", gated))
    by_hour = graph.op("MatMul", HOUR_PLACES, dense("hour_head", hours))
    return trunk, graph.op("Add", graph.op("Reshape", heads, [0, OUTPUTS, len(QUANTILES)]), by_hour)


def parts_of(graph: bytes) -> Parts:
    """Of a graph that was exported without a tuned model."""
    found: Weights = {}
    for tensor in onnx.load_from_string(graph).graph.initializer:
        layer, is_weight, _ = tensor.name.partition("/")
        if is_weight:
            found.setdefault(layer, []).append(onnx.numpy_helper.to_array(tensor))
    (centroids,), (kernel, bias), (kernels, biases) = (found.pop(name) for name in ("centroids", "elm", "readouts"))
    experts, (first, second) = (
        Experts(kernel, bias, np.concatenate([kernels, biases[:, None]], axis=1)),
        found.pop("digest"),
    )
    return Parts(found | {BILSTM: keras_lstm_weights(*found[BILSTM])}, centroids.T, experts, (first, second))
