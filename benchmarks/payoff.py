"""`pondcast simulate` on a seed that nothing was tuned on, with intervals, and split by the size of the aerators.

python benchmarks/payoff.py [--farms 24] [--days 30] [--seed 1] [--jobs 1] [--minutes 15] [--bundle FILE]
"""

import argparse
from dataclasses import replace
from multiprocessing import get_context
from operator import call
from pathlib import Path

import numpy as np

from gateway.forecast.bundle import STARTER, load_bundle
from simulator.study import report
from simulator.study.compare import FLAT_OUT, USUAL_TIMER, compare
from simulator.study.policies import Pondcast, Threshold
from simulator.study.seasons import Plan, draw_season


def print_table(title, comparison):
    score = comparison.total(comparison.pondcast)
    print(f"\n{title}: {score.nights:.0f} pond-nights, {len(score.notice_minutes)} of them critical under pondcast\n")
    print_rows(report.HEADINGS, report.table_rows(comparison))
    print()
    print_rows(report.BUYING_HEADINGS, report.buying_rows(comparison))


def print_rows(headings, rows):
    for row in (("", *headings), ("---",) * (len(headings) + 1), *rows):
        print(f"| {' | '.join(row)} |")


@np.errstate(invalid="ignore", divide="ignore")  # a draw may hold no critical hour
def print_intervals(comparison):
    """Whole farms are drawn again with replacement, since their ponds share the weather."""
    farms = comparison.plan.farms
    draws = np.random.default_rng(0).integers(farms, size=(2000, farms))

    def by_farm(policy):
        figures = [(score.kwh, score.warning_hours, score.critical_hours) for score in comparison.scores[policy]]
        own = np.reshape(figures, (farms, -1, 3)).sum(1)
        floor = np.reshape([score.critical_hours for score in comparison.scores[FLAT_OUT]], (farms, -1)).sum(1)
        return np.column_stack([own, own[:, 2] - floor])

    pairs = {
        "usual timer": (comparison.pondcast, USUAL_TIMER),
        "best timer": (comparison.pondcast, comparison.timer),
        "threshold of equal energy": (comparison.pondcast, comparison.threshold),
        "itself without the forecast": (comparison.pondcast, Pondcast(None)),
        "plain threshold, with what it advised": (comparison.advised, Threshold()),
    }
    print(
        "\n| pondcast against | Energy | Hours low | Hours critical | Avoidable hours critical |\n" + "|---" * 5 + "|"
    )
    for name, pair in pairs.items():
        ours, theirs = map(by_farm, pair)
        low, high = np.nanquantile(ours[draws].sum(1) / theirs[draws].sum(1) - 1, [0.05, 0.95], axis=0)
        changes = zip(ours.sum(0) / theirs.sum(0) - 1, low, high, strict=True)
        print(f"| {name} | {' | '.join('{:+z.0%} ({:+z.0%} to {:+z.0%})'.format(*each) for each in changes)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"farms": 24, "days": 30, "seed": 1, "jobs": 1, "minutes": 15}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--bundle", type=Path, default=STARTER)
    options = parser.parse_args()
    plan = Plan(options.farms, options.days, options.seed, forecast_seconds=60 * options.minutes)
    print(f"Simulated, with {load_bundle(options.bundle).name}. {report.LEGEND}")
    with get_context("spawn").Pool(options.jobs) as pool:
        comparison = compare(plan, options.bundle, lambda jobs: pool.imap(call, jobs))

    print_table("All ponds", comparison)
    print_intervals(comparison)
    print("", *report.findings(comparison), report.buying_finding(comparison), sep="\n")
    undersized = [draw_season(plan, *pond).aerator_size < 1 for pond in plan.ponds]
    for title, wanted in (("Enough aeration", False), ("Too little aeration", True)):
        scores = {
            policy: [score for score, small in zip(each, undersized, strict=True) if small == wanted]
            for policy, each in comparison.scores.items()
        }
        if wanted in undersized:
            print_table(title, replace(comparison, scores=scores))


if __name__ == "__main__":
    main()
