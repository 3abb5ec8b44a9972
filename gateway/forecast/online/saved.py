"""The file that keeps what was learnt of each pond.

Each version of it has its own file name, so an earlier release finds its own file as it left it.
"""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np
from msgspec import Struct, msgpack

from gateway.forecast.online.correction import Correction, Learnt
from gateway.system.files import write_whole

FILE_NAME, FIRST_FILE_NAME = "learned.2.msgpack", "learned.msgpack"
Pond = TypeVar("Pond", list[Learnt], bytes)


class LearntFile(Struct, Generic[Pond]):
    bundle: str
    ponds: dict[str, Pond]


def save(folder: Path, bundle: str, corrections: Mapping[str, list[Correction]]) -> None:
    saved = LearntFile(bundle, {pond: [half.learnt for half in halves] for pond, halves in corrections.items()})
    write_whole(folder / FILE_NAME, msgpack.encode(saved, enc_hook=np.ndarray.tolist))


def restore(folder: Path, bundle: str, corrections: Mapping[str, list[Correction]]) -> None:
    """Raises OSError or ValueError. A bundle that the user has changed starts afresh."""
    with suppress(FileNotFoundError):
        saved = read(folder)
        # An upgrade changes the starter without being asked, so it keeps all that is not tied to the old weights.
        if saved.bundle == bundle or (saved.bundle.startswith("starter-") and bundle.startswith("starter-")):
            for pond in saved.ponds.keys() & corrections.keys():
                for correction, learnt in zip(corrections[pond], saved.ponds[pond], strict=False):
                    correction.adopt(learnt, same_model=saved.bundle == bundle)


def read(folder: Path) -> LearntFile[list[Learnt]]:
    with suppress(FileNotFoundError):
        content = (folder / FILE_NAME).read_bytes()
        return msgpack.decode(content, type=LearntFile[list[Learnt]], dec_hook=lambda _, rows: np.array(rows, "f4"))
    first = msgpack.decode((folder / FIRST_FILE_NAME).read_bytes(), type=LearntFile[bytes])
    return LearntFile(first.bundle, {pond: [_unpacked(packed)] for pond, packed in first.ponds.items()})


def _unpacked(packed: bytes) -> Learnt:
    """Version 1 packed each pond's numbers end to end."""
    numbers, (graded, until) = np.frombuffer(packed[:-16], "<f4").copy(), np.frombuffer(packed[-16:], "<i8,<f8").item()
    units = round(np.roots([1, 13, 11 - len(numbers)]).real.max())  # there are units * (13 + units) + 11 numbers
    weights, covariance, widening, errors = np.split(numbers, [13 * units, -11, -5])
    matrices = weights.reshape(units, 13), covariance.reshape(units, units), widening.reshape(3, 2)
    return Learnt(*matrices, errors, graded, until)
