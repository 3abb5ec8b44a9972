"""A bundle's forecasts over a log, as a table."""

from collections.abc import Iterable, Iterator

import pandas as pd

from gateway.core.forecast import HORIZON_HOURS, Curve, Forecast
from gateway.forecast.backtest import backtest
from gateway.forecast.bundle import Bundle
from gateway.forecast.pond import HOUR
from trainer.pond_logs import samples_of, site_of, unix_times

COLUMNS = ["pond", "origin", "horizon_min", "variable", "q10", "q50", "q90", "scenario"]
Row = tuple[str, float, int, str, float, float, float, str]


def run_over(bundle: Bundle, table: pd.DataFrame, start: pd.Timestamp, every: int = HOUR) -> Iterator[Forecast]:
    sites = dict.fromkeys(table["pond"].unique(), site_of(table))
    return backtest(bundle, samples_of(table), sites, float(unix_times(pd.Series([start]))[0]), every)


def forecast_table(forecasts: Iterable[Forecast], log: pd.DataFrame) -> pd.DataFrame:
    """Origins are on the clock of `log`."""
    table = pd.DataFrame([row for forecast in forecasts for row in _rows(forecast)], columns=COLUMNS)
    table["origin"] = pd.to_datetime(table["origin"], unit="s", utc=True).dt.tz_convert(log["time"].dt.tz)
    return table.sort_values("pond", kind="stable", ignore_index=True)


def _rows(forecast: Forecast) -> Iterator[Row]:
    where = (forecast.pond, forecast.origin)

    def hourly(variable: str, curve: Curve, scenario: str) -> Iterator[Row]:
        for hour, band in enumerate(zip(curve.q10, curve.q50, curve.q90, strict=True), 1):
            yield *where, 60 * hour, variable, *band, scenario

    for scenario, outlook in forecast.scenarios.items():
        yield from hourly("do", outlook, scenario)
        yield *where, 60 * HORIZON_HOURS, "do_low", outlook.low.q10, outlook.low.q50, outlook.low.q90, scenario
    if forecast.ammonia:
        yield from hourly("ammonia", forecast.ammonia, "as_logged")
    if band := forecast.estimate:
        yield *where, 0, "do", band.q10, band.q50, band.q90, "as_logged"
