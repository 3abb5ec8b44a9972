"""Phrases that the page and the phones share."""

from collections.abc import Sequence

from gateway.core.message import Message, say
from gateway.core.status import Alarm

MAX_LISTED = 8
ALARM_TITLES = {
    "low_do": say("Low oxygen"),
    "forecast_low_do": say("Low oxygen ahead"),
    "estimated_low_do": say("Oxygen probably low"),
    "do_falling": say("Oxygen still falling"),
    "probe_lost": say("Probe lost"),
    "probe_suspect": say("Probe suspect"),
    "probe_due": say("Probe due for cleaning"),
    "aerator_failed": say("Aerator failed"),
    "aerator_switched_off": say("Aerator switched off"),
    "relay_unsafe": say("Relay timer not set"),
    "nh3": say("High ammonia"),
    "forecast_nh3": say("High ammonia ahead"),
    "ph": say("pH out of range"),
    "temperature": say("Temperature out of range"),
    "empty_pond_alive": say("Marked empty but alive"),
    "forecast_poor": say("Poor forecasts"),
    "power_cut": say("Power cut"),
    "bus_lost": say("No probe answers"),
    "relays_lost": say("Relays do not answer"),
    "weather_lost": say("Weather sensor lost"),
    "storage": say("History not saved"),
    "learning": say("Forecast learning lost"),
    "database": say("History damaged"),
    "forecaster": say("Forecasts stopped"),
    "broker": say("MQTT broker lost"),
    "configuration": say("Configuration refused"),
    "page": say("Page not served"),
    "alerts": say("Phone not reached"),
    "mains": say("Mains input lost"),
    "siren": say("Siren not reached"),
    "clock": say("Clock jumped"),
}


def alarm_title(alarm: Alarm) -> Message:
    return ALARM_TITLES.get(alarm.kind) or say("Alarm")


def listing(items: Sequence[str | Message], limit: int = MAX_LISTED) -> Message | None:
    """Names in a row, or None for none."""
    if not items:
        return None
    text = say("{parts}", parts=items[0])
    for item in items[1:limit]:
        text = say("{first}, {next}", first=text, next=item)
    return text if len(items) <= limit else say("{names} and {count} more", names=text, count=str(len(items) - limit))


def duration(seconds: float) -> Message:
    minutes = round(seconds / 60)
    if seconds < 60:
        return say("{count} s", count=str(max(0, int(seconds))))
    if minutes < 120:
        return say("{count} min", count=str(minutes))
    if minutes < 48 * 60:
        return say("{count} h", count=f"{round(minutes / 60, 1):g}")
    return say("{count} days", count=str(round(minutes / 1440)))
