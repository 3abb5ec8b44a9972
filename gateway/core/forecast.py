"""A forecast, and what it must know of a pond."""

from typing import Literal

from msgspec import Struct

from gateway.core.time import DAWN_HOUR

Scenario = Literal["off", "on", "as_logged"]
HORIZON_HOURS = 12
NIGHT_ENDS_HOUR = 10  # on the farm's clock: DO often goes on falling after sunrise, but has turned by then
LOOKS_TO_NIGHT_HOUR = 11.75  # so that the forecast in hand at noon answers for the night
# What `Aeration.lows` is given for: from none to about 80 kW of paddlewheels on a hectare.
TRANSFER_RATES = (0.0, *(0.02 * 1.3**step for step in range(16)))


def looks_to_night(hour: float) -> bool:
    """Whether a forecast made at this hour of the farm's clock should answer for the whole night."""
    return not DAWN_HOUR <= hour < LOOKS_TO_NIGHT_HOUR


def hours_to_answer_for(hour: float) -> float:
    return max(HORIZON_HOURS, (NIGHT_ENDS_HOUR - hour) % 24) if looks_to_night(hour) else HORIZON_HOURS


class Site(Struct, frozen=True):
    """What the configuration knows of a pond that its readings do not show."""

    timezone: str = "UTC"
    salinity: float = 0.0
    pressure_atm: float = 1.0
    transfer_rate: float | None = None  # all aerators together, per hour at 20 °C, where the nameplates give it
    # Each Unix time at which aerators were added or taken away, with the power until then as a share of today's.
    earlier_power: tuple[tuple[float, float], ...] = ()


class Band(Struct, frozen=True, gc=False):
    q10: float
    q50: float
    q90: float


class Curve(Struct, frozen=True, gc=False):
    """Quantiles for twelve hours, one after another."""

    q10: tuple[float, ...]
    q50: tuple[float, ...]
    q90: tuple[float, ...]


class Outlook(Curve, frozen=True):
    """The DO under one scenario, 1 to 12 hours after the origin, and further if the bundle sees further."""

    low: Band  # the lowest of those twelve hours
    low_at: float  # Unix time
    later: Curve | None = None  # hours 13 to 24
    # The lowest hourly DO until the night next ends: tomorrow's end, or after midnight today's.
    # None if the bundle cannot see that far.
    dawn_low: Band | None = None
    dawn_low_at: float | None = None


class Ahead(Struct, frozen=True):
    """A forecast over the hours that it should answer for, as far as it sees them: twelve or more."""

    off: Outlook
    on: Outlook | None
    sees_the_night: bool
    ends_too_soon: bool  # it should answer for the night, and cannot


class Skill(Struct, frozen=True):
    """How recent forecasts fared against what happened, as mean absolute errors in mg/L."""

    mae: float
    yesterday_mae: float
    forecasts: int


class Night(Struct, frozen=True, array_like=True, gc=False):
    """The dark hours of one night, as means."""

    day: int  # on which it ended, as `date.toordinal`
    demand: float  # mg/L an hour, used by all that lives in the pond
    temp: float


class Aeration(Struct, frozen=True):
    """What the oxygen balance says of a pond's aerators. It knows no limits, so it leaves the judging to others."""

    transfer_rate: float  # of all that are installed, per hour at 20 °C
    is_known: bool  # from their nameplates or from their work, and not just usual
    lows: tuple[float, ...]  # the lowest DO ahead under each of `TRANSFER_RATES`, once they have had time to work
    nights: tuple[Night, ...]


class Forecast(Struct, frozen=True):
    pond: str
    origin: float  # Unix time
    bundle: str
    cluster: int | None = None
    scenarios: dict[Scenario, Outlook] = {}  # empty while DO cannot be forecast
    ammonia: Curve | None = None  # total ammonia, mg/L as N
    estimate: Band | None = None  # present DO according to the other probes
    drift: float | None = None  # probe minus estimate, set only once they have parted for hours
    skill: Skill | None = None
    working_share: float = 1.0  # of the installed aeration: what runs in the scenario `on`
    aeration: Aeration | None = None
    is_first_night: bool = False  # it has not yet seen how far this pond falls, and tends to be too hopeful

    @property
    def off(self) -> Outlook | None:
        """What happens if nobody starts an aerator."""
        return self.scenarios.get("off") or self.scenarios.get("as_logged")

    @property
    def on(self) -> Outlook | None:
        return self.scenarios.get("on")
