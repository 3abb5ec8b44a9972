"""What the controller knows. The `Saved` classes are the part of it that outlives a restart.

A field whose name ends in `_at`, `_until` or `_since` is a monotonic time, which `snapshot` moves to the new clock.
Renaming or removing a saved field needs a new version of the snapshot. `step` changes only its own copies (see `fork`).
"""

from collections.abc import Iterator, Mapping
from math import inf
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from gateway.config.devices import Aerator, Probe
from gateway.config.schema import Config, Pond
from gateway.core.alarms import Alarm, AlarmKind, Severity
from gateway.core.commands import Mode
from gateway.core.events import FailedProofs, ProbeTraits
from gateway.core.forecast import Ahead, Forecast, Night
from gateway.core.message import Message, say
from gateway.core.status import AeratorCondition, AeratorStatus, Feed, ProbeCondition
from gateway.core.time import Now

SLOW_PROBE_SECONDS = 60  # with more than this between readings, nothing waits for the next one


class Point(Struct, frozen=True, array_like=True):
    read_at: float
    do: float
    temp: float | None = None


class Spell(Struct, frozen=True, array_like=True):
    """A span in which a value has stayed between two bounds."""

    began_at: float
    low: float
    high: float
    vouched_until: float = -inf  # up to then, somebody at the pond answers for the water being this calm

    @property
    def counts_from(self) -> float:
        return max(self.began_at, self.vouched_until)


class Mean(Struct, frozen=True, array_like=True):
    value: float = 0.0
    seconds: float = 0.0

    def with_value(self, value: float, seconds: float, span: float) -> "Mean":
        covered = min(self.seconds + seconds, span)
        # An exponential mean lags as much as a plain one over twice its time constant.
        weight = min(1.0, seconds / min(covered, span / 2)) if covered else 1.0
        return Mean(self.value + (value - self.value) * weight, covered)


class Habits(Struct, frozen=True):
    """How a pond's oxygen usually moves. It belongs to the pond, so it outlives a change of probe."""

    last: Point | None = None
    pace: Mean = Mean()  # mg/L an hour, up or down
    steepest_fall: float = 0.0  # mg/L an hour, fading over days
    lowest: float = inf  # fading likewise
    depleted_at: float = -inf


class Correction(Struct, frozen=True):
    """What a handheld meter showed of a probe."""

    do: float
    gap: float  # the probe's reading minus the meter's
    checked_at: float = -inf


class SavedProbe(Struct, kw_only=True, omit_defaults=True):
    cleaned_wall: float
    condition: ProbeCondition = "waiting"
    values: dict[str, float] = {}  # those of the last reading that were in range
    heard_at: float = -inf
    misses: int = 0
    cause: str = "silent"
    previous_do: float | None = None  # at the poll before
    correction: Correction | None = None
    # Has it stopped moving? See `probes.stillness`.
    resolution: float = inf  # the smallest step that its DO has taken
    flicker: Mean = Mean()  # the share of its readings that turn back from the step before; it counts readings
    last_step: float = 0.0
    repeats: int = 0
    changed_at: float = inf
    block: tuple[float, float, int] = (0.0, 0.0, 0)  # sums of DO and of saturation, and their count
    block_at: float = -inf
    flat: Spell | None = None  # of DO
    at_ceiling: Point | None = None  # since when, and the warmest water since
    # Is it out of the water? See `probes.air`.
    trail: tuple[Point, ...] = ()
    pinned: Spell | None = None  # of the share of saturation
    leapt_at: float | None = None
    left: Point | None = None  # the water that it leapt from
    returning_until: float = -inf
    leapt_sharply: bool = False
    settled: Spell | None = None  # of that share, since the leap
    air_share: float | None = None  # set while it is in air
    lifted: bool = False  # somebody took it out, and nobody has said that it is back


class ProbeState(SavedProbe, kw_only=True):
    config: Probe
    traits: ProbeTraits
    measures_do: bool
    awaited_since: float

    @property
    def is_heard(self) -> bool:
        return self.condition not in ("waiting", "lost")

    @property
    def is_believed(self) -> bool:
        return self.condition in ("good", "doubted")


class SavedAerator(Struct, kw_only=True, omit_defaults=True):
    wanted: bool = False
    reason: Message = say("Waiting for the first reading")
    override: Literal["on", "off"] | None = None
    override_until: float = inf
    under_repair: bool = False
    unsure_since: float | None = None  # since when the relay has been silent, or its timer unverified
    started_at: float = -inf
    stopped_at: float = -inf
    foreign_off_at: float = -inf
    no_power_at: float | None = None  # when it last stood still with its relay on; None once it has turned again
    last_seen_on: bool | None = None
    awaits_supply: bool = False  # it was sound when everything stopped in a power cut
    is_inverted: bool = False  # it turned with its relay off, and stopped when that went on


