"""Made-up logs with a plain structure, which even a tiny model can learn."""

import numpy as np
import pandas as pd

START = pd.Timestamp("2026-06-01")


def farm_log(days=16, ponds=("north", "south"), seed=0, start=START, step="30min"):
    """DO and pH rise and fall with each day's sun; ammonia has a daily cycle and spikes."""
    random, tables = np.random.default_rng(seed), []
    time = pd.date_range(start, start + pd.Timedelta(days=days), freq=step, inclusive="left")
    age = ((time - time[0].normalize()) / pd.Timedelta(days=1)).to_numpy()
    wave = np.sin(2 * np.pi * (age - 10 / 24))
    sun = np.interp(age, np.arange(days + 2), random.uniform(0.4, 1.3, days + 2))
    for pond in ponds:
        noise = random.normal(size=(4, len(time)))
        do = 6 + 4 * sun * wave
        columns = {
            "do": do + 0.15 * noise[0],
            "temp": 28 + wave + 0.1 * noise[1],
            "ph": 7.5 + 0.1 * do + 0.01 * noise[2],
            "ammonia": 0.6 - 0.2 * wave + 0.01 * noise[3] + 0.3 * (noise[3] > 2.5),
            "light": 900 * sun * np.sin(2 * np.pi * (age - 0.25)).clip(min=0),
        }
        tables.append(pd.DataFrame({"time": time, "pond": pond, **columns}).round(dict.fromkeys(columns, 3)))
    return pd.concat(tables, ignore_index=True)


def day(number):
    return START + pd.Timedelta(days=number)
