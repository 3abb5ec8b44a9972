"""CPU time and peak memory of reading made-up logs: `python benchmarks/import_logs.py [ROWS...]`."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

PONDS = 4
CHUNK_ROWS = 200_000
READ = "import sys; from trainer.logs import read_logs; assert len(read_logs([sys.argv[1]]).table) == int(sys.argv[2])"
OTHERS = {"ammonia": 1, "salinity": 15, "turbidity": 40, "aeration": 1, "light": 600}
OTHERS |= {"wind": 4, "air_temp": 30, "pressure": 1020, "humidity": 80, "rain": 1}
FORMS = {
    "log format, 4 ponds in turn": {},
    "log format, all 13 variables": {},
    "logger export: day first, AM/PM, decimal commas, °F": {"sep": ";", "decimal": ","},
}


def write_log(path: Path, rows: int, as_export: bool, is_full: bool, **form: str) -> None:
    random = np.random.default_rng(0)
    ponds = 1 if as_export else PONDS
    clocks = pd.date_range("2000-01-01", periods=1440, freq="min")
    clocks = clocks.strftime(" %I:%M:%S %p" if as_export else " %H:%M:%S").to_numpy(object)
    days = pd.date_range("2005-01-01", periods=rows // 1440 + 1).strftime("%d/%m/%Y" if as_export else "%Y-%m-%d")
    for start in range(0, rows, CHUNK_ROWS):
        row = np.arange(start, min(rows, start + CHUNK_ROWS))
        minute = row // ponds
        wave = np.cos((minute - 960) * np.pi / 720)
        do, temp, ph = (
            (mean + swing * wave + random.normal(0, 0.1, len(row))).round(2)
            for mean, swing in ((7, 4), (27, 1), (8, 0.4))
        )
        time = days.to_numpy(object)[minute // 1440] + clocks[minute % 1440]
        if as_export:
            table = {"#": row, "Date Time": time, "DO (mg/L)": do, "Temp (°F)": (temp * 1.8 + 32).round(2), "pH": ph}
        else:
            table = {"time": time, "pond": [f"pond-{n}" for n in row % ponds], "do": do, "temp": temp, "ph": ph}
        if is_full:
            table |= {name: (high * random.uniform(0.9, 1, len(row))).round(2) for name, high in OTHERS.items()}
        pd.DataFrame(table).to_csv(path, mode="a" if start else "w", header=not start, index=False, **form)


def measure(*arguments: object) -> str:
    """A fresh interpreter, its start included."""
    command = [sys.executable, *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    return f"{usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss / 1000:,.0f} MB"


def main() -> None:
    print("| File | Rows | Size | Load | `pondcast import` (load and write) |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        log, out = Path(folder, "in.csv"), Path(folder, "out.csv")
        for name, form in FORMS.items():
            for rows in [int(text) for text in sys.argv[1:]] or [1_000_000, 10_000_000]:
                write_log(log, rows, bool(form), "all" in name, **form)
                load, whole = measure("-c", READ, log, rows), measure("-m", "gateway", "import", log, "--out", out)
                print(f"| {name} | {rows:,} | {log.stat().st_size / 1e6:.0f} MB | {load} | {whole} |", flush=True)


if __name__ == "__main__":
    main()
