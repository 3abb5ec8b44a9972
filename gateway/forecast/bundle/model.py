"""One ONNX graph, run on windows."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import onnxruntime

from gateway.core.forecast import Site
from gateway.forecast.bundle.graph_check import check_graph
from gateway.forecast.bundle.manifest import ModelCard
from gateway.forecast.inputs.series import Array
from gateway.forecast.inputs.versions import build_inputs
from gateway.forecast.inputs.windows import Role, Windows

ONLY_FATAL_MESSAGES = 4


class Prediction(NamedTuple):
    """A graph's outputs, named as here. Only the first is required."""

    quantiles: Array  # (case, output, quantile), or (case, output, 1) from a method without bands
    cluster: Array | None = None
    hidden: Array | None = None  # (case, unit): the layer that the gateway's own learning builds on


class OnnxGraph:
    def __init__(self, graph: bytes) -> None:
        check_graph(graph)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        # Without the arena, freed buffers fragment the heap by megabytes for each pond.
        options.enable_cpu_mem_arena = True
        # Optimising saves these small graphs no time, and costs a megabyte.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level = ONLY_FATAL_MESSAGES
        options.add_session_config_entry("session.load_model_format", "ONNX")
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.add_session_config_entry("session.disable_prepacking", "1")
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"], enable_fallback=0)
        self.inputs = tuple(each.name for each in self._session.get_inputs())
        self._outputs = [each.name for each in self._session.get_outputs() if each.name in Prediction._fields]
        self.hidden_units = sum(int(each.shape[1]) for each in self._session.get_outputs() if each.name == "hidden")

    def run(self, inputs: Mapping[str, Array]) -> Prediction:
        # onnxruntime rounds a single case differently. Doubled, it gets the answer that it would get in a batch.
        cases = len(next(iter(inputs.values())))
        answers = self._session.run(self._outputs, {name: _two_or_more(rows) for name, rows in inputs.items()})
        return Prediction(**{name: rows[:cases] for name, rows in zip(self._outputs, answers, strict=True)})


def _two_or_more(rows: Array) -> Array:
    return rows.repeat(2, axis=0) if len(rows) == 1 else rows


class Model:
    def __init__(self, role: Role, card: ModelCard, graph: bytes) -> None:
        self.role, self.card = role, card
        self._session = OnnxGraph(graph)
        self.hidden_units = self._session.hidden_units
        self._offsets, self.outputs = np.array(card.offsets, np.float32), len(card.offsets)

    def windows(self, values: Array, hour: Array, site: Site) -> Windows:
        return Windows(values, hour, site, self.role, self.card.settings)

    def predict(self, windows: Windows) -> Prediction:
        """Calibrated quantiles in rising order. With aeration taken out, DO may be below zero: an oxygen debt."""
        answer = self._session.run(build_inputs(windows, self._session.inputs))
        calibrated = answer.quantiles + windows.scale[:, None, None] * self._offsets
        calibrated += (calibrated - calibrated[..., 1:2]) * (windows.doubt[:, : self.outputs, None] - 1)
        return answer._replace(quantiles=np.sort(calibrated - windows.lift[:, : self.outputs, None]))
