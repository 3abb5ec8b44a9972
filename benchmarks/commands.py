"""The long commands, beside those of another checkout that has been set up.

.venv/bin/python benchmarks/commands.py OTHER_CHECKOUT
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parents[1]
DATA = HERE.parent / "shared/data"
BACKTEST = "backtest", "starter", DATA / "iowa.csv", "--from", "2020-05-20"
REPLAYED = DATA / "iowa.csv", DATA / "eluru.csv", DATA / "ganga.csv"


def seconds(checkout: Path, *arguments: object) -> tuple[float, float]:
    """In all, and of CPU."""
    command = [checkout / ".venv/bin/python", "-B", "-m", "gateway", *arguments]
    one_core, began = os.environ | {"OPENBLAS_NUM_THREADS": "1"}, time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), cwd=checkout, env=one_core, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"`{arguments[0]}` failed in {checkout}.")
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime


def main(other: Path, out: Path) -> None:
    print("| Command | The other | This | Times faster |\n|---|---|---|---|")
    compared = {
        "`backtest`": (*BACKTEST, "--out", out),
        "`backtest --report`": (*BACKTEST, "--out", out, "--report", out.with_suffix(".html")),
        "`simulate`": ("simulate",),
    }
    for label, arguments in compared.items():
        theirs, ours = seconds(other, *arguments), seconds(HERE, *arguments)
        cells = (f"{wall:.1f} s ({cpu:.1f})" for wall, cpu in (theirs, ours))
        print(f"| {label} | {' | '.join(cells)} | {theirs[0] / ours[0]:.1f} ({theirs[1] / ours[1]:.1f}) |", flush=True)
    for log in REPLAYED:
        rows = len(log.read_bytes().splitlines()) - 1
        wall, _ = seconds(
            HERE, "replay", log, "--species", "tilapia", "--aerators", 2, "--bundle", "none", "--out", out
        )
        print(f"`replay` of {log.name}: {rows:,} rows in {wall:.1f} s, {rows / wall:,.0f} a second", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder, "out.csv"))
