"""The two clocks, and the hours of the night."""

from msgspec import Struct

# The gateway does not know its latitude, so night is by the clock.
DUSK_HOUR, DAWN_HOUR = 18, 6


class Now(Struct, frozen=True):
    monotonic: float  # measures every interval
    wall: float  # Unix time, for people and schedules only: it may be wrong, and may jump

    def wall_at(self, monotonic: float) -> float:
        return self.wall + monotonic - self.monotonic
