"""A backtest that shares its ponds among the cores."""

import pandas as pd

from gateway.forecast.bundle import STARTER, load_bundle
from simulator.logs import random_logs
from trainer import forecasts


def test_the_table_is_the_same_on_one_core_and_on_several_even_with_a_pond_that_has_no_forecast(monkeypatch):
    ponds = [
        pd.DataFrame({"time": pd.to_datetime(log.time, unit="s"), "pond": name, "do": log.values["do"]})
        for name, log in zip("abc", random_logs(3, days=4, aerated_share=0), strict=True)
    ]
    log, bundle = pd.concat([ponds[0], ponds[1][:1], ponds[2]], ignore_index=True), load_bundle(STARTER)
    start = log["time"].min()
    alone = forecasts.forecast_table(forecasts.run_over(bundle, log, start), log)
    monkeypatch.setattr(forecasts, "ROWS_WORTH_SHARING", 0)
    pd.testing.assert_frame_equal(forecasts.hourly_table(bundle, log, start), alone)
    assert set(alone["pond"]) == {"a", "c"}
