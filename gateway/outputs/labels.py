"""Words that the page, the report and the terminal share."""

from collections.abc import Iterator

from gateway.core.commands import Record, Strike
from gateway.core.entries import READINGS
from gateway.core.formatting import duration
from gateway.core.message import Message, say

SEVERITIES = {"critical": say("Critical alarm"), "warning": say("Warning"), "notice": say("Notice")}
SOURCES = {"cli": say("command line"), "web": say("page"), "mqtt": say("MQTT"), "phone": say("phone")}
MODEL_TRANSLATED = say("This was translated by a language model, and no native speaker has checked it.")


def who(sender: str) -> Message:
    """A command's `sender`, with its way in plain words."""
    name, _, source = sender.removesuffix(")").rpartition(" (")
    if source not in SOURCES:
        return say("{parts}", parts=sender)
    return say("{name} ({way})", name=name, way=SOURCES[source]) if name else SOURCES[source]


def recorded(record: Record, lateness: float = 0) -> Iterator[Message]:
    for key, field in READINGS.items():
        if (value := getattr(record, key)) is not None:
            yield field.shown(f"{value:g}")
    if record.calibrated:
        yield say("The probes were cleaned and calibrated.")
    elif record.cleaned:
        yield say("The probes were cleaned.")
    if record.in_water:
        yield say("The probe was seen in the water, reading true.")
    if record.note:
        yield say("Note: {text}", text=record.note)
    if lateness >= 60:
        yield say("This was entered {span} later.", span=duration(lateness))


def struck_by(strike: Strike) -> Message:
    return say("Struck out by: {who}.", who=who(strike.sender))
