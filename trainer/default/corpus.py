"""What the starter learns from: simulated ponds, and openly licensed records of real waters."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from gateway.errors import InputError
from gateway.forecast.messages import Site
from simulator.logs import SimulatedLog, random_logs
from trainer.logs import read_logs
from trainer.records import Record, make_record, records_of

OPEN_DATA = {
    "old-woman-creek": "US DOE COMPASS-FME (MIT licence)",
    "virginia-ponds": "Kenneth Fortino, Longwood University (CC-BY)",
    "nerrs-apalachicola": "NOAA NERRS System-Wide Monitoring Program (CC0)",
    "nerrs-elkhorn-marsh": "NOAA NERRS System-Wide Monitoring Program (CC0)",
    "nerrs-sapelo-creek": "NOAA NERRS System-Wide Monitoring Program (CC0)",
    "usgs-peconic": "US Geological Survey (CC0)",
}
CREDIT = tuple(f"{name}: {source}" for name, source in OPEN_DATA.items())
DAYS = 16


def open_records(folder: Path) -> list[Record]:
    """Only the files named above are read, so nothing without an open licence can reach a bundle that ships."""
    paths = [folder / f"{name}.csv.gz" for name in OPEN_DATA]
    if missing := [path.name for path in paths if not path.is_file()]:
        raise InputError(f"{folder} lacks {', '.join(missing)}: give the folder that holds the open data.")
    return [record for path in paths for record in records_of(read_logs([path]).table)]


def simulated_records(count: int, seed: int) -> Iterator[Record]:
    rng = np.random.default_rng(seed)
    for log in random_logs(count, DAYS, seed, aerated_share=0.2):
        yield _record(log, rng)


def _record(log: SimulatedLog, rng: np.random.Generator) -> Record:
    return make_record(log.name, log.time, log.values, log.site if rng.random() < 0.5 else Site())
