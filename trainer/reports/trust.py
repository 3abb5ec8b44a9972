"""Whether to trust the forecast on this farm, in one sentence."""

import numpy as np

from gateway.forecast.clock import DAY
from gateway.forecast.inputs.outputs import DAWN_LOW, FIRST, LOW
from gateway.forecast.scoring import LEAST_DAYS
from trainer.reports.accuracy import Outcomes
from trainer.reports.falls import WarningScore

LEAST_FALLS = 5
MOST_UNDER_BAND = 0.15
LEAST_WARNED = 0.75
PONDS_NAMED = 5


def night_low(outcomes: Outcomes) -> int:
    return DAWN_LOW if outcomes.sees_day else LOW


def low_name(outcomes: Outcomes | None) -> str:
    """The words for the low that `night_low` picks."""
    return "the low by morning" if outcomes and outcomes.sees_day else "the night's low"


def losses(outcomes: Outcomes) -> list[str]:
    """Where a rule that needs no model does better."""
    found = []
    if outcomes.error(FIRST) > min(outcomes.error(FIRST, "yesterday"), outcomes.error(FIRST, "no change")):
        found.append("by the hour")
    if outcomes.error(night_low(outcomes)) > outcomes.error(night_low(outcomes), "yesterday"):
        found.append(f"for {low_name(outcomes)}")
    return found


def verdict(outcomes: Outcomes | None, warnings: WarningScore, flattered: bool) -> str:
    if flattered:
        return "This page cannot say whether to trust the forecast: the bundle was trained on part of this span."
    if not outcomes or np.isnan(outcomes.error(night_low(outcomes))) or len(set(outcomes.time // DAY)) < LEAST_DAYS:
        return "This span has too few days of readings to say whether to trust the forecast here."
    if lost := losses(outcomes):
        return f"Do not rely on the forecast here: a rule of thumb does better {' and '.join(lost)}."
    hourly, low = (
        1 - outcomes.error(at) / max(outcomes.error(at, "yesterday"), 1e-9) for at in (FIRST, night_low(outcomes))
    )
    gain = (
        f"its error is {100 * hourly:.0f} % lower than that of repeating yesterday by the hour "
        f"and {100 * low:.0f} % lower for {low_name(outcomes)}"
    )
    if doubts := _doubts(outcomes, warnings):
        return f"Trust the forecast here only in part: {gain}, but {', and '.join(doubts)}."
    return f"You can trust the forecast here: {gain}."


def _doubts(outcomes: Outcomes, warnings: WarningScore) -> list[str]:
    doubts = []
    if len(falls := warnings.leads) >= LEAST_FALLS and warnings.caught < LEAST_WARNED * len(falls):
        doubts.append(f"it named the time of only {warnings.caught} of {len(falls)} falls an hour ahead")
    for what, outputs in (("DO", FIRST), (low_name(outcomes), night_low(outcomes))):
        if (under := outcomes.share_outside(outputs, "below")) > MOST_UNDER_BAND:
            doubts.append(f"{what} was under its band {100 * under:.0f} % of the time instead of 10 %")
    if ponds := [pond for pond in dict.fromkeys(outcomes.pond) if losses(outcomes.of(pond))]:
        where = ", ".join(ponds) if len(ponds) <= PONDS_NAMED else f"{len(ponds)} ponds"
        doubts.append(f"a rule of thumb does better in {where}")
    return doubts
