"""Makes logs as unruly as real ones.

The equations give every pond the same kind of day. Real probes lag behind the surface, sit in foul or fresh patches
and drift, each in its own way. A network that has met many such quirks learns to read them off a pond's own history.
"""

from collections.abc import Mapping

import numpy as np
from scipy.signal import lfilter

from gateway.forecast.inputs import series
from gateway.forecast.inputs.series import Array
from simulator.population import log_uniform
from simulator.weather import DAY, HOUR, wander

Rng = np.random.Generator
LEAST_DO = 0.01  # an exact zero would be taken for a logger's reset


def roughened(clock: Array, values: Mapping[str, Array], rng: Rng) -> dict[str, Array]:
    """`clock` spans whole days. An aerated log keeps its timing and sizes, which the oxygen balance depends on."""
    rough = dict(values)
    do = series.filled(values["do"])
    if not np.any(values.get("aeration", 0)):
        do = _reshaped(clock, _resized(clock, delayed(clock, do, rng), rng), rng)
    rough["do"] = np.where(np.isfinite(values["do"]), _disturbed(clock, do.clip(min=LEAST_DO), rng), np.nan)
    for name in sorted(values.keys() & {"temp", "ph"}):
        other = series.filled(values[name])
        other = delayed(clock, other, rng) if rng.random() < 0.5 else other
        other = other.mean() + (other - other.mean()) * log_uniform(rng, 0.4, 1.5)
        noise = wander(rng, clock, log_uniform(rng, 0.1, 24)) * swing(clock, other) * log_uniform(rng, 0.01, 0.8)
        rough[name] = np.where(np.isfinite(values[name]), other + noise, np.nan)
    return rough


def swing(clock: Array, values: Array) -> float:
    days = values.reshape(-1, round(DAY / (clock[1] - clock[0])))
    return float(2 * np.abs(days - days.mean(1, keepdims=True)).mean()) + 1e-3


def lagged(clock: Array, values: Array, hours: float) -> Array:
    """As a thing sees them that takes `hours` to follow."""
    kept = np.exp(-(clock[1] - clock[0]) / HOUR / hours)
    return np.asarray(values[0] + lfilter([1 - kept], [1, -kept], values - values[0]))


def above(values: Array, floor: Array | float, softness: float) -> Array:
    return np.asarray(floor + softness * np.logaddexp(0, (values - floor) / softness))


def delayed(clock: Array, values: Array, rng: Rng) -> Array:
    """The day's rise and fall come late or early, by a habit of the pond's and by chance."""
    hours = (
        rng.normal(0.3, 0.9) + rng.uniform(0, 1) * _daily(clock, rng, 3) + rng.uniform(0, 0.8) * wander(rng, clock, 10)
    )
    return np.asarray(np.interp(clock - HOUR * hours, clock, values))


def _daily(clock: Array, rng: Rng, harmonics: int) -> Array:
    """A random curve that repeats each day, of about unit size."""
    orders = np.arange(1, harmonics + 1)[:, None]
    waves = np.sin(2 * np.pi * (orders * clock / DAY + rng.random((harmonics, 1))))
    curve: Array = (rng.normal(size=(harmonics, 1)) / orders * waves).sum(0)
    return curve


def _by_chance(clock: Array, rng: Rng, per_day: Array | float) -> Array:
    return np.asarray(rng.random(len(clock)) < per_day * (clock[1] - clock[0]) / DAY)


def _resized(clock: Array, do: Array, rng: Rng) -> Array:
    """Other sizes of swing, and a level that wanders over days."""
    do = do * log_uniform(rng, 0.5, 1.2) * np.exp(rng.exponential(0.08) * wander(rng, clock, log_uniform(rng, 6, 72)))
    if rng.random() < 0.5:
        level = log_uniform(rng, 0.1, 1.2) * wander(rng, clock, log_uniform(rng, 30, 300))
        do = do + swing(clock, do) * (level + rng.exponential(0.7))
    return do


