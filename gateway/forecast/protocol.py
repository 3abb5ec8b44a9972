"""What the daemon and the forecaster process say to each other. It needs no numerical library."""

from msgspec import Struct

from gateway.core.forecast import Forecast, Site
from gateway.core.message import Message


class Setup(Struct, frozen=True, tag=True):
    """The first line that the forecaster reads. It replays the stored history up to `time`."""

    bundle: str | None  # None for the starter
    sites: dict[str, Site]
    state_dir: str
    time: float


class Ask(Struct, frozen=True, tag=True):
    time: float
    working_shares: dict[str, float] = {}  # of each pond's installed aeration; a pond that is left out has all


class Response(Struct, frozen=True):
    """The forecaster's one line for each `Ask`, and its last words if it has to give up."""

    bundle: str = ""
    forecasts: tuple[Forecast, ...] = ()
    learning_problem: Message | None = None  # it forecasts, but has lost what it learnt or cannot save it
    problem: str | None = None
