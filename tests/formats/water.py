"""The readings that the released forecaster was given to make the files here. Never change them."""

from math import pi, sin

START, DAY = 20_000 * 86_400, 86_400


def readings(first_day, last_day):
    """Pond, time and values. `north` has an aerator that runs at night, and `south` has a weather station."""
    for time in range(START + first_day * DAY + 900, START + last_day * DAY + 1, 900):
        sun = sin(2 * pi * (time / DAY - 11 / 24)) * (1 + sin(time / 2e5) / 4) + sin(time / 5e3) / 20
        water = {"temp": 27 + sun, "ph": 7.8 + sun / 3, "ammonia": 0.5 - sun / 10}
        yield "north", float(time), water | {"do": 6 + 3 * sun, "aeration": float(time % DAY < 6 * 3600)}
        weather = {"light": max(0.0, 900 * sun), "wind": 2 + sun, "air_temp": 25 + 4 * sun}
        yield "south", float(time), water | weather | {"do": 7 + 4 * sun}
