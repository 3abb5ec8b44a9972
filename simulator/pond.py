"""Pond physics: the budgets of oxygen, heat, carbon and ammonia in two layers of water.

The terms and their sizes come from general knowledge of ponds, and are not fitted to any farm.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from gateway.core import chemistry

REFERENCE_TEMP = 28.0
LIGHT_PER_WATT = 2.1  # µmol/m²/s in one W/m² of sunshine
WATT_HOURS_PER_DEGREE = 1163  # to warm a cubic metre of water
OXYGEN_MG_PER_MMOL = 32
CARBONIC_K1, CARBONIC_K2 = 10**-6.33, 10**-10.3


@dataclass(frozen=True, slots=True)
class Pond:
    """What stays the same all season. Rates are per hour at 28 °C; the defaults are the reference pond."""

    depth_m: float = 1.2
    salinity: float = 0.0
    pressure_atm: float = 1.0
    photosynthesis: float = 1.4  # mg/L in full light
    light_saturation: float = 800.0  # µmol/m²/s
    respiration: float = 0.6  # mg/L by plankton, stock and mud together
    q10: float = 2.0
    half_saturation: float = 0.5  # the DO at which respiration halves
    layering: float = 0.0  # 0 is always mixed; at 1 all the light is caught in the upper half
    aerator_transfer: float = 0.0  # all aerators together: see `chemistry.transfer_rate`
    alkalinity: float = 2.5  # meq/L
    usual_ph: float = 8.0
    ammonia_load: float = 0.01  # mg/L as N, from feed


class Conditions(NamedTuple):
    """What acts on a pond at one moment, apart from its aerators."""

    light: float
    wind: float = 2.0
    air_temp: float = 26.0
    storm: float = 0.0
    bloom: float = 1.0  # multiplies photosynthesis
    demand: float = 1.0  # multiplies respiration


class Water(NamedTuple):
    do_top: float
    do_bottom: float
    temp: float
    temp_gap: float  # top minus bottom
    carbon: float  # dissolved and inorganic, mmol/L
    ammonia: float  # total, mg/L as N

    @property
    def do(self) -> float:
        return (self.do_top + self.do_bottom) / 2


class Maths(NamedTuple):
    """The functions that the physics needs. With others that take arrays, it runs many ponds at once."""

    least: Callable[..., float] = min
    most: Callable[..., float] = max
    exp: Callable[..., float] = math.exp
    tanh: Callable[..., float] = math.tanh
    saturation: Callable[..., float] = chemistry.saturation
    transfer_factor: Callable[..., float] = chemistry.transfer_factor


ONE_POND = Maths()


def fresh_water(pond: Pond, do: float, temp: float = REFERENCE_TEMP) -> Water:
    return Water(do, do, temp, 0.0, carbon_at(pond.usual_ph, pond.alkalinity), 30 * pond.ammonia_load)


def carbon_at(ph: float, alkalinity: float) -> float:
    acid: float = 10.0**-ph
    return alkalinity * (acid * acid / CARBONIC_K1 + acid + CARBONIC_K2) / (acid + 2 * CARBONIC_K2)


def ph_of(pond: Pond, water: Water) -> float:
    """The inverse of `carbon_at`."""
    ratio = water.carbon / pond.alkalinity
    b, c = CARBONIC_K1 * (1 - ratio), CARBONIC_K1 * CARBONIC_K2 * (1 - 2 * ratio)
    return -math.log10((math.sqrt(b * b - 4 * c) - b) / 2)


def wind_transfer(wind: float, temp: float, maths: Maths = ONE_POND) -> float:
    """Gas transfer velocity in m/h (Cole and Caraco 1998), with a Schmidt number whose fit ends at 30 °C."""
    t = maths.least(temp, 30.0)
    schmidt = 1800.6 + t * (-120.1 + t * (3.7818 - 0.047608 * t))
    velocity: float = (0.0207 + 0.00215 * wind**1.7) * (600 / schmidt) ** 0.5
    return velocity


def advance(
    pond: Pond, water: Water, conditions: Conditions, aeration: float, hours: float, maths: Maths = ONE_POND
) -> Water:
    """The water a little later, with a share `aeration` of the installed power running.

    Losses are taken implicitly, so nothing turns negative and steps of a quarter of an hour stay accurate.
    """
    least, most, exp, tanh, saturation_at, transfer_factor = maths
    top, bottom, temp, gap, carbon, ammonia = water
    light, wind, air_temp, storm, bloom, demand = conditions
    warmth = temp - REFERENCE_TEMP
    made = pond.photosynthesis * bloom * tanh(light / pond.light_saturation) * 1.04**warmth
    wanted = pond.respiration * demand * pond.q10 ** (warmth / 10)
    saturation = saturation_at(temp, pond.salinity, pond.pressure_atm)
    paddles = aeration * pond.aerator_transfer * transfer_factor(temp)
    surface = wind_transfer(wind, temp, maths) / pond.depth_m

    def layer(do: float, share: float) -> tuple[float, float]:
        """Its new DO, and what it respired."""
        transfer = share * surface + paddles
        uptake = wanted / (do + pond.half_saturation)
        do = (do + hours * (share * made + transfer * saturation)) / (1 + hours * (transfer + uptake))
        fizz = most(0.0, do - 2.5 * saturation) * least(1.0, 0.6 * hours)
        return do - fizz, uptake * do

    top, used_top = layer(top, 1 + pond.layering)
    bottom, used_bottom = layer(bottom, 1 - pond.layering)

    # Sunshine floats a warm lid on the pond; night, wind, storms and paddles break it.
    sunshine = light / LIGHT_PER_WATT
    capacity = WATT_HOURS_PER_DEGREE * pond.depth_m
    stirring = 0.015 * wind * wind + 4 * storm + 6 * paddles
    gap = most(0.0, gap + hours * pond.layering * (1.7 * sunshine - 260) / capacity) / (1 + hours * (0.1 + stirring))
    apart = (top - bottom) / 2 / (1 + hours * (0.04 + stirring + 3 * exp(-gap / 0.25)))
    mean = (top + bottom) / 2

    # Evaporation and the night sky pull water towards a few degrees under the air's temperature.
    cooling = (22 + 5 * wind + 40 * paddles) * (temp - air_temp + 4)
    temp = least(39.0, most(1.0, temp + hours * (0.8 * sunshine - cooling) / capacity))

    # Air and mud draw carbon back to its usual level; lime falls out before the pH can pass 10.
    settling = (carbon_at(pond.usual_ph, pond.alkalinity) - carbon) * (0.03 + 0.1 * paddles)
    breathed = ((used_top + used_bottom) / 2 - made) / OXYGEN_MG_PER_MMOL
    carbon = most(0.75 * pond.alkalinity, carbon + hours * (breathed + settling))

    # Algae are the main sink of ammonia, so it climbs when they fail.
    sink = 0.004 * mean / (mean + 1) + 0.05 * made / most(pond.photosynthesis, 0.1)
    ammonia = (ammonia + hours * pond.ammonia_load * demand) / (1 + hours * sink)
    return Water(mean + apart, mean - apart, temp, gap, carbon, ammonia)
