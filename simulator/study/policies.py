"""Ways to run a pond's aerators, and to decide on more. Each sees only what the probe reads, once a step."""

from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Literal


class Alert(IntEnum):
    QUIET = 0
    WARNING = 1
    CALL = 2  # wakes someone


@dataclass(frozen=True)
class Timer:
    start_hour: int
    stop_hour: int

    def __str__(self) -> str:
        return f"{self.start_hour:02}-{self.stop_hour:02}"


@dataclass(frozen=True)
class Threshold:
    """All aerators start at the pond's own level plus `offset`. It alarms on the same limits as pondcast."""

    offset: float = 0.0
    hysteresis: float = 1.0
    # After a night on which DO was read under this limit, the farm adds one more aerator like those that it has.
    adds_after: Literal["do_warn", "do_critical"] | None = None


@dataclass(frozen=True)
class Pondcast:
    bundle: Path | None
    follows_advice: bool = False


Plain = Timer | Threshold
Policy = Plain | Pondcast
