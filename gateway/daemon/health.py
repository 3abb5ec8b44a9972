"""The gateway's own health: disk, broker and clock."""

from gateway.core.alarms import AlarmKind
from gateway.core.events import Health
from gateway.store.writer import Store
from gateway.system.presence import GatewayLink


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
