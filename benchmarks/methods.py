"""The figures for the published methods: `python benchmarks/methods.py [DATA_FOLDER]`.

Each finished job is kept in build/methods.json, so a run that was stopped goes on from there. Delete that file to
measure afresh. Everything runs on one core, so that CPU time can be counted.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

os.environ |= dict.fromkeys(("LOKY_MAX_CPU_COUNT", "OMP_NUM_THREADS", "TF_NUM_INTRAOP_THREADS"), "1")

import click
import numpy as np
import pandas as pd

from gateway.core.forecast import HORIZON_HOURS
from gateway.forecast.bundle import load_bundle
from gateway.forecast.inputs.series import Array
from gateway.system.files import write_whole
from trainer.cases import all_cases, split
from trainer.comparison.contest import Contest
from trainer.forecasts import run_over
from trainer.logs import read_logs
from trainer.methods.parts.metrics import mae, mape, rmse
from trainer.methods.parts.training_data import HourlySpan, TrainingData
from trainer.task import Task
from trainer.training import train_model

ROOT = Path(__file__).resolve().parent.parent
TEST_FROM = {"eluru": "2026-01-17", "iowa": "2020-08-07", "ganga": "2021-03-15"}
SEEDS = (0, 1, 2)
# The data set and the role for each paper, and the measures in which it states its claims.
STUDIES = {
    "pc-relm": ("iowa", "do", ("RMSE", "RMSE at 1 h")),
    "ldo-lstm": ("eluru", "estimate", ("RMSE under 6", "MAPE under 6", "RMSE over 6", "RMSE")),
    "pso-mdbn": ("ganga", "ammonia", ("MAPE", "MAPE at 1 h")),
    "k-bilstm": ("eluru", "do", ("RMSE", "RMSE at 1 h")),
    "ssa-lstm": ("eluru", "do", ("RMSE", "RMSE at 1 h")),
}
BACKTESTS = [
    *((name, "do", method) for name in ("eluru", "iowa") for method in ("k-bilstm", "pc-relm", "ssa-lstm")),
    *(("ganga", "ammonia", method) for method in ("pso-mdbn", "best")),
]
FAULTS: dict[str, Callable[[Array, Array], Array]] = {
    "reads 10 % lower each day": lambda do, days: do * np.clip(1 - 0.1 * days, 0.05, 1),
    "reads 0.5 mg/L higher each day": lambda do, days: do + 0.5 * days,
    "suddenly reads half": lambda do, days: np.where(days > 0, do / 2, do),
    "suddenly reads 3 mg/L high": lambda do, days: do + 3 * (days > 0),
}
Result = dict[str, Any]


@cache
def table_of(path: Path) -> pd.DataFrame:
    return read_logs([path]).table


def contest_of(path: Path, role: str) -> Contest:
    return Contest(table_of(path), pd.Timestamp(TEST_FROM[path.stem]), role)


def pondcast(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "gateway", *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)


def cpu_seconds() -> float:
    return sum(os.times()[:4])


def claims(data: Path, method: str, seed: int) -> Result:
    from method_claims import CLAIMS

    name, role, _ = STUDIES[method]
    contest = contest_of(data / f"{name}.csv", role)
    data = TrainingData.of(Task(*split(all_cases(contest.logs, role), seed), role, seed, None, lambda text: None))
    hours = HourlySpan.of(contest.cases, list(data.train.hours.columns)).hours
    answers = {name: model.predict(hours)[:, :HORIZON_HOURS].clip(min=0) for name, model in CLAIMS[method](data)}
    answers |= {rule.name: rule.answers for rule in contest.rules_of_thumb}
    truth = np.where(np.isfinite(list(answers.values())).all(axis=0), contest.truth, np.nan)
    spans = {
        "": truth,
        " at 1 h": np.where(np.arange(truth.shape[1]) == 0, truth, np.nan),
        " under 6": np.where(truth < 6, truth, np.nan),
        " over 6": np.where(truth >= 6, truth, np.nan),
    }
    measures = {"MAE": mae, "RMSE": rmse, "MAPE": partial(mape, target=contest.target)}
    return {
        name: {
            kind + span: measure(known, given) for kind, measure in measures.items() for span, known in spans.items()
        }
        for name, given in answers.items()
    }


def backtest(data: Path, name: str, target: str, method: str) -> Result:
    """Through the commands themselves, and scored by the scorer that lies beside the data."""
    log, start = data / f"{name}.csv", TEST_FROM[name]
    with tempfile.TemporaryDirectory() as folder:
        bundle, forecasts, began = Path(folder, "model.bundle"), Path(folder, "forecasts.csv"), cpu_seconds()
        pondcast("train", log, "--until", start, "--method", method, "--target", target, "--out", bundle)
        seconds = cpu_seconds() - began
        pondcast("backtest", bundle, log, "--from", start, "--out", forecasts)
        command = [sys.executable, data.parent / "score.py", log, forecasts, "--from", start, "--variable", target]
        scores = json.loads(subprocess.check_output([*command, "--json"]))
    return {
        **scores["forecast"],
        **{rule: scores[rule]["mae"] for rule in ("persistence", "yesterday")},
        "cpu": seconds,
    }


def lost_probe(data: Path, name: str) -> Result:
    """The estimate beside the last day that the probe saw, replayed. Each pair is scored on the same hours."""
    contest = contest_of(data / f"{name}.csv", "estimate")
    trained, result = train_model(contest.logs, "ldo-lstm", "estimate"), {}
    for hours in (0, 3, 12, 24, 72, 168):
        estimate, replayed = contest.test(trained, hours).answers, contest.days_ago(max(1, hours // 24))
        truth = np.where(np.isfinite(replayed + estimate), contest.truth, np.nan)
        low = np.where(truth < 4.5, truth, np.nan)
        result[f"{hours} h"] = [mae(known, given) for known in (truth, low) for given in (estimate, replayed)]
    return result


def drift(data: Path) -> Result:
    """The gateway's forecaster over Eluru's test span: as logged, and with each fault from its third day on."""
    log, start = data / "eluru.csv", pd.Timestamp(TEST_FROM["eluru"])
    with tempfile.TemporaryDirectory() as folder:
        pondcast("train", log, "--until", start, "--method", "ldo-lstm", "--out", Path(folder, "sensor.bundle"))
        bundle = load_bundle(Path(folder, "sensor.bundle"))
    table = table_of(log)[table_of(log)["time"] >= start - pd.Timedelta(days=9)]
    onset = start + pd.Timedelta(days=2)

    def reports(table: pd.DataFrame) -> pd.DataFrame:
        rows = [(each.pond, each.origin, each.drift is not None) for each in run_over(bundle, table, start)]
        found = pd.DataFrame(rows, columns=["pond", "origin", "parted"])
        return found.assign(hours=(found["origin"] - onset.timestamp()) / 3600)

    clean = reports(table)
    begun = clean["parted"] & ~clean.groupby("pond")["parted"].shift(fill_value=False)
    result = {"reports": int(begun.sum()), "pond_days": len(clean) / 24, "share": clean["parted"].mean(), "faults": {}}
    days = ((table["time"] - onset) / pd.Timedelta(days=1)).clip(lower=0).to_numpy()
    for name, fault in FAULTS.items():
        faulty = reports(table.assign(do=fault(table["do"].to_numpy(), days)))
        # A report that the clean log raises too is no catch.
        caught = faulty[faulty["parted"] & ~clean["parted"]].groupby("pond")["hours"].min()
        result["faults"][name] = [clean["pond"][clean["hours"] > 0].nunique(), sorted(caught)]
    return result


def jobs(data: Path) -> Iterator[tuple[str, Callable[[], Result]]]:
    for case in BACKTESTS:
        yield f"backtest {' '.join(case)}", partial(backtest, data, *case)
    for name in ("eluru", "iowa"):
        yield f"lost probe {name}", partial(lost_probe, data, name)
    yield "drift", partial(drift, data)
    for method in STUDIES:
        for seed in SEEDS:
            yield f"claims {method} {seed}", partial(claims, data, method, seed)


def tables(results: dict[str, Result]) -> Iterator[str]:
    yield "\n| Set | Method | MAE | 1 h | 12 h | Night's low | Pinball | Yesterday | Persistence | Training, CPU s |"
    for case in BACKTESTS:
        found = results[f"backtest {' '.join(case)}"]
        names = ("mae", "mae_1h", "mae_12h", "night_low_mae", "pinball", "yesterday", "persistence")
        cells = [f"{found[name]:.{3 if case[1] == 'do' else 4}f}" if name in found else "" for name in names]
        yield f"| {case[0]} | `{case[2]}` | {' | '.join(cells)} | {found['cpu']:.0f} |"
    yield "\n| Set | Probe lost for | Estimate | Replay | Estimate, under 4.5 | Replay, under 4.5 |"
    for name in ("eluru", "iowa"):
        for hours, errors in results[f"lost probe {name}"].items():
            yield f"| {name} | {hours} | {' | '.join(f'{error:.2f}' for error in errors)} |"
    found = results["drift"]
    yield f"\nAs logged: {found['reports']} reports in {found['pond_days']:.0f} pond-days ({found['share']:.1%})."
    yield "| The probe | Ponds caught | Hours to the report, median (range) |"
    for name, (ponds, hours) in found["faults"].items():
        yield f"| {name} | {len(hours)} of {ponds} | {np.median(hours):.0f} ({hours[0]:.0f} to {hours[-1]:.0f}) |"
    for method, (name, _, measures) in STUDIES.items():
        yield f"\n{method} on {name}: each error, and the method's change from it in %, as the mean (range) over seeds"
        yield f"| Model | {' | '.join(f'{measure} | Change' for measure in measures)} |"
        runs = [results[f"claims {method} {seed}"] for seed in SEEDS]
        for model in runs[0]:
            cells = []
            for measure in measures:
                ours, theirs = (np.array([run[each][measure] for run in runs]) for each in (method, model))
                change = 100 * (ours / theirs - 1)
                spread = f"{change.mean():+.1f} ({change.min():+.1f} to {change.max():+.1f})"
                cells += [f"{theirs.mean():.3f}", "" if model == method else spread]
            yield f"| {model} | {' | '.join(cells)} |"
    yield f"\n{sum(results['cpu'].values()) / 60:.0f} minutes of CPU in all."


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path), default=ROOT.parent / "shared" / "data")
def main(data: Path) -> None:
    kept = ROOT / "build" / "methods.json"
    kept.parent.mkdir(exist_ok=True)
    results = json.loads(kept.read_bytes()) if kept.exists() else {"cpu": {}}
    for name, job in jobs(data.resolve()):
        if name not in results:
            click.echo(f"Running {name}", err=True)
            began = cpu_seconds()
            results[name] = job()
            results["cpu"][name] = cpu_seconds() - began
            write_whole(kept, json.dumps(results).encode())
    click.echo("\n".join(tables(results)))


if __name__ == "__main__":
    main()
