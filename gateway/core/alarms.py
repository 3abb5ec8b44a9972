"""Alarms, and one row for each kind of them."""

from enum import StrEnum
from typing import Literal, NamedTuple

from msgspec import Struct

from gateway.core.message import Message, say

# critical wakes someone; warning needs action within hours; notice waits for the next digest.
Severity = Literal["notice", "warning", "critical"]
SEVERITY_RANK: dict[Severity, int] = {"notice": 0, "warning": 1, "critical": 2}
DO_DEADBAND = 0.5  # mg/L: an alarm ends this far above the limit that raised it


class Rule(NamedTuple):
    label: Message
    scope: Literal["pond", "farm", "fleet"]
    delay: float = 0  # seconds for which the trouble must last
    clear_delay: float = 0  # seconds for which it must be gone
    critical_delay: float | None = None  # in place of `delay`, while it is critical
    advice: Message | None = None  # for a part of the gateway, which only reports its problem
    severity: Severity = "warning"  # likewise


def _gateway(
    label: Message, advice: Message, delay: float = 0, clear: float = 0, severity: Severity = "warning"
) -> Rule:
    return Rule(label, "farm", delay, clear, None, advice, severity)


class AlarmKind(StrEnum):
    """The lower-case name is the kind in topics, commands and the history."""

    rule: Rule

    def __new__(cls, name: str, rule: Rule) -> "AlarmKind":
        kind = str.__new__(cls, name)
        kind._value_, kind.rule = name, rule
        return kind

    LOW_DO = "low_do", Rule(say("Low oxygen"), "pond", 300, 600, critical_delay=30)
    FORECAST_LOW_DO = "forecast_low_do", Rule(say("Low oxygen ahead"), "pond", 0, 1800)
    ESTIMATED_LOW_DO = "estimated_low_do", Rule(say("Oxygen probably low"), "pond", 0, 600)
    DO_FALLING = "do_falling", Rule(say("Oxygen still falling"), "pond", 300, 600)
    PROBE_LOST = "probe_lost", Rule(say("Probe lost"), "pond", 0, 60)
    PROBE_SUSPECT = "probe_suspect", Rule(say("Probe suspect"), "pond", 300, 300, critical_delay=120)
    PROBE_DUE = "probe_due", Rule(say("Probe due for cleaning"), "pond")
    AERATOR_FAILED = "aerator_failed", Rule(say("Aerator failed"), "pond", 130, 60, critical_delay=10)
    AERATOR_SWITCHED_OFF = "aerator_switched_off", Rule(say("Aerator switched off"), "pond")
    FEEDBACK_LOST = "feedback_lost", Rule(say("Aerator sensor lost"), "pond", 1800, 60)
    RELAY_UNSAFE = "relay_unsafe", Rule(say("Relay timer not set"), "pond", 0, 60)
    PROOF_FAILED = "proof_failed", Rule(say("Device failed its test"), "pond")
    NH3 = "nh3", Rule(say("High ammonia"), "pond", 0, 1800)
    FORECAST_NH3 = "forecast_nh3", Rule(say("High ammonia ahead"), "pond", 0, 1800)
    PH = "ph", Rule(say("pH out of range"), "pond", 1800, 1800)
    TEMPERATURE = "temperature", Rule(say("Temperature out of range"), "pond", 1800, 1800)
    EMPTY_POND_ALIVE = "empty_pond_alive", Rule(say("Marked empty but alive"), "pond")
    OUTGROWING = "outgrowing", Rule(say("Outgrowing its aerators"), "pond", 0, 3600)
    FORECAST_POOR = "forecast_poor", Rule(say("Poor forecasts"), "pond", 3600, 3600)

    POWER_CUT = "power_cut", Rule(say("Power cut"), "farm", 5, 60)
    BUS_LOST = "bus_lost", Rule(say("No probe answers"), "farm", 0, 60)
    RELAYS_LOST = "relays_lost", Rule(say("Relays do not answer"), "farm", 130, 60, critical_delay=30)
    WEATHER_LOST = "weather_lost", Rule(say("Weather sensor lost"), "farm", 1800, 60)
    FARM_PROOF_FAILED = "farm_proof_failed", Rule(say("Device failed its test"), "farm")

    STORAGE = "storage", _gateway(say("History not saved"), say("Free some space or replace the card."), 0, 60)
    DATABASE = "database", _gateway(say("History damaged"), say("A new one was begun. Consider replacing the card."))
    SAVED_STATE = "saved_state", _gateway(say("Saved settings lost"), say("Check each pond's mode and alarms."))
    FORECASTER = "forecaster", _gateway(say("Forecasts stopped"), say("If this lasts, push or roll back a bundle."))
    LEARNING = (
        "learning",
        _gateway(say("Forecast learning lost"), say("It learns again. Check the card."), 0, 0, "notice"),
    )
    BROKER = "broker", _gateway(say("MQTT broker problem"), say("Check the broker and the network."), 120)
    CONFIGURATION = "configuration", _gateway(say("Configuration refused"), say("Correct it and reload."))
    PAGE = "page", _gateway(say("Page not served"), say("Check [web] in the configuration."))
    ALERTS = "alerts", _gateway(say("Phone not reached"), say("Check the internet, then run pondcast check --notify."))
    MODEM = "modem", _gateway(say("Modem cannot call"), say("Put it right, then run pondcast check --notify."))
    SIREN = "siren", _gateway(say("Siren not reached"), say("Check its relay."), 300, 60)
    CLOCK = "clock", _gateway(say("Clock in doubt"), say("Set it: schedules and records follow it."), 0, 0, "notice")
    # A mains input that has gone silent may have gone with the power.
    MAINS = "mains", _gateway(say("Mains input lost"), say("Check that the power is on."), 0, 60, "critical")

    # Raised on the operator's computer, where a farm takes the place of a pond.
    FARM_SILENT = "farm_silent", Rule(say("Farm silent"), "fleet")
    UNANSWERED = "unanswered", Rule(say("Alarm not answered"), "fleet")
    FLEET_SILENT = "fleet_silent", Rule(say("No farm is heard"), "fleet")


class Alarm(Struct, frozen=True):
    id: str  # the same from raising to clearing, restarts included
    pond: str | None  # None when it concerns the whole farm
    kind: AlarmKind
    severity: Severity
    since: float
    message: Message  # which pond, what, since when, and what to do
    active: bool = True
    acknowledged: bool = False
    shelved_until: float | None = None
    calls: int = 1  # goes up, and the acknowledgement is withdrawn, each time that matters get worse
    strikes: tuple[str, ...] = ()  # the ponds that an alarm of the whole farm puts at risk
    easing: bool = False  # its cause has gone, and it ends if that lasts
    worst: Severity | None = None  # once it has grown milder; an alarm that is over has its worst as `severity`
    lowest_do: float | None = None
    ended: float | None = None
    answered: float | None = None  # when it was first acknowledged
    acknowledged_by: str | None = None  # who did so last

    @property
    def label(self) -> Message:
        return self.kind.rule.label

    @property
    def serious(self) -> bool:
        return self.active and self.severity != "notice"

    @property
    def ringing(self) -> bool:
        return self.active and not self.acknowledged and self.shelved_until is None

    @property
    def rings_critical(self) -> bool:
        return self.ringing and self.severity == "critical"

    @property
    def wakes_someone(self) -> bool:
        return self.rings_critical and not self.easing

    @property
    def repeats_forecast(self) -> bool:
        """This notice says nothing that the forecast's own figures do not."""
        return self.kind is AlarmKind.FORECAST_LOW_DO and self.severity == "notice"
