"""What a bundle says about itself."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from gateway.forecast.inputs.slots import FIRST_COLUMNS
from gateway.forecast.inputs.windows import Role

FORMAT = 2  # every earlier one is read too
Name = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9][A-Za-z0-9._-]{0,63}\Z")]


class TrainingSpan(Struct, frozen=True):
    ponds: tuple[str, ...]
    start: float  # Unix time; a log without a zone is read as UTC
    end: float

    def holds(self, pond: str, time: float) -> bool:
        return self.start <= time < self.end and pond in self.ponds


class ModelCard(Struct, frozen=True):
    method: Name
    inputs: tuple[str, ...]
    offsets: tuple[tuple[float, float, float], ...]  # calibration: added to each output's quantiles, in swings
    trained_on: TrainingSpan
    validation: dict[str, float]
    settings: dict[str, Any] = {}  # for the code that builds its inputs
    credit: tuple[str, ...] = ()
    columns: tuple[str, ...] = FIRST_COLUMNS  # of the readings in its worked examples
    learns_from_training_span: bool = False  # it is partly the starter, whose errors there can still be corrected


class Manifest(Struct, frozen=True):
    format: int
    name: Name
    models: dict[Role, ModelCard]
    checksums: dict[str, int]  # CRC-32 of every other member


class Version(Struct):
    """The one field that every format has."""

    format: int
