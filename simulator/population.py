"""Random ponds, and what befalls them in a season: blooms that come and go, feeding, die-offs and turnover."""

import math
from dataclasses import dataclass

import numpy as np

from gateway.core import chemistry
from simulator.pond import Conditions, Pond
from simulator.weather import DAY, HOUR, Climate, Series, Weather, chance_moments, episode, wander

Span = tuple[float, float]


@dataclass(frozen=True)
class Population:
    """The ranges that ponds are drawn from."""

    stream: int  # keeps one population's random numbers apart from another's, whatever the seed
    latitude: Span
    respiration: Span
    production_ratio: Span  # photosynthesis in full light over respiration
    light_saturation: Span
    q10: Span
    half_saturation: Span
    layering: Span
    restlessness: Span  # how far bloom and demand stray from day to day
    die_offs_per_day: float

    def rng(self, *seed: int) -> np.random.Generator:
        return np.random.default_rng([self.stream, *seed])


# The two share no value of light_saturation, q10 or half_saturation: no studied pond is one that was trained on.
PRETRAINING = Population(
    stream=1,
    latitude=(0, 48),
    respiration=(0.25, 2.6),
    production_ratio=(1.2, 2.8),
    light_saturation=(300, 900),
    q10=(1.5, 2.1),
    half_saturation=(0.25, 2.0),
    layering=(0.0, 0.95),
    restlessness=(0.04, 0.25),
    die_offs_per_day=1 / 80,
)
STUDY = Population(
    stream=2,
    latitude=(8, 32),
    respiration=(0.4, 1.0),
    production_ratio=(2.3, 3.1),
    light_saturation=(900, 1100),
    q10=(2.1, 2.4),
    half_saturation=(0.15, 0.25),
    layering=(0.0, 0.6),
    restlessness=(0.05, 0.15),
    die_offs_per_day=1 / 120,
)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def random_climate(rng: np.random.Generator, population: Population) -> Climate:
    latitude = rng.uniform(*population.latitude)
    return Climate(
        latitude=latitude if rng.random() < 0.8 else -latitude,
        noon=rng.uniform(11.4, 13.4),
        air_temp=28 - 0.008 * latitude**2 + rng.uniform(-2, 1.5),
        wind=log_uniform(rng, 0.7, 3.5),
        overcast_share=rng.uniform(0.02, 0.3),
        broken_cloud=rng.uniform(0.1, 0.75),
        storms_per_day=rng.uniform(0, 0.07),
    )


def random_start(rng: np.random.Generator, climate: Climate) -> float:
    """A midnight of 2021 on the farm's clock, which away from the tropics falls in the growing season."""
    midsummer = 185 if climate.latitude > 0 else 2
    reach = np.interp(abs(climate.latitude), [20, 35, 48], [182, 100, 70])
    return float(DAY * (18_628 + round(midsummer + rng.uniform(-reach, reach)) % 365))


def random_pond(rng: np.random.Generator, population: Population) -> Pond:
    """Its aerators range from a third of what would hold 3 mg/L against its respiration to twice that."""
    respiration = log_uniform(rng, *population.respiration)
    return Pond(
        depth_m=rng.uniform(0.8, 2.2),
        salinity=0.0 if rng.random() < 0.75 else rng.uniform(2, 32),
        pressure_atm=1.0 if rng.random() < 0.85 else chemistry.pressure_at(rng.uniform(0, 1600)),
        photosynthesis=respiration * rng.uniform(*population.production_ratio),
        light_saturation=rng.uniform(*population.light_saturation),
        respiration=respiration,
        q10=rng.uniform(*population.q10),
        half_saturation=log_uniform(rng, *population.half_saturation),
        layering=rng.uniform(*population.layering),
        aerator_transfer=respiration / 5.5 * log_uniform(rng, 0.35, 2.0),
        alkalinity=log_uniform(rng, 1.0, 7.0),
        usual_ph=rng.uniform(7.4, 8.6),
        ammonia_load=respiration * log_uniform(rng, 0.004, 0.04),
    )


def fading_sum(values: Series, step_hours: float, memory_hours: float) -> Series:
    """A mean of the past in which older values count for less."""
    weights = np.exp(-np.arange(0, 4 * memory_hours, step_hours) / memory_hours)
    return np.convolve(values, weights / weights.sum())[: len(values)]


def random_conditions(rng: np.random.Generator, weather: Weather, population: Population) -> list[Conditions]:
    """What acts on one pond under `weather`, which the farm's other ponds share."""
    clock = weather.clock
    step_hours = (clock[1] - clock[0]) / HOUR
    restlessness = rng.uniform(*population.restlessness)
    algae = 1.3 * restlessness * wander(rng, clock, 200)
    bloom = np.exp(algae + 0.7 * restlessness * wander(rng, clock, 14))
    demand = np.exp(0.8 * algae + 0.35 * restlessness * (wander(rng, clock, 60) + wander(rng, clock, 4)))

    # Algae respire fastest just after a bright day, and stock just after a meal.
    sugar = fading_sum(weather.light, step_hours, rng.uniform(3, 9))
    demand *= 1 + rng.uniform(0, 0.35) * (sugar / max(sugar.mean(), 1.0) - 1)
    for meal in rng.uniform(7, 18, rng.integers(0, 4)):
        since = (clock / HOUR - meal) % 24
        demand *= 1 + rng.uniform(0.03, 0.2) * since * np.exp(1 - since / 1.5) / 1.5

    # A storm brings up mud and foul water.
    demand *= 1 + rng.uniform(0.3, 1.0) * np.minimum(1, 12 * fading_sum(weather.storm, step_hours, 20))
    for start in chance_moments(rng, clock, population.die_offs_per_day):
        onset = rng.uniform(6, 24)
        bloom *= 1 - rng.uniform(0.8, 0.95) * episode(clock, start, onset, 36, rng.uniform(72, 144))
        demand *= 1 + rng.uniform(0.5, 1.5) * episode(clock, start, onset, 12, 72)
    columns = (weather.light, weather.wind, weather.air_temp, weather.storm, bloom, demand)
    return list(map(Conditions._make, np.column_stack(columns).tolist()))
