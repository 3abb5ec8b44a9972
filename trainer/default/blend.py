"""The default method: cluster the windows, tune the pretrained network, fit the ELMs, and blend the two."""

from dataclasses import replace

import numpy as np

from gateway.forecast.bundle import STARTER, member_names, read_members
from gateway.forecast.series import Array
from trainer import clustering
from trainer.default import network
from trainer.default.examples import Examples, examples_of, joined, with_probes_dropped
from trainer.default.experts import fit_experts
from trainer.default.export import Parts, Weights, export, shared_weights
from trainer.task import Fitted, Task

CLUSTERS = 4
BATCH = 256
PASSES = 3
RATES = (3e-5, 1e-4, 3e-4)  # briefly and gently: a farm's few weeks are soon learnt by heart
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

    trials = []
    for number, rate in enumerate(RATES, 1):
        parts = tuner.tune(train, rate)
        error, share = tuner.best_share(parts, validation)
        task.say(f"Trial {number} of {len(RATES)}: learning rate {rate:g}, {share:.0%} ELM, error {error:.3f} swings.")
        trials.append((error, rate, replace(parts, elm_share=share)))
    _, rate, best = min(trials, key=lambda trial: trial[0])

    task.say("Training the best of them again, on both spans.")
    final = replace(tuner.tune(joined([train, validation]), rate), elm_share=best.elm_share)
    shape = train.sequence.shape[1:]
    credit = manifest.models["do"].credit
    return Fitted(export(best, shape), export(final, shape), trusted_days=TRUSTED_DAYS, credit=credit)


class Tuner:
    def __init__(self, sample: Examples, pretrained: Weights, seed: int) -> None:
        self._pretrained, self._seed = pretrained, seed
        self.centroids = clustering.find_centroids(sample.features, CLUSTERS, seed)
        self.coach = network.Coach(network.build(sample, len(self.centroids), seed))

    def clusters(self, examples: Examples) -> Array:
        return clustering.nearest(examples.features, self.centroids)

    def membership(self, examples: Examples) -> Array:
        return np.eye(len(self.centroids), dtype=np.float32)[self.clusters(examples)]

    def tune(self, examples: Examples, rate: float) -> Parts:
        network.set_weights(self.coach.model, self._pretrained)
        self.coach.train(examples, self.membership(examples), 1 + PASSES * len(examples) // BATCH, BATCH, rate)
        return self.parts(examples)

    def parts(self, examples: Examples) -> Parts:
        """The network as it stands, with ELMs fitted to `examples`."""
        weights = network.weights_of(self.coach.model)
        network.set_weights(self.coach.model, weights)
        _, trunk = self.coach.predict(examples, self.membership(examples))
        experts = fit_experts(examples, self.clusters(examples), len(self.centroids), self._seed)
        return Parts(weights, self.centroids, experts, float(ELM_SHARES[0]), _digest(trunk))

    def best_share(self, parts: Parts, validation: Examples) -> tuple[float, float]:
        """The least validation error among blends of `parts`, which must be the latest, and the ELM's share in it."""
        median = self.coach.predict(validation, self.membership(validation))[0][..., 1]
        gap = parts.experts.predict(validation.features, self.clusters(validation)) - median
        misses = (np.abs(median + share * gap - validation.target) for share in ELM_SHARES)
        errors = [float(np.nanmean(miss * validation.weight[:, None])) for miss in misses]
        return min(zip(errors, ELM_SHARES.tolist(), strict=True))


def _digest(trunk: Array) -> tuple[Array, Array]:
    """The trunk's principal components, scaled to suit tanh."""
    variances, directions = np.linalg.eigh(np.cov(trunk.T))
    kernel = directions[:, -DIGEST_UNITS:] * 0.5 / np.sqrt(variances[-DIGEST_UNITS:] + 1e-6)
    return kernel, -trunk.mean(0) @ kernel
