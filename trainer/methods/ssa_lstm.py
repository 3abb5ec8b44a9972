"""SSA-LSTM (Lin, Yuan, Tian, Pan, Zhou and Xu): an LSTM on the target alone, sized by sparrow search."""

from functools import partial

import keras
from keras import layers

from gateway.forecast.published.preparation import Preparation
from trainer.methods.parts.experts import ClusterExperts, Dataset
from trainer.methods.parts.metrics import efficiency
from trainer.methods.parts.networks import Network
from trainer.methods.parts.search import Range, Search
from trainer.methods.parts.training_data import TrainingData
from trainer.task import Fitted, Task

SEARCH = Search((Range("units", 8, 64, 0), Range("dropout", 0, 0.5, 2)), "sparrows", tries=18)
EPOCHS, RATE = 10, 1e-2


def fit(task: Task) -> Fitted:
    data = TrainingData.of(task)
    dataset = prepare(data)
    best = SEARCH.best(partial(attempt, dataset, data.seed), data.seed, data.budget, data.say)
    return ClusterExperts(dataset, [best.model]).fitted()


def prepare(data: TrainingData) -> Dataset:
    return Dataset(data, Preparation(data.target, data.spreads([data.target]), "lagrange"), "steps")


def attempt(
    dataset: Dataset, seed: int, units: float, dropout: float, cell: type[layers.RNN] = layers.LSTM
) -> tuple[float, Network]:
    """A trained network, and how far its R² on the validation span falls short of 1."""
    keras.utils.set_random_seed(seed)
    source = keras.Input(dataset.shape)
    answer = layers.Dense(dataset.outputs)(layers.Dropout(dropout)(cell(int(units))(source)))
    network, validation = Network(keras.Model(source, answer)), dataset.validation
    network.train(dataset.train, validation, EPOCHS, RATE, seed)
    return 1 - efficiency(validation.targets, network(validation.inputs)), network
