"""Regularised extreme learning machines: a random hidden layer, and output weights from ridge regression."""

import numpy as np

from gateway.forecast.inputs.series import Array

ROBUST_ROUNDS = 3
SMALLEST_ERROR = 0.1


def random_layer(inputs: int, units: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """A kernel and a bias for tanh units."""
    return rng.normal(0, inputs**-0.5, (inputs, units)).astype(np.float32), rng.normal(0, 0.5, units).astype(np.float32)


def ridge(design: Array, targets: Array, penalty: float, weights: Array | None = None) -> Array:
    """Weights of (column, output). An unknown target counts as what the rows with every target known predict."""
    weighted = design if weights is None else design * weights[:, None].astype(design.dtype)
    regulariser = penalty * np.eye(design.shape[1])
    whole = np.isfinite(targets).all(-1)
    gram = (weighted[whole].T @ design[whole]).astype(float) + regulariser
    moment = weighted[whole].T @ targets[whole]
    solution: Array = np.linalg.solve(gram, moment)
    if not whole.all():
        completed = np.where(np.isfinite(targets[~whole]), targets[~whole], design[~whole] @ solution)
        solution = np.linalg.solve(gram + weighted[~whole].T @ design[~whole], moment + weighted[~whole].T @ completed)
    return solution.astype(np.float32)


def robust_weights(design: Array, targets: Array, penalty: float, weights: Array) -> Array:
    """Row weights under which ridge regression comes near to the least absolute error."""
    robust = weights
    for _ in range(ROBUST_ROUNDS):
        errors = np.abs(targets - design @ ridge(design, targets, penalty, robust))
        known = np.isfinite(errors)
        robust = weights / np.maximum(np.where(known, errors, 0).sum(-1) / known.sum(-1).clip(min=1), SMALLEST_ERROR)
        robust *= weights.mean() / robust.mean()
    return robust
