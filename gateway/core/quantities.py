"""The log format's measured columns, in their order, with their units."""

UNITS = {
    "do": "mg/L",
    "temp": "°C",
    "ph": "",
    "ammonia": "mg/L as N",
    "salinity": "g/kg",
    "turbidity": "NTU",
    "aeration": "share of installed power",
    "light": "W/m² or µmol/m²/s",
    "wind": "m/s",
    "air_temp": "°C",
    "pressure": "hPa",
    "humidity": "%",
    "rain": "mm",
}
VARIABLES = tuple(UNITS)
