"""One split of a log, and each method's answers on its test span."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from gateway.core.errors import InputError
from gateway.core.forecast import HORIZON_HOURS
from gateway.forecast.inputs import series
from gateway.forecast.inputs.series import Array
from gateway.forecast.inputs.slots import COLUMN, HISTORY_SLOTS, SLOTS_PER_DAY
from gateway.forecast.inputs.windows import TARGETS, Role
from gateway.forecast.scoring import is_clearly_positive
from trainer import registry
from trainer.cases import LEAST_CASES, all_cases, split
from trainer.methods.parts.metrics import mae
from trainer.pond_logs import pond_logs_of, unix_times
from trainer.training import Trained, train_model

TEST_SHARE = 0.2
MOST_TEST_CASES = 20_000
LOST_HOURS = 12


@dataclass(frozen=True)
class Entrant:
    name: str
    answers: Array  # (case, horizon), NaN where it gave none
    seconds: float | None = None  # of training; a rule of thumb has none
    clusters: Array | None = None


def default_start(table: pd.DataFrame, role: Role) -> pd.Timestamp:
    """The hour at which the last fifth of the target's readings begins."""
    target = TARGETS[role]
    if target not in table or table[target].isna().all():
        raise InputError(f"The log has no `{target}` readings to compare methods on: check its columns, or --target.")
    times = table["time"][table[target].notna()].sort_values()
    start: pd.Timestamp = times.iloc[int((1 - TEST_SHARE) * len(times))]
    return start - pd.Timedelta(minutes=start.minute, seconds=start.second, microseconds=start.microsecond)


class Contest:
    """Methods train and validate before `start`, and are tested at every whole hour from it."""

    def __init__(self, table: pd.DataFrame, start: pd.Timestamp, role: Role) -> None:
        self.role, self.target, self.start = role, TARGETS[role], start
        if start <= table["time"].min():
            raise InputError(f"The log has nothing before {start} to train on: set a later --from.")
        self.logs = pond_logs_of(table[table["time"] < start])
        cases = all_cases(pond_logs_of(table), role)
        later = cases.select(cases.time >= unix_times(pd.Series([start]))[0])
        whole_hours = later.select(later.hour % 1 == 0)  # an hourly logger may have none
        self.cases = (whole_hours if 3 * len(whole_hours) >= len(later) else later).at_most(MOST_TEST_CASES)
        split(all_cases(self.logs, role))  # refuses a log that is too short, before any method has trained
        if len(self.cases) < LEAST_CASES:
            raise InputError(f"The log has too few `{self.target}` readings from {start} on: set an earlier --from.")
        self.truth = self._as_logged(self.cases.truth)

    def enter(self, method: str, seed: int, budget: float | None, say: Callable[[str], None]) -> Entrant:
        fit = registry.load(method)
        began = time.monotonic()
        trained = train_model(self.logs, method, self.role, seed, budget, say, fit)
        seconds = time.monotonic() - began
        return replace(self.test(trained), seconds=seconds)

    def test(self, trained: Trained, lost_hours: int = LOST_HOURS) -> Entrant:
        """Runs the ONNX graph as the gateway would. A soft sensor has lost its DO probe `lost_hours` before."""

        def lose_probe(values: Array) -> None:
            values[:, HISTORY_SLOTS - 2 * lost_hours :, COLUMN["do"]] = np.nan

        spoil = lose_probe if self.role == "estimate" else None
        model, batches = trained.model(), replace(self.cases, settings=trained.card.settings, spoil=spoil).batches()
        answers = [model.predict(windows) for windows, _ in batches]
        medians = np.concatenate([answer.quantiles[:, :HORIZON_HOURS, 1] for answer in answers])
        clusters = [answer.cluster for answer in answers if answer.cluster is not None]
        return Entrant(
            trained.card.method, medians.clip(min=0), clusters=np.concatenate(clusters) if clusters else None
        )

    @cached_property
    def rules_of_thumb(self) -> list[Entrant]:
        if self.role == "estimate":
            return [Entrant("yesterday's curve", self.days_ago(1))]
        return [
            Entrant("yesterday's curve", self._as_logged(self.cases.yesterday + self.cases.lift)),
            Entrant("persistence", np.broadcast_to(self.cases.input("now"), self.truth.shape)),
        ]

    def days_ago(self, days: int) -> Array:
        """(case, 1): the target at the same time of an earlier day."""
        slot = -1 - days * SLOTS_PER_DAY
        return np.concatenate([windows.target[:, [slot]] for windows, _ in self.cases.batches()])

    def typical_days(self, clusters: Array) -> dict[int, Array]:
        """For each cluster, the mean of its windows' last day, by half-hour from midnight."""
        days = np.concatenate([series.filled(each.target[:, -SLOTS_PER_DAY:]) for each, _ in self.cases.batches()])
        slots = (np.arange(SLOTS_PER_DAY) - (2 * self.cases.hour).astype(int)[:, None] - 1) % SLOTS_PER_DAY
        by_clock = np.take_along_axis(days, slots, axis=1)
        return {int(number): series.mean(by_clock[clusters == number], axis=0) for number in np.unique(clusters)}

    def error(self, entrant: Entrant) -> float:
        return mae(self.truth, entrant.answers)

    def is_clearly_worse(self, entrant: Entrant, best: Entrant) -> bool:
        excess = series.mean(np.abs(entrant.answers - self.truth) - np.abs(best.answers - self.truth))
        return is_clearly_positive(excess, self.cases.time)

    def _as_logged(self, values: Array) -> Array:
        logged: Array = (values[:, :HORIZON_HOURS] - self.cases.lift[:, :HORIZON_HOURS]).clip(min=0)
        return logged
