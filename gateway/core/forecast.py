"""A forecast, and what it must know of a pond."""

from typing import Literal

from msgspec import Struct

Scenario = Literal["off", "on", "as_logged"]
HORIZON_HOURS = 12
NIGHT_ENDS_HOUR = 10  # on the farm's clock: DO often goes on falling after sunrise, but has turned by then


class Site(Struct, frozen=True):
    """What the configuration knows of a pond that its readings do not show."""

    timezone: str = "UTC"
    salinity: float = 0.0
    pressure_atm: float = 1.0
    transfer_rate: float | None = None  # all aerators together, per hour at 20 °C, where the nameplates give it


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


class Skill(Struct, frozen=True):
    """How recent forecasts fared against what happened, as mean absolute errors in mg/L."""

    mae: float
    yesterday_mae: float
    forecasts: int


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

    @property
    def off(self) -> Outlook | None:
        """What happens if nobody starts an aerator."""
        return self.scenarios.get("off") or self.scenarios.get("as_logged")

    @property
    def ends_falling(self) -> bool:
        """The low is the forecast's last hour, so the true one may come later and be lower."""
        return bool(self.off and self.off.low_at >= self.origin + 3600 * HORIZON_HOURS)

    @property
    def on(self) -> Outlook | None:
        return self.scenarios.get("on")
