"""Whether a new bundle is worse than the running one, on this gateway's own last days."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from gateway.config.schema import Config
from gateway.forecast.bundle import Bundle
from gateway.forecast.inputs import series
from gateway.forecast.inputs.series import Array
from gateway.forecast.inputs.slots import HISTORY_SECONDS
from gateway.forecast.scoring import MEASURES, Scored, is_clearly_positive, score_last_days
from gateway.store.history import History

JUDGED_SECONDS = 7 * 86400
STEP_SECONDS = 300
MOST_PONDS = 20
FEWEST_FORECASTS = 24
# A loss of the first share is refused if it shows day after day, and one of the second in any case.
STEADY_LOSS, LARGE_LOSS = 0.02, 0.1
NEGLIGIBLE_MG_L = 0.01


class Finding(NamedTuple):
    worse: bool
    reason: str


def judge(config: Config, new: Bundle, running: Bundle, now: float) -> Finding:
    if "do" not in new.models:
        return Finding("do" in running.models, "it does not forecast DO")
    if "do" not in running.models:
        return Finding(False, "the one before did not forecast DO")
    models, start = [new.models["do"], running.models["do"]], now - JUDGED_SECONDS
    scored: list[Scored] = []
    ponds = config.ponds[:: -(-len(config.ponds) // MOST_PONDS)]
    with History(Path(config.farm.state_dir)) as history:
        for pond in ponds:
            samples = history.means(pond.name, start - HISTORY_SECONDS, now, STEP_SECONDS)
            scored += filter(None, [score_last_days(models, samples, config.site(pond), start)])
    worse, reason = False, "too little history to compare it with the one before"
    if sum(np.isfinite(each.losses[0]["mae"]).sum() for each in scored) >= FEWEST_FORECASTS:
        ours, theirs = (
            {name: np.concatenate([each.losses[side][name] for each in scored]) for name in scored[0].losses[side]}
            for side in (0, 1)
        )
        worse, reason = weigh(ours, theirs, np.concatenate([each.time for each in scored]), running.name)
        if not worse and any(models[0].card.trained_on.holds(pond.name, start) for pond in ponds):
            reason += "; it was trained on these days, which flatters it"
    if models[0].outputs < models[1].outputs:
        reason += "; it sees only 12 hours ahead, so it cannot answer for the whole night before 22:00"
    return Finding(worse, reason)


def weigh(new: dict[str, Array], running: dict[str, Array], time: Array, running_name: str) -> Finding:
    """The reason gives the error, and every other measure in which the new bundle is worse at all."""
    refused, said = False, []
    for name in (name for name in MEASURES if name in new and name in running):
        ours, theirs = float(series.mean(new[name])), float(series.mean(running[name]))
        loss = (ours - theirs) / max(theirs, NEGLIGIBLE_MG_L)
        if ours - theirs > NEGLIGIBLE_MG_L and loss > STEADY_LOSS:
            refused |= loss > LARGE_LOSS or is_clearly_positive(new[name] - running[name], time)
        if (shows := loss >= 0.01) or name == "mae":
            by = f" ({100 * loss:.0f} % worse)" if shows else ""
            said.append(f"its {MEASURES[name]} is {ours:.2f} mg/L against {theirs:.2f}{by}")
    count = np.isfinite(new["mae"]).sum()
    return Finding(refused, f"{', '.join(said)}, beside {running_name} over {count} forecasts")