class AeratorState(SavedAerator, kw_only=True):
    config: Aerator
    lease: float
    condition: AeratorCondition = AeratorCondition.UNCONFIRMED  # see the table in `aeration.aerators`
    budgeted: bool = True  # false while the generator has no power to spare for it
    status: AeratorStatus | None = None
    # What the relay was told:
    commanded: bool | None = None
    commanded_at: float = -inf
    sent_at: float = -inf  # of the last command, repeats included
    # What the relay, and any sensor beside it, said:
    confirmed: bool | None = None
    reported_at: float = -inf
    timer_verified: bool = False
    tripped: bool = False
    watts: float | None = None
    turning: bool | None = None
    turned_at: float = -inf  # when it was last seen turning with its relay on
    off_since: float = inf
    turned_when_off: bool = False  # when its relay was last off

    @property
    def is_switched_on(self) -> bool:
        """The relay is on, and has not been told otherwise."""
        return bool(self.confirmed) and self.commanded is not False

    @property
    def draws_power(self) -> bool:
        """When it is switched on, as far as anybody knows."""
        return self.no_power_at is None or self.awaits_supply

    @property
    def can_rest(self) -> bool:
        return self.timer_verified or self.config.allow_off_without_timer


class Trouble(Struct, frozen=True):
    """Something that is wrong now. If it lasts, it becomes an alarm."""

    severity: Severity
    what: Message
    advice: Message
    do: float | None = None  # the oxygen behind it
    follows_do: bool = False  # it calls again when that falls further, or stays critical
    culprits: frozenset[str] = frozenset()  # one more of these calls people again too
    strikes: tuple[str, ...] = ()  # the ponds that a trouble of the whole farm puts at risk
    expected_at: float | None = None  # the time that a forecast names
    lowest_do: float | None = None  # in all the ponds that it strikes, where `do` is that of only some


# A kind that is left out is not met. None means that it cannot be told, which neither clears it nor resets a delay.
Troubles = dict[AlarmKind, Trouble | None]


class AlarmState(Struct, omit_defaults=True):
    alarm: Alarm | None = None  # the one that stands
    trouble: Trouble | None = None  # as it was last found
    is_worded: bool = False  # the alarm's message gives that trouble as the present
    unseen: Alarm | None = None  # a critical one that ended before anybody acknowledged it
    unseen_until: float = -inf
    met_at: float | None = None  # since when the trouble has held
    critical_at: float | None = None
    eased_at: float | None = None  # since when the trouble has been milder than the alarm
    told_at: float = -inf
    told: Message | None = None
    acknowledged_at: float = -inf
    called_at: float = -inf
    called_do: float | None = None  # the DO at the last call, or a lower one that was acknowledged
    culprits_seen_at: dict[str, float] = {}  # what people have been called about
    struck: tuple[str, ...] = ()
    shelved_until: float = -inf
    shelved_up_to: Severity = "warning"


class PondWater(Struct, frozen=True):
    """What the probes of a pond say together."""

    values: dict[str, float] = {}  # only what is believed
    do: float | None = None  # the one to act on: the lowest, doubtful readings included
    unknown: bool = True  # no DO probe can be believed
    doubted: bool = False  # the DO may be hiding a fall
    awaited: bool = True  # some DO probe has not been read since the start


class Kit(Struct, frozen=True):
    """A test kit's result."""

    ammonia: float
    ph: float | None
    valid_until: float


class Cycle(Struct, frozen=True):
    """Daily oxygen swings, which show that a pond marked empty holds water."""

    low: float = inf
    high: float = -inf
    rose_at: float = -inf
    fell_at: float = -inf
    sank_at: float = -inf  # when a fall reached the warning limit


class Setting(Struct, frozen=True):
    """A limit or the salinity, as a person changed it."""

    value: float
    configured: float  # what the file said then; once the file says otherwise, the file counts


class Installed(Struct, frozen=True, array_like=True):
    """A pond's aerators, from some time on."""

    wall: float
    count: int
    kw: float | None


