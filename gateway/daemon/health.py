"""The gateway's own health: disk, broker and clock."""

from math import inf

from gateway.core.alarms import AlarmKind
from gateway.core.events import Health
from gateway.core.time import Now
from gateway.store.writer import Store
from gateway.system.presence import GatewayLink

CLOCK_JUMP_SECONDS = 120
CLOCK_NOTICE_SECONDS = 3600


class Vitals:
    def __init__(self, store: Store, link: GatewayLink | None, now: Now) -> None:
        self._store, self._link = store, link
        self._offset = now.wall - now.monotonic
        self._jump, self._jumped_at = "", -inf
        self._known: set[Health] = set()

    def changes(self, now: Now) -> list[Health]:
        offset = now.wall - now.monotonic
        if abs(offset - self._offset) >= CLOCK_JUMP_SECONDS:
            self._jump, self._jumped_at = f"{(offset - self._offset) / 60:+.0f} min", now.monotonic
        self._offset = offset
        found = [
            Health(AlarmKind.STORAGE, self._store.problem),
            Health(AlarmKind.DATABASE, self._store.damage),
            Health(AlarmKind.SAVED_STATE, self._store.loss),
            Health(AlarmKind.BROKER, self._link.trouble() if self._link else None),
            Health(AlarmKind.CLOCK, self._jump if now.monotonic - self._jumped_at < CLOCK_NOTICE_SECONDS else None),
        ]
        known, self._known = self._known, set(found)
        return [health for health in found if health not in known]
