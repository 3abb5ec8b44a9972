"""Sketched waters: a daily rise and fall with no physics behind it.

The simulator's ponds all obey the same equations, and a network that met only those would trust them too far.
"""

import numpy as np

from gateway.forecast.inputs.series import Array
from simulator.population import log_uniform
from simulator.weather import HOUR, wander
from trainer.default.roughen import Rng, above, lagged, swing

HIGHEST_DO = 30.0


def sketched(clock: Array, rng: Rng) -> dict[str, Array]:
    """`clock` spans whole days."""

    def wandering(least_size: float, most_size: float, least_hours: float, most_hours: float) -> Array:
        return log_uniform(rng, least_size, most_size) * wander(rng, clock, log_uniform(rng, least_hours, most_hours))

    from_noon = (clock / HOUR % 24 - rng.normal(12.4, 0.8)) / rng.uniform(5, 7.8)
    sun = np.cos(from_noon.clip(-1, 1) * np.pi / 2) ** log_uniform(rng, 0.5, 2.5)
    light = sun / (1 + np.exp(wandering(0.3, 2, 5, 50) + wandering(0.1, 1, 1, 2) - rng.uniform(0, 2.5)))
    made = lagged(clock, light * np.exp(wandering(0.05, 0.6, 30, 300)), log_uniform(rng, 0.7, 40))
    made = (made - np.quantile(made, 0.1)) / swing(clock, made)
    level = wandering(0.05, 1.5, 20, 400) + lagged(clock, wandering(0.03, 0.5, 5, 30), 2)
    do = above(rng.uniform(-0.5, 9) + log_uniform(rng, 0.3, 9) * (made + level), 0, log_uniform(rng, 0.1, 1.5))
    values = {"do": HIGHEST_DO * np.tanh(do / HIGHEST_DO)}
    if rng.random() < 0.7:
        warmth = lagged(clock, light, log_uniform(rng, 4, 40))
        warmth = (warmth - warmth.mean()) / swing(clock, warmth) + wandering(0.2, 1.5, 40, 160)
        values["temp"] = rng.uniform(12, 30) + log_uniform(rng, 0.5, 4) * warmth
    return values
