"""The condition of one aerator, from what its relay was told and what it has said."""

from math import inf

from gateway.control.state import AeratorState, PondState, State
from gateway.core.events import RelayReport
from gateway.core.message import say
from gateway.core.status import AeratorCondition, AeratorStatus

ANSWER_SECONDS = 20  # for a relay to confirm a command or its timer
SILENT_SECONDS = 150  # two renewals without any report
SPIN_UP_SECONDS = 15
MIN_RUNNING_WATTS = 20
RUNNING_UNSEEN_SECONDS = 10 * 60
RECONNECT_SECONDS = 150  # a Tasmota tries again only every 2 minutes
SENSOR_START_SECONDS = 180  # a contactor may have a start delay
SENSOR_STOP_SECONDS = 60
FOREIGN_OFF_SECONDS = 10 * 60

ON, OFF, STARTING, STOPPING = (AeratorCondition[name] for name in ("ON", "OFF", "STARTING", "STOPPING"))
UNCONFIRMED, SILENT = AeratorCondition.UNCONFIRMED, AeratorCondition.SILENT
STAYS_OFF, NO_POWER = AeratorCondition.STAYS_OFF, AeratorCondition.NO_POWER
TRIPPED, TURNS_WHEN_OFF = AeratorCondition.TRIPPED, AeratorCondition.TURNS_WHEN_OFF

# (told, says): (the condition at first, and once the relay has had its time). None is no word.
CONDITIONS = {
    (True, True): (ON, ON),
    (True, False): (STARTING, STAYS_OFF),
    (True, None): (UNCONFIRMED, SILENT),
    (False, True): (STOPPING, STOPPING),
    (False, False): (OFF, OFF),
    (False, None): (UNCONFIRMED, SILENT),
    (None, True): (ON, ON),
    (None, False): (OFF, OFF),
    (None, None): (UNCONFIRMED, SILENT),
}


def take_report(aerator: AeratorState, report: RelayReport, now: float) -> None:
    if report.on is False and aerator.confirmed is not False and aerator.commanded:
        # Either somebody stopped it, or the relay has restarted. It takes its turn to start again.
        aerator.commanded = None
        if aerator.confirmed and not (report.rebooted or report.tripped):
            if now - aerator.foreign_off_at < FOREIGN_OFF_SECONDS:
                aerator.stopped_at = now  # a tug of war must not wreck the motor
            aerator.foreign_off_at = now
    # It may have started while the daemon was down.
    if report.on and (aerator.last_seen_on is False or (aerator.confirmed is None and aerator.commanded is not None)):
        aerator.started_at = now
        if aerator.commanded is False:
            aerator.commanded = None  # started by a person or by its timer: it gets its minimum run like any other
    if report.on is not None:
        aerator.last_seen_on = report.on
        aerator.off_since = inf if report.on else min(aerator.off_since, now)
    aerator.turning, aerator.tripped = report.turning, report.tripped
    aerator.confirmed, aerator.reported_at, aerator.watts = report.on, now, report.watts
    aerator.timer_verified = report.timer_verified and report.on is not None

    if report.on is not None and aerator.can_rest:
        aerator.unsure_since = None
    elif aerator.unsure_since is None:
        aerator.unsure_since = now
    if report.on:
        _take_proof(aerator, report, now)
    if report.on is not None and report.turning is not None:
        _watch_wiring(aerator, now)
    update(aerator, now)


def _take_proof(aerator: AeratorState, report: RelayReport, now: float) -> None:
    if report.turning or (report.watts or 0) >= MIN_RUNNING_WATTS:
        aerator.no_power_at, aerator.turned_at = None, now
    elif report.watts is not None and now - aerator.started_at >= SPIN_UP_SECONDS:
        aerator.no_power_at = now


def _watch_wiring(aerator: AeratorState, now: float) -> None:
    """The sensor may be the one that is inverted, so the relay is still switched as the configuration says."""
    is_just_on = now - aerator.started_at < SENSOR_STOP_SECONDS
    if not aerator.confirmed:
        aerator.turned_when_off = bool(aerator.turning) and now - aerator.foreign_off_at >= SENSOR_STOP_SECONDS
        if aerator.is_inverted and not aerator.turning and now - aerator.off_since >= SENSOR_START_SECONDS:
            aerator.is_inverted = False
    elif aerator.turning:
        aerator.is_inverted &= is_just_on
    elif aerator.turned_when_off and is_just_on:
        aerator.is_inverted, aerator.no_power_at = True, now


def take_command(aerator: AeratorState, on: bool, now: float) -> None:
    if aerator.commanded is not on:
        if not on and aerator.confirmed:
            aerator.stopped_at = now
        aerator.commanded, aerator.commanded_at = on, now
    aerator.sent_at = now
    _look_up(aerator, now)


