"""What staff can enter or set for a pond, in their words."""

from typing import NamedTuple

from gateway.core.message import Message, say


class Field(NamedTuple):
    label: Message
    unit: str

    def shown(self, value: str) -> Message:
        return say("{what}: {answer}", what=self.label, answer=f"{value} {self.unit}".strip())


READINGS = {
    "do": Field(say("Oxygen"), "mg/L"),
    "ph": Field(say("pH"), ""),
    "ammonia": Field(say("Total ammonia"), "mg/L N"),
    "salinity": Field(say("Salinity"), "g/kg"),
    "feed_kg": Field(say("Feed given"), "kg"),
}
SETTINGS = {
    "do_aerate": Field(say("Oxygen that starts the aerators"), "mg/L"),
    "do_warn": Field(say("Oxygen that gives a warning"), "mg/L"),
    "do_critical": Field(say("Oxygen that is critical"), "mg/L"),
    "nh3_warn": Field(say("Toxic ammonia that gives a warning"), "mg/L N"),
    "nh3_critical": Field(say("Toxic ammonia that is critical"), "mg/L N"),
    "ph_low": Field(say("Lowest pH"), ""),
    "ph_high": Field(say("Highest pH"), ""),
    "temp_low": Field(say("Lowest temperature"), "°C"),
    "temp_high": Field(say("Highest temperature"), "°C"),
    "salinity": READINGS["salinity"],
}
