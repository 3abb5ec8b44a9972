"""Cases: origins in logs, each with the window before it and the truth after it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gateway.core.errors import InputError
from gateway.core.forecast import HORIZON_HOURS
from gateway.forecast.clock import DAY, HOUR
from gateway.forecast.inputs.outputs import HALF
from gateway.forecast.inputs.series import Array
from gateway.forecast.inputs.slots import COLUMN, HISTORY_SLOTS, SLOTS_PER_DAY
from gateway.forecast.inputs.versions import build_inputs
from gateway.forecast.inputs.windows import TARGETS, Role, Windows, is_ready
from trainer.pond_logs import PondLog

CHUNK = 256
VALIDATION_SHARE = 0.2
LEAST_CASES = 24
MOST_CASES = 30_000
ORIGIN = np.dtype([("log", np.int32), ("row", np.int64), ("time", np.float64), ("hour", np.float32)])


@dataclass(frozen=True)
class Cases:
    """Inputs are built on demand, by the gateway's code, and kept."""

    logs: Sequence[PondLog]
    origins: Array  # of ORIGIN, by log and then by time
    role: Role
    whole_day: bool = False  # whether the outputs for DO have their second half
    settings: Mapping[str, Any] = field(default_factory=dict)
    spoil: Callable[[Array], None] | None = None  # alters each batch of windows in place

    def __len__(self) -> int:
        return len(self.origins)

    @property
    def time(self) -> Array:
        return self.origins["time"]

    @property
    def hour(self) -> Array:
        return self.origins["hour"]

    @property
    def truth(self) -> Array:
        """(case, output): what a graph should answer. NaN where it is not known."""
        return self._outcomes["truth"]

    @property
    def lift(self) -> Array:
        """What the gateway takes off a graph's answer; see `Windows`."""
        return self._outcomes["lift"]

    @property
    def yesterday(self) -> Array:
        return self._outcomes["yesterday"]

    def input(self, name: str) -> Array:
        return self.inputs([name])[name]

    def inputs(self, names: Sequence[str]) -> dict[str, Array]:
        if missing := [name for name in names if name not in self._built]:
            self._built.update(_joined([build_inputs(windows, missing) for windows, _ in self.batches()]))
        return {name: self._built[name] for name in names}

    def select(self, which: Array | slice) -> Self:
        return replace(self, origins=self.origins[which])

    def at_most(self, count: int, seed: int = 0) -> Self:
        if len(self) <= count:
            return self
        return self.select(np.sort(np.random.default_rng(seed).choice(len(self), count, replace=False)))

    def parted(self, later_share: float) -> tuple[Self, Self]:
        """The earlier and the later cases, a horizon apart so that they share no truth."""
        border, horizon = np.quantile(self.time, 1 - later_share), DAY if self.whole_day else HORIZON_HOURS * HOUR
        return self.select(self.time < border - horizon), self.select(self.time >= border)

    def batches(self) -> Iterator[tuple[Windows, Array]]:
        """Windows, and the slots that followed them."""
        starts = np.flatnonzero(np.diff(self.origins["log"], prepend=-1))
        for origins in np.split(self.origins, starts[1:]):
            for first in range(0, len(origins), CHUNK):
                chunk = origins[first : first + CHUNK]
                log = self.logs[chunk["log"][0]]
                spans = sliding_window_view(log.table, HISTORY_SLOTS + SLOTS_PER_DAY, axis=0)
                spans = spans[chunk["row"] - HISTORY_SLOTS + 1].swapaxes(1, 2)
                past, ahead = spans[:, :HISTORY_SLOTS], spans[:, HISTORY_SLOTS:]
                if self.spoil:
                    self.spoil(past)
                yield Windows(past, chunk["hour"], log.site, self.role, self.settings), ahead

    @cached_property
    def _built(self) -> dict[str, Array]:
        return {}

    @cached_property
    def _outcomes(self) -> dict[str, Array]:
        found = _joined(
            [
                {"truth": windows.truth(ahead) + windows.lift, "lift": windows.lift, "yesterday": windows.yesterday()}
                for windows, ahead in self.batches()
            ]
        )
        return found if self.whole_day else {name: outputs[:, :HALF] for name, outputs in found.items()}


def _joined(parts: list[dict[str, Array]]) -> dict[str, Array]:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def all_cases(logs: Sequence[PondLog], role: Role, whole_day: bool = False) -> Cases:
    """Every half-hour from which the gateway would forecast and after which something is known."""

    def is_usable(log: PondLog, known: Array) -> Array:
        days = sliding_window_view(log.table[:, COLUMN[TARGETS[role]]], SLOTS_PER_DAY)[log.row - SLOTS_PER_DAY + 1]
        ahead = sliding_window_view(known, 2 * HORIZON_HOURS)[log.row + 1, 1::2]
        return np.asarray((role == "estimate") | (is_ready(days) & (ahead.sum(-1) >= HORIZON_HOURS // 2)))

    return cases_at(logs, role, is_usable, whole_day)


def cases_at(logs: Sequence[PondLog], role: Role, choose: Callable[[PondLog, Array], Array], whole_day: bool) -> Cases:
    """`choose` is told which rows of a log's table hold the target, and picks from the log's slots."""
    found = [np.empty(0, ORIGIN)]
    for number, log in enumerate(logs):
        known = np.isfinite(log.table[:, COLUMN[TARGETS[role]]])
        chosen = known[log.row] & choose(log, known)
        origins = np.empty(chosen.sum(), ORIGIN)
        origins["log"], origins["row"] = number, log.row[chosen]
        origins["time"], origins["hour"] = log.time[chosen], log.hour[chosen]
        found.append(origins)
    return Cases(logs, np.concatenate(found), role, whole_day)


def split(cases: Cases, seed: int = 0) -> tuple[Cases, Cases]:
    """Training and validation, one after the other."""
    target = TARGETS[cases.role]
    if not len(cases):
        raise InputError(
            f"The log has no stretch of `{target}` readings to learn from: "
            "it needs a few days of them, at most an hour apart."
        )
    train, validation = cases.parted(VALIDATION_SHARE)
    if min(len(train), len(validation)) < LEAST_CASES or np.ptp(cases.time) < 3 * DAY:
        raise InputError(
            f"The log is too short to train on, with {np.ptp(cases.time) / DAY:.1f} days of `{target}`: "
            "record about a week; until then the starter bundle serves."
        )
    return train.at_most(MOST_CASES, seed), validation.at_most(MOST_CASES // 4, seed)
