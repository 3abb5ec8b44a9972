"""A real night of a real farm, through the running daemon, a pseudo-terminal and Mosquitto."""

import pandas as pd

from gateway.config.schema import Config, Farm, Mqtt
from gateway.config.web import Web
from simulator.demo.replay import replay
from simulator.farm import SimulatedFarm
from tests.rig.programs import eventually
from trainer.logs import read_logs


def first_bad_night(table):
    """The test span's first well-recorded pond that goes from a healthy afternoon to critical oxygen."""
    for afternoon in pd.date_range("2026-01-17 16:00", periods=10):
        night = table[table["time"].between(afternoon, afternoon + pd.Timedelta(hours=15))].dropna(subset="do")
        for pond, rows in night.groupby("pond"):
            if len(rows) >= 58 and rows["do"].iloc[:8].min() > 6 and rows["do"].iloc[-8:].max() < 1.5:
                return pond, afternoon
    raise AssertionError("the log has no such night")


def test_the_forecast_alarm_comes_before_the_measured_one_and_the_relay_is_on(shared, tmp_path, broker, listener):
    table = read_logs([shared / "data/eluru.csv"]).table
    pond, afternoon = first_bad_night(table)
    script = replay(table[table["pond"] == pond], "eluru", "tilapia", afternoon, hours=15)
    config = Config(
        farm=Farm(name="eluru", timezone=script.timezone, state_dir=str(tmp_path), poll_seconds=120),
        ponds=script.ponds,
        mqtt=Mqtt(host="127.0.0.1", port=broker.port),
        web=Web(enabled=False),
    )

    def raised(kind):
        return [alarm for alarm in listener.json(f"pondcast/eluru/{pond}/alarm/{kind}") if alarm["active"]]

    with SimulatedFarm(config, script.waters, script.start) as farm:
        relay = farm.relays[pond, "paddle-1"]
        farm.run(600)
        assert not relay.running
        farm.run(script.seconds - 600)
        # Looked at while the daemon runs, since its stop would start the aerator anyway.
        assert relay.running
        started = pd.Timestamp(script.start + relay.relays[0].history[-1][0], unit="s", tz="UTC")
        eventually(lambda: any(alarm["severity"] == "critical" for alarm in raised("low_do")))

    forecast, measured = (pd.Timestamp(raised(kind)[0]["since"]) for kind in ("forecast_low_do", "low_do"))
    assert measured - forecast > pd.Timedelta(hours=1)
    assert started < measured
    assert listener.json(f"pondcast/eluru/{pond}/forecast")
    assert min(reading.get("do", 9) for reading in listener.json(f"pondcast/eluru/{pond}/reading")) < 1.5
