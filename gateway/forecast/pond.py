"""One pond as the forecaster knows it: its history and its clock."""

from datetime import datetime, tzinfo
from zoneinfo import ZoneInfo

import numpy as np

from gateway.core.forecast import Site
from gateway.forecast.bundle.model import Model, Prediction
from gateway.forecast.inputs.slots import RecentSlots
from gateway.forecast.inputs.windows import Windows, is_ready

HOUR = 3600


def zone_of(site: Site) -> tzinfo:
    """A log may give only its offset, which reads UTC+05:30."""
    if site.timezone.startswith(("UTC+", "UTC-")) and (zone := datetime.strptime(site.timezone, "UTC%z").tzinfo):
        return zone
    return ZoneInfo(site.timezone)


def hour_before(time: float, zone: tzinfo) -> float:
    """The latest whole hour on the farm's clock."""
    return datetime.fromtimestamp(time, zone).replace(minute=0, second=0, microsecond=0).timestamp()


class PondHistory:
    def __init__(self, name: str, site: Site, patience_hours: int = 1) -> None:
        self.name, self.site, self.zone = name, site, zone_of(site)
        self.slots, self._patience_hours = RecentSlots(), patience_hours

    def windows(self, time: float, model: Model | None = None) -> Windows:
        make, local = model.windows if model else Windows, datetime.fromtimestamp(time, self.zone)
        return make(self.slots.window(time)[None], np.array([local.hour + local.minute / 60]), self.site)

    def predict(self, model: Model, time: float) -> tuple[Windows, Prediction] | None:
        windows = self.windows(time, model)
        if model.role != "estimate" and not is_ready(windows.target, self._patience_hours)[0]:
            return None
        answer = model.predict(windows)
        return (windows, answer) if np.isfinite(answer.quantiles).all() else None
