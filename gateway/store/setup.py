"""How the ponds were set up at one time. The configuration only tells how they are now."""

from msgspec import Struct

from gateway.config.schema import Pond
from gateway.core.limits import Limits


class PondSetup(Struct, frozen=True):
    species: str
    limits: Limits
    salinity: float = 0
    aerators: dict[str, float | None] = {}  # each with its kW


class Setup(Struct, frozen=True):
    ponds: dict[str, PondSetup]


def configured_setup(pond: Pond) -> PondSetup:
    return PondSetup(pond.species, pond.limits, pond.salinity, {each.name: each.kw for each in pond.aerators})
