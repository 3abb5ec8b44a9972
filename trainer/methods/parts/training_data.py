"""What a recipe learns from: a task's cases as hourly windows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from gateway.core.quantities import VARIABLES
from gateway.forecast.inputs.series import Array
from gateway.forecast.inputs.slots import COLUMN
from gateway.forecast.inputs.windows import TARGETS
from gateway.forecast.published.hours import Hours, Spread
from trainer.cases import Cases
from trainer.task import Task

MOST_CASES = 12_000  # origins are half an hour apart, so thinning a long log loses little
LEAST_PRESENCE = 0.5
DROPPED_SHARE = 0.1
LEAST_DEVIATION = 1e-3


@dataclass(frozen=True)
class HourlySpan:
    hours: Hours
    truth: Array  # (case, output), NaN where unknown

    @classmethod
    def of(cls, cases: Cases, names: list[str]) -> Self:
        parts = [Hours.of(windows, names) for windows, _ in cases.batches()]
        columns = {name: np.concatenate([part[name] for part in parts]) for name in names}
        return cls(Hours(columns, cases.hour), cases.truth)


@dataclass(frozen=True)
class TrainingData:
    train: HourlySpan
    validation: HourlySpan
    target: str
    companions: list[str]  # the other columns that were recorded, and that vary
    seed: int
    budget: float | None
    say: Callable[[str], None]

    @classmethod
    def of(cls, task: Task) -> Self:
        target, cases = TARGETS[task.role], task.train.at_most(MOST_CASES, task.seed)
        # Aeration is left out: it follows the DO probe, and runs all the time once that probe is lost.
        companions = [name for name in VARIABLES if name not in (target, "aeration") and _is_informative(cases, name)]
        names = [target, *companions]
        later = task.validation.at_most(MOST_CASES // 3, task.seed)
        train, validation = HourlySpan.of(cases, names), HourlySpan.of(later, names)
        random = np.random.default_rng(task.seed)
        for name in companions:  # probes fail, and a model must have met that
            train.hours[name][random.random(len(cases)) < DROPPED_SHARE] = np.nan
        return cls(train, validation, target, companions, task.seed, task.budget, task.say)

    def present(self, names: list[str]) -> dict[str, Array]:
        """The columns' values at the training origins."""
        return {name: self.train.hours[name][:, -1] for name in names}

    def spreads(self, names: list[str]) -> dict[str, Spread]:
        spreads = {}
        for name, values in self.present(names).items():
            usual = values.clip(*np.nanquantile(values, [0.005, 0.995]))
            spreads[name] = Spread(float(np.nanmean(usual)), max(float(np.nanstd(usual)), LEAST_DEVIATION))
        return spreads


def _is_informative(cases: Cases, name: str) -> bool:
    rows = [log.table[cases.origins["row"][cases.origins["log"] == n]] for n, log in enumerate(cases.logs)]
    values = np.concatenate(rows)[:, COLUMN[name]]
    return bool(np.isfinite(values).mean() >= LEAST_PRESENCE and np.nanstd(values) > LEAST_DEVIATION)
