"""SSA-LSTM (Lin, Yuan, Tian, Pan, Zhou and Xu): an LSTM on the target alone, sized by sparrow search."""

from functools import partial

import keras
from keras import layers

from gateway.forecast.papers.preparation import Preparation
from trainer.methods.parts.experts import Exercise, Panel
from trainer.methods.parts.material import Material
from trainer.methods.parts.metrics import efficiency
from trainer.methods.parts.networks import Network
from trainer.methods.parts.search import Range, Search
from trainer.task import Fitted, Task

SEARCH = Search((Range("units", 8, 64, 0), Range("dropout", 0, 0.5, 2)), "sparrows", tries=18)
EPOCHS, RATE = 10, 1e-2


def fit(task: Task) -> Fitted:
    material = Material.of(task)
    exercise = prepare(material)
    best = SEARCH.best(partial(attempt, exercise, material.seed), material.seed, material.budget, material.say)
    return Panel(exercise, [best.model]).fitted()


def prepare(material: Material) -> Exercise:
    return Exercise(material, Preparation(material.target, material.spreads([material.target]), "lagrange"), "steps")


def attempt(
    exercise: Exercise, seed: int, units: float, dropout: float, cell: type[layers.RNN] = layers.LSTM
) -> tuple[float, Network]:
    """A trained network, and how far its R² on the validation span falls short of 1."""
    keras.utils.set_random_seed(seed)
    source = keras.Input(exercise.shape)
    answer = layers.Dense(exercise.outputs)(layers.Dropout(dropout)(cell(int(units))(source)))
    network, validation = Network(keras.Model(source, answer)), exercise.validation
    network.train(exercise.train, validation, EPOCHS, RATE, seed)
    return 1 - efficiency(validation.targets, network(validation.inputs)), network
