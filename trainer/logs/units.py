"""The units that each quantity may arrive in, and the values that water and weather can have."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gateway.core.chemistry import KELVIN, saturation

Values = NDArray[np.float64]


class Linear(NamedTuple):
    factor: float = 1.0
    shift: float = 0.0


SAME = Linear()
_TEMPERATURES = {"°C": SAME, "°F": Linear(1 / 1.8, -32 / 1.8), "K": Linear(1, -KELVIN)}
_DAYLIGHT_PER_LUX = 0.0185  # µmol/m²/s

CONVERSIONS: dict[str, dict[str, Linear]] = {
    # Per cent saturation needs the temperature as well: see `from_saturation`.
    "do": {"mg/L": SAME, "µg/L": Linear(0.001), "µmol/L": Linear(0.032), "mL/L": Linear(1.429), "%": SAME},
    "temp": _TEMPERATURES,
    "ammonia": {"mg/L": SAME, "µg/L": Linear(0.001), "µmol/L": Linear(0.014)},
    "salinity": {"g/kg": SAME, "%": Linear(10), "mg/L": Linear(0.001)},
    "turbidity": {"NTU": SAME},
    "aeration": {"%": Linear(0.01)},
    "light": {
        "W/m²": SAME,
        "µmol/m²/s": SAME,
        "kW/m²": Linear(1000),
        "lux": Linear(_DAYLIGHT_PER_LUX),
        "lm/ft²": Linear(10.764 * _DAYLIGHT_PER_LUX),
    },
    "wind": {"m/s": SAME, "km/h": Linear(1 / 3.6), "mph": Linear(0.44704), "knots": Linear(0.51444)},
    "air_temp": _TEMPERATURES,
    "pressure": {"hPa": SAME, "kPa": Linear(10), "Pa": Linear(0.01), "mmHg": Linear(1.33322), "inHg": Linear(33.8639)},
    "humidity": {"%": SAME},
    "rain": {"mm": SAME, "in": Linear(25.4)},
}

# Wide enough for any pond and for a probe's offset around zero; narrow enough for -127, 85, 99.9 and 999.
POSSIBLE = {
    "do": (-0.5, 60),
    "temp": (-5, 50),
    "ph": (1, 14),
    "ammonia": (-0.5, 500),
    "salinity": (-0.5, 98),
    "turbidity": (-5, 4000),
    "aeration": (0, 1),
    "light": (-20, 5000),
    "wind": (0, 90),
    "air_temp": (-60, 60),
    "pressure": (500, 1100),
    "humidity": (0, 105),
    "rain": (0, 500),
}

# Where the header has no unit: medians that are possible in one unit only.
_TELLING_MEDIANS = {
    "do": {"%": (35, 150)},
    "temp": {"°F": (45, 105)},
    "air_temp": {"°F": (50, 115)},
    "pressure": {"inHg": (20, 32), "kPa": (60, 110), "Pa": (60_000, 110_000)},
    "light": {"lux": (5000, 200_000)},
}


def evident_unit(variable: str, values: Values) -> str | None:
    some = values[:: max(1, len(values) // 100_000)]
    some = some[some > 0]
    if not len(some) or some.min() == some.max():  # a dead probe repeats 85 or 99
        return None
    median = np.median(some)
    return next((unit for unit, (low, high) in _TELLING_MEDIANS.get(variable, {}).items() if low < median < high), None)


def convert(variable: str, unit: str | None, values: Values) -> Values:
    linear = CONVERSIONS.get(variable, {}).get(unit or "", SAME)
    return values if linear == SAME else np.round(values * linear.factor + linear.shift, 3)


def from_saturation(percent: Values, temp: Values, salinity: Values | None) -> Values:
    """mg/L at sea level, in fresh water unless the salinity is known."""
    salt = 0.0 if salinity is None else pd.Series(salinity).ffill().bfill().fillna(0).to_numpy().round(1)
    codes, waters = pd.factorize(temp.round(2) + 1j * salt)  # one number per kind of water, to work each out once
    full = np.array([*(saturation(water.real, water.imag) for water in waters), np.nan])
    concentration: Values = np.round(percent / 100 * full[codes], 3)
    return concentration
