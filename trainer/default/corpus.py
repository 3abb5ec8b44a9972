"""What the starter learns from: simulated ponds, and openly licensed records of real waters."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from gateway.core.errors import InputError
from gateway.core.forecast import Site
from gateway.forecast.inputs.features import COMPANIONS
from gateway.forecast.inputs.series import Array
from gateway.forecast.inputs.slots import SLOT_SECONDS, SLOTS_PER_DAY
from simulator.logs import random_logs
from simulator.population import log_uniform
from simulator.weather import DAY, wander
from trainer.cases import all_cases
from trainer.default.examples import Examples, examples_of, joined, with_probes_dropped
from trainer.default.roughen import LEAST_DO, Rng, roughened
from trainer.default.sketches import sketched
from trainer.logs import read_logs
from trainer.pond_logs import PondLog, make_pond_log, unix_times


class Source(NamedTuple):
    credit: str
    weight: float  # the more like a fish pond, the more it is drawn on


NERRS = "NOAA NERRS System-Wide Monitoring Program (CC0)"
OPEN_DATA = {
    "old-woman-creek": Source("US DOE COMPASS-FME (MIT licence)", 0.7),
    "virginia-ponds": Source("Kenneth Fortino, Longwood University (CC-BY)", 0.9),
    "nerrs-apalachicola": Source(NERRS, 0.7),
    "nerrs-elkhorn-marsh": Source(NERRS, 1.0),
    "nerrs-sapelo-creek": Source(NERRS, 0.3),
    "usgs-peconic": Source("US Geological Survey (CC0)", 2.5),
}
CREDIT = tuple(f"{name}: {source.credit}" for name, source in OPEN_DATA.items())
DAYS = 16
WINDOWS_PER_LOG = 40
LOGS_AT_ONCE = 100
ROUGHENINGS = 3  # logs made from each simulated pond
FINE_SECONDS = 300
WRONG_CLOCK_SHARE = 0.05


def pretraining_examples(open_data: Path, logs: int, seed: int) -> Examples:
    """From about so many logs: four in ten simulated, and the rest sketched or real in equal parts."""
    rng = np.random.default_rng(seed)
    real = open_logs(open_waters(open_data), 3 * logs // 10, seed)
    sources = (real, simulated_logs(4 * logs // 10, seed), sketched_logs(3 * logs // 10, seed))
    return joined([part for source in sources for part in _examples(source, rng)])


def simulated_logs(count: int, seed: int) -> Iterator[PondLog]:
    rng = np.random.default_rng([seed, 1])
    for log in random_logs(count // ROUGHENINGS, DAYS, seed, aerated_share=0.25):
        for _ in range(ROUGHENINGS):
            clock, values = log.time, dict(log.values)
            if not values["aeration"].any() or rng.random() < 0.4:  # aerators also run where no log says so
                del values["aeration"]
                clock, values = _read_more_often(clock, values) if rng.random() < 0.4 else (clock, values)
            yield _recorded(clock, roughened(clock, values, rng), log.site if rng.random() < 0.5 else Site(), rng)


def sketched_logs(count: int, seed: int) -> Iterator[PondLog]:
    rng = np.random.default_rng([seed, 2])
    for _ in range(count):
        step, every = [(FINE_SECONDS, 1), (900, 1), (900, 2), (900, 4)][rng.choice(4, p=[0.35, 0.25, 0.28, 0.12])]
        clock = np.arange(0.0, DAYS * DAY, step)
        lost = (np.arange(len(clock)) % every > 0) | (wander(rng, clock, 15) > rng.uniform(1.5, 5))
        values = roughened(clock, sketched(clock, rng), rng)
        yield _recorded(clock, {name: np.where(lost, np.nan, each) for name, each in values.items()}, Site(), rng)


def open_waters(folder: Path) -> list[tuple[pd.DataFrame, float]]:
    """Only the files named above are read, so nothing without an open licence can reach a bundle that ships."""
    paths = {folder / f"{name}.csv.gz": source.weight for name, source in OPEN_DATA.items()}
    if missing := [path.name for path in paths if not path.is_file()]:
        raise InputError(f"{folder} lacks {', '.join(missing)}: give the folder that holds the open data.")
    waters = []
    for path, weight in paths.items():
        for _, rows in read_logs([path]).table.groupby("pond"):
            readings = rows.set_index(unix_times(rows["time"])).filter(["do", *COMPANIONS])
            step = np.median(np.diff(readings["do"].dropna().index))
            even = readings.groupby(np.ceil(readings.index / step)).mean()
            even = even.reindex(np.arange(even.index[0], even.index[-1] + 1))
            waters.append(
                (even.set_index(step * even.index).assign(do=lambda rows: rows["do"].where(rows["do"] > 0)), weight)
            )
    return waters


def open_logs(waters: Sequence[tuple[pd.DataFrame, float]], count: int, seed: int) -> Iterator[PondLog]:
    rng, chances = np.random.default_rng([seed, 3]), np.array([weight for _, weight in waters])
    for chosen in rng.choice(len(waters), count, p=chances / chances.sum()):
        water = waters[chosen][0]
        length = round(DAYS * DAY / (water.index[1] - water.index[0]))
        piece = water.iloc[rng.choice(np.flatnonzero(water["do"].notna().to_numpy()[:-length])) :].iloc[:length]
        clock, values = (
            piece.index.to_numpy(),
            {str(name): each.to_numpy() for name, each in piece.dropna(axis=1, how="all").items()},
        )
        if rng.random() < 0.7:  # as a richer water: wider swings from a lower floor
            floor = np.nanquantile(values["do"], 0.02)
            values["do"] = ((values["do"] - floor) * log_uniform(rng, 1, 3) + floor * rng.random()).clip(min=LEAST_DO)
        yield _recorded(clock, roughened(clock, values, rng) if rng.random() < 0.5 else values, Site(), rng)


def _read_more_often(clock: Array, values: dict[str, Array]) -> tuple[Array, dict[str, Array]]:
    fine = np.arange(clock[0], clock[0] + DAYS * DAY, FINE_SECONDS)
    return fine, {name: np.interp(fine, clock, each) for name, each in values.items()}


def _recorded(clock: Array, values: dict[str, Array], site: Site, rng: Rng) -> PondLog:
    """A log kept in the wrong zone must still be forecast, by its own rhythm. Few loggers read on the hour."""
    if "aeration" not in values:
        wrong = (rng.random() < WRONG_CLOCK_SHARE) * SLOT_SECONDS * rng.integers(SLOTS_PER_DAY)
        clock = clock + wrong + (rng.random() < 0.5) * rng.uniform(0, min(clock[1] - clock[0], SLOT_SECONDS))
    return make_pond_log("pretraining", clock, values, site)


def _examples(logs: Iterable[PondLog], rng: Rng) -> list[Examples]:
    parts: list[Examples] = []
    remaining = iter(logs)
    while some := list(islice(remaining, LOGS_AT_ONCE)):
        cases = all_cases(some, "do", whole_day=True).at_most(len(some) * WINDOWS_PER_LOG, len(parts))
        cases = with_probes_dropped(cases, rng)
        # Calm waters must be learnt too, so the size of the swing counts for less here than on one farm.
        parts.append(replace(examples_of(cases), weight=np.sqrt(cases.input("scale")[:, 0] / 3)))
    return parts
