"""Falls under 3 mg/L and their warnings, on the test spans: `python benchmarks/low_do_warnings.py [eluru] [iowa]`."""

import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

from gateway.forecast.bundle import STARTER, load_bundle
from trainer.logs import read_logs
from trainer.reports.backtest_page import WARNING_HEADER, warning_rows
from trainer.reports.study import replayed, study_warnings

DATA = Path(__file__).resolve().parents[2] / "shared/data"
TEST_STARTS = {"eluru": "2026-01-17", "iowa": "2020-08-07"}
LIMIT = 3.0


def report(name: str, folder: Path) -> None:
    log, start, trained = DATA / f"{name}.csv", TEST_STARTS[name], folder / f"{name}.bundle"
    train = [sys.executable, "-m", "gateway", "train", str(log), "--until", start, "--out", str(trained)]
    subprocess.run(train, check=True, stdout=subprocess.DEVNULL)
    table = read_logs([log]).table
    for bundle, path in (("trained", trained), ("starter", STARTER)):
        study = study_warnings(
            replayed(load_bundle(path), table, pd.Timestamp(start)), table, pd.Timestamp(start), LIMIT
        )
        rows = warning_rows(study)
        for rule, *cells in rows[:2]:
            print("|", " | ".join([name, f"{rule} ({bundle})", *cells]), "|", flush=True)
    for row in rows[2:]:
        print("|", " | ".join([name, *row]), "|", flush=True)


if __name__ == "__main__":
    print("| Set | Rule |", " | ".join(WARNING_HEADER), "|\n" + "|---" * (2 + len(WARNING_HEADER)) + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for chosen in sys.argv[1:] or TEST_STARTS:
            report(chosen, Path(scratch))
