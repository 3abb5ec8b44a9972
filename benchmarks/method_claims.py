"""Each paper's method beside its own baselines and ablations, for `methods.py`. All get the same inputs and spans."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial

import keras
import numpy as np
from keras import layers, ops
from sklearn.cross_decomposition import PLSRegression
from sklearn.kernel_ridge import KernelRidge

from gateway.forecast.inputs.series import Array
from trainer import elm
from trainer.clustering import find_centroids
from trainer.methods import k_bilstm, ldo_lstm, pc_relm, pso_mdbn, ssa_lstm
from trainer.methods.parts import boltzmann
from trainer.methods.parts.experts import ClusterExperts, Dataset
from trainer.methods.parts.networks import Network
from trainer.methods.parts.training_data import TrainingData

Variants = Iterator[tuple[str, ClusterExperts | ldo_lstm.Estimator]]
KERNEL_ROWS = 3000


def network(data: TrainingData, dataset: Dataset, stack: Callable[[], list[layers.Layer]]) -> ClusterExperts:
    """One network for every cluster."""
    keras.utils.set_random_seed(data.seed)
    trained = Network(keras.Sequential([keras.Input(dataset.shape), *stack(), layers.Dense(dataset.outputs)]))
    trained.train(dataset.train, dataset.validation, k_bilstm.EPOCHS, k_bilstm.RATE, data.seed)
    return ClusterExperts(dataset, [trained] * len(dataset.groups))


def back_propagation(data: TrainingData, dataset: Dataset) -> ClusterExperts:
    return network(data, dataset, lambda: [layers.Flatten(), layers.Dense(64, "tanh")])


def whole_rows(dataset: Dataset, most: int | None = None) -> tuple[Array, Array]:
    rows = np.random.default_rng(0).permutation(np.flatnonzero(np.isfinite(dataset.train.targets).all(-1)))[:most]
    return dataset.train.inputs[rows], dataset.train.targets[rows]


def lssvm(dataset: Dataset) -> ClusterExperts:
    """A least-squares support vector machine is kernel ridge regression, but for its bias."""
    settings = [(alpha, gamma) for alpha in (0.3, 3) for gamma in (0.005, 0.02)]
    fits = (KernelRidge(a, kernel="rbf", gamma=g).fit(*whole_rows(dataset, KERNEL_ROWS)).predict for a, g in settings)
    return ClusterExperts(dataset, [min(fits, key=dataset.validation.error)])


def pls_elm(data: TrainingData, dataset: Dataset) -> ClusterExperts:
    inputs, targets = whole_rows(dataset)
    kernel, bias = elm.random_layer(inputs.shape[1], max(pc_relm.NODES), np.random.default_rng(data.seed))

    def fit(components: int) -> Callable[[Array], Array]:
        regression = PLSRegression(components).fit(np.tanh(inputs @ kernel + bias), targets)
        return lambda rows: regression.predict(np.tanh(rows @ kernel + bias))

    return ClusterExperts(dataset, [min(map(fit, (15, 40)), key=dataset.validation.error)])


def k_bilstm_claims(data: TrainingData) -> Variants:
    dataset = k_bilstm.prepare(data)
    common = k_bilstm.train_common(data, dataset)
    yield "k-bilstm", k_bilstm.specialise(data, dataset, common)
    yield "BP", back_propagation(data, dataset)
    convolution = partial(layers.Conv1D, 24, 3, activation="relu")
    yield "CNN-LSTM", network(data, dataset, lambda: [convolution(), layers.LSTM(24), layers.Dropout(0.2)])
    plain = k_bilstm.prepare(data, lambda samples, seed: find_centroids(samples, len(dataset.groups), seed))
    yield "plain k-means", k_bilstm.specialise(data, plain, common)
    for name, option in (("no residual blocks or BN", "residual"), ("no attention", "attention")):
        yield (
            name,
            k_bilstm.specialise(data, dataset, k_bilstm.train_common(data, dataset, **{option: False})),
        )
    yield "no clusters", ClusterExperts(dataset, [common] * len(dataset.groups))


def pc_relm_claims(data: TrainingData) -> Variants:
    yield "pc-relm", pc_relm.solve(data, pc_relm.prepare(data))
    yield "k-means-RELM (no PCA)", pc_relm.solve(data, pc_relm.prepare(data, screen=False))
    plain = pc_relm.prepare(data, screen=False, cluster=False)
    yield "RELM (no PCA, no clusters)", pc_relm.solve(data, plain)
    yield "ELM", pc_relm.solve(data, plain, penalties=(1e-6,))
    yield "PLS-ELM", pls_elm(data, plain)
    yield "LSSVM", lssvm(plain)
    yield "BP", back_propagation(data, plain)


def ssa_lstm_claims(data: TrainingData) -> Variants:
    dataset = ssa_lstm.prepare(data)
    attempt = cache(partial(ssa_lstm.attempt, dataset, data.seed))  # the searches share their first flock
    for name, strategy in (("ssa-lstm", "sparrows"), ("PSO-LSTM", "particles"), ("random search", "random")):
        best = replace(ssa_lstm.SEARCH, strategy=strategy).best(attempt, data.seed, None, data.say)
        yield name, ClusterExperts(dataset, [best.model])
    middle = [span.at(0) for span in ssa_lstm.SEARCH.ranges]
    yield "LSTM", ClusterExperts(dataset, [attempt(*middle)[1]])
    yield "GRU", ClusterExperts(dataset, [attempt(*middle, layers.GRU)[1]])


def pso_mdbn_claims(data: TrainingData) -> Variants:
    dataset, noisy = pso_mdbn.prepare(data), pso_mdbn.prepare(data, denoise=False)
    yield "pso-mdbn", pso_mdbn.tune(data, dataset)
    stack = boltzmann.pretrain(dataset.train.inputs, pso_mdbn.LAYERS, data.seed)
    middle = [span.at(0) for span in pso_mdbn.SEARCH.ranges]
    yield "DBN (no swarm)", ClusterExperts(dataset, [pso_mdbn.attempt(dataset, stack, data.seed, *middle)[1]])
    yield "BP", back_propagation(data, dataset)
    yield "LSSVM", lssvm(dataset)
    yield "no denoising", pso_mdbn.tune(data, noisy)


def ldo_lstm_claims(data: TrainingData) -> Variants:
    yield "ldo-lstm", ldo_lstm.train(data)
    # Scaled to weigh about as much as the paper's loss does beside the loss of the band.
    yield "LSTM (squared error)", ldo_lstm.train(data, lambda truth, guess: ops.mean((truth - guess) ** 2) / 20)


CLAIMS: dict[str, Callable[[TrainingData], Variants]] = {
    "k-bilstm": k_bilstm_claims,
    "pc-relm": pc_relm_claims,
    "ssa-lstm": ssa_lstm_claims,
    "pso-mdbn": pso_mdbn_claims,
    "ldo-lstm": ldo_lstm_claims,
}
