"""A farm's forecaster, as the gateway and the simulator run it."""

from collections.abc import Mapping
from pathlib import Path

from gateway.core.actions import Sample
from gateway.core.errors import PondcastError
from gateway.core.forecast import Forecast, Site
from gateway.core.message import Message, say
from gateway.forecast.bundle import Bundle
from gateway.forecast.online import saved
from gateway.forecast.pond import PondForecaster


class Forecaster:
    """What it learns of each pond is kept in `state_dir`. `learning_problem` says when that has failed."""

    def __init__(self, bundle: Bundle, sites: Mapping[str, Site], state_dir: Path | None = None) -> None:
        self._bundle, self._sites, self._state_dir = bundle, sites, state_dir
        self._ponds = {name: PondForecaster(name, site, bundle) for name, site in sites.items()}
        self._corrections = {name: pond.grading.corrections for name, pond in self._ponds.items() if pond.grading}
        self.learning_problem: Message | None = None
        try:
            if state_dir:
                saved.restore(state_dir, bundle.name, self._corrections)
        except (OSError, ValueError) as error:
            self.learning_problem = say("the file of what was learnt cannot be read ({detail})", detail=str(error))

    def observe(self, sample: Sample) -> None:
        if sample.pond not in self._ponds:
            return
        values = sample.values
        for until, share in self._sites[sample.pond].earlier_power:
            if sample.time < until and "aeration" in values:
                values = values | {"aeration": share * values["aeration"]}
                break
        self._ponds[sample.pond].slots.add(sample.time, values)

    def forecast(self, pond: str, time: float, working_share: float = 1.0) -> Forecast | None:
        """None while the pond's readings are too few or too old for every model in the bundle.

        `working_share` is the share of the pond's installed aeration that can run.
        """
        if not (own := self._ponds.get(pond)):
            return None
        # One origin at a time, which keeps the memory small.
        found = [forecast for origin in own.origins(time) for forecast in own.forecasts([origin], working_share, True)]
        return found[0] if found else None

    def save(self) -> None:
        """A disk that fails costs what was learnt, never a forecast."""
        try:
            if self._state_dir:
                saved.save(self._state_dir, self._bundle.name, self._corrections)
            self.learning_problem = None
        except (OSError, PondcastError) as error:
            self.learning_problem = say("the file of what was learnt cannot be written ({detail})", detail=str(error))
