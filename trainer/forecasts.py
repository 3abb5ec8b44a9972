"""A bundle's forecasts over a log, as a table."""

from array import array
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import TypeVar

import numpy as np
import pandas as pd

from gateway.core.forecast import HORIZON_HOURS, Band, Curve, Forecast
from gateway.forecast.backtest import Schedule, backtest
from gateway.forecast.bundle import Bundle
from gateway.forecast.clock import HOUR, clock_hour, zone_of
from gateway.forecast.inputs.outputs import hours_to_morning
from gateway.system.cores import on_all_cores
from trainer.pond_logs import samples_of, site_of, unix_times

ROWS_WORTH_SHARING = 5000
LABELS = "pond", "variable", "scenario"

T = TypeVar("T")
Run = tuple[str, str, int, Curve | Band]  # variable, scenario, the first horizon in minutes, and the quantiles


def run_over(
    bundle: Bundle, table: pd.DataFrame, start: pd.Timestamp, every: int = HOUR, lead_in: float = 0
) -> Iterator[Forecast]:
    """Pond by pond, each in time order."""
    return chain.from_iterable(by_pond(list, bundle, table, start, every, lead_in))


def by_pond(
    keep: Callable[[Iterator[Forecast]], T],
    bundle: Bundle,
    table: pd.DataFrame,
    start: pd.Timestamp,
    every: int = HOUR,
    lead_in: float = 0,
) -> Iterator[T]:
    """What `keep` makes of each pond's forecasts. The ponds of a long log are shared among the cores."""
    first, last = unix_times(pd.Series([start]))[0], unix_times(table["time"]).max()
    schedule, site = Schedule(float(first), float(last), every, lead_in), site_of(table)
    ponds = [rows for _, rows in table.groupby("pond")]

    def run(place: int) -> T:
        return keep(backtest(bundle, samples_of(ponds[place]), site, schedule))

    return (on_all_cores if len(table) >= ROWS_WORTH_SHARING else map)(run, range(len(ponds)))


def hourly_table(bundle: Bundle, log: pd.DataFrame, start: pd.Timestamp) -> pd.DataFrame:
    """Each pond's forecasts become rows where they are made, since rows take far less memory."""
    tables = list(by_pond(partial(forecast_table, log=log), bundle, log, start))
    filled = [table for table in tables if not table.empty] or tables[:1]
    for name in LABELS:
        categories = sorted({each for table in filled for each in table[name].cat.categories})
        for table in filled:
            table[name] = table[name].cat.set_categories(categories)
    return pd.concat(filled, ignore_index=True)


def on_the_hour(forecasts: Iterable[Forecast], log: pd.DataFrame, start: pd.Timestamp) -> Iterator[Forecast]:
    zone, first = zone_of(site_of(log)), float(unix_times(pd.Series([start]))[0])
    return (each for each in forecasts if each.origin >= first and clock_hour(each.origin, zone) % 1 == 0)


def forecast_table(forecasts: Iterable[Forecast], log: pd.DataFrame) -> pd.DataFrame:
    """Origins are on the clock of `log`. There are millions of rows, so each run of them is named only once."""
    zone, labels = zone_of(site_of(log)), []
    quantiles = {name: array("d") for name in Band.__struct_fields__}
    for forecast in forecasts:
        for variable, scenario, minutes, values in _runs(forecast, clock_hour(forecast.origin, zone)):
            is_curve = isinstance(values, Curve)
            labels.append(
                (forecast.pond, forecast.origin, minutes, variable, scenario, HORIZON_HOURS if is_curve else 1)
            )
            for name, column in quantiles.items():
                (column.extend if is_curve else column.append)(getattr(values, name))
    runs = pd.DataFrame(labels, columns=["pond", "origin", "horizon_min", "variable", "scenario", "rows"])
    runs["origin"] = pd.to_datetime(runs["origin"], unit="s", utc=True).dt.tz_convert(log["time"].dt.tz)
    table = runs.astype(dict.fromkeys(LABELS, "category")).take(np.repeat(runs.index, runs["rows"]))
    table["horizon_min"] += 60 * table.groupby(level=0).cumcount()
    table = table.reset_index(drop=True).assign(**{name: np.array(column) for name, column in quantiles.items()})
    return table[["pond", "origin", "horizon_min", "variable", *quantiles, "scenario"]]


def _runs(forecast: Forecast, hour: float) -> Iterator[Run]:
    for scenario, outlook in forecast.scenarios.items():
        yield "do", scenario, 60, outlook
        if outlook.later:
            yield "do", scenario, 60 * (HORIZON_HOURS + 1), outlook.later
        yield "do_low", scenario, 60 * HORIZON_HOURS, outlook.low
        if outlook.dawn_low:
            yield "dawn_low", scenario, round(60 * hours_to_morning(hour)), outlook.dawn_low
    if forecast.ammonia:
        yield "ammonia", "as_logged", 60, forecast.ammonia
    if forecast.estimate:
        yield "do", "as_logged", 0, forecast.estimate
