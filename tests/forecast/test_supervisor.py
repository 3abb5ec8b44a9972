"""The daemon's supervisor, with a real forecaster process."""

from queue import SimpleQueue

import pytest

from gateway.config.reader import read_config
from gateway.core.forecast import Forecast
from gateway.core.time import Now
from gateway.daemon.supervisor import Supervisor
from tests.rig.ponds import aerated

FARM = """
[farm]
name = "test"
timezone = "UTC"
[[pond]]
name = "north"
species = "tilapia"
[[pond.probe]]
model = "renke-rs-ldo"
port = "/dev/ttyUSB0"
address = 1
"""
SAMPLES = aerated(3, 0.25)
NOW = Now(1000, SAMPLES[-1].time)


@pytest.fixture
def supervised(tmp_path):
    (tmp_path / "farm.toml").write_text(FARM)
    inbox = SimpleQueue()
    supervisor = Supervisor(read_config(tmp_path / "farm.toml"), inbox.put)

    def forecasts():
        supervisor.tend(NOW)
        assert supervisor.busy
        return [event for event in supervisor.take(inbox.get(timeout=60), NOW) if isinstance(event, Forecast)]

    assert forecasts() == []
    for sample in SAMPLES:
        supervisor.observe(sample)
    supervisor.ask_now(NOW)
    yield supervisor, forecasts
    supervisor.close()


def test_a_change_in_the_working_aerators_brings_a_forecast_at_once(supervised):
    supervisor, forecasts = supervised
    [both] = forecasts()
    supervisor.set_working_share("north", 1.0, NOW)
    assert supervisor.due_at > NOW.monotonic
    supervisor.set_working_share("north", 0.5, NOW)
    [one] = forecasts()
    assert (both.working_share, one.working_share) == (1, 0.5)
    assert one.on.low.q50 < both.on.low.q50


def test_a_change_while_it_is_being_asked_is_not_lost(supervised):
    supervisor, forecasts = supervised
    supervisor.tend(NOW)
    supervisor.set_working_share("north", 0.5, NOW)
    assert [forecasts()[0].working_share for _ in range(2)] == [1, 0.5]
    assert supervisor.due_at > NOW.monotonic
