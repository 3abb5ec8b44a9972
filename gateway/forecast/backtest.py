"""Runs the gateway's forecaster over recorded samples, and scores bundles against one another."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gateway.core.actions import Sample
from gateway.core.forecast import HORIZON_HOURS, Forecast, Site
from gateway.forecast.bundle import Bundle
from gateway.forecast.forecaster import Forecaster
from gateway.forecast.inputs.series import Array
from gateway.forecast.inputs.slots import HISTORY_SECONDS, SLOT_SECONDS
from gateway.forecast.inputs.windows import QUANTILES, is_ready
from gateway.forecast.online.grading import HORIZON, slots_after
from gateway.forecast.pond import HOUR, PondHistory, hour_before, zone_of

LEARNING_SECONDS = 2 * HISTORY_SECONDS  # a backtest starts learning this long before its first forecast
PATIENCE_HOURS = 6  # a log's short gaps get forecasts too; a gateway aerates and alarms instead
LOW_DO = 3.0


class Errors(NamedTuple):
    """Errors in mg/L, over the forecasts for 1 to 12 hours."""

    mae: float
    pinball: float
    forecasts: int


def backtest(
    bundle: Bundle, samples: Iterable[Sample], sites: Mapping[str, Site], start: float, every: int = HOUR
) -> Iterator[Forecast]:
    """A forecast for each whole hour from `start`, made from the samples up to it. Samples come in time order."""
    forecaster = Forecaster(bundle, sites, patience_hours=PATIENCE_HOURS)
    for event in _with_origins(samples, sites, every):
        if isinstance(event, Sample):
            forecaster.observe(event)
        elif event[1] >= start - LEARNING_SECONDS and (forecast := forecaster.forecast(*event)) and event[1] >= start:
            yield forecast


def compare(
    bundles: Sequence[Bundle], samples: Iterable[Sample], sites: Mapping[str, Site], start: float
) -> list[Errors | None]:
    """Each bundle's score on the same origins, or None if it has no DO model or nothing can be judged.

    The truth has the aerators' share taken out: against the readings themselves, the bundle that expects aerators
    to save the night would win. Bundles are judged as they come, before any learning on the gateway.
    """
    ponds = {name: PondHistory(name, site) for name, site in sites.items()}
    models = [bundle.models.get("do") for bundle in bundles]
    truths = []
    bands: list[list[Array]] = [[] for _ in bundles]
    for event in _with_origins(samples, sites, HOUR):
        if isinstance(event, Sample):
            ponds[event.pond].slots.add(event.time, event.values)
            continue
        pond, origin = ponds[event[0]], event[1] // SLOT_SECONDS * SLOT_SECONDS - HORIZON
        if origin < start or not is_ready((windows := pond.windows(origin)).target)[0]:
            continue
        if np.isnan(truth := windows.truth(slots_after(pond, origin))[0, :HORIZON_HOURS]).all():
            continue
        truths.append(truth)
        for model, found in zip(models, bands, strict=True):
            if model:
                # A bundle that has no answer must not win by skipping the hard cases.
                answer = model.predict(pond.windows(origin, model))
                found.append(np.nan_to_num(answer.quantiles[0, :HORIZON_HOURS], nan=99, posinf=99, neginf=99))
    return [_errors(np.array(truths), np.array(found)) if found else None for found in bands]


def _errors(truth: Array, bands: Array) -> Errors:
    truth, bands = truth.clip(min=0), bands.clip(min=0)
    return Errors(float(np.nanmean(np.abs(truth - bands[..., 1]))), pinball(truth, bands), len(truth))


def pinball(truth: Array, bands: Array) -> float:
    miss = truth[..., None] - bands
    return float(np.nanmean(np.maximum(QUANTILES * miss, (QUANTILES - 1) * miss)))


def _with_origins(
    samples: Iterable[Sample], sites: Mapping[str, Site], every: int
) -> Iterator[Sample | tuple[str, float]]:
    """The samples, and between them each (pond, origin) as soon as no more samples can come for it.

    Only a pond heard from lately has origins, so the work grows with the samples and not with their span.
    """
    heard: dict[str, float] = {}
    due, time = math.inf, -math.inf
    for sample in samples:
        pond, time = sample.pond, sample.time
        if pond not in sites:
            continue
        while due < time:
            yield from ((name, due) for name in heard)
            due += every
            heard = {name: last for name, last in heard.items() if last > due - PATIENCE_HOURS * HOUR}
            due = due if heard else math.inf
        if due == math.inf:
            hour = hour_before(time, zone_of(sites[pond]))
            due = hour + math.ceil((time - hour) / every) * every
        heard[pond] = time
        yield sample
    # The last sample may still serve the origin after it.
    if due - time < every:
        yield from ((name, due) for name in heard)
