"""The oxygen balance: how much of the DO in a record the aerators put there, and what they could add tonight.

Aerators close a share of the gap to saturation each hour, and what they have added then fades as the pond trades
oxygen with the air. Taking that credit out of a record leaves the pond as it would have been on its own.
"""

from functools import lru_cache

import numpy as np

from gateway.core import chemistry
from gateway.core.chemistry import FADING_PER_HOUR
from gateway.core.forecast import Site
from gateway.forecast.inputs import series
from gateway.forecast.inputs.series import Array
from gateway.forecast.inputs.slots import COLUMN, SLOT_SECONDS

SLOT_HOURS = SLOT_SECONDS / 3600
USUAL_TEMP = 26.0
USUAL_TRANSFER_RATE = 0.12  # per hour: about 10 kW of paddlewheels on a hectare
TRANSFER_RATES = (0.01, 1.5)
PRIOR_EVIDENCE = 40.0  # what the nameplate counts for: about one clean start of the aerators
MOST_POWER = 4  # as a share of what is installed today: aerators may have been taken away
BEND_SLOTS = 2
DARK_FROM, DARK_UNTIL = 19.0, 6.0  # hours in which no pond makes oxygen

_TEMPS = np.arange(0.0, 41.0, 2.0)
_FACTORS = np.array([chemistry.transfer_factor(temp) for temp in _TEMPS])


def saturation(temp: Array, site: Site) -> Array:
    return np.asarray(np.interp(temp, _TEMPS, _saturations(site.salinity, site.pressure_atm)))


@lru_cache(maxsize=64)
def _saturations(salinity: float, pressure_atm: float) -> Array:
    return np.array([chemistry.saturation(degrees, salinity, pressure_atm) for degrees in _TEMPS.tolist()])


def water_temp(values: Array) -> Array:
    return series.known_or(series.filled(values[..., COLUMN["temp"]]), USUAL_TEMP)


@lru_cache(maxsize=8)
def fading(slots: int) -> Array:
    """What is left of a credit after 1, 2, ... slots."""
    return np.asarray(np.exp(-FADING_PER_HOUR * SLOT_HOURS * np.arange(1, slots + 1)))


def unit_supply(values: Array, site: Site) -> Array:
    """What the aerators added in each of (case, slot), had their transfer rate been 1 per hour."""
    temp, running = water_temp(values), values[..., COLUMN["aeration"]]
    # An hourly log leaves every other slot empty; its next row says what ran meanwhile.
    running = series.known_or(running, np.concatenate([running[:, 1:], running[:, -2:-1]], axis=1))
    gap = saturation(temp, site) - series.filled(values[..., COLUMN["do"]])
    return series.known_or(running.clip(0, MOST_POWER) * np.interp(temp, _TEMPS, _FACTORS) * gap * SLOT_HOURS, 0)


def unit_credit(values: Array, site: Site) -> Array:
    """What is left of that supply in each of (case, slot)."""
    added = unit_supply(values, site)
    left = fading(added.shape[-1])
    # A slot's DO is that of its middle, when half of the slot's oxygen has gone in.
    credit: Array = np.cumsum(added / left, axis=-1) * left - added / 2
    return credit


def expected_rate(site: Site) -> float:
    """By the nameplates. Without them it is the usual one, raised or lowered with each change of aerators since."""
    first = next((share for _, share in site.earlier_power if share), 1.0)
    return site.transfer_rate or USUAL_TRANSFER_RATE / first


def transfer_rate(do: Array, credit: Array, hour: Array, site: Site) -> Array:
    """Each case's transfer rate, from how DO bends when aerators start and stop.

    Only the dark hours count: then the pond's own DO falls in a nearly straight line, whatever its respiration, so
    it cannot be mistaken for the aerators' work although they run most on the worst nights.
    """

    def bend(values: Array) -> Array:
        bent: Array = values[:, 2 * BEND_SLOTS :] - 2 * values[:, BEND_SLOTS:-BEND_SLOTS] + values[:, : -2 * BEND_SLOTS]
        return bent

    ends = hour[:, None] - SLOT_HOURS * np.arange(do.shape[1] - 2 * BEND_SLOTS)[::-1]
    dark_for = (ends - DARK_FROM) % 24
    dark = (dark_for >= 2 * BEND_SLOTS * SLOT_HOURS) & (dark_for <= 24 - DARK_FROM + DARK_UNTIL)
    seen = bend(series.filled(do))
    expected = np.where(dark & np.isfinite(do[:, BEND_SLOTS:-BEND_SLOTS]), bend(credit), 0)
    prior = expected_rate(site)
    evidence = (expected * expected).sum(-1) + PRIOR_EVIDENCE
    rate: Array = ((expected * series.known_or(seen, 0)).sum(-1) + PRIOR_EVIDENCE * prior) / evidence
    return rate.clip(*TRANSFER_RATES)


def with_aerators_on(off: Array, now: Array, temp: Array, rate: Array, site: Site) -> Array:
    """Paths of (case, hour, quantile) with aerators of that transfer rate running, from the same paths with none."""
    paddles = (rate * [chemistry.transfer_factor(each) for each in temp.tolist()])[:, None, None]
    full = np.array([chemistry.saturation(each, site.salinity, site.pressure_atm) for each in temp.tolist()])
    pull, hours = paddles + FADING_PER_HOUR, np.arange(off.shape[1])
    before = np.concatenate([np.broadcast_to(now[:, None, None], off[:, :1].shape), off[:, :-1]], axis=1)
    added = -np.expm1(-pull) * paddles / pull * (full[:, None, None] - (before + off) / 2)
    on: Array = off + np.tril(np.exp(-pull * np.abs(hours[:, None] - hours))) @ added
    return on
