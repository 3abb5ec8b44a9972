"""The forecaster's figures: `python benchmarks/accuracy.py [PART...]`; all by default.

The parts are accuracy, other_waters, few_days, cost, robustness and trap. Real logs and the scorers are read from
../shared. Models are made and run by the commands that a user would type.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache
from itertools import groupby
from pathlib import Path

os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TF_NUM_INTRAOP_THREADS"), "1")

import pandas as pd

from gateway.core.actions import Sample
from gateway.core.forecast import Site
from gateway.forecast.bundle import STARTER, load_bundle
from gateway.forecast.forecaster import Forecaster
from simulator.logs import random_logs
from trainer.pond_logs import samples_of

SHARED = Path(__file__).resolve().parents[2] / "shared"
TEST_FROM = {"eluru": "2026-01-17", "iowa": "2020-08-07", "madison": "2021-07-30"}
GANGA_FROM = "2021-03-15"
MEASURES = {
    "mae": "1 to 12 h",
    "pinball": "Pinball",
    "night_low_mae": "Night's low",
    "mae_13_24h": "13 to 24 h",
    "dawn_low_mae": "Low by morning",
}
# Published with the data, not measured here.
CHRONOS = {
    "eluru": (1.327, 0.433, 0.824, 1.632, 0.851),
    "iowa": (0.874, 0.286, 0.996, 1.069, 1.011),
    "madison": (1.605, 0.507, 1.905, 1.923, 2.096),
}
COVERAGE = {"below_q10": "Under q10", "above_q90": "Over q90", "dawn_low_below_q10": "Morning low under q10"}
FARMS = 4
Table = list[dict[str, object]]


def pondcast(*arguments: object) -> tuple[float, float]:
    """Its CPU seconds and peak megabytes."""
    process = subprocess.Popen([sys.executable, "-m", "gateway", *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"pondcast {arguments[0]} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def log_of(name: str) -> Path:
    return SHARED / "data" / f"{name}.csv"


@cache
def trained(name: str, folder: Path) -> tuple[Path, float, float]:
    bundle = folder / f"{name}.bundle"
    return bundle, *pondcast("train", log_of(name), "--until", TEST_FROM[name], "--out", bundle)


def scores(bundle: Path, log: Path, start: str, folder: Path) -> pd.DataFrame:
    forecasts, found = folder / "forecasts.csv", []
    pondcast("backtest", bundle, log, "--from", start, "--out", forecasts)
    for scorer in ("score.py", "score_day.py"):
        said = subprocess.check_output([sys.executable, SHARED / scorer, log, forecasts, "--from", start, "--json"])
        found.append(pd.DataFrame(json.loads(said), dtype=float))
    return pd.concat(found)


def tested(bundle: Path, name: str, folder: Path, log: Path | None = None) -> pd.DataFrame:
    return scores(bundle, log or log_of(name), TEST_FROM[name], folder)


def row(name: str, label: str, found: "pd.Series[float]") -> dict[str, object]:
    cells: dict[str, object] = {"Set": name.title(), "Forecast": label}
    for (key, title), peer in zip(MEASURES.items(), CHRONOS[name], strict=True):
        cells[title] = f"{found[key]:.3f} ({found[key] / peer:.2f})" if pd.notna(found.get(key)) else ""
    return cells | {title: f"{found[key]:.1%}" if pd.notna(found.get(key)) else "" for key, title in COVERAGE.items()}


def accuracy(folder: Path) -> Table:
    table = []
    for name in TEST_FROM:
        starter = tested(STARTER, name, folder)
        table.append(row(name, "yesterday", starter["yesterday"]))
        table.append(row(name, "Chronos-2 (quoted)", pd.Series(CHRONOS[name], list(MEASURES))))
        table.append(row(name, "starter", starter["forecast"]))
        table.append(row(name, "trained", tested(trained(name, folder)[0], name, folder)["forecast"]))
    return table


def other_waters(folder: Path) -> Table:
    """The sets that are no ponds, after 60 days to train on. In brackets, the ratio to repeating yesterday."""
    table: Table = []
    month, piece, own = pd.Timedelta(days=30), folder / "piece.csv", folder / "own.bundle"
    for path in (log_of("ganga"), *sorted((SHARED / "data/open").iterdir())):
        name = path.name.partition(".")[0]
        log = pd.read_csv(path, parse_dates=["time"], dtype={"pond": str}).dropna(subset="do")
        start = pd.Timestamp(GANGA_FROM) if name == "ganga" else (log.time.max() - month).floor("D")
        log[log.time >= start - 2 * month].to_csv(piece, index=False)
        pondcast("train", piece, "--until", start, "--out", own)
        for label, bundle in (("starter", STARTER), ("trained", own)):
            found = scores(bundle, piece, str(start), folder)
            ours, ratios = found["forecast"], found["forecast"] / found["yesterday"]
            cells = {
                title: f"{ours[key]:.3f} ({ratios[key]:.2f})" for key, title in MEASURES.items() if key != "pinball"
            }
            table.append({"Set": name, "Forecast": label, **cells, "Under q10": f"{ours['below_q10']:.1%}"})
    return table


def few_days(folder: Path) -> Table:
    """A farm that has recorded only the last days before the test span."""
    table: Table = []
    for name, start in TEST_FROM.items():
        log = pd.read_csv(log_of(name), parse_dates=["time"], dtype={"pond": str})
        for days in (6, 20):
            log[log.time >= pd.Timestamp(start) - pd.Timedelta(days=days)].to_csv(
                short := folder / "short.csv", index=False
            )
            pondcast("train", short, "--until", start, "--out", folder / "short.bundle")
            table.append(
                row(name, f"trained on {days} days", tested(folder / "short.bundle", name, folder, short)["forecast"])
            )
    return table


def robustness(folder: Path) -> Table:
    """The bundle that was trained with every probe, run on a poorer log."""
    table: Table = []
    for name, start in TEST_FROM.items():
        log = pd.read_csv(log_of(name), parse_dates=["time"], dtype={"pond": str})
        others = [column for column in log if column not in ("time", "pond", "do")]
        midnight_on = (log.time >= start) & (log.time.dt.hour < 6)
        poorer = {
            "as recorded": log,
            "DO alone": log.drop(columns=others),
            "other probes silent from 00:00 to 06:00": log.assign(**{c: log[c].mask(midnight_on) for c in others}),
            "no history before the test span": log[log.time >= start],
        }
        for label, rows in poorer.items():
            rows.to_csv(folder / "poorer.csv", index=False)
            bundles = {"Starter": STARTER, "Trained": trained(name, folder)[0]}
            found = {title: tested(path, name, folder, folder / "poorer.csv") for title, path in bundles.items()}
            errors = {title: f"{each['forecast']['mae']:.3f}" for title, each in found.items()}
            table.append({"Set": name.title(), "Log": label, **errors})
    return table


def trap(folder: Path) -> Table:
    import aeration_trap  # it imports TensorFlow

    return aeration_trap.study(FARMS, folder)


def cost(folder: Path) -> Table:
    table: Table = [{"What": "Starter bundle", "Cost": f"{STARTER.stat().st_size / 1e6:.2f} MB"}]
    for name in TEST_FROM:
        bundle, seconds, megabytes = trained(name, folder)
        spent = f"{seconds:.0f} s of CPU, {megabytes:.0f} MB; bundle {bundle.stat().st_size / 1e6:.2f} MB"
        table.append({"What": f"Training on {name.title()}", "Cost": spent})
    eluru = pd.read_csv(log_of("eluru"), parse_dates=["time"], dtype={"pond": str})
    forecaster, count = Forecaster(load_bundle(STARTER), dict.fromkeys(eluru.pond, Site())), 0
    hours = [(hour, list(samples)) for hour, samples in groupby(samples_of(eluru), lambda each: -(-each.time // 3600))]
    began = time.process_time()
    for hour, samples in hours:
        for sample in samples:
            forecaster.observe(sample)
        count += sum(bool(forecaster.forecast(pond, 3600 * hour)) for pond in {sample.pond for sample in samples})
    each = f"{1000 * (time.process_time() - began) / count:.2f} ms of CPU"
    table.append({"What": "One forecast on Eluru: an hour's readings taken in, learning included", "Cost": each})
    log = next(log for log in random_logs(100, 20, seed=9, aerated_share=1) if {"ph", "light"} <= set(log.values))
    forecaster, spent_on = Forecaster(load_bundle(STARTER), {"pond": Site()}), []
    for index, moment in enumerate(log.time.tolist()):
        forecaster.observe(Sample("pond", moment, {name: float(series[index]) for name, series in log.values.items()}))
        began = time.process_time()
        if forecaster.forecast("pond", moment):
            spent_on.append(time.process_time() - began)
    each = f"{1000 * sum(spent_on) / len(spent_on):.2f} ms of CPU"
    return [*table, {"What": "One forecast: every probe, both scenarios, learning included", "Cost": each}]


def show(table: Table) -> None:
    lines = [list(table[0]), ["---"] * len(table[0]), *(list(cells.values()) for cells in table)]
    print("\n".join(f"| {' | '.join(map(str, line))} |" for line in lines), end="\n\n", flush=True)


if __name__ == "__main__":
    parts: dict[str, Callable[[Path], Table]] = {
        part.__name__: part for part in (accuracy, other_waters, few_days, cost, robustness, trap)
    }
    if set(sys.argv[1:]) - set(parts):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or parts:
            show(parts[part](Path(scratch)))
