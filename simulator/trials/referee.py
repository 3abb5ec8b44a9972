"""Two stopwatches that know only the safety rules, and never look inside the controller."""

from dataclasses import dataclass, field
from math import inf

from gateway.config.schema import Config
from simulator.trials.mishaps import LEFT_TO_THE_LEASE, MET_WITH_DOUBT, NO_DAEMON, Kind, hiding_seconds

REACTION_SECONDS = 120
CALLING_SECONDS = 5 * 60
DOUBTING_SECONDS = 4.25 * 3600  # before a reading that has stopped moving must call someone
REMINDING_SECONDS = 20 * 60  # where nothing can show that a generator or a motor has stopped
LONGEST_LEASE_SECONDS = 15 * 60


@dataclass
class Wait:
    """A working aerator stands idle while it is needed; or, with no aerator named, nobody is called to a pond."""

    pond: str
    aerator: str | None
    since: float
    seen: bool = False  # the controller was given a critical reading
    hidden_by: set[Kind] = field(default_factory=set)
    seconds: float = 0.0
    allowed: float = 0.0


class Referee:
    def __init__(self, config: Config, interval: float, is_unmetered: bool) -> None:
        self._is_unmetered = is_unmetered
        self.waits: list[Wait] = []
        self._open: dict[tuple[str, str | None], Wait] = {}
        self._called_at: dict[str, float] = {}
        self._well_at: dict[str, float] = {}
        aerators = sum(len(pond.aerators) for pond in config.ponds)
        self._interval, self._stagger = interval, config.farm.stagger_seconds * (aerators - 1)
        self._hiding = hiding_seconds(interval, min(LONGEST_LEASE_SECONDS, 300 + 15 * (aerators - 1)))

    def watch_aerator(
        self, now: float, key: tuple[str, str], idle: bool, seen: bool, critical: bool, mishaps: set[Kind]
    ) -> None:
        """`idle`: it works but stands still. `seen`: a critical reading has just come. `critical`: it truly is."""
        wait = self._open.get(key)
        hiding = mishaps & self._hiding.keys()
        if wait is None and idle and (seen or (critical and hiding)):
            wait = self._begin(key, now)
        if wait is None:
            return
        wait.seen |= seen
        # Once a critical reading is in, a failing probe is no excuse.
        wait.hidden_by |= hiding & LEFT_TO_THE_LEASE if wait.seen else hiding
        wait.seconds, wait.allowed = now - wait.since, sum(self._hiding[kind] for kind in wait.hidden_by)
        if not wait.hidden_by <= LEFT_TO_THE_LEASE or wait.hidden_by != hiding or wait.seen:
            wait.allowed += REACTION_SECONDS + self._stagger + (self._interval if wait.hidden_by else 0)
        if not idle or not (wait.seen or critical):
            del self._open[key]

    def watch_pond(self, now: float, pond: str, well: bool, in_need: bool, ringing: bool, mishaps: set[Kind]) -> None:
        """A call counts only if it rang after the pond last had aeration or good water, whatever was acknowledged."""
        self._called_at[pond] = now if ringing else self._called_at.get(pond, -inf)
        self._well_at[pond] = now if well else self._well_at.get(pond, -inf)
        if not in_need or mishaps & NO_DAEMON or self._called_at[pond] >= self._well_at[pond]:
            self._open.pop((pond, None), None)
            return
        wait = self._open.get((pond, None)) or self._begin((pond, None), now)
        wait.hidden_by |= mishaps & self._hiding.keys() - LEFT_TO_THE_LEASE
        hidden = sum(DOUBTING_SECONDS if kind in MET_WITH_DOUBT else self._hiding[kind] for kind in wait.hidden_by)
        hidden += REMINDING_SECONDS if self._is_unmetered and mishaps & {Kind.POWER_CUT, Kind.MOTOR_TRIPPED} else 0
        wait.seconds, wait.allowed = now - wait.since, hidden + CALLING_SECONDS + self._interval + self._stagger

    def _begin(self, key: tuple[str, str | None], now: float) -> Wait:
        self.waits.append(wait := Wait(*key, now))
        self._open[key] = wait
        return wait
