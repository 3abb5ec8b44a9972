"""Sets one of a pond's forecasts aside each hour, and grades it when its horizon has passed."""

from typing import NamedTuple

import numpy as np

from gateway.core.forecast import HORIZON_HOURS
from gateway.forecast.bundle.model import Model
from gateway.forecast.inputs.series import Array, bounded
from gateway.forecast.inputs.slots import SLOT_SECONDS
from gateway.forecast.inputs.windows import AHEAD_SLOTS, AerationAtOrigin, Windows, is_ready, spans_night
from gateway.forecast.online.correction import Correction, Pending
from gateway.forecast.pond import HOUR, PondHistory, hour_before

HORIZON = HORIZON_HOURS * HOUR
CATCH_UP = 2 * HORIZON  # how far back forecasts are made up for grading after a start or an outage


class Made(NamedTuple):
    windows: Windows
    pending: Pending
    cluster: int | None


class Grading:
    def __init__(self, model: Model, pond: PondHistory) -> None:
        self._model, self._pond = model, pond
        self.correction = Correction(model.hidden_units + 1)
        self._waiting: dict[float, tuple[Pending, AerationAtOrigin]] = {}
        self._set_until = -np.inf

    def forecast(self, time: float) -> Made | None:
        hour = hour_before(time, self._pond.zone) // SLOT_SECONDS * SLOT_SECONDS
        if hour < self._set_until - HORIZON or hour < self.correction.learnt.graded_until:  # the clock was put back
            self._waiting, self._set_until = {}, hour
            self.correction.learnt.graded_until = hour - HORIZON
        first = max(self._set_until + HOUR, hour - CATCH_UP, self.correction.learnt.graded_until + HOUR)
        made = None
        for origin in np.arange(hour, first - 1, -HOUR)[::-1].tolist():
            self._grade(origin)
            if (made := self._make(origin)) and self._is_fair(made, origin):
                self._waiting[origin] = made.pending, made.windows.aeration
            self._set_until = origin
        return made if made and time == hour else self._make(time)

    def _make(self, time: float) -> Made | None:
        if not (found := self._pond.predict(self._model, time)):
            return None
        windows, answer = found
        hidden = np.append(np.float32(1), bounded(answer.hidden[0], 1) if answer.hidden is not None else [])
        scale, evening = float(windows.scale[0]), bool(spans_night(windows.hour)[0])
        pending = self.correction.adapt(answer.quantiles[0], hidden, windows.yesterday()[0], scale, evening)
        return Made(windows, pending, None if answer.cluster is None else int(answer.cluster.item()))

    def _is_fair(self, made: Made, origin: float) -> bool:
        """Forecasts of what the bundle was trained on would flatter it, and narrow its bands."""
        return is_ready(made.windows.target)[0] and not self._model.card.trained_on.holds(self._pond.name, origin)

    def _grade(self, now: float) -> None:
        for origin in [origin for origin in self._waiting if origin + HORIZON <= now]:
            pending, aeration = self._waiting.pop(origin)
            self.correction.grade(pending, aeration.truth(slots_after(self._pond, origin))[0])
            self.correction.learnt.graded_until = origin


def slots_after(pond: PondHistory, origin: float) -> Array:
    """The horizon that followed a slot's end, as one case."""
    return pond.slots.ending(round(origin / SLOT_SECONDS) + AHEAD_SLOTS, AHEAD_SLOTS)[None]
