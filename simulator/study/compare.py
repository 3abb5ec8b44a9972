"""Sets pondcast beside a timer and a threshold, each given its best setting in hindsight."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from simulator.study.policies import Policy, Pondcast, Threshold, Timer
from simulator.study.score import Score, run_season
from simulator.study.seasons import Plan, draw_season

USUAL_TIMER = Timer(22, 6)
TIMERS = [Timer(start, stop) for start in (18, 20, 22, 0, 2) for stop in (6, 8, 10)]
OFFSETS = (-1.0, -0.5, 0.0, 0.5, 1.0, 2.0, 4.0)
BANDS = (0.5, 1.0)
FLAT_OUT = Threshold(offset=99)  # runs whenever an aerator can add oxygen
AS_SAFE = 1.1  # critical hours within this factor count as the same

Scores = dict[Policy, list[Score]]  # each pond's, in the order of `Plan.ponds`
Spread = Callable[[Callable[[tuple[int, int]], list[Score]], list[tuple[int, int]]], Iterable[list[Score]]]


@dataclass(frozen=True)
class Comparison:
    plan: Plan
    scores: Scores
    pondcast: Pondcast
    timer: Timer  # the cheapest that is as safe as pondcast or, failing that, as the safest timer
    threshold: Threshold  # the safest that uses pondcast's energy

    def total(self, policy: Policy) -> Score:
        return total(self.scores[policy])

    def rows(self) -> Iterator[tuple[str, Policy]]:
        yield f"Usual timer {USUAL_TIMER}", USUAL_TIMER
        yield f"Best timer {self.timer}", self.timer
        yield "Plain threshold", Threshold()
        yield f"Equal threshold {self.threshold.offset:+z.1f}", self.threshold
        yield "pondcast, no forecast", Pondcast(None)
        yield "pondcast", self.pondcast
        yield "Always on", FLAT_OUT


def total(scores: Iterable[Score]) -> Score:
    return sum(scores, Score())


def run_all(plan: Plan, policies: list[Policy], spread: Spread) -> Scores:
    by_pond = list(spread(partial(run_pond, plan, policies), plan.ponds))
    return {policy: [scores[index] for scores in by_pond] for index, policy in enumerate(policies)}


def run_pond(plan: Plan, policies: list[Policy], pond: tuple[int, int]) -> list[Score]:
    season = draw_season(plan, *pond)
    return [run_season(season, policy) for policy in policies]


def compare(plan: Plan, bundle: Path, spread: Spread = map) -> Comparison:
    """`spread` is called twice, and may share the ponds out among processes."""
    pondcast, sweep = Pondcast(bundle), [Threshold(offset, band) for band in BANDS for offset in OFFSETS]
    scores = run_all(plan, [pondcast, Pondcast(None), FLAT_OUT, *TIMERS, *sweep], spread)
    totals = {policy: total(each) for policy, each in scores.items()}
    ours = totals[pondcast]

    safe_enough = AS_SAFE * max(ours.critical_hours, min(totals[timer].critical_hours for timer in TIMERS))
    timer = min((each for each in TIMERS if totals[each].critical_hours <= safe_enough), key=lambda t: totals[t].kwh)

    def matched(band: float) -> Threshold:
        energies = [totals[Threshold(offset, band)].kwh for offset in OFFSETS]
        return Threshold(float(np.interp(ours.kwh, energies, OFFSETS)), band)

    rivals = [matched(band) for band in BANDS]
    scores |= run_all(plan, list(rivals), spread)
    threshold = min(rivals, key=lambda rival: total(scores[rival]).critical_hours)
    return Comparison(plan, scores, pondcast, timer, threshold)
