"""Weather over a farm: sun, cloudy spells that last days, passing clouds, wind and storms."""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

Series = NDArray[np.float64]
HOUR, DAY = 3600, 86_400
CLEAR_ZENITH_LIGHT = 2150  # µmol/m²/s


@dataclass(frozen=True)
class Climate:
    latitude: float = 17.0
    noon: float = 12.0  # the hour on the farm's clock at which the sun is highest
    air_temp: float = 26.0  # the year's mean
    wind: float = 2.0  # m/s
    overcast_share: float = 0.2  # of all days
    broken_cloud: float = 0.3  # how much passing clouds dim a fair day
    storms_per_day: float = 0.03


@dataclass(frozen=True)
class Weather:
    """One value for each moment of `clock`: seconds since 1970 on the farm's clock."""

    clock: Series
    light: Series  # µmol/m²/s
    wind: Series
    air_temp: Series
    storm: Series  # 0, rising to 1 in a squall that turns a pond over


def wander(rng: np.random.Generator, clock: Series, memory_hours: float) -> Series:
    """Noise of about unit size that forgets its past in `memory_hours`, whatever the step of `clock`."""
    spacing = memory_hours * HOUR / 3
    knots = np.arange(clock[0], clock[-1] + 2 * spacing, spacing)
    kept = float(np.exp(-1 / 3))
    shocks = rng.normal(size=len(knots))
    shocks[1:] *= np.sqrt(1 - kept**2)
    return np.interp(clock, knots, list(accumulate(shocks.tolist(), lambda level, shock: kept * level + shock)))


def chance_moments(rng: np.random.Generator, clock: Series, per_day: float) -> Series:
    return np.sort(rng.uniform(clock[0], clock[-1], rng.poisson(per_day * (clock[-1] - clock[0]) / DAY)))


def episode(clock: Series, start: float, *hours: float) -> Series:
    """0, except that from `start` it rises to 1, stays and falls back, taking the three spans of `hours`."""
    return np.interp(clock, start + HOUR * np.cumsum([0, *hours]), [0, 1, 1, 0])


def year_angle(clock: Series) -> Series:
    """0 at the March equinox."""
    return 2 * np.pi * (clock / DAY - 79) / 365.2422


def clear_sky(clock: Series, climate: Climate) -> Series:
    latitude, declination = np.radians(climate.latitude), np.radians(23.44) * np.sin(year_angle(clock))
    hour_angle = 2 * np.pi * (clock / DAY - climate.noon / 24)
    height = np.sin(latitude) * np.sin(declination) + np.cos(latitude) * np.cos(declination) * np.cos(hour_angle)
    light: Series = CLEAR_ZENITH_LIGHT * np.maximum(height, 0) ** 1.15
    return light


def daily_wave(clock: Series, peak_hour: float) -> Series:
    return np.cos(2 * np.pi * (clock / DAY - peak_hour / 24))


def random_weather(rng: np.random.Generator, clock: Series, climate: Climate) -> Weather:
    overcast, storm, chill = np.zeros((3, len(clock)))
    for start in chance_moments(rng, clock, climate.overcast_share / 2.5):
        spell = episode(clock, start, rng.uniform(2, 12), rng.uniform(8, 100), rng.uniform(2, 12))
        overcast = np.maximum(overcast, rng.uniform(0.5, 0.88) * spell)
    for start in chance_moments(rng, clock, climate.storms_per_day):
        storm = np.maximum(storm, episode(clock, start, 0.5, rng.uniform(0.5, 3), 1))
        chill += rng.uniform(3, 8) * episode(clock, start, 0.5, 3, 18)
    passing = 1 / (1 + np.exp(0.8 - 1.5 * wander(rng, clock, 20) - 1.5 * wander(rng, clock, 0.7)))
    light = clear_sky(clock, climate) * (1 - overcast) * (1 - climate.broken_cloud * passing) * (1 - 0.85 * storm)

    gusts = np.exp(0.4 * wander(rng, clock, 30) + 0.3 * wander(rng, clock, 1.5))
    wind = climate.wind * gusts * (1 + 0.45 * daily_wave(clock, climate.noon + 3)) + 7 * storm

    season = 0.28 * climate.latitude * np.sin(year_angle(clock) - 0.45)
    day = 4.5 * (1 - overcast) * daily_wave(clock, climate.noon + 2.5)
    fronts = (0.6 + abs(climate.latitude) / 18) * wander(rng, clock, 80)
    return Weather(clock, light, wind, climate.air_temp + season + day + fronts - 2 * overcast - chill, storm)
