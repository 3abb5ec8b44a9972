"""Does a model trained on an aerated pond still see the nights that would go critical? Run by accuracy.py.

The ponds are simulated, from a population that shares no pond with the starter's pretraining.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from gateway.core.actions import Sample
from gateway.core.forecast import Site
from gateway.forecast.backtest import Schedule, backtest
from gateway.forecast.bundle import STARTER, Bundle, load_bundle
from simulator.logs import STEP_SECONDS, SimulatedLog, random_log
from simulator.population import STUDY
from trainer.packing import write_bundle
from trainer.pond_logs import make_pond_log
from trainer.training import train_model

HOUR, DAY = 3600, 86_400
PONDS, TRAINING_DAYS, TEST_DAYS = 5, 30, 25
CRITICAL, WARNING = 2.0, 3.0  # the limits for carp
DECIDING_HOUR = 22
LABELS = ("trained on its own log", "starter", "trained with `aeration` withheld")


def farm(seed: int, number: int) -> list[SimulatedLog]:
    days = TRAINING_DAYS + TEST_DAYS + 1
    return [random_log(STUDY.rng(seed, number, pond), str(pond), days, True, STUDY) for pond in range(PONDS)]


def columns(log: SimulatedLog, aeration: bool) -> dict[str, np.ndarray]:
    return {name: series for name, series in log.values.items() if aeration or name != "aeration"}


def trained(logs: Sequence[SimulatedLog], aeration: bool, path: Path) -> Bundle:
    """As `pondcast train` does it: with no nameplates. Every pond's clock starts at 0."""
    rows = TRAINING_DAYS * DAY // STEP_SECONDS
    records = [
        make_pond_log(
            log.name,
            log.time[:rows] - log.time[0],
            {name: series[:rows] for name, series in columns(log, aeration).items()},
            Site(),
        )
        for log in logs
    ]
    write_bundle(path, [train_model(records, "blend")])
    return load_bundle(path)


def nights(bundle: Bundle, log: SimulatedLog, aeration: bool) -> list[list[float]]:
    """The lowest hourly DO of each night, true and forecast: with aerators off from 22:00, then with all on."""
    values = columns(log, aeration)
    samples = [
        Sample(log.name, float(row * STEP_SECONDS), {name: float(series[row]) for name, series in values.items()})
        for row in range((TRAINING_DAYS - 12) * DAY // STEP_SECONDS, (TRAINING_DAYS + TEST_DAYS) * DAY // STEP_SECONDS)
    ]
    found = []
    for forecast in backtest(bundle, samples, log.site, Schedule(TRAINING_DAYS * DAY)):
        if forecast.origin % DAY == DECIDING_HOUR * HOUR and forecast.off:
            row = int(forecast.origin) // STEP_SECONDS
            off, on = (log.ahead(row, power).reshape(12, -1)[:, -2:].mean(1).min() for power in (0.0, 1.0))
            found.append([off, forecast.off.low.q50, on, forecast.scenarios.get("on", forecast.off).low.q50])
    return found


def summary(label: str, rows: Sequence[Sequence[float]]) -> dict[str, object]:
    true_off, off, true_on, on = np.array(rows).T
    critical, flagged = true_off <= CRITICAL, off <= CRITICAL
    return {
        "Model": label,
        "Critical nights flagged": f"{flagged[critical].mean():.1%} of {critical.sum()}",
        "Safe nights flagged": f"{flagged[~critical].mean():.1%} of {(~critical).sum()}",
        "Critical nights warned of": f"{(off[critical] <= WARNING).mean():.1%}",
        "Nights above 3 warned of": f"{(off[true_off > WARNING] <= WARNING).mean():.1%}",
        "Error of the low, off": f"{np.abs(off - true_off).mean():.2f}",
        "Bias, off": f"{(off - true_off).mean():+.2f}",
        "Error of the low, on": f"{np.abs(on - true_on).mean():.2f}",
        "Bias, on": f"{(on - true_on).mean():+.2f}",
    }


def study(farms: int, folder: Path, seed: int = 7) -> list[dict[str, object]]:
    rows: dict[str, list[list[float]]] = {label: [] for label in LABELS}
    for number in range(farms):
        logs = farm(seed, number)
        bundles = (trained(logs, True, folder / "own"), load_bundle(STARTER), trained(logs, False, folder / "blind"))
        for label, bundle, aeration in zip(LABELS, bundles, (True, True, False), strict=True):
            rows[label] += [night for log in logs for night in nights(bundle, log, aeration)]
    return [summary(label, found) for label, found in rows.items()]
