"""Notes in the history how the ponds are set up, so that a report judges each day by the limits of that day."""

from math import inf

from msgspec.structs import replace

from gateway.core.actions import Action, Reply
from gateway.core.commands import Configure
from gateway.outputs.protocol import DaemonAccess
from gateway.store.setup import Setup, configured_setup

REPEAT_SECONDS = 3600  # for a database that has taken the place of a damaged one; the store drops what it has already


class SetupRecorder:
    def __init__(self, daemon: DaemonAccess) -> None:
        self._daemon = daemon
        self._due_at = -inf

    def handle(self, action: Action) -> None:
        if isinstance(action, Reply) and isinstance(action.command, Configure):
            self._record()

    def tick(self) -> None:
        # Until the store has loaded, limits that were changed by hand are not back in force.
        if self._daemon.clock.now().monotonic >= self._due_at and self._daemon.store.has_loaded:
            self._record()

    def close(self) -> None:
        """It holds nothing."""

    def _record(self) -> None:
        daemon, now = self._daemon, self._daemon.clock.now()
        self._due_at = now.monotonic + REPEAT_SECONDS
        live = {pond.name: pond for pond in daemon.status().ponds}
        ponds = {
            pond.name: replace(configured_setup(pond), limits=live[pond.name].limits, salinity=live[pond.name].salinity)
            for pond in daemon.config.ponds
        }
        daemon.store.add(Setup(ponds), now.wall)
