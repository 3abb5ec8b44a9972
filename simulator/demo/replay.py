"""A script that feeds a recorded log through the simulated probes."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pandas as pd

from gateway.config.schema import Pond
from gateway.errors import InputError
from simulator.demo.script import Script
from simulator.farm import PondWater, paddlewheels
from simulator.hardware.probes import USUAL
from simulator.waters import RecordedWater
from simulator.weather import HOUR
from trainer.records import site_of, unix_times

MAX_PONDS = 3
COLUMNS = ("do", "temp", "ph", "ammonia")
TOPIC_SAFE = str.maketrans("/+#", "---")
# The recording cannot answer to an aerator, so the forecaster is told of one that is far too small to matter.
TOKEN_KW, TOKEN_HECTARES = 0.75, 10.0


def replay(table: pd.DataFrame, title: str, species: str, start: datetime | None, hours: float) -> Script:
    """Without `start`, the last `hours` of the log."""
    if "do" not in table or table["do"].isna().all():
        raise InputError(f"{title} has no DO to replay: if a column holds it, add --column do=NAME.")
    table, timezone = table.assign(unix=unix_times(table["time"])), site_of(table).timezone
    zone, measured = ZoneInfo(timezone), table.dropna(subset="do")
    first, last = float(measured["unix"].min()), float(measured["unix"].max())
    begin = (start if start.tzinfo else start.replace(tzinfo=zone)).timestamp() if start else last - hours * HOUR
    begin = max(first, begin)
    end = min(last, begin + hours * HOUR)
    rows = measured[measured["unix"].between(begin, end)].groupby("pond").size()
    names = [str(name) for name in rows[rows > 1].nlargest(MAX_PONDS).index]
    if not names:
        span = " to ".join(f"{datetime.fromtimestamp(time, zone):%Y-%m-%d %H:%M}" for time in (first, last))
        raise InputError(f"{title} has no DO readings in the hours to replay: choose a --from within {span}.")

    ponds: list[Pond] = []
    waters: dict[str, PondWater] = {}
    for number, name in enumerate(sorted(names), 1):
        own, label = table[table["pond"] == name], name.translate(TOPIC_SAFE)
        label = f"{label}-{number}" if label in waters else label
        values = {column: own[column].to_numpy(float) for column in COLUMNS if column in own}
        waters[label] = RecordedWater(own["unix"].to_numpy(float), values, begin)
        aerators = paddlewheels(f"pond-{number}", 1, TOKEN_KW)
        ponds.append(Pond(name=label, species=species, area_ha=TOKEN_HECTARES, aerators=aerators))
    caption = "This is a recording: the relays switch, but the water cannot answer."
    if "temp" not in table:
        caption += f" The log has no temperature, so the probes say {USUAL['temp']:.0f} °C."
    if (total := table["pond"].nunique()) > len(ponds):
        caption += f" It shows {len(ponds)} of the log's {total} ponds; --pond picks another."
    return Script(f"Replay of {title}", timezone, tuple(ponds), waters, begin, end - begin, {begin: caption}, False)
