"""PSO-MDBN (Chen, Cheng, Yang, Liu and Li 2019): a deep belief network on denoised inputs, tuned by particle swarm."""

from functools import partial

import keras
import numpy as np
from keras import layers

from gateway.forecast.published.gaps import DAY
from gateway.forecast.published.preparation import Preparation
from trainer.methods.parts import boltzmann
from trainer.methods.parts.experts import ClusterExperts, Dataset
from trainer.methods.parts.networks import Network
from trainer.methods.parts.screening import by_components
from trainer.methods.parts.search import Range, Search
from trainer.methods.parts.training_data import TrainingData
from trainer.methods.parts.wavelet_choice import choose_denoiser
from trainer.task import Fitted, Task

LAYERS = (64, 32)
SEARCH = Search((Range("learning rate", 3e-4, 3e-2, 5, logarithmic=True), Range("epochs", 5, 40, 0)), "particles", 18)


def fit(task: Task) -> Fitted:
    data = TrainingData.of(task)
    return tune(data, prepare(data)).fitted()


def prepare(data: TrainingData, denoise: bool = True) -> Dataset:
    columns = data.spreads([data.target, *by_components(data.present(data.companions))])
    denoisers = {}
    for name in columns if denoise else ():
        windows = data.train.hours[name][:, -DAY - 1 :]
        if len(whole := windows[np.isfinite(windows).all(axis=1)]):
            denoisers[name] = choose_denoiser(whole[:, :-1], whole[:, -1])
            data.say(f"Denoising {name}: {denoisers[name].name}.")
    return Dataset(data, Preparation(data.target, columns, denoisers=denoisers), "factors")


def tune(data: TrainingData, dataset: Dataset) -> ClusterExperts:
    stack = boltzmann.pretrain(dataset.train.inputs, LAYERS, data.seed)
    best = SEARCH.best(partial(attempt, dataset, stack, data.seed), data.seed, data.budget, data.say)
    return ClusterExperts(dataset, [best.model])


def attempt(
    dataset: Dataset, stack: list[boltzmann.Machine], seed: int, rate: float, epochs: float
) -> tuple[float, Network]:
    """The machines, unrolled into a network and fine-tuned, and its error on the validation span."""
    keras.utils.set_random_seed(seed)
    source = hidden = keras.Input(dataset.shape)
    for machine in stack:
        layer = layers.Dense(len(machine.hidden_bias), "sigmoid")
        hidden = layer(hidden)
        layer.set_weights([machine.weights, machine.hidden_bias])
    network = Network(keras.Model(source, layers.Dense(dataset.outputs, kernel_initializer="zeros")(hidden)))
    network.train(dataset.train, dataset.validation, int(epochs), rate, seed, stop_early=False)
    return dataset.validation.error(network), network
