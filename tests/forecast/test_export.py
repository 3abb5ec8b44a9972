"""The ONNX graph is written by hand, so it is checked against the Keras model and the numpy ELMs."""

import numpy as np
import pytest

from gateway.forecast.bundle import STARTER, read_members
from gateway.forecast.bundle.model import OnnxGraph
from trainer.cases import all_cases
from trainer.default.blend import Tuner
from trainer.default.corpus import simulated_logs, sketched_logs
from trainer.default.examples import INPUTS, examples_of
from trainer.default.export import ELM_SHARE, export, parts_of


def test_onnx_agrees_with_keras_and_keeps_the_starter_where_it_is_told_to():
    cases = all_cases([*simulated_logs(6, seed=5), *sketched_logs(3, seed=5)], "do", whole_day=True).at_most(400)
    examples, inputs = examples_of(cases), cases.inputs(INPUTS)
    inputs |= {name: inputs[name].astype(np.float16).astype(np.float32) for name in INPUTS[:4]}  # as Keras gets them
    shipped = read_members(STARTER)[1]["do.onnx"]
    tuner, starter, is_tuned = Tuner(examples, seed=0), parts_of(shipped), np.arange(26) % 3 > 0
    parts = tuner.tune(examples, starter)
    answer = OnnxGraph(export(starter, inputs, (parts, 1.0 * is_tuned)).SerializeToString()).run(inputs)

    clusters = tuner.clusters(examples)
    network, _ = tuner.learning.predict(examples, tuner.membership(examples))
    elm = parts.experts.predict(examples.features, clusters)
    in_swings = network + ELM_SHARE * (elm - network[..., 1])[..., None]
    expected = inputs["now"][..., None] + inputs["scale"][..., None] * in_swings
    assert answer.quantiles[:, is_tuned] == pytest.approx(expected[:, is_tuned], abs=1e-3)
    assert np.array_equal(answer.quantiles[:, ~is_tuned], OnnxGraph(shipped).run(inputs).quantiles[:, ~is_tuned])
    assert answer.cluster.tolist() == clusters.tolist()
    assert set(clusters) == {0, 1, 2, 3}
    assert all(head.any() for head in parts.network["heads"][0])
