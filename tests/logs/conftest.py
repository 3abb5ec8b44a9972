import numpy as np
import pandas as pd
import pytest

from trainer.logs import ReadOptions, read_logs


@pytest.fixture
def clean():
    """Three days of one pond, from a date whose day and month cannot be swapped."""
    time = pd.date_range("2024-03-13", periods=144, freq="30min", unit="us")
    wave = np.cos((time.hour + time.minute / 60 - 16) * np.pi / 12).to_numpy()
    return pd.DataFrame({"time": time, "pond": "north", "do": (7 + 4 * wave).round(2), "temp": (27 + wave).round(1)})


@pytest.fixture
def save(tmp_path):
    def save(text, name="north.csv", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode(encoding))
        return path

    return save


@pytest.fixture
def read(save):
    return lambda text, **options: read_logs([save(text)], ReadOptions(**options))


@pytest.fixture
def spell(clean):
    """The clean log under a header, with each row by a format string of t, do, temp and n."""

    def spell(header, row, table=clean):
        fields = [{"t": each.time, "do": each.do, "temp": each.temp, "n": each.Index} for each in table.itertuples()]
        return "\n".join([header, *(row(**each) if callable(row) else row.format(**each) for each in fields)]) + "\n"

    return spell
