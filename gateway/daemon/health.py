"""The gateway's own health: disk, broker and clock, and the devices that failed the installer's tests."""

import logging
from collections.abc import Callable
from pathlib import Path

from gateway.config.schema import Config
from gateway.core.alarms import AlarmKind
from gateway.core.events import FailedProofs, Health
from gateway.store.installer_record import InstallerRecord
from gateway.store.writer import Store
from gateway.system.presence import GatewayLink

log = logging.getLogger(__name__)


class Vitals:
    def __init__(self, store: Store, link: GatewayLink | None) -> None:
        self._store, self._link = store, link
        self._known: list[Health] = []

    def changes(self) -> list[Health]:
        found = [
            Health(AlarmKind.STORAGE, self._store.problem),
            Health(AlarmKind.DATABASE, self._store.damage),
            Health(AlarmKind.SAVED_STATE, self._store.loss_problem),
            Health(AlarmKind.BROKER, self._link.trouble() if self._link else None),
            Health(AlarmKind.CLOCK, self._store.clock_problem),
        ]
        known, self._known = self._known, found
        return [health for health in found if health not in known]


def report_failed_proofs(config: Config, emit: Callable[[FailedProofs], None]) -> None:
    """It waits for the disk, so it is not for the control loop."""
    found: dict[str | None, dict[str, str]] = {}
    try:
        for entry in InstallerRecord(Path(config.farm.state_dir)).failures(config):
            found.setdefault(entry.pond, {})[entry.device] = entry.found
    except OSError as error:
        log.warning("The installer's record cannot be read, so its warnings stay as they were: %s", error)
    else:
        emit(FailedProofs(found))
