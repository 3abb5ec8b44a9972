"""Finds the falls of DO in a log, and judges any rule's warnings against them. Times are Unix times."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from gateway.forecast.clock import HOUR
from gateway.forecast.inputs.series import Array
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
        return np.asarray(starts[fresh & self.covers(starts - USEFUL_LEAD, starts)])

    @cached_property
    def _gaps_before(self) -> Array:
        """For each reading, and for the time after the last, how many gaps there have been. The start is one."""
        return np.cumsum(np.diff(self.time, prepend=-np.inf, append=np.inf) > LONGEST_STEP)

    def covers(self, first: Array, last: Array) -> Array:
        before, after = np.searchsorted(self.time, first, "right") - 1, np.searchsorted(self.time, last)
        return np.asarray((before >= 0) & (self._gaps_before[before] == self._gaps_before[after]))

    def can_refute(self, raised: Array, named: Array) -> Array:
        """Not across a gap, and not where aerators may have prevented the fall."""
        aerated = np.searchsorted(self.aerated, raised) != np.searchsorted(self.aerated, named + TOLERANCE)
        return np.asarray(~aerated & self.covers(named - TOLERANCE, named + TOLERANCE))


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


def judge(courses: Mapping[str, Course], warnings: Mapping[str, Sequence[Warned] | Array]) -> WarningScore:
    leads, misses, unjudged = [np.empty(0)], [np.empty(0)], 0
    for pond, course in courses.items():
        raised, named, ended = np.array(warnings.get(pond, ()), float).reshape(-1, 3).T
        falls = course.falls[course.falls >= course.start, None]
        leads.append(np.where((raised <= falls) & (ended >= falls), falls - raised, 0).max(1, initial=0))

        counted = raised >= course.start
        judged = counted & course.can_refute(raised, named)
        unjudged += int((counted & ~judged).sum())
        falls, raised, named = np.r_[course.falls, np.inf], raised[judged], named[judged]
        # The nearest fall is just before or just after the time named, and must follow the warning.
        after = np.maximum(np.searchsorted(falls, named), np.searchsorted(falls, raised, "right"))
        early, late = falls[after - 1] - named, falls[after] - named
        misses.append(np.where((falls[after - 1] > raised) & (abs(early) <= abs(late)), early, late))
    return WarningScore(np.concatenate(leads), np.concatenate(misses), unjudged)
