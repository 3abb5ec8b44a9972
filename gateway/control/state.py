"""What the controller remembers. Times are monotonic unless named `wall`.

`step` changes only its own copies (see `fork`), so a state that it has returned never changes again.
"""

from collections.abc import Iterator, Mapping
from copy import copy
from math import inf
from typing import Literal

from msgspec import Struct

from gateway.config.devices import Aerator, Probe
from gateway.config.schema import Config, Pond
from gateway.core.alarms import Alarm, AlarmKind, Severity
from gateway.core.commands import Mode
from gateway.core.events import ProbeTraits
from gateway.core.forecast import Forecast
from gateway.core.message import Message, say
from gateway.core.status import AeratorCondition, AeratorStatus, ProbeCondition

Trail = tuple[tuple[float, float, float], ...]  # time, DO and temperature over the last minutes


class ProbeState(Struct):
    config: Probe
    traits: ProbeTraits
    heard_at: float
    cleaned_wall: float
    condition: ProbeCondition = "waiting"
    values: dict[str, float] = {}  # the last reading's values that were in range
    misses: int = 0
    cause: str = "silent"
    changed_at: float = inf
    previous_do: float | None = None  # at the poll before
    at_ceiling: tuple[float, float] | None = None  # since when, and the warmest water since
    trail: Trail = ()
    water_temp: float | None = None  # set while the probe is in air: the temperature that it left
    air_share: float | None = None  # of saturation, once it has settled there
    steady: tuple[float, float] | None = None  # since when, and at which share of saturation
    depleted_at: float = -inf

    @property
    def is_heard(self) -> bool:
        return self.condition not in ("waiting", "lost")

    @property
    def measures_do(self) -> bool:
        return "do" in self.traits.quantities


class AeratorState(Struct):
    config: Aerator
    lease: float
    unsure_since: float | None  # since when the relay has been silent, or its timer unverified
    condition: AeratorCondition = AeratorCondition.UNCONFIRMED  # see the table in `aeration.aerators`
    # What the policy wants:
    wanted: bool = False
    reason: Message = say("Waiting for the first reading")
    override: Literal["on", "off"] | None = None
    override_until: float = inf
    budgeted: bool = True  # false while the generator has no power to spare for it
    # What the relay was told:
    commanded: bool | None = None
    commanded_at: float = -inf
    sent_at: float = -inf  # of the last command, repeats included
    # What the relay said:
    confirmed: bool | None = None
    reported_at: float = -inf
    timer_verified: bool = False
    watts: float | None = None
    # What follows from the two:
    started_at: float = -inf
    stopped_at: float = -inf
    foreign_off_at: float = -inf
    no_power_at: float | None = None  # when it last stood still with its relay on; None once it has turned again
    last_seen_on: bool = False
    status: AeratorStatus | None = None

    @property
    def is_switched_on(self) -> bool:
        """The relay is on, and has not been told otherwise."""
        return bool(self.confirmed) and self.commanded is not False

    @property
    def can_rest(self) -> bool:
        return self.timer_verified or self.config.allow_off_without_timer


class Trouble(Struct, frozen=True):
    """Something that is wrong now. If it lasts, it becomes an alarm."""

    severity: Severity
    what: Message
    advice: Message
    level: float | None = None  # a DO that calls people again if it falls further
    culprits: frozenset[str] = frozenset()  # one more of these calls people again too
    strikes: tuple[str, ...] = ()  # the ponds that a trouble of the whole farm puts at risk
    expected_at: float | None = None  # the time that a forecast names


# A kind that is left out is not met. None means that it cannot be told, which neither clears it nor resets a delay.
Troubles = dict[AlarmKind, Trouble | None]


class AlarmState(Struct):
    alarm: Alarm | None = None
    trouble: Trouble | None = None  # as it was last found
    met_at: float | None = None  # since when the trouble has held
    critical_at: float | None = None
    eased_at: float | None = None  # since when the trouble has been milder than the alarm
    told_at: float = -inf
    told: Message | None = None
    acknowledged_at: float = -inf
    level: float | None = None  # the DO at the last call
    culprits: frozenset[str] = frozenset()  # what people have been called about
    shelved_until: float = -inf
    shelved_up_to: Severity = "warning"


