"""PC-RELM's view of the weather: one index, cut into days and nights, and matched by time warping."""

import numpy as np
from msgspec import Struct

from gateway.forecast.inputs import series
from gateway.forecast.inputs.series import Array

DAY_BEGINS, DAY_ENDS = 6, 19  # where the paper cuts its segments
DAY_HOURS, NIGHT_HOURS = DAY_ENDS - DAY_BEGINS, 24 - DAY_ENDS + DAY_BEGINS


class Ingredient(Struct, frozen=True):
    """One series of the weather index: its range in training and its entropy weight."""

    low: float
    high: float
    weight: float


def weather_index(columns: dict[str, Array], recipe: dict[str, Ingredient]) -> Array:
    """The weighted mean of the series, each scaled to 0..1. Series that are missing leave their weight to the rest."""
    scaled = np.stack([(columns[name] - part.low) / (part.high - part.low) for name, part in recipe.items()], -1)
    return series.mean(scaled.clip(0, 1), np.array([part.weight for part in recipe.values()]))


def last_segments(index: Array, hour: Array) -> list[tuple[Array, Array]]:
    """Each window's last complete day (06-19 h) or night (19-06 h), as (rows, segments) for days and for nights."""
    clock, filled = hour.astype(int), series.known_or(series.filled(index), 0.5)
    daytime = (clock >= DAY_BEGINS) & (clock < DAY_ENDS)
    groups = []
    for wanted, ended, length in ((~daytime, DAY_ENDS, DAY_HOURS), (daytime, DAY_BEGINS, NIGHT_HOURS)):
        rows = np.flatnonzero(wanted)
        end = index.shape[1] - (clock[rows] - ended) % 24
        groups.append((rows, filled[rows[:, None], end[:, None] + np.arange(-length, 0)]))
    return groups


def warping_distance(segments: Array, other: Array) -> Array:
    """Dynamic time warping from each segment to `other`. Written out because a gateway carries no library for it."""
    costs = (segments.T[None] - other[:, None, None]) ** 2
    best = np.cumsum(costs[0], axis=0)
    for cost in costs[1:]:
        # A path enters this row from above or from the diagonal, and then runs along it: a running minimum.
        entry = cost + np.concatenate([best[:1], np.minimum(best[1:], best[:-1])])
        along = np.cumsum(cost, axis=0)
        best = along + np.minimum.accumulate(entry - along, axis=0)
    distance: Array = np.sqrt(np.maximum(best[-1], 0))
    return distance


def nearest_segment(index: Array, hour: Array, typical: list[list[float]]) -> Array:
    """For each window, which of the typical segments its last complete one is most like."""
    nearest = np.zeros(len(index), np.intp)
    for rows, segments in last_segments(index, hour):
        if len(rows):
            nearest[rows] = np.argmin([warping_distance(segments, np.array(other)) for other in typical], axis=0)
    return nearest