def update(aerator: AeratorState, now: float) -> None:
    """Let time pass."""
    if aerator.confirmed is not None and aerator.sent_at - aerator.reported_at > SILENT_SECONDS:
        aerator.confirmed, aerator.timer_verified, aerator.watts = None, False, None
        aerator.unsure_since = aerator.reported_at
    if now >= aerator.override_until:
        aerator.override = None
    if aerator.confirmed and aerator.turning is False and aerator.budgeted:
        has_had_time = aerator.turned_at >= aerator.started_at or now - aerator.started_at >= SENSOR_START_SECONDS
        aerator.no_power_at = now if has_had_time else aerator.no_power_at
    _look_up(aerator, now)


def follow_supply(state: State, farm: list[AeratorState], now: float) -> None:
    """While nothing turns in a power cut, standing still is no fault of the motor. Each is judged anew afterwards."""
    is_dark = state.is_cut and not any(map(is_seen_turning, farm))
    for aerator in farm:
        if is_dark:
            aerator.awaits_supply |= aerator.no_power_at is None or now - aerator.turned_at < SILENT_SECONDS
            continue
        if aerator.awaits_supply and aerator.no_power_at is not None:
            aerator.no_power_at, aerator.started_at = None, now
        aerator.awaits_supply = False


def _look_up(aerator: AeratorState, now: float) -> None:
    at_first, later = CONDITIONS[aerator.commanded, aerator.confirmed]
    overdue = is_unsure(aerator, now) if aerator.confirmed is None else now - aerator.commanded_at >= ANSWER_SECONDS
    if aerator.under_repair:
        aerator.condition = AeratorCondition.UNDER_REPAIR
    elif aerator.confirmed is None:
        aerator.condition = later if overdue else at_first
    elif aerator.tripped:
        aerator.condition = TRIPPED
    elif aerator.turning and now - aerator.off_since >= SENSOR_STOP_SECONDS:
        aerator.condition = TURNS_WHEN_OFF
    elif overdue and later is STAYS_OFF:
        aerator.condition = later
    else:
        aerator.condition = at_first if aerator.no_power_at is None else NO_POWER


def is_unsure(aerator: AeratorState, now: float) -> bool:
    """The relay has had its time to answer and to prove its timer, and has not."""
    return aerator.unsure_since is not None and now - aerator.unsure_since >= ANSWER_SECONDS


def is_seen_turning(aerator: AeratorState) -> bool:
    return bool(aerator.turning) or (aerator.condition is ON and (aerator.watts or 0) >= MIN_RUNNING_WATTS)


def can_be_counted_on(state: State, aerator: AeratorState) -> bool:
    """It runs, or will when it is needed. The warnings and the verdict both go by this."""
    has_power = not state.is_cut or bool(state.config.farm.generator_kw) or is_seen_turning(aerator)
    is_allowed = aerator.budgeted and aerator.override != "off" and not aerator.under_repair
    return has_power and is_allowed and not aerator.condition.is_fault


def is_missed(pond: PondState, aerator: AeratorState, now: float) -> bool:
    """Whether the pond needs this aerator and is really without it: that is what wakes somebody."""
    if not (aerator.condition.is_fault and pond.needs_aeration) or aerator.turning:
        return False
    if aerator.condition is NO_POWER:
        # It may have been repaired since its last run.
        return aerator.is_switched_on and (aerator.no_power_at or 0) >= aerator.started_at
    if aerator.condition is not SILENT or aerator.unsure_since is None or aerator.turning is False:
        return True
    # A relay that was on when its Wi-Fi dropped is still on, and one that was off may be about to reconnect.
    holding = not pond.water.unknown and (pond.water.do or 0) > pond.config.limits.do_warn
    patience = RUNNING_UNSEEN_SECONDS if aerator.last_seen_on else RECONNECT_SECONDS
    return not (holding and now - aerator.unsure_since < patience)


def stakes(pond: PondState, lacking: list[AeratorState]) -> set[str]:
    """What a pond has lost, as the culprits of an alarm: each further one is news, whatever was acknowledged."""
    has_none = len(lacking) == len(pond.in_service)
    found = {"aerator": True, "all": has_none, "low": has_none and pond.is_low}
    return {f"{pond.config.name}/{what}" for what, holds in found.items() if holds and lacking}


def status_of(state: State, pond: PondState, aerator: AeratorState, override_until: float | None) -> AeratorStatus:
    condition, reason = aerator.condition, aerator.reason
    if not aerator.budgeted:
        reason = say("Waiting for generator power")
    if state.mains is False and not aerator.config.on_generator and not (aerator.under_repair or aerator.turning):
        condition, reason = AeratorCondition.AWAITS_POWER, say("The generator does not feed it")
    elif condition is OFF and aerator.wanted:
        condition = STARTING if aerator.budgeted else AeratorCondition.AWAITS_POWER
    elif condition is OFF and aerator.override == "off":
        condition = AeratorCondition.OFF_BY_HAND
    elif condition is ON and state.is_cut and not is_seen_turning(aerator):
        condition = AeratorCondition.POWER_UNKNOWN
    elif condition is ON and aerator.turning is False:
        condition = STARTING
    wanted = aerator.wanted and aerator.budgeted
    return AeratorStatus(
        *(pond.config.name, aerator.config.name, wanted, aerator.confirmed, reason),
        *(aerator.override, override_until, aerator.watts, condition),
    )
