"""The two clocks, and the hours of the night."""

from datetime import datetime, timedelta, tzinfo

from msgspec import Struct

# The gateway does not know its latitude, so night is by the clock.
DUSK_HOUR, DAWN_HOUR = 18, 6


class Now(Struct, frozen=True):
    monotonic: float  # measures every interval
    wall: float  # Unix time, for people and schedules only: it may be wrong, and may jump

    def wall_at(self, monotonic: float) -> float:
        return self.wall + monotonic - self.monotonic


def moment_before(text: str, wall: float, zone: tzinfo) -> float:
    """A time as people type it, on the farm's clock. One without a date is the last such time before `wall`."""
    text, present = text.strip(), datetime.fromtimestamp(wall, zone)
    if len(text) > len("00:00:00"):
        moment = datetime.fromisoformat(text)
        return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()
    moment = datetime.combine(present.date(), datetime.strptime(text, "%H:%M").time(), zone)
    # A watch that is a little ahead does not mean yesterday.
    return (moment if moment <= present + timedelta(minutes=5) else moment - timedelta(days=1)).timestamp()
