"""CPU seconds of `backtest` on Iowa's season, beside those of another checkout that has been set up.

.venv/bin/python benchmarks/backtest_speed.py OTHER_CHECKOUT
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parents[1]
IOWA = HERE.parent / "shared/data/iowa.csv"


def seconds(checkout: Path, *options: object) -> float:
    command = [
        checkout / ".venv/bin/python",
        "-B",
        "-m",
        "gateway",
        "backtest",
        "starter",
        IOWA,
        "--from",
        "2020-05-20",
    ]
    one_core = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    process = subprocess.Popen([*map(str, (*command, *options))], cwd=checkout, env=one_core, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"The backtest failed in {checkout}.")
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print("| `backtest` | The other | This | Times faster |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for label, options in (("Forecasts alone", ()), ("With `--report`", ("--report",))):
            other, ours = (
                seconds(each, "--out", Path(folder, "f.csv"), *options) for each in (Path(sys.argv[1]), HERE)
            )
            print(f"| {label} | {other:.1f} s | {ours:.1f} s | {other / ours:.1f} |", flush=True)
