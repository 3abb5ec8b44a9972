"""The two clocks."""

from msgspec import Struct


class Now(Struct, frozen=True):
    monotonic: float  # measures every interval
    wall: float  # Unix time, for people and schedules only: it may be wrong, and may jump

    def wall_at(self, monotonic: float) -> float:
        return self.wall + monotonic - self.monotonic
