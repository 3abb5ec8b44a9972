"""What a method is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import onnx

from gateway.forecast.inputs.series import Array
from gateway.forecast.inputs.windows import Role
from trainer.cases import Cases


@dataclass(frozen=True)
class Task:
    train: Cases
    validation: Cases
    role: Role
    seed: int
    budget: float | None  # seconds, for methods that search
    say: Callable[[str], None]


@dataclass(frozen=True)
class Fitted:
    """A graph's inputs are named after the gateway's `INPUTS`, and its outputs after its `Prediction`."""

    graph: onnx.ModelProto  # fitted on the training span alone: it is scored and calibrated on the validation span
    final: onnx.ModelProto | None = None  # the same, fitted on both spans; it is the one to ship, if there is one
    settings: dict[str, Any] = field(default_factory=dict)  # reaches the code for its inputs as `Windows.settings`
    trusted_days: float = 0.0  # the graph's own bands count for as much as a validation span of this length
    offsets: Array | None = None  # for outputs that are the starter's and calibrated already; NaN for the others
    credit: tuple[str, ...] = ()


Method = Callable[[Task], Fitted]
