"""Water chemistry. Temperatures are in °C, salinity in g/kg, oxygen in mg/L and ammonia in mg/L as nitrogen."""

import math
from functools import lru_cache

KELVIN = 273.15
# How fast added oxygen is lost again: to the air, and to stock and mud that breathe a little more when they can.
FADING_PER_HOUR = 0.055


def pressure_at(altitude_m: float) -> float:
    """Air pressure in atmospheres."""
    return math.pow(1 - 2.25577e-5 * altitude_m, 5.25588)


@lru_cache(maxsize=1024)  # probes give temperatures in steps
def saturation(temp: float, salinity: float = 0.0, pressure_atm: float = 1.0) -> float:
    """DO of water in balance with the air (Benson and Krause 1984; fitted for 0-40 °C and 0-40 g/kg)."""
    t = temp + KELVIN
    fresh = -139.34411 + 1.575701e5 / t - 6.642308e7 / t**2 + 1.2438e10 / t**3 - 8.621949e11 / t**4
    salt = salinity * (0.017674 - 10.754 / t + 2140.7 / t**2)
    vapour = math.exp(11.8571 - 3840.70 / t - 216961 / t**2)
    return math.exp(fresh - salt) * (pressure_atm - vapour) / (1 - vapour)


def unionised_fraction(temp: float, ph: float, salinity: float = 0.0) -> float:
    """The share of total ammonia that is toxic NH3 (Emerson 1975; the salt term is unconfirmed)."""
    pka = 0.09018 + 2729.92 / (temp + KELVIN) + 0.003 * salinity
    return 1 / (1 + math.pow(10, pka - ph))


def transfer_rate(kw: float, volume_m3: float, kg_per_kwh: float = 1.5) -> float:
    """The share of the gap to saturation that paddlewheels close in an hour at 20 °C, from their nameplate."""
    pond_water_factor, rated_gap = 0.92, 9.09
    return 1000 * kw * kg_per_kwh * pond_water_factor / (rated_gap * volume_m3)


def transfer_factor(temp: float) -> float:
    """How much faster than at 20 °C an aerator works."""
    return math.pow(1.024, temp - 20)
