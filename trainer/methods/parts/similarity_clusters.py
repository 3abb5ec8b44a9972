"""The improved k-means of Feng et al.: density seeding, cosine-Euclidean similarity and their own silhouette."""

import numpy as np
from sklearn.metrics import pairwise_distances

from gateway.forecast.inputs.series import Array
from gateway.forecast.published.similarity import similarity

CLUSTER_COUNTS = range(2, 7)
LEAST_SHARE = 0.08  # the silhouette keeps rising with k, so it is the smallest cluster that stops it
MOST_SAMPLES = 1000  # seeding and the silhouette compare every pair
LEAST_SEPARATION = 0.5  # of the mean distance; the densest samples are otherwise all neighbours


def silhouette(distances: Array, labels: Array) -> float:
    """The mean of max(r - a, b - s) / max(a, b) (equation 7)."""
    clusters = np.unique(labels)
    member = labels[:, None] == clusters
    means = distances @ member / np.maximum(member.sum(axis=0) - member, 1)
    fellows = (labels[:, None] == labels) & ~np.eye(len(labels), dtype=bool)
    a = means[member]
    s = np.where(fellows.any(axis=1), np.where(fellows, distances, np.inf).min(axis=1), 0)
    b = np.where(member, np.inf, means).min(axis=1)
    r = np.where(member, 0, means).max(axis=1)
    return float(np.mean(np.maximum(r - a, b - s) / np.maximum(np.maximum(a, b), 1e-12)))


def densities(distances: Array) -> Array:
    """How many samples lie within each sample's own mean distance to all (equations 8 and 9)."""
    counts: Array = (distances <= distances.mean(axis=1, keepdims=True)).sum(axis=1)
    return counts


def seeds(distances: Array, count: int) -> list[int]:
    """Up to `count` of the densest samples that keep their distance from each other."""
    chosen: list[int] = []
    least = LEAST_SEPARATION * distances.mean()
    for sample in np.argsort(-densities(distances), kind="stable"):
        if len(chosen) < count and (distances[sample, chosen] > least).all():
            chosen.append(int(sample))
    return chosen


def settle(samples: Array, centres: Array) -> Array:
    """Move each centre to the mean of the samples most similar to it, until none moves."""
    for _ in range(100):
        labels = similarity(samples, centres).argmax(axis=1)
        moved = np.stack([samples[labels == label].mean(axis=0) for label in np.unique(labels)])
        if np.array_equal(moved, centres):
            break
        centres = moved
    return centres


def find_centres(samples: Array, seed: int) -> Array:
    """The centres for the k with the best silhouette; a single one where the samples do not divide."""
    samples = np.random.default_rng(seed).permutation(samples)[:MOST_SAMPLES]
    distances = pairwise_distances(samples)
    best: Array = samples.mean(axis=0, keepdims=True)
    best_score = -np.inf
    for count in CLUSTER_COUNTS:
        centres = settle(samples, samples[seeds(distances, count)])
        labels = similarity(samples, centres).argmax(axis=1)
        if len(centres) < 2 or np.bincount(labels, minlength=len(centres)).min() < LEAST_SHARE * len(samples):
            continue
        if (score := silhouette(distances, labels)) > best_score:
            best, best_score = centres, score
    return best
