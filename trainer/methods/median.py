"""A linear regression on the median. It is from no paper: spiky series such as ammonia often need no more."""

import numpy as np

from gateway.forecast.papers.preparation import Preparation
from trainer import elm
from trainer.methods.parts.experts import Exercise, Panel, Rows
from trainer.methods.parts.machines import Line, with_constant
from trainer.methods.parts.material import Material
from trainer.task import Fitted, Task

PENALTIES = (10.0, 100.0, 1000.0)


def fit(task: Task) -> Fitted:
    return solve(Material.of(task)).fitted()


def solve(material: Material) -> Panel:
    exercise = Exercise(material, Preparation(material.target, material.spreads([material.target])), "factors")
    lines = (_line(exercise.train, penalty) for penalty in PENALTIES)
    return Panel(exercise, [min(lines, key=exercise.validation.error)])


def _line(rows: Rows, penalty: float) -> Line:
    design, columns = with_constant(rows.inputs), []
    for target in rows.targets.T[..., None]:
        known = np.isfinite(target[:, 0])
        weights = elm.robust_weights(design[known], target[known], penalty, np.ones(known.sum()))
        columns.append(elm.ridge(design[known], target[known], penalty, weights))
    return Line(np.hstack(columns))
