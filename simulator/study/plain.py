"""Runs timers and thresholds. They are simple enough to go side by side: each value is an array of (policy, pond)."""

from collections.abc import Sequence
from dataclasses import astuple
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gateway.core import chemistry
from gateway.core.alarms import DO_DEADBAND
from gateway.core.limits import Limits
from simulator import pond as physics
from simulator.probe import OxygenProbe
from simulator.study.policies import Plain, Threshold, Timer
from simulator.study.score import Score, score
from simulator.study.seasons import DELIVERY_ROWS, FIRST_ROW, STEP_HOURS, Season
from simulator.weather import Series

MORNING_HOUR = 10  # when a farmer looks back on the night
TEMPS_PER_DEGREE = 50


def run_plain(seasons: Sequence[Season], policies: Sequence[Plain]) -> list[list[Score]]:
    """For each season, each policy's score."""
    oxygen, readings, running, added = _run(seasons, policies)
    return [
        [
            _score(season, oxygen[:, way, pond], readings[:, way, pond], running[:, way, pond], added[:, way, pond])
            for way in range(len(policies))
        ]
        for pond, season in enumerate(seasons)
    ]


def _run(seasons: Sequence[Season], policies: Sequence[Plain]) -> tuple[Any, Any, Any, Any]:
    """By (row, policy, pond): the true DO, the reading, whether the aerators ran, and how many had been added."""
    hour, shape = seasons[0].hour, (len(policies), len(seasons))
    pond = physics.Pond(*_by_pond(astuple(season.pond) for season in seasons))
    water: Any = physics.Water(*_by_pond(season.first_water for season in seasons))
    conditions = _by_pond(season.conditions for season in seasons)
    probes = [season.probe for season in seasons]
    probe = OxygenProbe(*(_by_pond(getattr(each, name) for each in probes) for name in OxygenProbe.__annotations__))
    maths = _array_maths(seasons)

    timed, start_level, hysteresis, bad_level = (
        np.array(each) for each in zip(*(_rule(p, seasons) for p in policies), strict=True)
    )
    timed, hysteresis = timed.T[..., None], hysteresis[:, None]
    each_share = np.array([1 / max(1, len(season.settings.aerators)) for season in seasons])
    oxygen, readings = np.empty((2, len(hour), *shape), np.float32)
    running, added = np.empty(oxygen.shape, bool), np.zeros(oxygen.shape, np.int16)
    asked, power = np.zeros(shape, bool), np.ones(shape)
    for row, present in enumerate(conditions):
        oxygen[row] = water.do
        readings[row] = do = np.round(probe.sense(water, row, maths), 2)
        # Even a plain controller is spared from stripping oxygen.
        asked = do < np.minimum(start_level + hysteresis * asked, maths.saturation(water.temp, 0, 0))
        running[row] = asked | timed[row]
        if hour[row] == MORNING_HOUR and row >= FIRST_ROW:
            night = readings[row - DELIVERY_ROWS + 1 : row + 1]
            # A farmer who has just put one in waits to see what it does.
            is_bad = (np.maximum(night[1:], night[:-1]).min(0) <= bad_level) & (added[row] == added[row - 1])
            added[row + DELIVERY_ROWS :] += is_bad
            power = 1 + each_share * added[row]
        water = physics.advance(pond, water, present, power * running[row], STEP_HOURS, maths)
    return oxygen, readings, running, added


def _by_pond(values: Any) -> Any:
    return np.ascontiguousarray(np.moveaxis(np.array(list(values), float), 0, -1))


def _rule(policy: Plain, seasons: Sequence[Season]) -> tuple[NDArray[np.bool_], list[float], float, list[float]]:
    """The rows in which it runs whatever the DO, each pond's starting level, the band, and what makes a night bad."""
    hour, never = np.array(seasons[0].hour), [-np.inf] * len(seasons)
    limits = [season.settings.limits for season in seasons]
    match policy:
        case Timer(start, stop):
            return (hour - start) % 24 < (stop - start) % 24, never, 0, never
        case Threshold(offset, hysteresis, limit):
            bad_level = [getattr(each, limit) for each in limits] if limit else never
            return hour < 0, [each.do_aerate + offset for each in limits], hysteresis, bad_level


def _array_maths(seasons: Sequence[Season]) -> physics.Maths:
    """What depends on the temperature is looked up, in each pond's own table."""
    temps, ponds = (np.arange(40 * TEMPS_PER_DEGREE) / TEMPS_PER_DEGREE).tolist(), np.arange(len(seasons))
    factors = np.array([chemistry.transfer_factor(temp) for temp in temps])
    saturations = np.array(
        [[chemistry.saturation(temp, each.pond.salinity, each.pond.pressure_atm) for each in seasons] for temp in temps]
    )

    def look_up(table: Series, temp: Series, *pond: Any) -> Any:
        return table[(temp * TEMPS_PER_DEGREE + 0.5).astype(np.intp), *pond]

    return physics.Maths(
        np.minimum,
        np.maximum,
        np.exp,
        np.tanh,
        lambda temp, *_: look_up(saturations, temp, ponds),
        lambda temp: look_up(factors, temp),
    )


def _score(season: Season, oxygen: Series, readings: Series, running: Any, added: Any) -> Score:
    own = [aerator.kw or 0.0 for aerator in season.settings.aerators]
    bought = [sum(own) / len(own)] * added[-1] if own else []
    is_there = np.arange(-len(own), len(bought)) < added[:, None]
    return score(season, oxygen, running[:, None] & is_there, _alerts(readings, season.settings.limits), bought)


def _alerts(readings: Series, limits: Limits) -> NDArray[np.int_]:
    """An alarm takes two readings in a row to rise or to ease, and has a deadband."""
    before, rows = np.append(limits.do_aerate, readings[:-1]), np.arange(len(readings))
    low, high = np.minimum(readings, before), np.maximum(readings, before)

    def stands(limit: float) -> NDArray[np.int_]:
        rose, eased = (np.maximum.accumulate(rows * each) for each in (high <= limit, low > limit + DO_DEADBAND))
        return np.asarray(rose > eased, int)

    return stands(limits.do_warn) + stands(limits.do_critical)
