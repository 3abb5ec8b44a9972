"""Makes simulated logs as unruly as real ones.

The equations give every pond the same kind of day. Real probes lag behind the surface, sit in foul or fresh patches
and drift, each in its own way. A network that has met many such quirks learns to read them off a pond's own history.
"""

from collections.abc import Mapping

import numpy as np

from gateway.forecast.inputs import series
from gateway.forecast.inputs.series import Array
from simulator.population import log_uniform
from simulator.weather import DAY, HOUR, wander

Rng = np.random.Generator


def roughened(clock: Array, values: Mapping[str, Array], rng: Rng) -> dict[str, Array]:
    """`clock` spans whole days. An aerated log keeps its timing and sizes, which the oxygen balance depends on."""
    rough = dict(values)
    do = series.filled(values["do"])
    if not np.any(values.get("aeration", 0)):
        do = _resized(clock, _delayed(clock, do, rng), rng)
    rough["do"] = np.where(np.isfinite(values["do"]), _disturbed(clock, do, rng), np.nan)
    for name in sorted(values.keys() & {"temp", "ph"}):
        other = series.filled(values[name])
        other = _delayed(clock, other, rng) if rng.random() < 0.5 else other
        other = other.mean() + (other - other.mean()) * log_uniform(rng, 0.4, 1.5)
        noise = wander(rng, clock, log_uniform(rng, 0.1, 24)) * _swing(clock, other) * log_uniform(rng, 0.01, 0.8)
        rough[name] = np.where(np.isfinite(values[name]), other + noise, np.nan)
    return rough


def _swing(clock: Array, values: Array) -> float:
    days = values.reshape(-1, round(DAY / (clock[1] - clock[0])))
    return float(2 * np.abs(days - days.mean(1, keepdims=True)).mean()) + 1e-3


def _daily(clock: Array, rng: Rng, harmonics: int) -> Array:
    """A random curve that repeats each day, of about unit size."""
    orders = np.arange(1, harmonics + 1)[:, None]
    waves = np.sin(2 * np.pi * (orders * clock / DAY + rng.random((harmonics, 1))))
    curve: Array = (rng.normal(size=(harmonics, 1)) / orders * waves).sum(0)
    return curve


def _delayed(clock: Array, values: Array, rng: Rng) -> Array:
    """The day's rise and fall come late or early, by a habit of the pond's and by chance."""
    hours = (
        rng.normal(0.3, 0.9) + rng.uniform(0, 1) * _daily(clock, rng, 3) + rng.uniform(0, 0.8) * wander(rng, clock, 10)
    )
    return np.asarray(np.interp(clock - HOUR * hours, clock, values))


def _resized(clock: Array, do: Array, rng: Rng) -> Array:
    """Other sizes of swing, and a level that wanders over days."""
    do = do * log_uniform(rng, 0.5, 1.2) * np.exp(rng.exponential(0.08) * wander(rng, clock, log_uniform(rng, 6, 72)))
    if rng.random() < 0.5:
        level = log_uniform(rng, 0.1, 1.2) * wander(rng, clock, log_uniform(rng, 30, 300))
        do = do + _swing(clock, do) * (level + rng.exponential(0.7))
    return do


def _disturbed(clock: Array, do: Array, rng: Rng) -> Array:
    """Patches of other water, and dips, mostly at certain times of day and on certain days."""
    swing = _swing(clock, do)
    room = np.sqrt(np.clip(do / swing, 0.01, 1))  # water without oxygen is all alike

    def spells() -> Array:
        return np.exp(0.6 * _daily(clock, rng, 2) + 0.4 * wander(rng, clock, 30) - 0.2)

    patches = sum(log_uniform(rng, 0.01, 0.2) * wander(rng, clock, hours) for hours in (0.2, 1.5, 8))
    foul = np.maximum(wander(rng, clock, log_uniform(rng, 0.3, 4)) - rng.uniform(0.3, 2), 0)
    dips = log_uniform(rng, 0.03, 0.8) * foul * spells()
    habit = rng.exponential(0.05) * _daily(clock, rng, 5)
    disturbed: Array = do + swing * room * (patches * np.sqrt(spells()) - dips + habit)
    return disturbed.clip(min=0.01)
