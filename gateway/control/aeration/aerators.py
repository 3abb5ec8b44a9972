"""What a relay's reports say about its motor."""

from typing import Literal

from gateway.control.state import Motor, PondState
from gateway.core.events import RelayReport

ANSWER_SECONDS = 20  # for a relay to confirm a command or its timer
SILENT_SECONDS = 150  # two renewals without any report
SPIN_UP_SECONDS = 15
MIN_RUNNING_WATTS = 20
RUNNING_UNSEEN_SECONDS = 10 * 60
FOREIGN_OFF_MEMORY = 10 * 60

Fault = Literal["silent", "refuses", "no_power"]


def take_report(motor: Motor, report: RelayReport, now: float) -> None:
    if report.on is False and motor.confirmed is not False and motor.commanded:
        # Either somebody stopped it, or the relay has restarted. It takes its turn to start again.
        motor.commanded = None
        if motor.confirmed:
            if now - motor.foreign_off_at < FOREIGN_OFF_MEMORY:
                motor.stopped_at = now  # a tug of war must not wreck the motor
            motor.foreign_off_at = now
    if report.on and (motor.confirmed is False or (motor.confirmed is None and motor.commanded is not None)):
        motor.started_at = now
        if motor.commanded is False:
            motor.commanded = None  # started by a person or by its timer: it gets its shortest run like any other
    if report.on is not None:
        motor.last_seen_on = report.on
    motor.confirmed, motor.reported_at, motor.watts = report.on, now, report.watts
    motor.timer_verified = report.timer_verified and report.on is not None

    if report.on is not None and motor.can_rest:
        motor.unsure_since = None
    elif motor.unsure_since is None:
        motor.unsure_since = now
    if report.on and report.watts is not None:
        if report.watts >= MIN_RUNNING_WATTS:
            motor.draws_no_power = False
        elif now - motor.started_at >= SPIN_UP_SECONDS:
            motor.draws_no_power, motor.measured_at = True, now


def expire(motor: Motor, now: float) -> None:
    if motor.confirmed is not None and motor.sent_at - motor.reported_at > SILENT_SECONDS:
        motor.confirmed, motor.timer_verified, motor.watts = None, False, None
        motor.unsure_since = motor.reported_at
    if now >= motor.override_until:
        motor.override = None


def is_unsure(motor: Motor, now: float) -> bool:
    """The relay has had its time to answer and to prove its timer, and has not."""
    return motor.unsure_since is not None and now - motor.unsure_since >= ANSWER_SECONDS


def fault(motor: Motor, now: float) -> Fault | None:
    """Why this aerator cannot be counted on."""
    if motor.confirmed is None:
        return "silent" if is_unsure(motor, now) else None
    if motor.commanded and not motor.confirmed and now - motor.commanded_at >= ANSWER_SECONDS:
        return "refuses"
    return "no_power" if motor.draws_no_power else None


def is_missed(pond: PondState, motor: Motor, now: float) -> bool:
    """Whether the pond needs this aerator and is really without it: that is what wakes somebody."""
    found = fault(motor, now)
    if not (found and pond.needs_aeration):
        return False
    if found == "no_power":
        return motor.measured_at >= motor.started_at and motor.runs  # it may have been repaired since its last run
    # A relay that was on when its Wi-Fi dropped is still on.
    holding = not pond.water.blind and pond.water.do is not None and pond.water.do > pond.config.limits.do_warn
    brief = motor.unsure_since is not None and now - motor.unsure_since < RUNNING_UNSEEN_SECONDS
    return not (found == "silent" and motor.last_seen_on and holding and brief)
