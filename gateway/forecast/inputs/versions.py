"""The inputs that a graph may ask for by name.

Bundles depend on an input's exact numbers, so a released input never changes. A change is a new version beside the
old, named like `features.2`; a name without a number is version 1.
"""

from collections.abc import Callable, Iterable

import numpy as np

from gateway.core.quantities import VARIABLES
from gateway.forecast.inputs import series
from gateway.forecast.inputs.features import features_and_sequence
from gateway.forecast.inputs.habits import habits_and_hours
from gateway.forecast.inputs.series import Array
from gateway.forecast.inputs.slots import COLUMN, FIRST_COLUMNS, SLOTS_PER_DAY
from gateway.forecast.inputs.windows import Windows
from gateway.forecast.published.preparation import paper_inputs
from gateway.forecast.published.soft_sensor_inputs import soft_sensor_inputs

Builder = Callable[[Windows], dict[str, Array]]  # inputs that share work are built together


def _two_days(name: str) -> Builder:
    return lambda windows: {name: series.filled(windows.column(name)[:, -2 * SLOTS_PER_DAY :])}


INPUTS: dict[str, Builder] = {
    **{name: _two_days(name) for name in VARIABLES},
    **dict.fromkeys(("features", "sequence"), features_and_sequence),
    **dict.fromkeys(("habits", "hours"), habits_and_hours),
    "now": lambda windows: {"now": windows.now[:, None]},
    "scale": lambda windows: {"scale": windows.scale[:, None]},
    "hour": lambda windows: {"hour": windows.hour[:, None]},
    "history": lambda windows: {"history": windows.values[..., [COLUMN[name] for name in FIRST_COLUMNS[:-1]]]},
    **dict.fromkeys(("steps", "factors", "base", "unit", "group"), paper_inputs),
    **dict.fromkeys(("clues", "anchor", "remembers"), soft_sensor_inputs),
}


def build_inputs(windows: Windows, names: Iterable[str]) -> dict[str, Array]:
    built: dict[str, Array] = {}
    wanted = {}
    for name in names:
        if name not in built:
            built |= INPUTS[name](windows)
        wanted[name] = np.ascontiguousarray(built[name], np.float32)
    return wanted
