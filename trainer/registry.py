"""The methods that `pondcast train` knows. Each is imported only when it is used: some need no TensorFlow."""

import importlib
from typing import NamedTuple

from gateway.core.errors import InputError
from gateway.forecast.inputs.windows import Role
from trainer.task import Method


class Entry(NamedTuple):
    target: str
    roles: tuple[Role, ...]
    summary: str
    whole_day: bool = False


METHODS = {
    "blend": Entry(
        "trainer.default.blend:fit", ("do",), "the starter, tuned to the farm; it alone sees 24 hours", True
    ),
    "k-bilstm": Entry("trainer.methods.k_bilstm:fit", ("do", "ammonia"), "a residual BiLSTM for each kind of day"),
    "pc-relm": Entry("trainer.methods.pc_relm:fit", ("do", "ammonia"), "an ELM for each kind of weather, in seconds"),
    "ssa-lstm": Entry("trainer.methods.ssa_lstm:fit", ("do", "ammonia"), "an LSTM tuned by sparrow search"),
    "pso-mdbn": Entry("trainer.methods.pso_mdbn:fit", ("ammonia", "do"), "a deep belief network, for ammonia"),
    "ldo-lstm": Entry("trainer.methods.ldo_lstm:fit", ("estimate",), "a soft sensor: present DO from the other probes"),
    "median": Entry("trainer.methods.median:fit", ("ammonia", "do"), "a linear median regression"),
    "best": Entry("trainer.methods.best:fit", ("ammonia",), "for ammonia, whichever method validates best"),
}
DEFAULTS: dict[Role, str] = {"do": "blend", "ammonia": "best"}


def choose(method: str | None, target: Role | None) -> tuple[str, Role]:
    """Either one settles the other where it can."""
    name = method or DEFAULTS.get(target or "do")
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}: choose one of {', '.join(METHODS)}.")
    roles = METHODS[name].roles
    if target and target not in roles and (target, roles) != ("do", ("estimate",)):
        fitting = ", ".join(other for other, entry in METHODS.items() if target in entry.roles)
        raise InputError(f"The method {name} does not forecast {target}: choose one of {fitting}.")
    return name, target if target in roles else roles[0]


def load(name: str) -> Method:
    module, _, attribute = METHODS[name].target.partition(":")
    method: Method = getattr(importlib.import_module(module), attribute)
    return method
