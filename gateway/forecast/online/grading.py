"""Sets one of a pond's forecasts aside each hour, and grades each half of it when its hours have passed."""

from collections.abc import Sequence

import numpy as np

from gateway.core.forecast import HORIZON_HOURS, Skill
from gateway.forecast.bundle.model import Model
from gateway.forecast.clock import HOUR
from gateway.forecast.inputs.outputs import HALF, low_matters, path_of
from gateway.forecast.inputs.series import Array, bounded
from gateway.forecast.inputs.slots import HISTORY_SLOTS, SLOT_SECONDS
from gateway.forecast.inputs.windows import AtOrigin, is_ready
from gateway.forecast.online.correction import Correction, Pending
from gateway.forecast.origins import Answers, Origin

HORIZON = HORIZON_HOURS * HOUR


class Grading:
    def __init__(self, model: Model, pond: str) -> None:
        self._card, self._pond, self._units = model.card, pond, 1 + model.hidden_units
        self.corrections = [Correction(self._units) for _ in range(model.outputs // HALF)]
        self._waiting: list[dict[float, tuple[Pending, AtOrigin, bool]]] = [{} for _ in self.corrections]
        self._due_until = -np.inf

    def hours_due(self, latest: float) -> list[float]:
        """The whole hours to `latest`, each given once. After a start or an outage they go two horizons back."""
        learnt = [correction.learnt for correction in self.corrections]
        if latest < max(self._due_until - HORIZON, learnt[0].graded_until):  # the clock was put back
            self._waiting, self._due_until = [{} for _ in learnt], latest
            for each in learnt:
                each.graded_until = latest - HORIZON
        done = max(self._due_until, min(each.graded_until for each in learnt))
        count = int(min(latest - done, 2 * HORIZON * len(learnt) + HOUR) // HOUR)
        self._due_until = max(self._due_until, latest)
        return [latest - HOUR * back for back in reversed(range(count))]

    def correct(self, origins: Sequence[Origin], answers: Answers | None) -> tuple[Array, list[Skill | None]]:
        """The quantiles to issue, each case corrected by what had been learnt at its origin, and the skill by then."""
        issued: Array = np.empty(0)
        skills = []
        if answers:
            rows, windows, (quantiles, _, hidden) = answers
            issued, units = np.zeros(quantiles.shape), np.ones((len(windows), self._units), np.float32)
            units[:, 1:] = 0 if hidden is None else bounded(hidden, 1)
            yesterday, scales, fresh = path_of(windows.yesterday()), windows.scale.tolist(), is_ready(windows.target)
            matters = [low_matters(windows.hour, half).tolist() for half in range(len(self.corrections))]
        for place, origin in enumerate(origins):
            if origin.graded:
                self._grade(origin)
            skills.append(self.corrections[0].skill)
            if not answers or (row := rows.get(place)) is None:
                continue
            # Forecasts of what the bundle was trained on would flatter its score, and narrow its bands.
            fair = not self._card.trained_on.holds(self._pond, origin.time)
            set_aside = origin.graded and fresh[row] and (fair or self._card.learns_from_training_span)
            for half, correction in enumerate(self.corrections):
                own, hours = slice(half * HALF, (half + 1) * HALF), yesterday[row].reshape(-1, HORIZON_HOURS)[half]
                pending = correction.adapt(quantiles[row, own], units[row], hours, scales[row], matters[half][row])
                issued[row, own] = pending.issued
                if set_aside and origin.time > correction.learnt.graded_until:
                    self._waiting[half][origin.time] = pending, windows.at_origin(slice(row, row + 1)), fair
        return issued, skills

    def _grade(self, now: Origin) -> None:
        for half, (correction, waiting) in enumerate(zip(self.corrections, self._waiting, strict=True)):
            horizon = (half + 1) * HORIZON
            for time in [time for time in waiting if time + horizon <= now.time]:
                pending, at_origin, fair = waiting.pop(time)
                if (since := round((now.time - time) / SLOT_SECONDS)) <= HISTORY_SLOTS:
                    ahead = now.window[None, -since:][:, : horizon // SLOT_SECONDS]
                    correction.grade(pending, at_origin.truth(ahead)[0, -HALF:], fair)
                correction.learnt.graded_until = time
