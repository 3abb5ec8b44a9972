"""Random logs of simulated ponds, as imperfect probes would have recorded them: what the starter is pretrained on."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gateway.core.forecast import HORIZON_HOURS, Site
from simulator.pond import Conditions, Pond, Water, advance, fresh_water, ph_of
from simulator.population import (
    PRETRAINING,
    Population,
    log_uniform,
    random_climate,
    random_conditions,
    random_pond,
    random_start,
)
from simulator.probe import OxygenProbe, random_probe
from simulator.weather import DAY, HOUR, Series, Weather, chance_moments, episode, random_weather, wander

STEP_SECONDS = 900
STEP_HOURS = STEP_SECONDS / HOUR
SETTLING_DAYS = 2


@dataclass(frozen=True)
class SimulatedLog:
    name: str
    site: Site  # its clock is UTC
    time: Series  # Unix time, every STEP_SECONDS
    values: dict[str, Series]  # the log's columns, NaN where nothing was recorded; `aeration` ran up to each row
    pond: Pond
    conditions: list[Conditions]
    waters: list[Water]
    probe: OxygenProbe

    def ahead(self, row: int, aeration: float = 0.0) -> Series:
        """What the probe would have read in the 12 hours of rows after `row`, with the aerators held at `aeration`."""
        water, readings = self.waters[row], []
        for later in range(row + 1, min(len(self.time), row + 1 + HORIZON_HOURS * HOUR // STEP_SECONDS)):
            water = advance(self.pond, water, self.conditions[later], aeration, STEP_HOURS)
            readings.append(self.probe.read(water, later))
        return np.array(readings)


def random_logs(count: int, days: int = 21, seed: int = 0, aerated_share: float = 0.3) -> Iterator[SimulatedLog]:
    """The same seed gives the same logs, and a larger count only adds to them."""
    for number in range(count):
        rng = PRETRAINING.rng(seed, number)
        yield random_log(rng, f"simulated-{seed}-{number}", days, aerated=rng.random() < aerated_share)


def random_log(
    rng: np.random.Generator, name: str, days: int, aerated: bool, population: Population = PRETRAINING
) -> SimulatedLog:
    climate, pond = random_climate(rng, population), random_pond(rng, population)
    clock = random_start(rng, climate) + np.arange(0.0, (days + SETTLING_DAYS) * DAY, STEP_SECONDS)
    weather = random_weather(rng, clock, climate)
    conditions = random_conditions(rng, weather, population)
    timer, start_level = random_practice(rng, clock) if aerated else (np.zeros(len(clock)), -1.0)

    water, needed = fresh_water(pond, 6.0, float(weather.air_temp[:96].mean()) + 1), False
    waters, aeration = [], []
    for now, timed in zip(conditions, timer.tolist(), strict=True):
        needed = water.do < start_level + needed
        aeration.append(1.0 if needed else timed)
        waters.append(water := advance(pond, water, now, aeration[-1], STEP_HOURS))

    probe = random_probe(rng, weather)
    readings = np.array([probe.read(water, row) for row, water in enumerate(waters)])
    values = {"do": readings, **other_columns(rng, pond, waters, weather, probe)}
    spoil(rng, clock, values)
    values["aeration"] = np.array(aeration)
    kept = slice(SETTLING_DAYS * DAY // STEP_SECONDS, None)
    nameplate = pond.aerator_transfer * log_uniform(rng, 0.8, 1.5) if aerated else None
    return SimulatedLog(
        name,
        Site("UTC", pond.salinity, pond.pressure_atm, nameplate),
        clock[kept],
        {column: series[kept] for column, series in values.items()},
        pond,
        conditions[kept],
        waters[kept],
        OxygenProbe(probe.height[kept], probe.gain[kept], probe.offset[kept], probe.ceiling),
    )


def random_practice(rng: np.random.Generator, clock: Series) -> tuple[Series, float]:
    """A night timer, a DO at which the aerators start, or both."""
    kind = rng.choice(["timer", "threshold", "both"], p=[0.3, 0.55, 0.15])
    start, stop = rng.uniform(20, 27), rng.uniform(29, 32.5)
    timer = ((clock / HOUR - start) % 24 < stop - start) * {"timer": 1.0, "threshold": 0.0, "both": 0.5}[kind]
    return timer.astype(float), -1.0 if kind == "timer" else rng.uniform(2.5, 5)


def other_columns(
    rng: np.random.Generator, pond: Pond, waters: list[Water], weather: Weather, probe: OxygenProbe
) -> dict[str, Series]:
    """Every pond has a thermometer; the other probes are there or not by chance."""
    clock = weather.clock
    top, bottom, temp, gap, _, ammonia = np.array(waters).T
    above = np.array(probe.height) - 0.5

    def error(size: float) -> Series:
        return size * log_uniform(rng, 0.3, 2) * (rng.normal(size=len(clock)) + 3 * wander(rng, clock, 100))

    columns = {"temp": temp + gap * above + error(0.05)}
    if rng.random() < 0.7:
        ph = np.array([ph_of(pond, water) for water in waters])
        columns["ph"] = ph + 0.1 * (top - bottom) * above / pond.alkalinity + error(0.02)
    if rng.random() < 0.3:
        columns["ammonia"] = ammonia * np.exp(error(0.04))
    if rng.random() < 0.3:
        columns |= {"light": weather.light, "wind": weather.wind, "air_temp": weather.air_temp}
    return {column: series.round(3 if column == "ammonia" else 2) for column, series in columns.items()}


def spoil(rng: np.random.Generator, clock: Series, values: dict[str, Series]) -> None:
    """Slow loggers, outages, lost rows, probes that die and stray readings."""
    every = rng.choice([1, 2, 4], p=[0.7, 0.22, 0.08])
    lost = (np.arange(len(clock)) % every > 0) | (rng.random(len(clock)) < rng.exponential(0.01))
    for start in chance_moments(rng, clock, rng.exponential(0.1)):
        lost |= episode(clock, start, 0.01, log_uniform(rng, 0.5, 30), 0.01) > 0
    strays = rng.random(len(clock)) < rng.exponential(0.001)
    values["do"][strays] = rng.uniform(0, 9, strays.sum()).round(2)
    for column, series in values.items():
        series[lost] = np.nan
        if column != "do" and rng.random() < 0.1:
            series[episode(clock, rng.uniform(clock[0], clock[-1]), 0.01, rng.uniform(24, 300), 0.01) > 0] = np.nan
