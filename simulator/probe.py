"""How an oxygen probe's reading differs from the pond's mean DO: patchy water, fouling, calibration and noise."""

from dataclasses import dataclass

import numpy as np

from simulator.pond import ONE_POND, Maths, Water
from simulator.population import log_uniform
from simulator.weather import DAY, Weather, wander


@dataclass(frozen=True)
class OxygenProbe:
    """Each list has a value for every row of the weather."""

    height: list[float]  # 0 in the bottom layer, 1 in the top; it wavers as patches of water drift past
    gain: list[float]
    offset: list[float]
    ceiling: float

    def read(self, water: Water, row: int) -> float:
        return round(self.sense(water, row), 2)

    def sense(self, water: Water, row: int, maths: Maths = ONE_POND) -> float:
        around = water.do_bottom + (water.do_top - water.do_bottom) * self.height[row]
        return maths.least(self.ceiling, maths.most(0.01, around * self.gain[row] + self.offset[row]))


def random_probe(rng: np.random.Generator, weather: Weather) -> OxygenProbe:
    clock, sun = weather.clock, weather.light / 1500
    patchiness = log_uniform(rng, 0.1, 1.0)
    drifting = wander(rng, clock, log_uniform(rng, 0.4, 2.5))
    height = rng.uniform(0.25, 1.0) + patchiness * (0.35 * drifting + 0.2 * wander(rng, clock, 12))
    # Algae on the cap stretch the daily swing, until someone wipes them off.
    cleaned_every = rng.uniform(3, 20) * DAY
    film = ((clock + rng.uniform(0, cleaned_every)) % cleaned_every / (20 * DAY)) * rng.exponential(0.25)
    patches = patchiness * ((0.03 + 0.08 * sun) * wander(rng, clock, 0.6) + 0.05 * wander(rng, clock, 5))
    gain = rng.uniform(0.9, 1.15) * np.exp(patches + film * (sun - 0.5))
    noise = log_uniform(rng, 0.01, 0.15) * rng.standard_t(4, len(clock))
    offset = rng.uniform(-0.15, 0.4) + 0.25 * patchiness * wander(rng, clock, 3) + noise
    ceiling = 20.0 if rng.random() < 0.35 else 50.0
    return OxygenProbe(np.clip(height, 0, 1.15).tolist(), gain.tolist(), offset.tolist(), ceiling)
