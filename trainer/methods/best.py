"""The default for ammonia: train several methods, and keep the one with the least error on the validation span."""

from dataclasses import replace

from trainer import registry
from trainer.methods.parts.metrics import mae
from trainer.task import Fitted, Task
from trainer.training import run_fitted

CANDIDATES = ("median", "pc-relm", "k-bilstm", "pso-mdbn")


def fit(task: Task) -> Fitted:
    results = []
    for name in CANDIDATES:
        fitted = registry.load(name)(task)
        answers = run_fitted(fitted, replace(task.validation, settings=fitted.settings))[..., 0]
        results.append((mae(task.validation.truth, answers), name, fitted))
        task.say(f"{name}: validation error {results[-1][0]:.4f} mg/L.")
    _, name, fitted = min(results, key=lambda result: result[0])
    task.say(f"Keeping {name}.")
    return fitted
