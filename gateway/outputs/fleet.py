"""The farm's verdict for the operator of a fleet: small enough for a mobile plan, and never retained or queued."""

import math
from collections.abc import Mapping
from typing import Annotated

from msgspec import Meta, Struct, json

from gateway.config.fleet import LOCAL_LOGIN, Fleet, login_of, verdict_topic
from gateway.config.schema import Broker
from gateway.core.actions import Action
from gateway.core.alarms import Alarm, Severity
from gateway.core.message import Message, Translate
from gateway.core.status import FarmStatus, Level
from gateway.outputs.protocol import DaemonAccess
from gateway.system.broker_link import MqttLink

EVERY_SECONDS = 60
GAP_SECONDS = 10  # after a change
MAX_TEXT = 300
MAX_CRITICAL = 10
MAX_MILDER = 2  # warnings are shown only up to this many alarms in all

Text = Annotated[str, Meta(max_length=MAX_TEXT)]
Count = Annotated[int, Meta(ge=0, le=10**9)]


class WorstPond(Struct, frozen=True, omit_defaults=True):
    name: Text
    do: float | None = None
    low: float | None = None  # ahead, if no aerator runs
    caveat: Text | None = None


class ShownAlarm(Struct, frozen=True, omit_defaults=True):
    severity: Severity
    message: Text
    acknowledged: bool = False
    id: Text | None = None


class FarmVerdict(Struct, frozen=True, omit_defaults=True):
    """It holds finished text and no time of day, so it needs neither the same release nor the same clock to read."""

    level: Level
    headline: Text
    detail: Text | None = None
    pond: WorstPond | None = None
    alarms: Annotated[tuple[ShownAlarm, ...], Meta(max_length=MAX_CRITICAL)] = ()
    more_alarms: Count = 0
    # For how many seconds each critical alarm has been ringing, by its id.
    unanswered: Annotated[dict[Text, Count], Meta(max_length=MAX_CRITICAL)] = {}

    @property
    def in_words(self) -> str:
        return f"{self.headline} ({self.detail})" if self.detail else self.headline


def verdict_of(status: FarmStatus, unanswered: Mapping[str, int], translate: Translate) -> FarmVerdict:
    def text(message: Message) -> str:
        whole = message.render(translate)
        return whole if len(whole) <= MAX_TEXT else whole[: MAX_TEXT - 1] + "…"

    worst = None
    if pond := next((pond for pond in status.ponds if pond.name == status.worst_pond), None):
        do, low = pond.values.get("do"), pond.low.do if pond.low else None
        worst = WorstPond(
            pond.name, do and round(do, 1), low and round(low, 1), text(pond.caveat) if pond.caveat else None
        )
    # The longest wait, and then the newest ones, so that a crowd of old alarms cannot hide a new one.
    waits = sorted(unanswered.items(), key=lambda item: -item[1])
    ringing = dict(waits[:1] + waits[1:][1 - MAX_CRITICAL :])
    alarms = [alarm for alarm in status.alarms if alarm.serious]
    alarms.sort(key=lambda alarm: (alarm.id not in ringing, alarm.severity != "critical"))
    shown = alarms[: max(MAX_MILDER, sum(alarm.severity == "critical" for alarm in alarms[:MAX_CRITICAL]))]
    return FarmVerdict(
        level=status.level,
        headline=text(status.headline),
        detail=text(status.detail) if status.detail else None,
        pond=worst,
        alarms=tuple(ShownAlarm(each.severity, text(each.message), each.acknowledged, each.id) for each in shown),
        more_alarms=len(alarms) - len(shown),
        unanswered=ringing,
    )


class FleetOutput:
    """It speaks to the bridge's own Mosquitto, and subscribes to nothing there. A frozen control loop silences it."""

    def __init__(self, daemon: DaemonAccess, fleet: Fleet) -> None:
        farm = daemon.config.farm
        self._daemon, self._translate = daemon, farm.translator(fleet.language)
        self._topic = verdict_topic(login_of(farm.name))
        self._ringing_since: dict[str, float] = {}
        self._reviewed_at, self._has_changed = -math.inf, False
        self._link = MqttLink(
            Broker(host="127.0.0.1", port=fleet.local_port, username=LOCAL_LOGIN, password=fleet.password)
        )
        self._link.watch(lambda _connected: setattr(self, "_has_changed", True))
        self._link.start()

    def handle(self, action: Action) -> None:
        self._has_changed |= isinstance(action, Alarm) and action.severity != "notice"

    def tick(self) -> None:
        now = self._daemon.clock.now().monotonic
        if now - self._reviewed_at < (GAP_SECONDS if self._has_changed else EVERY_SECONDS):
            return
        self._reviewed_at, self._has_changed, status = now, False, self._daemon.status()
        since = self._ringing_since
        self._ringing_since = {alarm.id: since.get(alarm.id, now) for alarm in status.alarms if alarm.rings_critical}
        unanswered = {alarm_id: int(now - began) for alarm_id, began in self._ringing_since.items()}
        self._link.send(self._topic, json.encode(verdict_of(status, unanswered, self._translate)))

    def close(self) -> None:
        self._link.close()
