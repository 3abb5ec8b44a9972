"""Choosing among a log's columns, each given as one value per training case."""

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from gateway.forecast.inputs.series import Array

KEPT_VARIANCE = 0.85
STRONG_LOADING = 0.9  # of a component's largest
LEAST_CORRELATION = 0.1


def varimax(loadings: Array) -> Array:
    """Rotate (column, component) loadings so that each component stands for few columns (Kaiser 1958)."""
    rotated = loadings
    for _ in range(1000):
        left, _, right = np.linalg.svd(loadings.T @ (rotated**3 - rotated * np.mean(rotated**2, axis=0)))
        rotated = loadings @ left @ right
    return rotated


def by_components(columns: dict[str, Array]) -> list[str]:
    """The columns that load most on the rotated principal components holding 85 % of the variance."""
    if len(columns) < 2:
        return list(columns)
    pca = PCA(KEPT_VARIANCE).fit(np.nan_to_num(scale(np.column_stack(list(columns.values())).astype(np.float64))))
    loadings = np.abs(varimax(pca.components_.T * np.sqrt(pca.explained_variance_)))
    strong = (loadings >= STRONG_LOADING * loadings.max(axis=0)).any(axis=1)
    return [name for name, kept in zip(columns, strong, strict=True) if kept]


def by_correlation(columns: dict[str, Array], target: Array) -> list[str]:
    """The columns that move with the target, and always the one that does so most."""
    strength = pd.DataFrame(columns).corrwith(pd.Series(target)).abs().fillna(0)
    return list(strength.index[strength >= min(LEAST_CORRELATION, strength.max())])
