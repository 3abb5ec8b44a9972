"""Made-up readings whose future is known, and tiny models, for the forecaster's tests."""

import math
from dataclasses import replace

import numpy as np
from msgspec import structs

from gateway.core import chemistry
from gateway.core.actions import Sample
from gateway.core.forecast import Site
from gateway.forecast.bundle import load_bundle
from gateway.forecast.bundle.manifest import TrainingSpan
from trainer.cases import all_cases
from trainer.graph import Graph
from trainer.packing import write_bundle
from trainer.pond_logs import make_pond_log
from trainer.task import Fitted
from trainer.training import finish

HOUR, DAY = 3600, 86_400
MIDNIGHT = 20_000 * DAY
SITES = {"north": Site()}


def wave(time):
    """DO from 2 at 05:00 to 10 at 17:00."""
    return 6 + 4 * math.sin(2 * math.pi * (time / HOUR - 11) / 24)


def waves(days, step=900, start=MIDNIGHT, **others):
    times = range(start + step, start + round(days * DAY) + 1, step)
    return [Sample("north", float(time), {"do": wave(time), **others}) for time in times]


def aerated(days, rate, start_level=4.0):
    """A pond that loses 0.6 mg/L an hour at night, with aerators on a threshold, until the last evening at 21:00."""
    do, running, samples = 7.0, 0.0, []
    for time in range(MIDNIGHT, MIDNIGHT + days * DAY - 3 * HOUR + 1, 300):
        sun = max(0.0, math.sin(2 * math.pi * (time / HOUR - 6) / 24))
        do += (1.45 * sun - 0.6 + (0.03 + running * rate) * (chemistry.saturation(20) - 1.5 * (not running) - do)) / 12
        samples.append(Sample("north", float(time), {"do": do, "temp": 20.0, "aeration": running}))
        running = float(do < start_level + running)
    return samples


def fed(forecaster, samples):
    for sample in samples:
        forecaster.observe(sample)
    return forecaster


def pond_log_of(samples, site=SITES["north"]):
    columns = {name: np.array([each.values.get(name, np.nan) for each in samples]) for name in samples[0].values}
    return make_pond_log("north", np.array([each.time for each in samples]), columns, site)


def ruled_bundle(path, per_hour):
    """A bundle whose forecast is the present value plus `per_hour` for each hour, within a band of ±1."""
    changes = per_hour * np.arange(1.0, 13)
    graph = Graph()
    now = graph.op("Unsqueeze", graph.input("now", 1), [2])
    bands = np.append(changes, changes.min())[:, None] + np.array([-1.0, 0, 1])
    fitted = Fitted(graph.finish({"quantiles": graph.op("Add", now, bands)}))
    trained = finish(fitted, "ruled", all_cases([pond_log_of(waves(2))], "do"), TrainingSpan((), 0, 0))
    uncalibrated = replace(trained, card=structs.replace(trained.card, offsets=((0.0, 0.0, 0.0),) * 13))
    write_bundle(path, [uncalibrated])
    return load_bundle(path)
