"""The ONNX graph is written by hand, so it is checked against the Keras model and the numpy ELMs."""

from dataclasses import replace

import numpy as np

from gateway.forecast.bundle import STARTER, read_members
from gateway.forecast.bundle.model import OnnxGraph
from trainer.cases import all_cases
from trainer.default.blend import Tuner
from trainer.default.corpus import simulated_logs
from trainer.default.examples import INPUTS, examples_of
from trainer.default.export import export, shared_weights


def test_onnx_agrees_with_keras_and_gives_its_weights_back():
    cases = all_cases(list(simulated_logs(4, seed=5)), "do").at_most(400)
    examples, inputs = examples_of(cases), cases.inputs(INPUTS)
    tuner = Tuner(examples, shared_weights(read_members(STARTER)[1]["do.onnx"]), seed=0)
    parts = replace(tuner.parts(examples, tuner.tune(examples)), elm_share=0.3)
    graph = export(parts, examples.sequence.shape[1:]).SerializeToString()
    answer = OnnxGraph(graph).run(inputs)

    clusters = tuner.clusters(examples)
    network, _ = tuner.learning.predict(examples, tuner.membership(examples))
    elm = parts.experts.predict(examples.features, clusters)
    expected = network + 0.3 * (elm - network[..., 1])[..., None]
    assert np.abs(answer.quantiles - (inputs["now"][..., None] + inputs["scale"][..., None] * expected)).max() < 1e-4
    assert answer.cluster.tolist() == clusters.tolist()
    assert set(clusters) == {0, 1, 2, 3}
    assert all(head.any() for head in parts.network["heads"][0])

    for layer, arrays in shared_weights(graph).items():
        for found, original in zip(arrays, parts.network[layer], strict=True):
            np.testing.assert_array_equal(found, original)