class PondWater(Struct, frozen=True):
    """What the probes of a pond say together."""

    values: dict[str, float] = {}
    do: float | None = None  # the one to act on: the lowest, doubtful readings included
    unknown: bool = True  # no DO probe can be believed


class Handheld(Struct, frozen=True):
    """A check with a handheld meter."""

    at: float
    do: float
    gap: float  # the probe's reading minus this one, or 0 where they agreed


class Mean(Struct, frozen=True):
    value: float = 0.0
    seconds: float = 0.0


class Cycle(Struct, frozen=True):
    """Daily oxygen swings, which show that a pond marked empty holds water."""

    low: float = inf
    high: float = -inf
    rose_at: float = -inf
    fell_at: float = -inf


class PondState(Struct):
    config: Pond
    probes: dict[str, ProbeState]
    aerators: dict[str, AeratorState]
    alarms: dict[AlarmKind, AlarmState] = {}
    mode: Mode = "normal"
    mode_until: float = inf
    polled: frozenset[str] = frozenset()  # the probes heard in this round of polls
    water: PondWater = PondWater()
    believed_at: float | None = None
    trail: tuple[tuple[float, float], ...] = ()  # time and DO over the last half hour
    rate: float | None = None  # mg/L an hour
    stage: int = 0  # how many aerators the measured DO asks for
    staged_at: float = -inf
    recovered_at: float | None = None
    forecast_stage: int = 0
    forecast: Forecast | None = None
    forecast_origin: float = -inf
    lower_probe: tuple[str, float] | None = None  # which of two showed clearly worse water, and when
    handheld: Handheld | None = None
    kit_ammonia: float | None = None
    kit_until: float = -inf
    probes_apart: Mean = Mean()
    nh3_hour: Mean = Mean()
    nh3_day: Mean = Mean()
    unionised_by_hour: Mapping[int, float] = {}  # the toxic share of ammonia at each UTC hour of the last day
    cycle: Cycle = Cycle()

    def fork(self) -> "PondState":
        twin = copy(self)
        twin.probes = {label: copy(probe) for label, probe in self.probes.items()}
        twin.aerators = {name: copy(aerator) for name, aerator in self.aerators.items()}
        twin.alarms = {kind: copy(alarm) for kind, alarm in self.alarms.items()}
        return twin

    def alarm(self, kind: AlarmKind) -> Alarm | None:
        """The one that stands."""
        slot = self.alarms.get(kind)
        return slot.alarm if slot and slot.alarm and slot.alarm.active else None

    @property
    def needs_aeration(self) -> bool:
        return self.stage > 0 or self.forecast_stage > 0 or self.water.unknown

    @property
    def critical(self) -> bool:
        return self.water.do is not None and self.water.do <= self.config.limits.do_critical


class State(Struct):
    config: Config
    pressure_atm: float
    began_at: float
    ponds: dict[str, PondState]
    weather: dict[str, ProbeState]
    alarms: dict[AlarmKind, AlarmState] = {}
    health: Mapping[AlarmKind, str | None] = {}
    dead_buses: dict[str, float] = {}  # port, and when it was last seen dead
    relays_lost: bool = False  # in several ponds at once
    mains: bool | None = None
    siren: bool | None = None
    next_start_at: float = -inf
    next_retry_at: float = -inf
    renew_at: float = -inf
    reviewed_at: float = -inf
    wake_at: float = -inf  # when `step` next needs calling, even with no event

    def alarm_slots(self) -> Iterator[AlarmState]:
        yield from self.alarms.values()
        for pond in self.ponds.values():
            yield from pond.alarms.values()

    def next_beat(self, now: float, period: float) -> float:
        """The next whole number of periods since the start: what is periodic falls together and wakes us once."""
        return self.began_at + period * ((now - self.began_at + 1e-6) // period + 1)

    def fork(self) -> "State":
        """A copy that still shares its ponds; each is forked when it is first changed."""
        twin = copy(self)
        twin.ponds = dict(self.ponds)
        twin.weather = {label: copy(probe) for label, probe in self.weather.items()}
        twin.alarms = {kind: copy(alarm) for kind, alarm in self.alarms.items()}
        return twin
