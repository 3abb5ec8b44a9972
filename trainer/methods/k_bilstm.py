"""K-BiLSTM with self-attention (Feng, Lu, Chen and Wang 2024): kinds of day, and a residual BiLSTM for each."""

from collections.abc import Callable

import keras
from keras import layers
from msgspec.structs import replace

from gateway.forecast.papers.preparation import Preparation
from gateway.forecast.series import Array
from trainer.methods.parts.experts import Exercise, Panel
from trainer.methods.parts.material import Material
from trainer.methods.parts.networks import BATCH, Network
from trainer.methods.parts.similarity_clusters import find_centres
from trainer.task import Fitted, Task

UNITS = 12  # in each direction
BLOCKS = 2
DROPOUT = 0.2
EPOCHS, RATE = 14, 5e-3
OWN_EPOCHS, OWN_RATE = 4, 1e-3


def fit(task: Task) -> Fitted:
    material = Material.of(task)
    exercise = prepare(material)
    material.say(f"Found {len(exercise.groups)} kinds of day.")
    return specialise(material, exercise, train_common(material, exercise)).fitted()


def prepare(material: Material, cluster: Callable[[Array, int], Array] = find_centres) -> Exercise:
    plain, hours = (
        Preparation(material.target, material.spreads(list(material.train.hours.columns))),
        material.train.hours,
    )
    centres = cluster(plain.profiles(hours, plain.last_days(hours)), material.seed)
    return Exercise(material, replace(plain, centres=centres.tolist()), "steps")


def train_common(material: Material, exercise: Exercise, residual: bool = True, attention: bool = True) -> Network:
    """One network for all clusters to start from: a farm has too little data to train each from nothing."""
    keras.utils.set_random_seed(material.seed)
    source = keras.Input(exercise.shape)
    steps = layers.Bidirectional(layers.LSTM(UNITS, return_sequences=True))(source)
    for _ in range(BLOCKS if residual else 0):
        block = layers.Dense(2 * UNITS)(layers.Dense(2 * UNITS, "relu")(steps))
        steps = layers.BatchNormalization(momentum=0.9)(layers.Add()([steps, block]))
    steps = layers.Dropout(DROPOUT)(steps)
    if attention:
        steps = layers.Add()([steps, layers.MultiHeadAttention(1, UNITS)(steps, steps)])
    network = Network(keras.Model(source, layers.Dense(exercise.outputs)(layers.Flatten()(steps))))
    network.train(exercise.train, exercise.validation, EPOCHS, RATE, material.seed)
    return network


def specialise(material: Material, exercise: Exercise, common: Network) -> Panel:
    """A cluster's network leaves the common one only as far as that helps on the cluster's validation cases."""
    experts = []
    for group in exercise.groups:
        rows, validation, expert = exercise.train.of_group(group), exercise.validation.of_group(group), common.copy()
        if min(len(rows.inputs), len(validation.inputs)) >= BATCH:
            material.say(f"Training the network for cluster {group} on {len(rows.inputs):,} windows.")
            expert.train(rows, validation, OWN_EPOCHS, OWN_RATE, material.seed)
        experts.append(expert)
    return Panel(exercise, experts)
