"""One pond's forecaster. The gateway gives it one origin at a time and a backtest many, with the same result."""

from collections.abc import Iterator, Sequence

import numpy as np

from gateway.core.forecast import Band, Curve, Forecast, Site
from gateway.forecast.aeration import AerationSurvey
from gateway.forecast.bundle import Bundle
from gateway.forecast.clock import clock_hour, hour_before, zone_of
from gateway.forecast.inputs.slots import SLOT_SECONDS, RecentSlots, hours_of_day_seen
from gateway.forecast.online.grading import Grading
from gateway.forecast.origins import Answers, Origin, predict
from gateway.forecast.outlooks import rounded, scenarios
from gateway.forecast.soft_sensor import SoftSensor

WHOLE_DAY_HOURS = 22


class PondForecaster:
    """Forecasts end once the pond has been silent for `patience_hours`."""

    def __init__(self, name: str, site: Site, bundle: Bundle, patience_hours: int = 1) -> None:
        self._name, self._site, self._zone = name, site, zone_of(site)
        self._bundle, self._patience_hours = bundle, patience_hours
        self.slots, self._survey = RecentSlots(), AerationSurvey()
        model, sensor = bundle.models.get("do"), bundle.models.get("estimate")
        self.grading = Grading(model, name) if model else None
        self._sensor = SoftSensor(sensor, self.slots, site) if sensor else None

    def origins(self, time: float) -> Iterator[Origin]:
        """`time`, after any whole hours before it that are still to be graded."""
        latest = hour_before(time, self._zone) // SLOT_SECONDS * SLOT_SECONDS
        hours = self.grading.hours_due(latest) if self.grading else []
        for hour in hours:
            if hour != time:
                yield Origin(hour, clock_hour(hour, self._zone), self.slots.window(hour), asked=False, graded=True)
        drift, band = (self._sensor.drift(time), self._sensor.estimate(time)) if self._sensor else (None, None)
        estimate = None if band is None else Band(*rounded(band))
        yield Origin(time, clock_hour(time, self._zone), self.slots.window(time), True, time in hours, estimate, drift)

    def forecasts(
        self, origins: Sequence[Origin], working_share: float = 1.0, advising: bool = False
    ) -> Iterator[Forecast]:
        """One for each origin that was asked for, if any model in the bundle can forecast from it.

        `advising` adds the `Aeration`, which only a gateway needs. It takes one origin at a time.
        """
        answers = {
            role: predict(model, origins, self._site, self._patience_hours)
            for role, model in self._bundle.models.items()
            if role != "estimate"
        }
        oxygen, ammonia = answers.get("do"), _ammonia(answers.get("ammonia"))
        issued, skills = self.grading.correct(origins, oxygen) if self.grading else (np.empty(0), [None] * len(origins))
        outlooks = scenarios(origins, oxygen, issued, working_share) if oxygen else {}
        clusters = _clusters(oxygen)
        is_advised = advising and outlooks and origins[0].asked
        aeration = self._survey.take(oxygen.windows, issued, origins[0].time) if oxygen and is_advised else None
        for place, origin in enumerate(origins):
            if origin.asked and (place in outlooks or place in ammonia or origin.estimate):
                yield Forecast(
                    self._name,
                    origin.time,
                    self._bundle.name,
                    cluster=clusters.get(place),
                    scenarios=outlooks.get(place, {}),
                    ammonia=ammonia.get(place),
                    estimate=origin.estimate,
                    drift=origin.drift,
                    skill=skills[place],
                    working_share=working_share,
                    aeration=aeration,
                    is_first_night=hours_of_day_seen(origin.window) < WHOLE_DAY_HOURS,
                )


def _ammonia(answers: Answers | None) -> dict[int, Curve]:
    if not answers:
        return {}
    curves = rounded(answers.prediction.quantiles.swapaxes(1, 2), digits=4)
    return {place: Curve(*map(tuple, curves[row])) for place, row in answers.rows.items()}


def _clusters(answers: Answers | None) -> dict[int, int]:
    if not answers or (clusters := answers.prediction.cluster) is None:
        return {}
    return {place: int(clusters[row].item()) for place, row in answers.rows.items()}
