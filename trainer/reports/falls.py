"""Finds the falls of DO in a log, and judges any rule's warnings against them. Times are Unix times."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from gateway.forecast.inputs.series import Array
from gateway.forecast.pond import HOUR
from trainer.pond_logs import unix_times

SHORTEST_FALL = 30 * 60
USEFUL_LEAD = HOUR
TOLERANCE = 2 * HOUR
LONGEST_STEP = HOUR + 5 * 60  # readings further apart leave a gap


class Warned(NamedTuple):
    """One warning, from when it was raised until it was withdrawn."""

    raised: float
    named: float  # when it first said that DO would reach the limit
    ended: float


@dataclass(frozen=True)
class Course:
    """One pond's DO, to be judged from `start` on."""

    time: Array
    do: Array
    aerated: Array  # the times at which aerators ran
    limit: float
    start: float

    @cached_property
    def falls(self) -> Array:
        """When DO went under the limit for 30 minutes or more, after an hour of readings with no such spell."""
        low, broken = self.do < self.limit, np.diff(self.time, prepend=-np.inf, append=np.inf) > LONGEST_STEP
        firsts = np.flatnonzero(low & (broken[:-1] | ~np.r_[False, low[:-1]]))
        lasts = np.flatnonzero(low & (broken[1:] | ~np.r_[low[1:], False]))
        lasting = self.time[lasts] - self.time[firsts] >= SHORTEST_FALL
        starts, ends = self.time[firsts[lasting]], self.time[lasts[lasting]]
        fresh = starts - np.r_[-np.inf, ends[:-1]] > USEFUL_LEAD
        return np.array([start for start in starts[fresh] if self.covers(start - USEFUL_LEAD, start)])

    def covers(self, first: float, last: float) -> bool:
        before, after = np.searchsorted(self.time, first, "right") - 1, np.searchsorted(self.time, last)
        if before < 0 or after == len(self.time):
            return False
        return bool((np.diff(self.time[before : after + 1]) <= LONGEST_STEP).all())

    def can_refute(self, warning: Warned) -> bool:
        """Not across a gap, and not where aerators may have prevented the fall."""
        aerated = np.diff(np.searchsorted(self.aerated, [warning.raised, warning.named + TOLERANCE]))[0]
        return not aerated and self.covers(warning.named - TOLERANCE, warning.named + TOLERANCE)


def courses_of(table: pd.DataFrame, limit: float, start: float) -> dict[str, Course]:
    courses = {}
    for pond, rows in table.groupby("pond"):
        time, do = unix_times(rows["time"]), rows["do"].to_numpy()
        known = np.isfinite(do)
        aerated = time[rows["aeration"].to_numpy() > 0] if "aeration" in rows else time[:0]
        if (time[known] >= start).any():
            courses[str(pond)] = Course(time[known], do[known], aerated, limit, start)
    return courses


@dataclass(frozen=True)
class WarningScore:
    leads: Array  # for each fall, how long a warning had stood when it began; 0 if none did
    misses: Array  # for each warning that can be judged, the nearest fall minus the time named
    unjudged: int

    @property
    def caught(self) -> int:
        return int((self.leads >= USEFUL_LEAD).sum())

    @property
    def true(self) -> int:
        return int((abs(self.misses) <= TOLERANCE).sum())

    @property
    def balance(self) -> float:
        """The harmonic mean of the share of falls caught and the share of warnings that came true."""
        if not (self.caught and self.true):
            return 0.0
        return 2 / (len(self.leads) / self.caught + len(self.misses) / self.true)


def judge(courses: Mapping[str, Course], warnings: Mapping[str, Iterable[Warned]]) -> WarningScore:
    leads, misses, unjudged = [], [], 0
    for pond, course in courses.items():
        own, falls = list(warnings.get(pond, ())), course.falls
        raised, _, ended = np.array(own, float).reshape(-1, 3).T
        leads += [
            (fall - raised[(raised <= fall) & (ended >= fall)]).max(initial=0) for fall in falls[falls >= course.start]
        ]
        for warning in (warning for warning in own if warning.raised >= course.start):
            apart = np.r_[falls[falls > warning.raised] - warning.named, np.inf]
            miss = apart[abs(apart).argmin()]
            if course.can_refute(warning):
                misses.append(miss)
            else:
                unjudged += 1
    return WarningScore(np.array(leads), np.array(misses), unjudged)
