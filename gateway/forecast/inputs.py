"""The inputs that a graph may ask for by name. The gateway and the trainer both build them here."""

from collections.abc import Callable, Iterable

import numpy as np

from gateway.core.quantities import VARIABLES
from gateway.forecast import series
from gateway.forecast.features import features_and_sequence
from gateway.forecast.history import SLOTS_PER_DAY
from gateway.forecast.papers.clues import clue_inputs
from gateway.forecast.papers.preparation import paper_inputs
from gateway.forecast.series import Array
from gateway.forecast.windows import Windows

Builder = Callable[[Windows], dict[str, Array]]  # inputs that share work are built together


def _two_days(name: str) -> Builder:
    return lambda windows: {name: series.filled(windows.column(name)[:, -2 * SLOTS_PER_DAY :])}


def _origin(windows: Windows) -> dict[str, Array]:
    return {"now": windows.now[:, None], "scale": windows.scale[:, None]}


INPUTS: dict[str, Builder] = {
    "features": features_and_sequence,
    "sequence": features_and_sequence,
    "now": _origin,
    "scale": _origin,
    "hour": lambda windows: {"hour": windows.hour[:, None]},
    "history": lambda windows: {"history": windows.values[..., : len(VARIABLES)]},
    **dict.fromkeys(("steps", "factors", "base", "unit", "group"), paper_inputs),
    **dict.fromkeys(("clues", "anchor", "remembers"), clue_inputs),
    **{name: _two_days(name) for name in VARIABLES},
}


def build_inputs(windows: Windows, names: Iterable[str]) -> dict[str, Array]:
    built: dict[str, Array] = {}
    wanted = {}
    for name in names:
        if name not in built:
            built |= INPUTS[name](windows)
        wanted[name] = np.ascontiguousarray(built[name], np.float32)
    return wanted
