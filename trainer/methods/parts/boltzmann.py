"""Restricted Boltzmann machines, trained by contrastive divergence to give a deep belief network its first weights.

scikit-learn's machine takes binary inputs only and uses persistent chains, so it is not the one the paper trains.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from gateway.forecast.inputs.series import Array

EPOCHS = 8
BATCH = 64


@dataclass
class Machine:
    weights: Array
    visible_bias: Array
    hidden_bias: Array
    gaussian: bool  # real-valued inputs of about unit variance, as the first layer has

    def hidden(self, visible: Array) -> Array:
        chance: Array = expit(visible @ self.weights + self.hidden_bias)
        return chance

    def visible(self, hidden: Array) -> Array:
        drive: Array = hidden @ self.weights.T + self.visible_bias
        return drive if self.gaussian else expit(drive)

    def learn(self, visible: Array, rate: float, draws: Array) -> None:
        """One step of CD-1. A hidden unit fires where its uniform draw is under its chance."""
        hidden = self.hidden(visible)
        echo = self.visible((draws < hidden).astype(hidden.dtype))
        echo_hidden = self.hidden(echo)
        self.weights += rate * (visible.T @ hidden - echo.T @ echo_hidden) / len(visible)
        self.visible_bias += rate * (visible - echo).mean(axis=0)
        self.hidden_bias += rate * (hidden - echo_hidden).mean(axis=0)


def pretrain(samples: Array, sizes: tuple[int, ...], seed: int) -> list[Machine]:
    """Train the stack from the bottom, each machine on what the one below makes of the samples."""
    random = np.random.default_rng(seed)
    stack: list[Machine] = []
    for size in sizes:
        width = samples.shape[1]
        machine = Machine(random.normal(0, 0.1, (width, size)), np.zeros(width), np.zeros(size), gaussian=not stack)
        for _ in range(EPOCHS):
            for batch in np.array_split(random.permutation(samples), len(samples) // BATCH + 1):
                machine.learn(batch, 0.01 if machine.gaussian else 0.1, random.random((len(batch), size)))
        samples = machine.hidden(samples)
        stack.append(machine)
    return stack
