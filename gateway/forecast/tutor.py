"""Sets a pond's learner one forecast an hour, and grades each when its horizon has passed."""

from typing import NamedTuple

import numpy as np

from gateway.core.forecast import HORIZON_HOURS
from gateway.forecast.history import SLOT_SECONDS
from gateway.forecast.learning import Learner, Lesson
from gateway.forecast.model import Model
from gateway.forecast.pond import HOUR, Pond, hour_before
from gateway.forecast.series import Array
from gateway.forecast.windows import AHEAD_SLOTS, Grader, Windows, is_evening, is_ready

HORIZON = HORIZON_HOURS * HOUR
CATCH_UP = 2 * HORIZON  # how far back lessons are made up after a start or an outage


class Made(NamedTuple):
    windows: Windows
    lesson: Lesson
    cluster: int | None


class Tutor:
    def __init__(self, model: Model, pond: Pond) -> None:
        self._model, self._pond = model, pond
        self.learner = Learner(model.hidden_units + 1)
        self._waiting: dict[float, tuple[Lesson, Grader]] = {}
        self._set_until = -np.inf

    def forecast(self, time: float) -> Made | None:
        hour = hour_before(time, self._pond.zone) // SLOT_SECONDS * SLOT_SECONDS
        if hour < self._set_until - HORIZON or hour < self.learner.state["graded_until"]:  # the clock was put back
            self._waiting, self._set_until = {}, hour
            self.learner.state["graded_until"] = hour - HORIZON
        first = max(self._set_until + HOUR, hour - CATCH_UP, float(self.learner.state["graded_until"]) + HOUR)
        made = None
        for origin in np.arange(hour, first - 1, -HOUR)[::-1].tolist():
            self._grade(origin)
            if (made := self._make(origin)) and self._is_fair(made, origin):
                self._waiting[origin] = made.lesson, made.windows.grader
            self._set_until = origin
        return made if made and time == hour else self._make(time)

    def _make(self, time: float) -> Made | None:
        if not (found := self._pond.predict(self._model, time)):
            return None
        windows, answer = found
        hidden = np.append(np.float32(1), answer.hidden[0].clip(-1, 1) if answer.hidden is not None else [])
        scale, evening = float(windows.scale[0]), bool(is_evening(windows.hour)[0])
        lesson = self.learner.adapt(answer.quantiles[0], np.nan_to_num(hidden), windows.yesterday()[0], scale, evening)
        return Made(windows, lesson, None if answer.cluster is None else int(answer.cluster.item()))

    def _is_fair(self, made: Made, origin: float) -> bool:
        """Forecasts of what the bundle was trained on would flatter it, and narrow its bands."""
        return is_ready(made.windows.target)[0] and not self._model.card.trained_on.holds(self._pond.name, origin)

    def _grade(self, now: float) -> None:
        for origin in [origin for origin in self._waiting if origin + HORIZON <= now]:
            lesson, grader = self._waiting.pop(origin)
            self.learner.grade(lesson, grader.truth(slots_after(self._pond, origin))[0])
            self.learner.state["graded_until"] = origin


def slots_after(pond: Pond, origin: float) -> Array:
    """The horizon that followed a slot's end, as one case."""
    return pond.history.slots(round(origin / SLOT_SECONDS) + AHEAD_SLOTS, AHEAD_SLOTS)[None]
