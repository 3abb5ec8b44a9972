"""The default method: cluster the windows, tune the pretrained network, fit the ELMs, and blend the two."""

from dataclasses import replace

import numpy as np

from gateway.forecast.bundle.reader import STARTER, member_names, read_members
from gateway.forecast.inputs.series import Array
from trainer import clustering
from trainer.default import network
from trainer.default.examples import Examples, examples_of, joined, with_probes_dropped
from trainer.default.experts import fit_experts
from trainer.default.export import Parts, Weights, export, shared_weights
from trainer.task import Fitted, Task

CLUSTERS = 4
BATCH = 256
PASSES = 4
RATE = 3e-4
# A farm's few weeks are soon learnt by heart, so only a share of what tuning changed in the weights is kept.
TUNING_SHARES = (0.3, 0.45, 0.6)
ELM_SHARES = np.array([0.15, 0.25, 0.35])
DIGEST_UNITS = 23
TRUSTED_DAYS = 14  # one week of validation is one spell of weather, and a poor guide to the next


def fit(task: Task) -> Fitted:
    manifest, members = read_members(STARTER)
    pretrained = shared_weights(members[member_names("do")[0]])
    rng = np.random.default_rng(task.seed)
    train, validation = examples_of(with_probes_dropped(task.train, rng)), examples_of(task.validation)
    tuner = Tuner(train, pretrained, task.seed)
    sizes = np.bincount(tuner.clusters(train), minlength=len(tuner.centroids))
    task.say(f"{len(sizes)} clusters, of {', '.join(f'{size:,}' for size in sizes)} windows.")

    task.say("Tuning the pretrained network.")
    tuned, trials = tuner.tune(train), []
    for kept in TUNING_SHARES:
        parts = tuner.parts(train, _between(pretrained, tuned, kept))
        error, share = tuner.best_share(parts, validation)
        task.say(f"  {kept:.0%} of the tuning and {share:.0%} ELM: an error of {error:.3f} daily swings.")
        trials.append((error, kept, replace(parts, elm_share=share)))
    _, kept, best = min(trials, key=lambda trial: trial[0])

    task.say("Training the best of them again, on both spans.")
    both = joined([train, validation])
    final = replace(tuner.parts(both, _between(pretrained, tuner.tune(both), kept)), elm_share=best.elm_share)
    shape = train.sequence.shape[1:]
    credit = manifest.models["do"].credit
    return Fitted(export(best, shape), export(final, shape), trusted_days=TRUSTED_DAYS, credit=credit)


class Tuner:
    def __init__(self, sample: Examples, pretrained: Weights, seed: int) -> None:
        self._pretrained, self._seed = pretrained, seed
        self.centroids = clustering.find_centroids(sample.features, CLUSTERS, seed)
        self.learning = network.Learning(network.build(sample, len(self.centroids), seed))

    def clusters(self, examples: Examples) -> Array:
        return clustering.nearest(examples.features, self.centroids)

    def membership(self, examples: Examples) -> Array:
        return np.eye(len(self.centroids), dtype=np.float32)[self.clusters(examples)]

    def tune(self, examples: Examples) -> Weights:
        network.set_weights(self.learning.model, self._pretrained)
        self.learning.train(examples, self.membership(examples), 1 + PASSES * len(examples) // BATCH, BATCH, RATE)
        return network.weights_of(self.learning.model)

    def parts(self, examples: Examples, weights: Weights) -> Parts:
        """The network with `weights`, rounded as a bundle stores them, and ELMs fitted to `examples`."""
        weights = {layer: [array.astype(np.float16) for array in arrays] for layer, arrays in weights.items()}
        network.set_weights(self.learning.model, weights)
        _, trunk = self.learning.predict(examples, self.membership(examples))
        experts = fit_experts(examples, self.clusters(examples), len(self.centroids), self._seed)
        return Parts(weights, self.centroids, experts, float(ELM_SHARES[0]), _digest(trunk))

    def best_share(self, parts: Parts, validation: Examples) -> tuple[float, float]:
        """The least validation error among blends of `parts`, which must be the latest, and the ELM's share in it."""
        median = self.learning.predict(validation, self.membership(validation))[0][..., 1]
        gap = parts.experts.predict(validation.features, self.clusters(validation)) - median
        misses = (np.abs(median + share * gap - validation.target) for share in ELM_SHARES)
        errors = [float(np.nanmean(miss * validation.weight[:, None])) for miss in misses]
        return min(zip(errors, ELM_SHARES.tolist(), strict=True))


def _between(pretrained: Weights, tuned: Weights, share: float) -> Weights:
    """The heads are not pretrained: they start from zero."""
    return {
        layer: [start + share * (end - start) for start, end in zip(pretrained.get(layer, [0]), arrays, strict=True)]
        for layer, arrays in tuned.items()
    }


def _digest(trunk: Array) -> tuple[Array, Array]:
    """The trunk's principal components, scaled to suit tanh."""
    variances, directions = np.linalg.eigh(np.cov(trunk.T))
    kernel = directions[:, -DIGEST_UNITS:] * 0.5 / np.sqrt(variances[-DIGEST_UNITS:] + 1e-6)
    return kernel, -trunk.mean(0) @ kernel
