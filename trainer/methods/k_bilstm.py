"""K-BiLSTM with self-attention (Feng, Lu, Chen and Wang 2024): kinds of day, and a residual BiLSTM for each."""

from collections.abc import Callable

import keras
from keras import layers
from msgspec.structs import replace

from gateway.forecast.inputs.series import Array
from gateway.forecast.published.preparation import Preparation
from trainer.methods.parts.experts import ClusterExperts, Dataset
from trainer.methods.parts.networks import BATCH, Network
from trainer.methods.parts.similarity_clusters import find_centres
from trainer.methods.parts.training_data import TrainingData
from trainer.task import Fitted, Task

UNITS = 12  # in each direction
BLOCKS = 2
DROPOUT = 0.2
EPOCHS, RATE = 14, 5e-3
OWN_EPOCHS, OWN_RATE = 4, 1e-3


def fit(task: Task) -> Fitted:
    data = TrainingData.of(task)
    dataset = prepare(data)
    data.say(f"Found {len(dataset.groups)} kinds of day.")
    return specialise(data, dataset, train_common(data, dataset)).fitted()


def prepare(data: TrainingData, cluster: Callable[[Array, int], Array] = find_centres) -> Dataset:
    plain, hours = (
        Preparation(data.target, data.spreads(list(data.train.hours.columns))),
        data.train.hours,
    )
    centres = cluster(plain.profiles(hours, plain.last_days(hours)), data.seed)
    return Dataset(data, replace(plain, centres=centres.tolist()), "steps")


def train_common(data: TrainingData, dataset: Dataset, residual: bool = True, attention: bool = True) -> Network:
    """One network for all clusters to start from: a farm has too little data to train each from nothing."""
    keras.utils.set_random_seed(data.seed)
    source = keras.Input(dataset.shape)
    steps = layers.Bidirectional(layers.LSTM(UNITS, return_sequences=True))(source)
    for _ in range(BLOCKS if residual else 0):
        block = layers.Dense(2 * UNITS)(layers.Dense(2 * UNITS, "relu")(steps))
        steps = layers.BatchNormalization(momentum=0.9)(layers.Add()([steps, block]))
    steps = layers.Dropout(DROPOUT)(steps)
    if attention:
        steps = layers.Add()([steps, layers.MultiHeadAttention(1, UNITS)(steps, steps)])
    network = Network(keras.Model(source, layers.Dense(dataset.outputs)(layers.Flatten()(steps))))
    network.train(dataset.train, dataset.validation, EPOCHS, RATE, data.seed)
    return network


def specialise(data: TrainingData, dataset: Dataset, common: Network) -> ClusterExperts:
    """A cluster's network leaves the common one only as far as that helps on the cluster's validation cases."""
    experts = []
    for group in dataset.groups:
        rows, validation, expert = dataset.train.of_group(group), dataset.validation.of_group(group), common.copy()
        if min(len(rows.inputs), len(validation.inputs)) >= BATCH:
            data.say(f"Training the network for cluster {group} on {len(rows.inputs):,} windows.")
            expert.train(rows, validation, OWN_EPOCHS, OWN_RATE, data.seed)
        experts.append(expert)
    return ClusterExperts(dataset, experts)
