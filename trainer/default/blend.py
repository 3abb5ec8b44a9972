"""The default method: tune the starter to the farm, and keep the result only where it is clearly better."""

from typing import NamedTuple

import numpy as np

from gateway.forecast.bundle.reader import STARTER, member_names, read_members
from gateway.forecast.inputs import series
from gateway.forecast.inputs.outputs import DAWN_LOW, FIRST, LATER, LOW, low_matters
from gateway.forecast.inputs.series import Array
from gateway.forecast.scoring import is_clearly_positive, pinball
from trainer import clustering
from trainer.cases import Cases
from trainer.default import network
from trainer.default.examples import INPUTS, Examples, examples_of, joined, with_probes_dropped
from trainer.default.experts import fit_experts
from trainer.default.export import OUTPUTS, Parts, Weights, export, parts_of
from trainer.task import Fitted, Task
from trainer.training import run_fitted

CLUSTERS = 4
BATCH = 256
PASSES = 4
RATE = 3e-4
TUNED_SHARE = 0.5  # a farm's few weeks are soon learnt by heart, so even a better model is averaged with the starter
EARLIER_SHARE = 0.25  # of the training span: as long as the validation span
CONFIDENCE = 90  # %: more gives up real gains, and less lets tuning do harm
DIGEST_UNITS = 23
TRUSTED_DAYS = 14  # one week of validation is one spell of weather, and a poor guide to the next
GROUPS: dict[str, slice] = {
    "hours 1 to 12": FIRST,
    "the lowest of them": slice(LOW, LOW + 1),
    "hours 13 to 24": LATER,
    "the low by morning": slice(DAWN_LOW, DAWN_LOW + 1),
}


def fit(task: Task) -> Fitted:
    manifest, members = read_members(STARTER)
    card, starter = manifest.models["do"], parts_of(members[member_names("do")[0]])
    inputs, rng = task.validation.inputs(INPUTS), np.random.default_rng(task.seed)
    train = examples_of(with_probes_dropped(task.train, rng))
    tuner = Tuner(train, task.seed)
    sizes = np.bincount(tuner.clusters(train), minlength=len(tuner.centroids))
    task.say(f"{len(sizes)} clusters, of {', '.join(f'{size:,}' for size in sizes)} windows.")

    task.say("Tuning the starter to this log.")
    untuned, trials = export(starter, inputs), []
    # The validation span is one spell of weather, so tuning is also tried on the span before it.
    earlier, before = task.train.parted(EARLIER_SHARE)
    for examples, later in ((train.select(np.isin(task.train.time, earlier.time)), before), (train, task.validation)):
        if len(examples):
            tuned = tuner.tune(examples, starter)
            trial = export(starter, inputs, (tuned, np.full(OUTPUTS, TUNED_SHARE)))
            trials.append(gains(later, *(run_fitted(Fitted(graph), later) for graph in (trial, untuned))))
    wins = clear_wins(Gains(*map(np.concatenate, zip(*trials, strict=True))))
    for name, outputs in GROUPS.items():
        count, total = wins[outputs].sum(), len(wins[outputs])
        how_many = "" if count == total else f" in {count} of them"
        task.say(
            f"  For {name}, " + (f"tuning is clearly better{how_many}." if count else "the starter's answer stays.")
        )
    offsets = np.where(wins[:, None], np.nan, card.offsets)
    if not wins.any():
        task.say(
            "Nothing was clearly better, so this bundle forecasts as the starter does. More weeks of readings may help."
        )
        return Fitted(untuned, offsets=offsets, credit=card.credit)

    task.say("Tuning it again, on both spans.")
    final = tuner.tune(joined([train, examples_of(task.validation)]), starter)
    chosen, shipped = (export(starter, inputs, (parts, TUNED_SHARE * wins)) for parts in (tuned, final))
    return Fitted(chosen, shipped, trusted_days=TRUSTED_DAYS, offsets=offsets, credit=card.credit)


class Gains(NamedTuple):
    """By how much the tuned model has beaten the starter, as (case, output)."""

    time: Array
    band: Array
    median: Array


def gains(cases: Cases, tuned: Array, starter: Array) -> Gains:
    truth = (cases.truth - cases.lift).clip(min=0)
    for half, low in enumerate((LOW, DAWN_LOW)):
        truth[~low_matters(cases.hour, half), low] = np.nan
    tuned, starter = ((np.sort(bands) - cases.lift[..., None]).clip(min=0) for bands in (tuned, starter))
    median = np.abs(truth - starter[..., 1]) - np.abs(truth - tuned[..., 1])
    return Gains(cases.time, pinball(truth, starter) - pinball(truth, tuned), median)


def clear_wins(found: Gains) -> Array:
    """For each output: the tuned model is better in it, by median and by band, and clearly better in its group."""
    wins = (series.mean(found.band, axis=0) > 0) & (series.mean(found.median, axis=0) > 0)
    for outputs in GROUPS.values():
        wins[outputs] &= is_clearly_positive(series.mean(found.band[:, outputs]), found.time, CONFIDENCE)
    return np.asarray(wins)


class Tuner:
    def __init__(self, sample: Examples, seed: int) -> None:
        self._seed = seed
        self.centroids = clustering.find_centroids(sample.features, CLUSTERS, seed)
        self.learning = network.Learning(network.build(sample, len(self.centroids), seed))

    def clusters(self, examples: Examples) -> Array:
        return clustering.nearest(examples.features, self.centroids)

    def membership(self, examples: Examples) -> Array:
        return np.eye(len(self.centroids), dtype=np.float32)[self.clusters(examples)]

    def tune(self, examples: Examples, starter: Parts) -> Parts:
        network.set_weights(self.learning.model, starter.network)
        self.learning.train(examples, self.membership(examples), 1 + PASSES * len(examples) // BATCH, BATCH, RATE)
        return self.parts(examples, starter)

    def parts(self, examples: Examples, starter: Parts | None = None) -> Parts:
        """The network as it stands, rounded as a bundle stores it, and ELMs fitted to `examples`."""
        weights: Weights = {
            layer: [array.astype(np.float16) for array in arrays]
            for layer, arrays in network.weights_of(self.learning.model).items()
        }
        network.set_weights(self.learning.model, weights)
        digest = starter.digest if starter else _digest(self.learning.predict(examples, self.membership(examples))[1])
        start = starter.experts if starter else None
        experts = fit_experts(examples, self.clusters(examples), len(self.centroids), self._seed, start)
        return Parts(weights, self.centroids, experts, digest)


def _digest(trunk: Array) -> tuple[Array, Array]:
    """The trunk's principal components, scaled to suit tanh."""
    variances, directions = np.linalg.eigh(np.cov(trunk.T))
    kernel = directions[:, -DIGEST_UNITS:] * 0.5 / np.sqrt(variances[-DIGEST_UNITS:] + 1e-6)
    return kernel, -trunk.mean(0) @ kernel
