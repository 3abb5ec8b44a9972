"""The hourly view of a window that all the published methods start from."""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from gateway.forecast.inputs import series
from gateway.forecast.inputs.series import Array, bounded
from gateway.forecast.inputs.windows import Windows
from gateway.forecast.published.gaps import DAY

HOURS = 8 * DAY


@dataclass(frozen=True)
class Hours:
    columns: dict[str, Array]  # (case, hour), the origin last
    clock: Array  # each origin's hour on the farm's clock

    @classmethod
    def of(cls, windows: Windows, names: list[str]) -> "Hours":
        recent = {name: windows.column(name)[:, -2 * HOURS :] for name in names}
        return cls({name: series.known_or(v[:, 1::2], v[:, ::2]) for name, v in recent.items()}, windows.hour)

    def __getitem__(self, name: str) -> Array:
        return self.columns[name]

    def sun(self, steps: int) -> list[Array]:
        """The time of day at each of the last hours, as a sine and a cosine."""
        angle = (self.clock[:, None] + np.arange(1 - steps, 1)) * (2 * np.pi / DAY)
        return [np.sin(angle), np.cos(angle)]


class Spread(Struct, frozen=True):
    """Where a quantity lay in training."""

    mean: float
    deviation: float

    def standard(self, values: Array) -> Array:
        """Bounded standard scores. What is missing counts as ordinary."""
        return bounded((values - self.mean) / self.deviation)
