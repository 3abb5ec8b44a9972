"""The history that a simulated farm finds when it starts."""

from gateway.config.schema import Config, Farm
from gateway.config.web import Web
from gateway.store.history import History
from simulator.demo.script import two_days
from simulator.farm import SimulatedFarm


def test_the_demo_s_past_holds_what_the_probes_that_it_is_given_measure(tmp_path):
    script = two_days()
    settings = Farm(name="demo", timezone=script.timezone, state_dir=str(tmp_path), bundle="none")
    config = Config(farm=settings, ponds=script.ponds, web=Web(enabled=False))
    with SimulatedFarm(config, script.waters, script.start), History(tmp_path) as history:
        oldest = next(history.samples("north", until=script.start - 3600))
    assert oldest.values.keys() >= {"do", "temp", "ph", "ammonia"}
