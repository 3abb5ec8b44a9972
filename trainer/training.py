"""The steps that every method shares: split, fit, calibrate, score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import onnx

from gateway.core.errors import PondcastError
from gateway.forecast.bundle.manifest import ModelCard, TrainingSpan
from gateway.forecast.bundle.model import Model, OnnxGraph
from gateway.forecast.bundle.reader import STARTER, member_names, read_members
from gateway.forecast.inputs.outputs import HALF, LOW, QUANTILES, low_matters
from gateway.forecast.inputs.series import Array, known_or
from gateway.forecast.inputs.slots import COLUMNS
from gateway.forecast.inputs.windows import Role
from gateway.forecast.scoring import MEASURES, losses
from trainer import registry
from trainer.cases import CHUNK, Cases, all_cases, split
from trainer.methods.parts.metrics import mean
from trainer.pond_logs import PondLog
from trainer.task import Fitted, Method, Task

LEAST_LOWS = 30
NO_SPAN = TrainingSpan((), 0, 0)


@dataclass(frozen=True)
class Trained:
    role: Role
    card: ModelCard
    graph: bytes
    examples: Cases

    def model(self) -> Model:
        return Model(self.role, self.card, self.graph)


def train_model(
    logs: Sequence[PondLog],
    method: str,
    role: Role = "do",
    seed: int = 0,
    budget: float | None = None,
    say: Callable[[str], None] = lambda text: None,
    fit: Method | None = None,
) -> Trained:
    """`fit` stands in for the registry's method of that name."""
    train, validation = split(all_cases(logs, role, registry.METHODS[method].whole_day), seed)
    say(f"{len(train):,} windows to train on, and {len(validation):,} later ones to validate on.")
    fitted = (fit or registry.load(method))(Task(train, validation, role, seed, budget, say))
    span = TrainingSpan(tuple(log.pond for log in logs), float(train.time.min()), float(validation.time.max()))
    trained = finish(fitted, method, validation, span)
    if role == "do":
        starter = _figures(validation, _starter_bands(validation)[:, : validation.truth.shape[1]])
        trained.card.validation.update({f"starter_{name}": starter[name] for name in MEASURES if name in starter})
    return trained


def finish(fitted: Fitted, method: str, validation: Cases, span: TrainingSpan) -> Trained:
    if fitted.settings:
        validation = replace(validation, settings=fitted.settings)
    bands, scale = run_fitted(fitted, validation), validation.input("scale")[..., None]
    answered = np.asarray(np.isfinite(bands).all((1, 2)))
    if not answered.any():
        raise PondcastError(f"The method {method} gave no usable forecast on this log: try another --method.")
    days = len(np.unique(validation.time // 86_400))
    offsets = _calibration(validation, bands, scale) * days / (days + fitted.trusted_days)
    partly_starter = fitted.offsets is not None
    if fitted.offsets is not None:
        offsets = known_or(fitted.offsets, offsets)
        span = NO_SPAN if np.isfinite(fitted.offsets).all() else span
    graph = (fitted.final or fitted.graph).SerializeToString()
    figures = _figures(validation, np.sort(bands + scale * offsets))
    rows = tuple((low, middle, high) for low, middle, high in offsets.round(5).tolist())
    card = ModelCard(
        method, OnnxGraph(graph).inputs, rows, span, figures, fitted.settings, fitted.credit, COLUMNS, partly_starter
    )
    return Trained(validation.role, card, graph, validation.select(answered).at_most(3))


def run_fitted(fitted: Fitted, cases: Cases) -> Array:
    """The graph's own quantiles, before calibration."""
    session = OnnxGraph(fitted.graph.SerializeToString())
    inputs = cases.inputs(session.inputs)
    batches = ({name: rows[at : at + CHUNK] for name, rows in inputs.items()} for at in range(0, len(cases), CHUNK))
    return np.concatenate([session.run(batch).quantiles for batch in batches])


def _starter_bands(cases: Cases) -> Array:
    manifest, members = read_members(STARTER)
    bands = run_fitted(Fitted(onnx.load_from_string(members[member_names("do")[0]])), cases)
    return np.sort(bands + cases.input("scale")[..., None] * np.array(manifest.models["do"].offsets))


def _calibration(cases: Cases, bands: Array, scale: Array) -> Array:
    """Offsets that leave a tenth of the validation span outside each edge of the band. The median stays."""
    misses = (cases.truth[..., None] - bands) / scale * np.ones(len(QUANTILES))
    for half in range(bands.shape[1] // HALF):
        matters, low = low_matters(cases.hour, half), half * HALF + LOW
        if np.isfinite(misses[matters, low, 0]).sum() >= LEAST_LOWS:
            misses[~matters, low] = np.nan
    offsets = np.zeros(misses.shape[1:])
    for output, edge in np.ndindex(len(offsets), 2):
        if (known := misses[np.isfinite(misses[:, output, 2 * edge]), output, 2 * edge]).size:
            offsets[output, 2 * edge] = np.quantile(known, QUANTILES[2 * edge])
    return offsets


def _figures(cases: Cases, bands: Array) -> dict[str, float]:
    truth = cases.truth - cases.lift
    found = losses(truth, bands - cases.lift[..., None], cases.hour)
    if cases.role != "estimate":
        for name, rule in (("persistence_mae", cases.input("now")), ("yesterday_mae", cases.yesterday)):
            found[name] = losses(truth, (rule + np.zeros_like(truth))[..., None].repeat(3, -1), cases.hour)["mae"]
    figures = {name: mean(loss) for name, loss in found.items()}
    return {name: round(value, 4) for name, value in figures.items() if np.isfinite(value)}
