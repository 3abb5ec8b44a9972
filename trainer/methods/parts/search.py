"""Searches over a model's settings. Candidates train side by side, one to a core, while tries and time last."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

import numpy as np
from joblib import Parallel, cpu_count, delayed
from pymoo.algorithms.soo.nonconvex.pso import PSO
from pymoo.algorithms.soo.nonconvex.random_search import RandomSearch
from pymoo.core.algorithm import Algorithm
from pymoo.core.problem import Problem
from pymoo.core.termination import NoTermination
from pymoo.operators.sampling.lhs import LHS

from trainer.methods.parts.sparrows import SparrowSearch

Model = TypeVar("Model")
Settings = tuple[float, ...]
Strategy = Literal["sparrows", "particles", "random"]
FLOCK = 6
MOST_TRIES = 600  # the 30 particles and 20 generations of Chen et al.
ACCELERATION, INERTIA = 1.49445, 0.729
DIVERGED = 1e9


@dataclass(frozen=True)
class Range:
    name: str
    low: float
    high: float
    digits: int  # decimals kept, so that a search need not train twice what is all but the same
    logarithmic: bool = False

    def at(self, place: float) -> float:
        """The value at a place from -1 to 1."""
        share = (float(place) + 1) / 2
        if self.logarithmic:
            return round(self.low * math.pow(self.high / self.low, share), self.digits)
        return round(self.low + (self.high - self.low) * share, self.digits)


@dataclass(frozen=True)
class Trial(Generic[Model]):
    settings: Settings
    error: float
    model: Model


@dataclass(frozen=True)
class Search:
    ranges: tuple[Range, ...]
    strategy: Strategy
    tries: int  # without a time budget: a count, so that the result does not depend on the machine's speed

    def best(
        self,
        attempt: Callable[..., tuple[float, Model]],
        seed: int,
        budget: float | None,
        say: Callable[[str], None],
    ) -> Trial[Model]:
        """The trial of least error. `attempt` takes a value for each range and returns an error and its model."""
        cores = min(cpu_count(), FLOCK)
        errors: dict[Settings, float] = {}
        kept: list[Trial[Model]] = []
        began, slowest = time.monotonic(), 0.0
        with Parallel(n_jobs=cores) as parallel:
            for batch in self._batches(errors, cores, self.tries if budget is None else MOST_TRIES, seed):
                start = time.monotonic()
                if kept and budget is not None and start + slowest > began + budget:
                    break
                for settings, (error, model) in zip(batch, parallel(delayed(attempt)(*s) for s in batch), strict=True):
                    errors[settings] = error if math.isfinite(error) else DIVERGED
                    kept = [min([*kept, Trial(settings, errors[settings], model)], key=lambda trial: trial.error)]
                slowest = max(slowest, time.monotonic() - start)
                say(f"Tried {len(errors)} settings; best so far: {self.describe(kept[0].settings)}.")
        return kept[0]

    def describe(self, settings: Settings) -> str:
        return ", ".join(f"{span.name} {value:g}" for span, value in zip(self.ranges, settings, strict=True))

    def _batches(self, errors: dict[Settings, float], size: int, tries: int, seed: int) -> Iterator[list[Settings]]:
        """Settings not tried yet. The caller enters their errors before it asks for more."""
        rounds = math.ceil(tries / FLOCK)
        algorithm = self._algorithm(rounds)
        algorithm.setup(Problem(n_var=len(self.ranges), xl=-1.0, xu=1.0), termination=NoTermination(), seed=seed)
        for done in range(0, tries, FLOCK):
            flock = algorithm.ask()
            asked = [tuple(map(Range.at, self.ranges, place)) for place in flock.get("X")]
            new = [settings for settings in dict.fromkeys(asked[: tries - done]) if settings not in errors]
            for first in range(0, len(new), size):
                yield new[first : first + size]
            flock.set("F", np.array([[errors.get(settings, DIVERGED)] for settings in asked]))
            algorithm.tell(infills=flock)

    def _algorithm(self, rounds: int) -> Algorithm:
        """All three start from the same Latin hypercube, so that comparing them compares their moves."""
        if self.strategy == "sparrows":
            return SparrowSearch(FLOCK, rounds)
        if self.strategy == "particles":
            return PSO(FLOCK, w=INERTIA, c1=ACCELERATION, c2=ACCELERATION, adaptive=False, pertube_best=False)
        return RandomSearch(FLOCK, sampling=LHS())
