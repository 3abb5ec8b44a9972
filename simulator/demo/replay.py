"""A script that feeds a recorded log through the simulated probes."""

from datetime import timedelta, timezone

import pandas as pd

from gateway.config.schema import Pond
from gateway.core.errors import InputError
from gateway.forecast.inputs.slots import HISTORY_SECONDS
from simulator.demo.script import Script
from simulator.farm import PondWater, paddlewheels
from simulator.hardware.probes import USUAL
from simulator.waters import RecordedWater
from simulator.weather import DAY, HOUR
from trainer.logs.zones import zone_with
from trainer.pond_logs import unix_times

MAX_PONDS = 3
LONGEST_LABEL = 56  # with a number added, within the limit on a pond's name
COLUMNS = ("do", "temp", "ph", "ammonia")
TOPIC_SAFE = str.maketrans("/+#", "---")
# The recording cannot answer to an aerator, so the forecaster is told of one that is far too small to matter.
TOKEN_KW, TOKEN_HECTARES = 0.75, 10.0


def replay(table: pd.DataFrame, title: str, species: str, start: pd.Timestamp | None, hours: float) -> Script:
    """Without `start`, the last `hours` of the log."""
    if "do" not in table or table["do"].isna().all():
        raise InputError(f"{title} has no DO to replay: if a column holds it, add --column do=NAME.")
    table = table.assign(unix=unix_times(table["time"]))
    measured = table.dropna(subset="do")
    first, last = float(measured["unix"].min()), float(measured["unix"].max())
    begin = max(first, start.timestamp() if start else last - hours * HOUR)
    end = min(last, begin + hours * HOUR)
    rows = measured[measured["unix"].between(begin, end)].groupby("pond").size()
    names = [str(name) for name in rows[rows > 1].nlargest(MAX_PONDS).index]
    if not names:
        span = " to ".join(f"{time:%Y-%m-%d %H:%M}" for time in measured["time"].agg(["min", "max"]))
        raise InputError(f"{title} has no DO readings in the hours to replay: choose a --from within {span}.")

    ponds: list[Pond] = []
    waters: dict[str, PondWater] = {}
    for number, name in enumerate(sorted(names), 1):
        own, label = table[table["pond"] == name], name.translate(TOPIC_SAFE)[:LONGEST_LABEL]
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
    zone = _zone_name(table, begin - HISTORY_SECONDS, end)
    return Script(f"Replay of {title}", zone, tuple(ponds), waters, begin, end - begin, {begin: caption}, False)


def _zone_name(table: pd.DataFrame, begin: float, end: float) -> str:
    """A configuration needs a named zone, but a log may give only its offset: any zone with that offset will do."""
    zone = table["time"].dt.tz
    if not isinstance(zone, timezone) or not zone.utcoffset(None):
        return str(zone or "UTC")
    minutes = zone.utcoffset(None) // timedelta(minutes=1)
    if named := zone_with(tuple((time, minutes) for time in range(int(begin), int(end + DAY), int(DAY)))):
        return str(named)
    raise InputError(f"No time zone has the log's offset, {zone}: name the farm's with --timezone.")
