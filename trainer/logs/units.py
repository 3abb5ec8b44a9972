"""The units that each quantity may arrive in, and the values that water and weather can have."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gateway.core.chemistry import KELVIN, saturation

Values = NDArray[np.float64]
_ZEROS = {"°F": 32, "K": KELVIN}
_DEGREES = {"°C": 1, "°F": 1 / 1.8, "K": 1}
_LUX = 0.0185  # µmol/m²/s, in daylight

# The lowest and the highest possible value, and the factor from each unit to the log's. The ranges are wide enough for
# any pond and for a probe's offset around zero, and narrow enough to shut out -127, 85, 99.9 and 999.
_QUANTITIES: dict[str, tuple[float, float, dict[str, float]]] = {
    "do": (-0.5, 60, {"mg/L": 1, "µg/L": 0.001, "mL/L": 1.429, "%": 1, "µmol/L": 0.032}),  # %: see `from_saturation`
    "temp": (-5, 50, _DEGREES),
    "ph": (1, 14, {}),
    "ammonia": (-0.5, 500, {"mg/L": 1, "µg/L": 0.001, "µmol/L": 0.014}),
    "salinity": (-0.5, 98, {"g/kg": 1, "%": 10, "mg/L": 0.001}),
    "turbidity": (-5, 4000, {"NTU": 1}),
    "aeration": (0, 1, {"%": 0.01}),
    "light": (-20, 5000, {"W/m²": 1, "µmol/m²/s": 1, "kW/m²": 1000, "lux": _LUX, "lm/ft²": 10.764 * _LUX}),
    "wind": (0, 90, {"m/s": 1, "km/h": 1 / 3.6, "mph": 0.44704, "knots": 0.51444}),
    "air_temp": (-60, 60, _DEGREES),
    "pressure": (500, 1100, {"hPa": 1, "kPa": 10, "Pa": 0.01, "mmHg": 1.33322, "inHg": 33.8639}),
    "humidity": (0, 105, {"%": 1}),
    "rain": (0, 500, {"mm": 1, "in": 25.4}),
}
CONVERSIONS = {variable: factors for variable, (_, _, factors) in _QUANTITIES.items()}
POSSIBLE_PERCENT = (-5, 700)
HIGHEST_TYPICAL_DO = 35  # mg/L

# Where the header has no unit: medians that are possible in one unit only.
_TELLING_MEDIANS = {
    "do": {"%": (HIGHEST_TYPICAL_DO, 150)},
    "temp": {"°F": (45, 105)},
    "air_temp": {"°F": (50, 115)},
    "pressure": {"inHg": (20, 32), "kPa": (60, 110), "Pa": (60_000, 110_000)},
    "light": {"lux": (5000, 200_000)},
}


def evident_unit(variable: str, values: Values) -> str | None:
    if not len(values) or values.min() == values.max():  # a dead probe repeats 85 or 99
        return None
    median = np.median(values)
    return next((unit for unit, (low, high) in _TELLING_MEDIANS.get(variable, {}).items() if low < median < high), None)


def possible(variable: str, unit: str | None) -> tuple[float, float]:
    return POSSIBLE_PERCENT if (variable, unit) == ("do", "%") else _QUANTITIES.get(variable, (-np.inf, np.inf))[:2]


def is_typical(variable: str, unit: str | None, values: Values) -> bool:
    """Whether the middle one of these values can be this quantity in this unit."""
    low, high = (0, HIGHEST_TYPICAL_DO) if variable == "do" and unit != "%" else possible(variable, unit)
    return bool(low <= np.median(convert(variable, unit, values)) <= high)


def convert(variable: str, unit: str | None, values: Values) -> Values:
    factor, zero = CONVERSIONS.get(variable, {}).get(unit or "", 1), _ZEROS.get(unit or "", 0)
    return values if (factor, zero) == (1, 0) else np.round((values - zero) * factor, 3)


def from_saturation(percent: Values, temp: Values, salinity: Values | float) -> Values:
    """mg/L at sea level."""
    codes, waters = pd.factorize(temp.round(2) + 1j * np.round(salinity, 1))  # each kind of water is worked out once
    full = np.array([*(saturation(water.real, water.imag) for water in waters), np.nan])
    concentration: Values = np.round(percent / 100 * full[codes], 3)
    return concentration
