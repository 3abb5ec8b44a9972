"""Each paper's method beside its own baselines and ablations, for `methods.py`. All get the same inputs and spans."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial

import keras
import numpy as np
from keras import layers, ops
from sklearn.cross_decomposition import PLSRegression
from sklearn.kernel_ridge import KernelRidge

from gateway.forecast.series import Array
from trainer import elm
from trainer.clustering import find_centroids
from trainer.methods import k_bilstm, ldo_lstm, pc_relm, pso_mdbn, ssa_lstm
from trainer.methods.parts import boltzmann
from trainer.methods.parts.experts import Exercise, Panel
from trainer.methods.parts.material import Material
from trainer.methods.parts.networks import Network

Variants = Iterator[tuple[str, Panel | ldo_lstm.Estimator]]
KERNEL_ROWS = 3000


def network(material: Material, exercise: Exercise, stack: Callable[[], list[layers.Layer]]) -> Panel:
    """One network for every cluster."""
    keras.utils.set_random_seed(material.seed)
    trained = Network(keras.Sequential([keras.Input(exercise.shape), *stack(), layers.Dense(exercise.outputs)]))
    trained.train(exercise.train, exercise.validation, k_bilstm.EPOCHS, k_bilstm.RATE, material.seed)
    return Panel(exercise, [trained] * len(exercise.groups))


def back_propagation(material: Material, exercise: Exercise) -> Panel:
    return network(material, exercise, lambda: [layers.Flatten(), layers.Dense(64, "tanh")])


def whole_rows(exercise: Exercise, most: int | None = None) -> tuple[Array, Array]:
    rows = np.random.default_rng(0).permutation(np.flatnonzero(np.isfinite(exercise.train.targets).all(-1)))[:most]
    return exercise.train.inputs[rows], exercise.train.targets[rows]


def lssvm(exercise: Exercise) -> Panel:
    """A least-squares support vector machine is kernel ridge regression, but for its bias."""
    settings = [(alpha, gamma) for alpha in (0.3, 3) for gamma in (0.005, 0.02)]
    fits = (KernelRidge(a, kernel="rbf", gamma=g).fit(*whole_rows(exercise, KERNEL_ROWS)).predict for a, g in settings)
    return Panel(exercise, [min(fits, key=exercise.validation.error)])


def pls_elm(material: Material, exercise: Exercise) -> Panel:
    inputs, targets = whole_rows(exercise)
    kernel, bias = elm.random_layer(inputs.shape[1], max(pc_relm.NODES), np.random.default_rng(material.seed))

    def fit(components: int) -> Callable[[Array], Array]:
        regression = PLSRegression(components).fit(np.tanh(inputs @ kernel + bias), targets)
        return lambda rows: regression.predict(np.tanh(rows @ kernel + bias))

    return Panel(exercise, [min(map(fit, (15, 40)), key=exercise.validation.error)])


def k_bilstm_claims(material: Material) -> Variants:
    exercise = k_bilstm.prepare(material)
    common = k_bilstm.train_common(material, exercise)
    yield "k-bilstm", k_bilstm.specialise(material, exercise, common)
    yield "BP", back_propagation(material, exercise)
    convolution = partial(layers.Conv1D, 24, 3, activation="relu")
    yield "CNN-LSTM", network(material, exercise, lambda: [convolution(), layers.LSTM(24), layers.Dropout(0.2)])
    plain = k_bilstm.prepare(material, lambda samples, seed: find_centroids(samples, len(exercise.groups), seed))
    yield "plain k-means", k_bilstm.specialise(material, plain, common)
    for name, option in (("no residual blocks or BN", "residual"), ("no attention", "attention")):
        yield (
            name,
            k_bilstm.specialise(material, exercise, k_bilstm.train_common(material, exercise, **{option: False})),
        )
    yield "no clusters", Panel(exercise, [common] * len(exercise.groups))


def pc_relm_claims(material: Material) -> Variants:
    yield "pc-relm", pc_relm.solve(material, pc_relm.prepare(material))
    yield "k-means-RELM (no PCA)", pc_relm.solve(material, pc_relm.prepare(material, screen=False))
    plain = pc_relm.prepare(material, screen=False, cluster=False)
    yield "RELM (no PCA, no clusters)", pc_relm.solve(material, plain)
    yield "ELM", pc_relm.solve(material, plain, penalties=(1e-6,))
    yield "PLS-ELM", pls_elm(material, plain)
    yield "LSSVM", lssvm(plain)
    yield "BP", back_propagation(material, plain)


def ssa_lstm_claims(material: Material) -> Variants:
    exercise = ssa_lstm.prepare(material)
    attempt = cache(partial(ssa_lstm.attempt, exercise, material.seed))  # the searches share their first flock
    for name, strategy in (("ssa-lstm", "sparrows"), ("PSO-LSTM", "particles"), ("random search", "random")):
        best = replace(ssa_lstm.SEARCH, strategy=strategy).best(attempt, material.seed, None, material.say)
        yield name, Panel(exercise, [best.model])
    middle = [span.at(0) for span in ssa_lstm.SEARCH.ranges]
    yield "LSTM", Panel(exercise, [attempt(*middle)[1]])
    yield "GRU", Panel(exercise, [attempt(*middle, layers.GRU)[1]])


def pso_mdbn_claims(material: Material) -> Variants:
    exercise, noisy = pso_mdbn.prepare(material), pso_mdbn.prepare(material, denoise=False)
    yield "pso-mdbn", pso_mdbn.tune(material, exercise)
    stack = boltzmann.pretrain(exercise.train.inputs, pso_mdbn.LAYERS, material.seed)
    middle = [span.at(0) for span in pso_mdbn.SEARCH.ranges]
    yield "DBN (no swarm)", Panel(exercise, [pso_mdbn.attempt(exercise, stack, material.seed, *middle)[1]])
    yield "BP", back_propagation(material, exercise)
    yield "LSSVM", lssvm(exercise)
    yield "no denoising", pso_mdbn.tune(material, noisy)


def ldo_lstm_claims(material: Material) -> Variants:
    yield "ldo-lstm", ldo_lstm.train(material)
    # Scaled to weigh about as much as the paper's loss does beside the loss of the band.
    yield "LSTM (squared error)", ldo_lstm.train(material, lambda truth, guess: ops.mean((truth - guess) ** 2) / 20)


CLAIMS: dict[str, Callable[[Material], Variants]] = {
    "k-bilstm": k_bilstm_claims,
    "pc-relm": pc_relm_claims,
    "ssa-lstm": ssa_lstm_claims,
    "pso-mdbn": pso_mdbn_claims,
    "ldo-lstm": ldo_lstm_claims,
}
