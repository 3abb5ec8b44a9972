"""Whether a new bundle is clearly worse than the running one, on this gateway's own last days."""

import heapq
from pathlib import Path
from typing import NamedTuple

from gateway.config.schema import Config
from gateway.forecast.backtest import Errors, compare
from gateway.forecast.bundle import Bundle
from gateway.forecast.inputs.slots import HISTORY_SECONDS
from gateway.store.history import History

JUDGED_SECONDS = 7 * 86400
STEP_SECONDS = 300
MOST_PONDS = 20
FEWEST_FORECASTS = 24
# Clearly worse is by this share, and by more than a probe can tell.
WORSE_BY = 0.2
NEGLIGIBLE_MG_L = 0.05


class Finding(NamedTuple):
    worse: bool
    reason: str


def judge(config: Config, new: Bundle, running: Bundle, now: float) -> Finding:
    if "do" not in new.models:
        return Finding("do" in running.models, "it does not forecast DO")
    ponds = config.ponds[:: -(-len(config.ponds) // MOST_PONDS)]
    start = now - JUDGED_SECONDS
    with History(Path(config.farm.state_dir)) as history:
        logs = [history.means(pond.name, start - HISTORY_SECONDS, now, STEP_SECONDS) for pond in ponds]
    samples = heapq.merge(*logs, key=lambda each: each.time)
    ours, theirs = compare([new, running], samples, {pond.name: config.site(pond) for pond in ponds}, start)
    if ours is None or theirs is None or ours.forecasts < FEWEST_FORECASTS:
        return Finding(False, "too little history to compare it with the one before")
    return weigh(ours, theirs, running.name)


def weigh(new: Errors, running: Errors, running_name: str) -> Finding:
    def against(what: str, ours: float, theirs: float) -> Finding:
        return Finding(
            ours - theirs > max(WORSE_BY * theirs, NEGLIGIBLE_MG_L),
            f"its {what} is {ours:.2f} mg/L against {theirs:.2f} for {running_name}, over {new.forecasts} forecasts",
        )

    # Aerators start on the lower band, so a good median does not excuse bad bands.
    error, bands = against("error", new.mae, running.mae), against("pinball loss", new.pinball, running.pinball)
    return bands if bands.worse and not error.worse else error
