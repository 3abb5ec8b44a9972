"""What the forecasting recipes end in: a preparation, and one expert for each of its clusters."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from msgspec import to_builtins
from onnx import TensorProto

from gateway.forecast.inputs.series import Array
from gateway.forecast.published.hours import Hours
from gateway.forecast.published.preparation import Preparation
from trainer.graph import Graph
from trainer.methods.parts.metrics import mae
from trainer.methods.parts.training_data import HourlySpan, TrainingData
from trainer.task import Fitted

LARGEST_CHANGE = 6.0  # units; beyond that it is a recalibration or a fault, and would swamp a squared error


class Expert(Protocol):
    def __call__(self, inputs: Array) -> Array: ...

    def write(self, graph: Graph, inputs: str) -> str:
        """Adds the same calculation to a graph."""


class Rows(NamedTuple):
    inputs: Array
    targets: Array
    group: Array

    def of_group(self, number: int) -> "Rows":
        return Rows(*(column[self.group == number] for column in self))

    def error(self, expert: Expert) -> float:
        return mae(self.targets, expert(self.inputs))


class Dataset:
    """The training and validation rows that a preparation makes. `source` names the input that the experts read."""

    def __init__(self, data: TrainingData, preparation: Preparation, source: str) -> None:
        self.preparation, self.source = preparation, source
        self.train, self.validation = self._rows(data.train), self._rows(data.validation)
        self.groups = range(len(preparation.centres or preparation.segments) or 1)
        self.shape, self.outputs = self.train.inputs.shape[1:], self.train.targets.shape[1]

    def _rows(self, span: HourlySpan) -> Rows:
        inputs = self.preparation.inputs(span.hours)
        change = ((span.truth - inputs["base"]) / inputs["unit"]).clip(-LARGEST_CHANGE, LARGEST_CHANGE)
        return Rows(inputs[self.source], change.astype(np.float32), inputs["group"][:, 0])


@dataclass(frozen=True)
class ClusterExperts:
    dataset: Dataset
    experts: Sequence[Expert]

    def predict(self, hours: Hours) -> Array:
        inputs = self.dataset.preparation.inputs(hours)
        changes = np.stack([expert(inputs[self.dataset.source]) for expert in self.experts], axis=1)
        answers: Array = inputs["base"] + inputs["unit"] * changes[np.arange(len(changes)), inputs["group"][:, 0]]
        return answers

    def fitted(self) -> Fitted:
        graph, outputs = Graph(), {}
        source = graph.input(self.dataset.source, *self.dataset.shape)
        change, *others = (expert.write(graph, source) for expert in self.experts)
        if others:
            group = graph.op("Cast", graph.input("group", 1), to=TensorProto.INT64)
            outputs["cluster"] = graph.op("Squeeze", group, [1])
            for number, other in enumerate(others, 1):
                change = graph.op("Where", graph.op("Equal", group, [number]), other, change)
        answer = graph.op("Add", graph.input("base", 1), graph.op("Mul", graph.input("unit", 1), change))
        outputs["quantiles"] = graph.op("Unsqueeze", answer, [2])
        return Fitted(graph.finish(outputs), settings=to_builtins(self.dataset.preparation))
