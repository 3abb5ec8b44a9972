"""The farm as people see it. Times are Unix times; ages and remaining spans are seconds."""

from typing import Literal

from msgspec import Struct

from gateway.core.commands import Mode
from gateway.core.forecast import Forecast
from gateway.core.limits import Limits
from gateway.core.message import Message

# critical wakes someone; warning needs action within hours; notice waits for the next digest.
Severity = Literal["notice", "warning", "critical"]
SEVERITY_RANK: dict[Severity, int] = {"notice": 0, "warning": 1, "critical": 2}
ProbeCondition = Literal["waiting", "good", "lost", "stuck", "in_air", "out_of_range"]


class Alarm(Struct, frozen=True):
    id: str  # the same from raising to clearing, restarts included
    pond: str | None  # None when it concerns the whole farm
    kind: str
    severity: Severity
    since: float
    message: Message  # which pond, what, since when, and what to do
    active: bool = True
    acknowledged: bool = False
    shelved_until: float | None = None
    calls: int = 1  # goes up, and the acknowledgement is withdrawn, each time that matters get worse

    @property
    def ringing(self) -> bool:
        return self.active and not self.acknowledged and self.shelved_until is None

    @property
    def wakes_someone(self) -> bool:
        return self.ringing and self.severity == "critical"


class AeratorStatus(Struct, frozen=True):
    pond: str
    name: str
    wanted: bool
    confirmed: bool | None  # None while the relay is silent
    reason: Message
    override: Literal["on", "off"] | None = None
    override_until: float | None = None
    watts: float | None = None


class ProbeStatus(Struct, frozen=True):
    label: str
    condition: ProbeCondition
    age: float | None


class PondStatus(Struct, frozen=True):
    name: str
    species: str
    limits: Limits
    mode: Mode
    values: dict[str, float]  # log columns and `nh3`; what cannot be believed just now is absent
    age: float | None  # of the last believable DO
    minutes_left: float | None  # until critical DO, at the present rate of fall
    forecast: Forecast | None  # None once it is too old to use
    probes: tuple[ProbeStatus, ...]
    aerators: tuple[AeratorStatus, ...]
    aerators_start_at: float | None  # when the forecast expects the first one to be needed


class FarmStatus(Struct, frozen=True):
    name: str
    time: float
    timezone: str
    poll_seconds: float
    ponds: tuple[PondStatus, ...]  # worst first
    alarms: tuple[Alarm, ...]  # active, or critical and cleared but not yet acknowledged; worst first
    mains: bool | None
