"""What the forecaster is told and what it answers. The guard imports this, so it needs no numerical library."""

from typing import Literal

from msgspec import Struct

Scenario = Literal["off", "on", "as_logged"]
HORIZON_HOURS = 12


class Site(Struct, frozen=True):
    """What the configuration knows of a pond that its readings do not show."""

    timezone: str = "UTC"
    salinity: float = 0.0
    pressure_atm: float = 1.0
    transfer_rate: float | None = None  # all aerators together, per hour at 20 °C, where the nameplates give it


class Band(Struct, frozen=True):
    q10: float
    q50: float
    q90: float


class Curve(Struct, frozen=True):
    """Quantiles for 1, 2, ... 12 hours after the origin."""

    q10: tuple[float, ...]
    q50: tuple[float, ...]
    q90: tuple[float, ...]


class Outlook(Curve, frozen=True):
    """The DO ahead under one scenario."""

    low: Band
    low_at: float  # Unix time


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

    @property
    def unaided(self) -> Outlook | None:
        """What happens if nobody starts an aerator."""
        return self.scenarios.get("off") or self.scenarios.get("as_logged")


class Setup(Struct, frozen=True, tag=True):
    """The first line that the child reads. It replays the stored history up to `time`."""

    bundle: str | None  # None for the starter
    sites: dict[str, Site]
    state_dir: str
    time: float


class Observed(Struct, frozen=True, tag=True):
    pond: str
    time: float
    values: dict[str, float]


class Ask(Struct, frozen=True, tag=True):
    time: float


class Answer(Struct, frozen=True):
    """The child's one line for each `Ask`, and its last words if it has to give up."""

    bundle: str = ""
    forecasts: tuple[Forecast, ...] = ()
    problem: str | None = None
