"""An aerator is counted as running only while the gateway knows that it runs."""

import pytest

from gateway.outputs.runs import aerator_runs
from gateway.store.history import History


def hours_run(bench, folder, since):
    bench.flush()
    with History(folder) as history:
        runs = aerator_runs(history, "north", "paddle-1", since, bench.now().wall)
    edges = {run.start for run in runs} ^ {run.end for run in runs}  # a change of reason begins a new run
    return [(edge - since) / 3600 for edge in sorted(edges)]


def test_a_run_ends_when_its_motor_trips(farm, tmp_path):
    bench = farm(["north"])
    since, bench.oxygen["north"] = bench.now().wall, 3.0
    bench.run(1800)
    bench.tripped.add(("north", "paddle-1"))
    bench.run(1800)
    assert hours_run(bench, tmp_path, since) == pytest.approx([0, 0.5], abs=0.04)


def test_a_run_is_not_carried_through_an_outage_of_the_gateway(farm, tmp_path):
    bench = farm(["north"])
    since, bench.oxygen["north"] = bench.now().wall, 3.0
    bench.run(1800)
    bench = farm.restart(bench, after=18 * 3600)
    bench.run(1800)
    assert hours_run(bench, tmp_path, since) == pytest.approx([0, 0.5, 18.5, 19], abs=0.04)
    assert hours_run(bench, tmp_path, since + 3600) == pytest.approx([17.5, 18], abs=0.04)