class SavedPond(Struct, kw_only=True, omit_defaults=True):
    alarms: dict[AlarmKind, AlarmState] = {}
    mode: Mode = "normal"
    mode_until: float = inf
    commanded_at: float = -inf
    settings: dict[str, Setting] = {}
    believed_at: float | None = None
    trail: tuple[Point, ...] = ()  # the last half hour or so
    rate: float | None = None  # mg/L an hour
    is_low: bool = False  # at the warning limit, with a deadband
    habits: Habits = Habits()
    stage: int = 0  # how many aerators the measured DO asks for
    staged_at: float = -inf
    recovered_at: float | None = None
    forecast_stage: int = 0
    held: int = 0  # how many aerators a cleaning keeps running
    forecast: Forecast | None = None
    forecast_at: float = -inf  # its origin
    do_at_forecast: float = 0.0
    lower_probe: str | None = None  # which of two showed clearly worse water
    lower_probe_at: float = -inf
    handheld: Point | None = None
    kit: Kit | None = None
    kit_has_expired: bool = False  # and nothing has measured the ammonia since
    caused_by: dict[str, str] = {}  # the entry behind each of `records.effects`
    probes_apart: Mean = Mean()
    nh3_hour: Mean = Mean()
    nh3_day: Mean = Mean()
    unionised_by_hour: dict[int, float] = {}  # the toxic share of ammonia at each UTC hour of the last day
    cycle: Cycle = Cycle()
    share_fell_at: float = -inf  # when it last lost an aerator
    lowest: Point | None = None  # of the last hours
    nights: tuple[Night, ...] = ()  # of the last weeks
    installed: tuple[Installed, ...] = ()  # likewise
    transfer_rate: float | None = None  # of all its aerators, once a forecast has known it


class PondState(SavedPond, kw_only=True):
    configured: Pond  # as the file has it
    config: Pond  # with `settings` laid over it
    probes: dict[str, ProbeState]
    aerators: dict[str, AeratorState]
    interval: float  # between the readings of its fastest DO probe
    water: PondWater = PondWater()
    polled: frozenset[str] = frozenset()  # the probes heard in this round of polls
    last_entry: str = ""
    has_asked_for_forecast: bool = False
    ahead: Ahead | None = None  # of `forecast`
    working_share: float = 1.0  # of its installed aeration: what can run
    feed: Feed | None = None  # as people were last told
    outgrowing: Trouble | None = None  # as it was found with the last forecast

    def fork(self) -> "PondState":
        twin = replace(self)
        twin.probes = {label: replace(probe) for label, probe in self.probes.items()}
        twin.aerators = {name: replace(aerator) for name, aerator in self.aerators.items()}
        twin.alarms = {kind: replace(alarm) for kind, alarm in self.alarms.items()}
        return twin

    def alarm(self, kind: AlarmKind) -> Alarm | None:
        slot = self.alarms.get(kind)
        return slot.alarm if slot else None

    @property
    def in_service(self) -> list[AeratorState]:
        return [aerator for aerator in self.aerators.values() if not aerator.under_repair]

    @property
    def needs_aeration(self) -> bool:
        is_blind = self.held > 0 if self.mode == "cleaning" else self.water.unknown
        return self.stage > 0 or self.forecast_stage > 0 or is_blind

    @property
    def critical(self) -> bool:
        return self.water.do is not None and self.water.do <= self.config.limits.do_critical


class State(Struct):
    config: Config
    pressure_atm: float
    began: Now
    ponds: dict[str, PondState]
    weather: dict[str, ProbeState]
    review_seconds: float = 30  # the whole farm is looked over at least this often, whatever has happened
    alarms: dict[AlarmKind, AlarmState] = {}
    health: Mapping[AlarmKind, str | Message | None] = {}
    failed_proofs: FailedProofs | None = None  # None until the installer's record has been read
    dead_sources: dict[str, float] = {}  # each port or broker, and when it was last seen dead
    relays_lost: bool = False  # in several ponds at once
    mains: bool | None = None
    siren: bool | None = None
    siren_test_until: float = -inf
    next_start_at: float = -inf
    next_retry_at: float = -inf
    renew_at: float = -inf
    reviewed_at: float = -inf
    wake_at: float = -inf  # when `step` next needs calling, even with no event

    @property
    def is_cut(self) -> bool:
        """The mains is off, or was when it was last known."""
        slot = self.alarms.get(AlarmKind.POWER_CUT)
        return self.mains is False or (self.mains is None and bool(slot and slot.alarm))

    def alarm_slots(self) -> Iterator[AlarmState]:
        yield from self.alarms.values()
        for pond in self.ponds.values():
            yield from pond.alarms.values()

    def next_beat(self, now: float, period: float) -> float:
        """The next whole number of periods since the start: what is periodic falls together and wakes us once."""
        return self.began.monotonic + period * ((now - self.began.monotonic + 1e-6) // period + 1)

    def fork(self) -> "State":
        """A copy that still shares its ponds; each is forked when it is first changed."""
        twin = replace(self)
        twin.ponds = dict(self.ponds)
        twin.weather = {label: replace(probe) for label, probe in self.weather.items()}
        twin.alarms = {kind: replace(alarm) for kind, alarm in self.alarms.items()}
        return twin
