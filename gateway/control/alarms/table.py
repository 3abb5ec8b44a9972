"""Every kind of alarm, with its delays in seconds."""

from msgspec import Struct

from gateway.core.message import Message, say
from gateway.core.status import Severity


class Rule(Struct, frozen=True):
    delay: float = 0  # how long the condition must hold
    clear_delay: float = 0  # how long it must be gone
    critical_delay: float | None = None  # in place of `delay`, while it is critical


class Condition(Struct, frozen=True):
    severity: Severity
    what: Message
    advice: Message
    level: float | None = None  # a DO that calls people again if it falls further
    culprits: frozenset[str] = frozenset()  # one more of these calls people again too


# A kind that is left out is not met. None means that it cannot be told, which neither clears it nor resets a delay.
Conditions = dict[str, Condition | None]

POND_RULES = {
    "low_do": Rule(300, 600, critical_delay=30),
    "forecast_low_do": Rule(0, 1800),
    "estimated_low_do": Rule(0, 600),
    "do_falling": Rule(300, 600),
    "probe_lost": Rule(0, 60),
    "probe_suspect": Rule(300, 300, critical_delay=120),
    "probe_due": Rule(),
    "aerator_failed": Rule(60, 60, critical_delay=10),
    "aerator_switched_off": Rule(),
    "relay_unsafe": Rule(0, 60),
    "nh3": Rule(0, 1800),
    "forecast_nh3": Rule(0, 1800),
    "ph": Rule(1800, 1800),
    "temperature": Rule(1800, 1800),
    "empty_pond_alive": Rule(),
    "forecast_poor": Rule(3600, 3600),
}
FARM_RULES = {
    "power_cut": Rule(5, 60),
    "bus_lost": Rule(0, 60),
    "relays_lost": Rule(60, 60, critical_delay=30),
    "weather_lost": Rule(1800, 60),
    "storage": Rule(0, 60),
    "database": Rule(),
    "forecaster": Rule(),
    "learning": Rule(),
    "broker": Rule(120, 0),
    "configuration": Rule(),
    "page": Rule(),
    "alerts": Rule(),
    "clock": Rule(),
    "mains": Rule(0, 60),
    "siren": Rule(300, 60),
}
RULES = POND_RULES | FARM_RULES


def message(place: str, condition: Condition, since: str) -> Message:
    return say(
        "{place}: {what} (since {since}). {advice}",
        place=place,
        what=condition.what,
        since=since,
        advice=condition.advice,
    )
