"""Groups windows by k-means, for one expert a group."""

import numpy as np
from sklearn.cluster import KMeans

from gateway.forecast.inputs.series import Array

MOST_POINTS = 10_000


def find_centroids(points: Array, count: int, seed: int) -> Array:
    chosen = np.random.default_rng(seed).permutation(len(points))[:MOST_POINTS]
    sample = points[chosen].astype(np.float32)
    count = min(count, len(np.unique(sample, axis=0)))
    centroids: Array = KMeans(count, n_init=3, random_state=seed).fit(sample).cluster_centers_
    return centroids.astype(np.float32)


def nearest(points: Array, centroids: Array) -> Array:
    """As `Graph.nearest`."""
    clusters: Array = (points @ centroids.T - (centroids**2).sum(1) / 2).argmax(1)
    return clusters
