"""The inputs of the four published forecasters. A bundle says which of the papers' steps to take, and with what."""

from typing import Literal

import numpy as np
from msgspec import Struct, convert

from gateway.core.forecast import HORIZON_HOURS
from gateway.forecast.inputs import series
from gateway.forecast.inputs.series import Array, bounded
from gateway.forecast.inputs.windows import LEAST_SCALE, Windows
from gateway.forecast.published import gaps
from gateway.forecast.published.denoising import Denoiser
from gateway.forecast.published.gaps import DAY, by_day
from gateway.forecast.published.hours import Hours, Spread
from gateway.forecast.published.similarity import similarity
from gateway.forecast.published.weather import Ingredient, nearest_segment, weather_index

LAGS = np.array([1, 2, 3, 5, 8, 11, 17, 23])
SPANS = (3, 6, 12, DAY, 2 * DAY, 8 * DAY)
TARGET_BOUND = 2.0  # units; recalibrations make jumps that say nothing more by being larger
LATELY = 3  # days


class Preparation(Struct, frozen=True, omit_defaults=True):
    target: str
    columns: dict[str, Spread]  # the target first, then its companions
    filling: Literal["linear", "lagrange", "similar day"] = "linear"
    denoisers: dict[str, Denoiser] = {}
    weather: dict[str, Ingredient] = {}
    segments: list[list[float]] = []  # PC-RELM's typical days and nights
    centres: list[list[float]] = []  # K-BiLSTM's

    def inputs(self, hours: Hours) -> dict[str, Array]:
        """A network reads `steps` or `factors`, and its answer is a change from `base`, counted in `unit`s."""
        days = self.last_days(hours)
        base, unit = series.latest(hours[self.target])[:, None], self._unit(hours[self.target])
        past = (hours[self.target] - base) / unit
        today = (days[self.target] - base) / unit
        level = [self.columns[self.target].standard(base), bounded(np.log(unit / self.columns[self.target].deviation))]
        changes = [bounded((days[name] - days[name][:, -1:]) / self.columns[name].deviation) for name in list(days)[1:]]
        channels = [bounded(today), bounded(series.median(by_day(past).swapaxes(1, 2))), *level, *changes]
        factors = [
            bounded(np.hstack([today[:, -1:], today[:, -1 - LAGS], *_habits(past)]), TARGET_BOUND),
            *level,
            *(change[:, -1 - LAGS[[2, 5, 7]]] for change in changes),
            *hours.sun(1),
        ]
        return {
            "steps": np.stack(np.broadcast_arrays(*channels, *hours.sun(DAY)), axis=-1, dtype=np.float32),
            "factors": np.hstack(factors, dtype=np.float32),
            "base": base,
            "unit": unit,
            "group": self._group(hours, days)[:, None],
        }

    def last_days(self, hours: Hours) -> dict[str, Array]:
        """Each column's last 24 hours, filled and denoised. A probe that gave nothing stays NaN."""
        days = {}
        for name in self.columns:
            if self.filling == "similar day":
                day = gaps.from_similar_day(hours[name], weather_index(hours.columns, self.weather))
            else:
                day = (gaps.lagrange if self.filling == "lagrange" else series.filled)(hours[name][:, -DAY:])
            days[name] = self.denoisers[name](day) if name in self.denoisers else day
        return days

    def profiles(self, hours: Hours, days: dict[str, Array]) -> Array:
        """What K-BiLSTM clusters: the last day in two-hour means from midnight, so that clusters are kinds of day."""
        from_midnight = (np.arange(DAY) - hours.clock.astype(int)[:, None] - 1) % DAY
        scores = [np.take_along_axis(self.columns[name].standard(day), from_midnight, 1) for name, day in days.items()]
        profiles: Array = np.hstack(scores).reshape(len(from_midnight), -1, 2).mean(-1)
        return profiles

    def _group(self, hours: Hours, days: dict[str, Array]) -> Array:
        if self.segments:
            return nearest_segment(weather_index(hours.columns, self.weather), hours.clock, self.segments)
        if self.centres:
            return np.asarray(similarity(self.profiles(hours, days), np.array(self.centres)).argmax(axis=1))
        return np.zeros(len(hours.clock), np.intp)

    def _unit(self, target: Array) -> Array:
        """How far the target has lately moved in six hours."""
        recent = target[:, -LATELY * DAY :]
        moved = series.known_or(
            series.mean(np.abs(recent[:, 6:] - recent[:, :-6])), self.columns[self.target].deviation
        )
        return moved[:, None] + LEAST_SCALE[self.target] / 4


def _habits(past: Array) -> list[Array]:
    """Recent levels, and what the next twelve hours brought on earlier days. Medians, since probes spike and jump."""
    days = by_day(past)
    ahead = days[:, :, :HORIZON_HOURS].swapaxes(1, 2)
    moves = ahead[:, :, 1:] - days[:, None, :-1, -1]
    return [
        *(series.median(past[:, -span:])[:, None] for span in SPANS),
        series.median(days[:, :-1, -1])[:, None],
        series.median(ahead),
        series.median(ahead[:, :, -LATELY:]),
        series.median(moves),
        series.mean(moves[:, :, -LATELY:]),
    ]


def paper_inputs(windows: Windows) -> dict[str, Array]:
    preparation = convert(windows.settings, Preparation)
    return preparation.inputs(Hours.of(windows, [*preparation.columns, *preparation.weather]))
