"""What the starter learns from: simulated ponds, and openly licensed records of real waters."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gateway.core.errors import InputError
from gateway.core.forecast import Site
from gateway.forecast.inputs.features import COMPANIONS
from gateway.forecast.inputs.slots import COLUMN, SLOT_SECONDS, SLOTS_PER_DAY
from simulator.logs import random_logs
from simulator.population import log_uniform
from trainer.cases import all_cases
from trainer.default.examples import Examples, examples_of, joined, with_probes_dropped
from trainer.default.roughen import Rng, roughened
from trainer.logs import read_logs
from trainer.pond_logs import PondLog, make_pond_log, pond_logs_of


class Source(NamedTuple):
    credit: str
    weight: float  # the more like a fish pond, the more it is drawn on


NERRS = "NOAA NERRS System-Wide Monitoring Program (CC0)"
OPEN_DATA = {
    "old-woman-creek": Source("US DOE COMPASS-FME (MIT licence)", 2.0),
    "virginia-ponds": Source("Kenneth Fortino, Longwood University (CC-BY)", 1.2),
    "nerrs-apalachicola": Source(NERRS, 0.7),
    "nerrs-elkhorn-marsh": Source(NERRS, 1.0),
    "nerrs-sapelo-creek": Source(NERRS, 0.3),
    "usgs-peconic": Source("US Geological Survey (CC0)", 2.5),
}
CREDIT = tuple(f"{name}: {source.credit}" for name, source in OPEN_DATA.items())
DAYS = 16
WINDOWS_PER_LOG = 80
LOGS_AT_ONCE = 100
ROUGHENINGS = 2  # logs made from each simulated pond
WRONG_CLOCK_SHARE = 0.05


def pretraining_examples(open_data: Path, ponds: int, seed: int) -> Examples:
    """A third of them come from real waters."""
    rng = np.random.default_rng(seed)
    real = _examples(_open_pieces(open_data, ponds * ROUGHENINGS // 2, rng), rng)
    return joined([*real, *_examples(simulated_logs(ponds, seed), rng)])


def simulated_logs(ponds: int, seed: int) -> Iterator[PondLog]:
    rng = np.random.default_rng(seed)
    for log in random_logs(ponds, DAYS, seed, aerated_share=0.15):
        for _ in range(ROUGHENINGS):
            # A log kept in the wrong zone must still be forecast, by its own rhythm.
            wrong = rng.random() < WRONG_CLOCK_SHARE and not log.values["aeration"].any()
            time = log.time + wrong * SLOT_SECONDS * rng.integers(SLOTS_PER_DAY)
            site = log.site if rng.random() < 0.5 else Site()
            yield make_pond_log(log.name, time, roughened(log.time, log.values, rng), site)


def _open_pieces(folder: Path, count: int, rng: Rng) -> Iterator[PondLog]:
    """Only the files named above are read, so nothing without an open licence can reach a bundle that ships."""
    paths = {folder / f"{name}.csv.gz": source.weight for name, source in OPEN_DATA.items()}
    if missing := [path.name for path in paths if not path.is_file()]:
        raise InputError(f"{folder} lacks {', '.join(missing)}: give the folder that holds the open data.")
    waters = [(log, weight) for path, weight in paths.items() for log in pond_logs_of(read_logs([path]).table)]
    chances = np.array([weight for _, weight in waters])
    for chosen in rng.choice(len(waters), count, p=chances / chances.sum()):
        log = waters[chosen][0]
        first = rng.choice(np.flatnonzero(np.isfinite(log.table[log.row, COLUMN["do"]]))[: -DAYS * SLOTS_PER_DAY])
        slots = log.table[log.row[first] :][: DAYS * SLOTS_PER_DAY]
        time = log.time[first] + SLOT_SECONDS * np.arange(len(slots))
        values = {name: slots[:, COLUMN[name]] for name in ("do", *COMPANIONS)}
        values = {name: readings for name, readings in values.items() if np.isfinite(readings).any()}
        if rng.random() < 0.7:  # as a richer water: wider swings from a lower floor
            floor = np.nanquantile(values["do"], 0.02)
            values["do"] = ((values["do"] - floor) * log_uniform(rng, 1, 3) + floor * rng.random()).clip(min=0.01)
        yield make_pond_log(log.pond, time, roughened(time, values, rng) if rng.random() < 0.5 else values, Site())


def _examples(logs: Iterable[PondLog], rng: Rng) -> list[Examples]:
    parts: list[Examples] = []
    remaining = iter(logs)
    while some := list(islice(remaining, LOGS_AT_ONCE)):
        cases = all_cases(some, "do").at_most(len(some) * WINDOWS_PER_LOG, len(parts))
        cases = with_probes_dropped(cases, rng)
        # Calm waters must be learnt too, so the size of the swing counts for less here than on one farm.
        parts.append(replace(examples_of(cases), weight=np.sqrt(cases.input("scale")[:, 0] / 3)))
    return parts
