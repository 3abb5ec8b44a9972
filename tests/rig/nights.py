"""Made-up forecasts of a whole night, for the bench."""

from zoneinfo import ZoneInfo

from gateway.core.forecast import TRANSFER_RATES, Aeration, Night
from gateway.forecast.clock import clock_hour
from tests.rig.bench import ZONE

RATE = 0.1


def night(bench, low, start=6.0):
    """24 hourly values: a straight fall to `low` at the last of them before 08:00, and then a rise."""
    hours = int((8 - clock_hour(bench.now().wall, ZoneInfo(ZONE)) - 0.01) % 24)
    return [start + (low - start) * hour / hours if hour <= hours else low + hour - hours for hour in range(1, 25)]


def aeration(off, on, demands=(), today=0, is_known=True):
    """The low rises in step with the power, from `off` with none to `on` with what is installed."""
    lows = tuple(off + (on - off) * rate / RATE for rate in TRANSFER_RATES)
    nights = tuple(Night(today - back, demand, 28.0) for back, demand in enumerate(demands))
    return Aeration(RATE, is_known, lows, nights[::-1])
