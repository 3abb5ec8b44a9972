"""Origins, the moments that forecasts start from, and a model's answers for several of them at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gateway.core.forecast import Band, Site
from gateway.forecast.bundle.model import Model, Prediction
from gateway.forecast.inputs.series import Array
from gateway.forecast.inputs.slots import COLUMN
from gateway.forecast.inputs.windows import TARGETS, Windows, is_ready


class Origin(NamedTuple):
    """All that was known of a pond at one moment. It can be forecast from later, whatever has been read since."""

    time: float
    hour: float  # on the farm's clock
    window: Array
    asked: bool = True
    graded: bool = False  # each whole hour is, once
    estimate: Band | None = None
    drift: float | None = None


class Answers(NamedTuple):
    rows: dict[int, int]  # for each origin that has an answer, by its place: its case in the other two
    windows: Windows
    prediction: Prediction


def predict(model: Model, origins: Sequence[Origin], site: Site, patience_hours: int = 1) -> Answers | None:
    """None if no origin has enough readings."""
    values = np.array([origin.window for origin in origins])
    ready = is_ready(values[..., COLUMN[TARGETS[model.role]]], patience_hours)
    if not ready.any():
        return None
    hours = np.array([origin.hour for origin in origins])[ready]
    windows = model.windows(values if ready.all() else values[ready], hours, site)
    prediction = model.predict(windows)
    rows = np.flatnonzero(np.isfinite(prediction.quantiles).all((1, 2)))
    return Answers(dict(zip(np.flatnonzero(ready)[rows].tolist(), rows.tolist(), strict=True)), windows, prediction)
