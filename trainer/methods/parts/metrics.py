"""The papers' measures of error. Each takes the truth and the answers, and skips the cases whose truth is unknown."""

import numpy as np

from gateway.forecast.inputs import series
from gateway.forecast.inputs.series import Array

# Ponds really reach zero, where a percentage means nothing.
LEAST_DIVISOR = {"do": 1.0, "ammonia": 0.05}


def mae(truth: Array, answers: Array) -> float:
    return mean(np.abs(answers - truth))


def rmse(truth: Array, answers: Array) -> float:
    return float(np.sqrt(mean((answers - truth) ** 2)))


def mape(truth: Array, answers: Array, target: str) -> float:
    return 100 * mean(np.abs(answers - truth) / np.maximum(truth, LEAST_DIVISOR[target]))


def efficiency(truth: Array, answers: Array) -> float:
    """Nash and Sutcliffe's, which is also R²: 1 is perfect, and 0 no better than the mean."""
    variance = mean((truth - mean(truth)) ** 2)
    return 1 - rmse(truth, answers) ** 2 / variance if variance > 0 else float("nan")


def mean(values: Array) -> float:
    return float(series.mean(values.ravel().astype(float)))
