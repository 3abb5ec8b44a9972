"""Sound and failed probes on real water: pondcast beside QARTOD's flat-line and rate-of-change tests.

.tools/bin/uv run --no-sync --with ioos_qc python benchmarks/probe_checks.py [--seed N] [SET...]

Both go through ../shared/probe_trials.py, on the same polls. A QARTOD flag of "suspect" starts the aerator and one of
"fail" is an alarm. Its flat-line test also runs on the share of saturation, so that it can see a probe in air. It is
excused where the DO is already low. Its settings are the best of a grid for each set, chosen with hindsight.
"""

import argparse
import importlib
import itertools
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from ioos_qc import qartod

SHARED = Path(__file__).resolve().parents[2] / "shared"
sys.path.insert(0, str(SHARED))
trials = importlib.import_module("probe_trials")

SETS = {
    "Iowa": "iowa.csv",
    "Madison": "madison.csv",
    "Virginia": "open/virginia-ponds.csv.gz",
    "Old Woman Creek": "open/old-woman-creek.csv.gz",
    "Eluru": "eluru.csv",
}
TOLERANCES = (0.015, 0.05, 0.15, 0.25)  # mg/L
SUSPECT_HOURS, FAIL_HOURS = 1.75, (3.75, 6)
RATES = (0.5 / 60, 2 / 60)  # mg/L a second
EVERY = 4  # polls: the flat-line test's time grows with the square of their rate
MIN_RUN_POLLS = 40


class Qartod:
    """Stands in for `pondcast replay`. The trials draw the same polls on every pass, so flags are worked out once."""

    def __init__(self):
        self.polls, self.settings, self.calls = {}, None, 0

    def replay(self, _command, ponds):
        self.calls += 1
        events = []
        for name, polls in ponds.items():
            self.polls[self.calls, name] = polls
            tolerance, hours, rate = self.settings
            flat, leap = self.flat((self.calls, name), tolerance, hours), self.leaps((self.calls, name), rate)
            judged = polls["do"].to_numpy() > trials.DO_WARN
            failed = ((flat == qartod.QartodFlags.FAIL) | leap) & judged
            wanted = pd.Series(failed | (flat == qartod.QartodFlags.SUSPECT) | (polls["do"] <= trials.DO_AERATE))
            running = wanted.rolling(MIN_RUN_POLLS, min_periods=1).max().astype(bool).to_numpy()
            alarmed = pd.Series(failed).rolling(10, min_periods=1).max().astype(bool).to_numpy()
            for kind, flags in (("probe_suspect", alarmed), ("aerating", running)):
                edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
                times = polls.index.append(polls.index[-1:] + pd.Timedelta("1D"))
                events += [(name, kind, "critical", times[start], times[end]) for start, end in edges]
        table = pd.DataFrame(events, columns=["pond", "kind", "severity", "start", "end"])
        return table.astype({"start": "datetime64[ns]", "end": "datetime64[ns]"})

    @cache  # noqa: B019
    def flat(self, key, tolerance, hours):
        polls = self.polls[key].iloc[::EVERY]
        saturation = trials.saturation(polls["temp"])
        flags = [
            qartod.flat_line_test(values.to_numpy(), polls.index, SUSPECT_HOURS * 3600, hours * 3600, tolerance)
            for values in (polls["do"], polls["do"] / saturation * saturation.mean())
        ]
        return np.repeat(np.maximum(*map(np.asarray, flags)), EVERY)[: len(self.polls[key])]

    @cache  # noqa: B019
    def leaps(self, key, rate):
        polls = self.polls[key]
        flags = qartod.rate_of_change_test(polls["do"].to_numpy(), polls.index, rate)
        return np.asarray(flags) == qartod.QartodFlags.SUSPECT


def shortfall(results):
    """How far the results are from the aims, each as a share of its own margin."""
    aims = {"false_alarms": (0.1, 1), "needless_run": (0.02, 1), "protected": (0.95, -1), "told": (0.95, -1)}
    return sum(
        max(0, sign * (row[key] - aim)) / (aim if sign > 0 else 1 - aim)
        for row in results.values()
        for key, (aim, sign) in aims.items()
        if key in row
    )


def best_qartod(data, seed):
    peer, own, found = Qartod(), trials.replay, {}
    trials.replay = peer.replay
    for peer.settings in itertools.product(TOLERANCES, FAIL_HOURS, RATES):
        peer.calls = 0
        found[peer.settings] = trials.trials(data, seed=seed)
    trials.replay = own
    return found[min(found, key=lambda settings: shortfall(found[settings]))]


def row(name, method, results):
    def of(keys, figure, form):
        return ", ".join(form.format(results[key][figure]) for key in keys if key in results) or "no fall"

    sound = of(trials.GRADES, "false_alarms", "{:.2f}"), of(trials.GRADES, "needless_run", "{:.1%}")
    failed = of(trials.FAULTS, "protected", "{:.0%}"), of(trials.FAULTS, "told", "{:.0%}")
    nights = results.get("frozen", {}).get("nights", 0)
    return "| " + " | ".join((name, method, *sound, *failed, f"{results['fine']['pond_weeks']:.1f}, {nights}")) + " |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=list(SETS))
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print("| Set | Method | False alarms | Needless running | Aerating in time | Told in time | Pond-weeks, falls |")
    print("|---" * 7 + "|")
    for name in options.sets:
        data = pd.read_csv(SHARED / "data" / SETS[name], parse_dates=["time"], dtype={"pond": str})
        print(row(name, "pondcast", trials.trials(data, f"{sys.executable} -m gateway", options.seed)))
        print(row(name, "QARTOD", best_qartod(data, options.seed)), flush=True)


if __name__ == "__main__":
    main()
