"""The file that keeps what was learnt of each pond. It belongs to one bundle: another starts afresh."""

import logging
from collections.abc import Mapping
from pathlib import Path

import msgspec
import numpy as np

from gateway.forecast.learning import Learner
from gateway.system.files import write_whole

log = logging.getLogger(__name__)


class Learned(msgspec.Struct):
    bundle: str
    ponds: dict[str, bytes]


def write_learned(path: Path, bundle: str, learners: Mapping[str, Learner]) -> None:
    learned = Learned(bundle, {pond: learner.state.tobytes() for pond, learner in learners.items()})
    write_whole(path, msgspec.msgpack.encode(learned))


def read_learned(path: Path, bundle: str, learners: Mapping[str, Learner]) -> None:
    try:
        learned = msgspec.msgpack.decode(path.read_bytes(), type=Learned)
        for pond in learned.ponds.keys() & learners.keys() if learned.bundle == bundle else ():
            state = np.frombuffer(learned.ponds[pond], learners[pond].state.dtype).reshape(())
            if not all(np.isfinite(state[field]).all() for field in state.dtype.names or ()):
                raise ValueError("it holds values that are not numbers")
            learners[pond].state = state.copy()
    except FileNotFoundError:
        pass
    except (OSError, ValueError, msgspec.DecodeError) as error:
        log.warning("Learning starts afresh, since %s cannot be read: %s", path, error)
