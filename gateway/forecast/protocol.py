"""What the daemon and the forecaster process say to each other. It needs no numerical library."""

from msgspec import Struct

from gateway.core.forecast import Forecast, Site


class Setup(Struct, frozen=True, tag=True):
    """The first line that the child reads. It replays the stored history up to `time`."""

    bundle: str | None  # None for the starter
    sites: dict[str, Site]
    state_dir: str
    time: float


class Ask(Struct, frozen=True, tag=True):
    time: float


class Answer(Struct, frozen=True):
    """The child's one line for each `Ask`, and its last words if it has to give up."""

    bundle: str = ""
    forecasts: tuple[Forecast, ...] = ()
    problem: str | None = None
