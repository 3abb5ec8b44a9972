"""A linear regression on the median. It is from no paper: spiky series such as ammonia often need no more."""

import numpy as np

from gateway.forecast.published.preparation import Preparation
from trainer import elm
from trainer.methods.parts.elm_experts import Linear, with_constant
from trainer.methods.parts.experts import ClusterExperts, Dataset, Rows
from trainer.methods.parts.training_data import TrainingData
from trainer.task import Fitted, Task

PENALTIES = (10.0, 100.0, 1000.0)


def fit(task: Task) -> Fitted:
    return solve(TrainingData.of(task)).fitted()


def solve(data: TrainingData) -> ClusterExperts:
    dataset = Dataset(data, Preparation(data.target, data.spreads([data.target])), "factors")
    lines = (_line(dataset.train, penalty) for penalty in PENALTIES)
    return ClusterExperts(dataset, [min(lines, key=dataset.validation.error)])


def _line(rows: Rows, penalty: float) -> Linear:
    design, columns = with_constant(rows.inputs), []
    for target in rows.targets.T[..., None]:
        known = np.isfinite(target[:, 0])
        weights = elm.robust_weights(design[known], target[known], penalty, np.ones(known.sum()))
        columns.append(elm.ridge(design[known], target[known], penalty, weights))
    return Linear(np.hstack(columns))
