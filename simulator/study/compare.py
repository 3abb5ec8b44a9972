"""Sets pondcast beside a timer and a threshold, each given its best setting in hindsight."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from simulator.study.guarded import run_guarded
from simulator.study.plain import run_plain
from simulator.study.policies import Plain, Policy, Pondcast, Threshold, Timer
from simulator.study.score import Score
from simulator.study.seasons import SETTLING_DAYS, Plan, draw_season

USUAL_TIMER = Timer(22, 6)
TIMERS = [Timer(start, stop) for start in (18, 20, 22, 0, 2) for stop in (6, 8, 10)]
OFFSETS = (-1.0, -0.5, 0.0, 0.5, 1.0, 2.0, 4.0)
BANDS = (0.5, 1.0)
FLAT_OUT = Threshold(offset=99)  # runs whenever an aerator can add oxygen
AS_SAFE = 1.1  # critical hours within this factor count as the same
AFTER_A_LOW_NIGHT, AFTER_A_CRITICAL_NIGHT = Threshold(adds_after="do_warn"), Threshold(adds_after="do_critical")
POND_DAYS_AT_ONCE = 800  # under all the plain policies; it bounds the memory

Ponds = Sequence[tuple[int, int]]
Scores = dict[Policy, list[Score]]  # each pond's, in the order of `Plan.ponds`
Job = Callable[[], Scores]
Spread = Callable[[Sequence[Job]], Iterable[Scores]]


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

    @property
    def advised(self) -> Pondcast:
        return Pondcast(self.pondcast.bundle, follows_advice=True)

    def buying_rows(self) -> Iterator[tuple[str, Policy]]:
        yield "Nothing", Threshold()
        yield "One after a low night", AFTER_A_LOW_NIGHT
        yield "One after a critical night", AFTER_A_CRITICAL_NIGHT
        yield "What pondcast advised", self.advised

    @property
    def adequate(self) -> list[bool]:
        """For each pond: with the aerators that it has, a plain threshold kept it above its warning limit."""
        return [not score.warning_hours for score in self.scores[Threshold()]]


def total(scores: Iterable[Score]) -> Score:
    return sum(scores, Score())


def _plain_jobs(plan: Plan, policies: Sequence[Plain]) -> list[Job]:
    ponds, count = plan.ponds, POND_DAYS_AT_ONCE // (plan.days + SETTLING_DAYS)
    return [partial(_plain_job, plan, policies, ponds[at : at + count]) for at in range(0, len(ponds), count)]


def _plain_job(plan: Plan, policies: Sequence[Plain], ponds: Ponds) -> Scores:
    by_pond = run_plain([draw_season(plan, *pond) for pond in ponds], policies)
    return {policy: [scores[index] for scores in by_pond] for index, policy in enumerate(policies)}


def _guarded_job(plan: Plan, bundle: Path | None, pond: tuple[int, int]) -> Scores:
    as_it_is, advised = run_guarded(draw_season(plan, *pond), bundle, plan.forecast_seconds)
    return {Pondcast(bundle): [as_it_is], Pondcast(bundle, follows_advice=True): [advised]}


def _gathered(results: Iterable[Scores]) -> Scores:
    scores: Scores = {}
    for policy, each in (item for result in results for item in result.items()):
        scores.setdefault(policy, []).extend(each)
    return scores


def _in_turn(jobs: Sequence[Job]) -> list[Scores]:
    return [job() for job in jobs]


def compare(plan: Plan, bundle: Path, spread: Spread = _in_turn) -> Comparison:
    """`spread` is called twice, and may share the jobs out among processes. It gives their results in order."""
    pondcast, sweep = Pondcast(bundle), [Threshold(offset, band) for band in BANDS for offset in OFFSETS]
    plain = _plain_jobs(plan, [FLAT_OUT, AFTER_A_LOW_NIGHT, AFTER_A_CRITICAL_NIGHT, *TIMERS, *sweep])
    scores = _gathered(spread([*(partial(_guarded_job, plan, bundle, pond) for pond in plan.ponds), *plain]))
    totals = {policy: total(each) for policy, each in scores.items()}
    ours = totals[pondcast]

    safe_enough = AS_SAFE * max(ours.critical_hours, min(totals[timer].critical_hours for timer in TIMERS))
    timer = min((each for each in TIMERS if totals[each].critical_hours <= safe_enough), key=lambda t: totals[t].kwh)

    def matched(band: float) -> Threshold:
        energies = [totals[Threshold(offset, band)].kwh for offset in OFFSETS]
        return Threshold(float(np.interp(ours.kwh, energies, OFFSETS)), band)

    rivals = [matched(band) for band in BANDS]
    unforecast = [partial(_guarded_job, plan, None, pond) for pond in plan.ponds]
    scores |= _gathered(spread([*_plain_jobs(plan, rivals), *unforecast]))
    threshold = min(rivals, key=lambda rival: total(scores[rival]).critical_hours)
    return Comparison(plan, scores, pondcast, timer, threshold)