def _reshaped(clock: Array, do: Array, rng: Rng) -> Array:
    """A slow probe, nights held flat, something on a timer, and sudden changes of level."""
    size = swing(clock, do)
    if rng.random() < 0.25:
        do = lagged(clock, do, log_uniform(rng, 0.3, 4))
    if rng.random() < 0.15:
        drift = log_uniform(rng, 0.01, 0.2) * wander(rng, clock, log_uniform(rng, 10, 100))
        do = above(do, np.quantile(do, rng.uniform(0.15, 0.55)) + size * drift, size * log_uniform(rng, 0.03, 0.3))
    if rng.random() < 0.15:
        start = rng.uniform(0, 24) + log_uniform(rng, 0.05, 1) * wander(rng, clock, 24)
        timer = 1.0 * ((clock / HOUR - start) % 24 < rng.uniform(1, 12))
        do = do + size * rng.normal(0, 0.3) * lagged(clock, timer, log_uniform(rng, 0.2, 2))
    if rng.random() < 0.25:
        jumps = rng.normal(size=len(clock)) * _by_chance(clock, rng, log_uniform(rng, 0.03, 0.5))
        do = do + size * log_uniform(rng, 0.2, 1.2) * lagged(clock, jumps.cumsum(), 1)
    return do


def _disturbed(clock: Array, do: Array, rng: Rng) -> Array:
    """Patches of other water, and dips, mostly at certain times of day and on certain days."""
    size = swing(clock, do)
    room = size * np.sqrt(np.clip(do / size, 0.01, 1))  # water without oxygen is all alike
    if rng.random() < 0.5:  # and so, often, is water at its lowest
        room *= ((do - np.quantile(do, 0.02)).clip(min=0) / size + 0.15) ** rng.random()

    def spells() -> Array:
        by_day = rng.uniform(0, 0.7) * wander(rng, clock, log_uniform(rng, 8, 100))
        return np.exp(rng.uniform(0, 1) * _daily(clock, rng, 3) + by_day - 0.3)

    patches = sum(log_uniform(rng, 0.03, 0.2) * wander(rng, clock, hours) for hours in (0.2, 0.7, 2.5, 8))
    do = do + room * (
        log_uniform(rng, 0.06, 2) * patches * np.sqrt(spells()) + rng.exponential(0.05) * _daily(clock, rng, 5)
    )
    if (kind := rng.random()) < 0.35:
        foul = np.maximum(wander(rng, clock, log_uniform(rng, 0.3, 4)) - rng.uniform(0.3, 2), 0)
        do = do - room * log_uniform(rng, 0.03, 0.8) * foul * spells()
    elif kind < 0.85:
        dips = _sudden_dips(clock, spells() ** rng.uniform(0.5, 2.5), rng)
        depth = log_uniform(rng, 0.07, 1) * (-0.5 if rng.random() < 0.15 else 1)
        do = do * np.exp(-depth * dips) if depth > 0 and rng.random() < 0.5 else do - room * depth * dips
    ceiling, digits = (20 if rng.random() < 0.2 else 50), (1 if rng.random() < 0.1 else 2)
    return np.asarray(do.round(digits).clip(LEAST_DO, ceiling))


def _sudden_dips(clock: Array, likelihood: Array, rng: Rng) -> Array:
    """Of about unit depth. Most come quickly and fade slowly, as when foul water is stirred up."""
    dips = np.zeros(len(clock))
    for per_day in log_uniform(rng, 0.15, 6) * np.array([0.5, 0.5]):
        depths = rng.exponential(1, len(clock)) * _by_chance(clock, rng, per_day * likelihood / likelihood.mean())
        hours = (clock[1:] - clock[0]) / HOUR
        shape = np.exp(-hours / log_uniform(rng, 0.3, 4)) * -np.expm1(-hours / log_uniform(rng, 0.1, 1))
        shape = shape[shape > 0.02 * shape.max()] / shape.max()
        dips += np.convolve(depths, shape[::-1] if rng.random() < 0.25 else shape)[: len(clock)]
    return dips
