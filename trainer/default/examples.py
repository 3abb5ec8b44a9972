"""Cases as the default method learns from them: in swings from the present value."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gateway.forecast.inputs.features import COMPANIONS
from gateway.forecast.inputs.series import Array
from gateway.forecast.inputs.slots import COLUMN
from trainer.cases import Cases

INPUTS = ("features", "habits", "sequence", "hours", "now", "scale")
LARGEST_TARGET = 8.0
DROPPED_SHARE = 0.15
FAULTY_SHARE = 0.03


@dataclass(frozen=True)
class Examples:
    """Inputs are kept in half precision, since the starter has a million of them."""

    features: Array  # with the habits after them
    sequence: Array
    hours: Array
    target: Array
    weight: Array  # errors are judged in mg/L, so a pond with larger swings counts for more

    def __len__(self) -> int:
        return len(self.target)

    def select(self, rows: Array | slice) -> "Examples":
        """In full precision."""
        return Examples(*(each[rows].astype(np.float32) for each in vars(self).values()))


def examples_of(cases: Cases) -> Examples:
    inputs = cases.inputs(INPUTS)
    target = ((cases.truth - inputs["now"]) / inputs["scale"]).clip(-LARGEST_TARGET, LARGEST_TARGET)
    read = (np.hstack([inputs["features"], inputs["habits"]]), inputs["sequence"], inputs["hours"])
    features, sequence, hours = (each.astype(np.float16) for each in read)
    weight = inputs["scale"][:, 0]
    return Examples(features, sequence, hours, target.astype(np.float32), weight / weight.mean())


def joined(parts: Sequence[Examples]) -> Examples:
    return Examples(*(np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0])))


def with_probes_dropped(cases: Cases, rng: np.random.Generator) -> Cases:
    """A model that has never seen a probe vanish, stick or jump cannot be trusted when one does."""

    def spoil(windows: Array) -> None:
        count, slots, _ = windows.shape
        everything = rng.random(count) < DROPPED_SHARE / 2
        for name in COMPANIONS:
            readings = windows[..., COLUMN[name]]
            readings[everything | (rng.random(count) < DROPPED_SHARE / 2)] = np.nan
            for case in np.flatnonzero(rng.random(count) < FAULTY_SHARE):
                since = slots - int(np.exp(rng.uniform(0, 5)))
                if rng.random() < 0.3:
                    readings[case, since:] = readings[case, since]
                else:
                    readings[case, since:] *= 1 + rng.normal(0, 0.15)

    return replace(cases, spoil=spoil)
