"""PC-RELM's weather types: entropy weights for the index, and clusters of its days and nights."""

import numpy as np
from dtaidistance import dtw
from scipy.stats import entropy
from sklearn.cluster import KMeans
from sklearn.metrics import davies_bouldin_score

from gateway.forecast.inputs.series import Array
from gateway.forecast.published.weather import Ingredient, last_segments

MOST_CLUSTERS = 6
MOST_SEGMENTS = 400  # of days, and of nights: every pair is warped


def entropy_weights(series: dict[str, Array]) -> dict[str, Ingredient]:
    """Weigh each series by one minus the normalised entropy of its values, scaled to 0..1: the uneven tell most."""
    known = {name: values[np.isfinite(values)] for name, values in series.items()}
    varying = {name: values for name, values in known.items() if len(values) and np.ptp(values) > 0}
    news = {name: 1 - entropy(values - values.min(), base=len(values)) for name, values in varying.items()}
    return {
        name: Ingredient(float(values.min()), float(values.max()), float(news[name] / sum(news.values())))
        for name, values in varying.items()
    }


def choose_count(davies_bouldin: dict[int, float], squared_error: dict[int, float]) -> int:
    """Of the two k with the lowest Davies-Bouldin index, the one nearer the elbow of the squared error."""
    counts, errors = np.array(sorted(squared_error.items())).T
    chord = np.interp(counts, counts[[0, -1]], errors[[0, -1]])
    elbow = counts[np.argmax(chord - errors)]
    return min(sorted(davies_bouldin, key=davies_bouldin.__getitem__)[:2], key=lambda count: abs(count - elbow))


def typical_segments(index: Array, hour: Array, seed: int) -> list[list[float]]:
    """Cluster the segments by their warped distances to each other, and name each cluster by its medoid."""
    random = np.random.default_rng(seed)
    segments = [
        segment.astype(np.float64)
        for _, group in last_segments(index, hour)
        for segment in random.permutation(np.unique(group, axis=0))[:MOST_SEGMENTS]
    ]
    distances = dtw.distance_matrix(segments, use_c=True, parallel=False)
    most = min(MOST_CLUSTERS, len(np.unique(distances, axis=0)) - 1)
    if most < 2:
        return [segments[0].tolist()]
    fits = {count: KMeans(count, n_init=3, random_state=seed).fit(distances) for count in range(1, most + 1)}
    count = choose_count(
        {count: davies_bouldin_score(distances, fit.labels_) for count, fit in fits.items() if count > 1},
        {count: fit.inertia_ for count, fit in fits.items()},
    )
    clusters = [np.flatnonzero(fits[count].labels_ == label) for label in range(count)]
    return [segments[rows[distances[np.ix_(rows, rows)].sum(axis=1).argmin()]].tolist() for rows in clusters]
