"""`import`, `train` and `backtest` on Eluru's log, and on one ten times as long.

.venv/bin/python benchmarks/scaling.py
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

ELURU = Path(__file__).resolve().parents[2] / "shared/data/eluru.csv"
PONDCAST = Path(sys.executable).with_name("pondcast")


def cost(*arguments):
    process = subprocess.Popen([PONDCAST, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"pondcast {arguments[0]} failed")
    return f"{usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss / 1024:.0f} MB"


def main():
    table = pd.read_csv(ELURU, parse_dates=["time"], dtype={"pond": str})
    span = (table.time.max() - table.time.min()).ceil("D")
    print("| Rows | `import` | `train` | `backtest` of the whole log |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        log, bundle, out = (Path(name, file) for file in ("log.csv", "farm.bundle", "out.csv"))
        for copies in (1, 10):
            pd.concat(table.assign(time=table.time + span * copy) for copy in range(copies)).to_csv(log, index=False)
            costs = [
                cost("import", log, "--out", out),
                cost("train", log, "--out", bundle),
                cost("backtest", bundle, log, "--from", str(table.time.min().date()), "--out", out),
            ]
            print(f"| {len(table) * copies:,} | {' | '.join(costs)} |", flush=True)


if __name__ == "__main__":
    main()
