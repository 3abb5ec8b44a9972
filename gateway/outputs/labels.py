"""Words that the page and the report share."""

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
