"""PSO-MDBN (Chen, Cheng, Yang, Liu and Li 2019): a deep belief network on denoised inputs, tuned by particle swarm."""

from functools import partial

import keras
import numpy as np
from keras import layers

from gateway.forecast.papers.gaps import DAY
from gateway.forecast.papers.preparation import Preparation
from trainer.methods.parts import boltzmann
from trainer.methods.parts.experts import Exercise, Panel
from trainer.methods.parts.material import Material
from trainer.methods.parts.networks import Network
from trainer.methods.parts.screening import by_components
from trainer.methods.parts.search import Range, Search
from trainer.methods.parts.wavelet_trial import choose_denoiser
from trainer.task import Fitted, Task

LAYERS = (64, 32)
SEARCH = Search((Range("learning rate", 3e-4, 3e-2, 5, logarithmic=True), Range("epochs", 5, 40, 0)), "particles", 18)


def fit(task: Task) -> Fitted:
    material = Material.of(task)
    return tune(material, prepare(material)).fitted()


def prepare(material: Material, denoise: bool = True) -> Exercise:
    columns = material.spreads([material.target, *by_components(material.present(material.companions))])
    denoisers = {}
    for name in columns if denoise else ():
        windows = material.train.hours[name][:, -DAY - 1 :]
        if len(whole := windows[np.isfinite(windows).all(axis=1)]):
            denoisers[name] = choose_denoiser(whole[:, :-1], whole[:, -1])
            material.say(f"Denoising {name}: {denoisers[name].name}.")
    return Exercise(material, Preparation(material.target, columns, denoisers=denoisers), "factors")


def tune(material: Material, exercise: Exercise) -> Panel:
    stack = boltzmann.pretrain(exercise.train.inputs, LAYERS, material.seed)
    best = SEARCH.best(partial(attempt, exercise, stack, material.seed), material.seed, material.budget, material.say)
    return Panel(exercise, [best.model])


def attempt(
    exercise: Exercise, stack: list[boltzmann.Machine], seed: int, rate: float, epochs: float
) -> tuple[float, Network]:
    """The machines, unrolled into a network and fine-tuned, and its error on the validation span."""
    keras.utils.set_random_seed(seed)
    source = hidden = keras.Input(exercise.shape)
    for machine in stack:
        layer = layers.Dense(len(machine.hidden_bias), "sigmoid")
        hidden = layer(hidden)
        layer.set_weights([machine.weights, machine.hidden_bias])
    network = Network(keras.Model(source, layers.Dense(exercise.outputs, kernel_initializer="zeros")(hidden)))
    network.train(exercise.train, exercise.validation, int(epochs), rate, seed, stop_early=False)
    return exercise.validation.error(network), network
