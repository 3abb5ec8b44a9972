"""The steps that every method shares: split, fit, calibrate, score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gateway.core.errors import PondcastError
from gateway.core.forecast import HORIZON_HOURS
from gateway.forecast import series
from gateway.forecast.backtest import pinball
from gateway.forecast.manifest import ModelCard, Span
from gateway.forecast.model import Model, Session
from gateway.forecast.series import Array
from gateway.forecast.windows import QUANTILES, Role, is_evening
from trainer import registry
from trainer.cases import CHUNK, Cases, all_cases, split
from trainer.records import Record
from trainer.task import Fitted, Method, Task

LEAST_EVENINGS = 30


@dataclass(frozen=True)
class Trained:
    role: Role
    card: ModelCard
    graph: bytes
    examples: Cases

    def model(self) -> Model:
        return Model(self.role, self.card, self.graph)

    def predict(self, cases: Cases) -> Array:
        """Calibrated quantiles, comparable with `cases.truth`."""
        model, batches = self.model(), replace(cases, settings=self.card.settings).batches()
        return np.concatenate([model.predict(windows).quantiles + windows.lift[..., None] for windows, _ in batches])


def train_model(
    records: Sequence[Record],
    method: str,
    role: Role = "do",
    seed: int = 0,
    budget: float | None = None,
    say: Callable[[str], None] = lambda text: None,
    fit: Method | None = None,
) -> Trained:
    """`fit` stands in for the registry's method of that name."""
    train, validation = split(all_cases(records, role), seed)
    say(f"{len(train):,} windows to train on, and {len(validation):,} later ones to validate on.")
    fitted = (fit or registry.load(method))(Task(train, validation, role, seed, budget, say))
    ponds = tuple(record.pond for record in records)
    return finish(fitted, method, validation, Span(ponds, float(train.time.min()), float(validation.time.max())))


def finish(fitted: Fitted, method: str, validation: Cases, span: Span) -> Trained:
    if fitted.settings:
        validation = replace(validation, settings=fitted.settings)
    bands, scale = run_fitted(fitted, validation), validation.input("scale")[..., None]
    answered = np.asarray(np.isfinite(bands).all((1, 2)))
    if not answered.any():
        raise PondcastError(f"The method {method} gave no usable forecast on this log: try another --method.")
    days = len(np.unique(validation.time // 86_400))
    offsets = _calibration(validation, bands, scale) * days / (days + fitted.trusted_days)
    graph = (fitted.final or fitted.graph).SerializeToString()
    figures = _figures(validation, np.sort(bands + scale * offsets))
    rows = tuple((low, middle, high) for low, middle, high in offsets.round(5).tolist())
    card = ModelCard(method, Session(graph).inputs, rows, span, figures, fitted.settings, fitted.credit)
    return Trained(validation.role, card, graph, validation.select(answered).at_most(3))


def run_fitted(fitted: Fitted, cases: Cases) -> Array:
    """The graph's own quantiles, before calibration."""
    session = Session(fitted.graph.SerializeToString())
    inputs = cases.inputs(session.inputs)
    batches = ({name: rows[at : at + CHUNK] for name, rows in inputs.items()} for at in range(0, len(cases), CHUNK))
    return np.concatenate([session.run(batch).quantiles for batch in batches])


def _calibration(cases: Cases, bands: Array, scale: Array) -> Array:
    """Offsets that leave a tenth of the validation span outside each edge of the band. The median stays."""
    misses = (cases.truth[..., None] - bands) / scale * np.ones(len(QUANTILES))
    evening = is_evening(cases.hour)
    if cases.role == "do" and np.isfinite(misses[evening, -1, 0]).sum() >= LEAST_EVENINGS:
        misses[~evening, -1] = np.nan  # the lowest DO matters as seen from the evening
    offsets = np.zeros(misses.shape[1:])
    for output, edge in np.ndindex(len(offsets), 2):
        if (known := misses[np.isfinite(misses[:, output, 2 * edge]), output, 2 * edge]).size:
            offsets[output, 2 * edge] = np.quantile(known, QUANTILES[2 * edge])
    return offsets


def _figures(cases: Cases, bands: Array) -> dict[str, float]:
    truth, bands = (cases.truth - cases.lift).clip(min=0), (bands - cases.lift[..., None]).clip(min=0)
    path = truth[:, :HORIZON_HOURS]

    def error(forecast: Array, actual: Array = path) -> float:
        return float(series.mean(np.abs(forecast - actual).ravel()))

    figures = {"mae": error(bands[:, :HORIZON_HOURS, 1]), "pinball": pinball(path, bands[:, :HORIZON_HOURS])}
    if cases.role != "estimate":
        figures |= {"persistence_mae": error(cases.input("now")), "yesterday_mae": error(cases.yesterday.clip(min=0))}
    if cases.role == "do":
        figures["night_low_mae"] = error(bands[:, -1, 1], np.where(is_evening(cases.hour), truth[:, -1], np.nan))
    return {name: round(value, 4) for name, value in figures.items() if np.isfinite(value)}
