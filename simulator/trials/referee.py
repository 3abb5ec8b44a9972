"""Times how long each working aerator stands idle while it is needed. It never looks inside the controller."""

from dataclasses import dataclass, field

from gateway.config.schema import Config
from simulator.trials.faults import LEFT_TO_THE_LEASE, Kind, hiding_seconds

REACTION_SECONDS = 120


@dataclass
class Wait:
    pond: str
    aerator: str
    since: float
    seen: bool = False  # the controller was given a critical reading
    hidden_by: set[Kind] = field(default_factory=set)
    seconds: float = 0.0
    allowed: float = 0.0


class Referee:
    def __init__(self, config: Config) -> None:
        self.waits: list[Wait] = []
        self._open: dict[tuple[str, str], Wait] = {}
        aerators = sum(len(pond.aerators) for pond in config.ponds)
        self._stagger = config.farm.stagger_seconds * (aerators - 1)
        self._hiding = hiding_seconds(config.farm.poll_seconds, lease_seconds=300 + 15 * (aerators - 1))

    def watch(
        self, now: float, unit: tuple[str, str], idle: bool, seen: bool, critical: bool, faults: set[Kind]
    ) -> None:
        """`idle`: it works but stands still. `seen`: a critical reading has just come. `critical`: it truly is."""
        wait = self._open.get(unit)
        hiding = faults & self._hiding.keys()
        if wait is None and idle and (seen or (critical and hiding)):
            wait = self._open[unit] = Wait(*unit, now)
            self.waits.append(wait)
        if wait is None:
            return
        wait.seen |= seen
        # Once a critical reading is in, a failing probe is no excuse.
        wait.hidden_by |= hiding & LEFT_TO_THE_LEASE if wait.seen else hiding
        wait.seconds, wait.allowed = now - wait.since, self._allowed(wait, hiding)
        if not idle or not (wait.seen or critical):
            del self._open[unit]

    def _allowed(self, wait: Wait, still_hiding: set[Kind]) -> float:
        hidden = sum(self._hiding[kind] for kind in wait.hidden_by)
        if wait.hidden_by <= LEFT_TO_THE_LEASE and wait.hidden_by == still_hiding and not wait.seen:
            return hidden
        return hidden + REACTION_SECONDS + self._stagger
