"""What each topic carries."""

from datetime import datetime

from msgspec import json, structs

from gateway.config.schema import Config
from gateway.core.actions import Reply, Sample
from gateway.core.alarms import Alarm
from gateway.core.forecast import Band, Curve, Forecast, Outlook
from gateway.core.status import AeratorStatus, Feed
from gateway.outputs.mqtt import FEED_LEASE_SECONDS, prefix

Publication = tuple[str, bytes]


class Payloads:
    def __init__(self, config: Config) -> None:
        self.prefix = prefix(config)
        self._zone = config.farm.zone
        self._translate = config.farm.translator()

    def reading(self, sample: Sample, late: bool = False) -> Publication:
        topic = f"{self.prefix}/{sample.pond}/reading{'/late' if late else ''}"
        return topic, json.encode({"time": self._time(sample.time), "pond": sample.pond, **sample.values})

    def alarm(self, alarm: Alarm, wall: float) -> Publication:
        place = self.prefix if alarm.pond is None else f"{self.prefix}/{alarm.pond}"
        fields = structs.asdict(alarm) | {
            "time": self._time(wall),
            "since": self._time(alarm.since),
            "shelved_until": self._time(alarm.shelved_until),
            "ended": self._time(alarm.ended),
            "answered": self._time(alarm.answered),
            "message": alarm.message.render(self._translate),
        }
        return f"{place}/alarm/{alarm.kind}", json.encode(fields)

    def aerator(self, status: AeratorStatus, wall: float) -> Publication:
        states = {True: "on", False: "off", None: "unknown"}
        fields = {
            "time": self._time(wall),
            "wanted": states[status.wanted],
            "confirmed": states[status.confirmed],
            "condition": status.condition,
            "fault": status.fault,
            "reason": status.reason.render(self._translate),
            "override": status.override,
            "override_until": self._time(status.override_until),
        }
        return f"{self.prefix}/{status.pond}/aerator/{status.name}", json.encode(fields)

    def forecast(self, forecast: Forecast) -> Publication:
        fields = {
            "origin": self._time(forecast.origin),
            "cluster": forecast.cluster,
            "bundle": forecast.bundle,
            "scenarios": {name: self._outlook(outlook) for name, outlook in forecast.scenarios.items()},
            "working_share": forecast.working_share,
            "ammonia": forecast.ammonia and _curve(forecast.ammonia),
            "estimate": forecast.estimate and _band(forecast.estimate),
            "drift": forecast.drift,
            "skill": forecast.skill,
        }
        return f"{self.prefix}/{forecast.pond}/forecast", json.encode(fields)

    def feed(self, feed: Feed, wall: float) -> Publication:
        fields = {
            "time": self._time(wall),
            "hold": feed.hold,
            "reason": feed.reason,
            "until": self._time(feed.until),
            "expires": None if feed.hold else self._time(wall + FEED_LEASE_SECONDS),
            "message": feed.message.render(self._translate),
        }
        return f"{self.prefix}/{feed.pond}/feed", json.encode(fields)

    def reply(self, reply: Reply) -> Publication:
        return self.answer(reply.command, reply.accepted, reply.message.render(self._translate))

    def answer(self, command: object, accepted: bool, message: str) -> Publication:
        return f"{self.prefix}/reply", json.encode({"command": command, "accepted": accepted, "message": message})

    def _outlook(self, outlook: Outlook) -> dict[str, object]:
        return _curve(outlook) | {
            "low": _band(outlook.low),
            "low_at": self._time(outlook.low_at),
            "later": outlook.later and _curve(outlook.later),
            "dawn_low": outlook.dawn_low and _band(outlook.dawn_low),
            "dawn_low_at": self._time(outlook.dawn_low_at),
        }

    def _time(self, wall: float | None) -> str | None:
        return None if wall is None else datetime.fromtimestamp(wall, self._zone).isoformat(timespec="seconds")


def _curve(curve: Curve) -> dict[str, list[float]]:
    return {name: [round(value, 3) for value in getattr(curve, name)] for name in Curve.__struct_fields__}


def _band(band: Band) -> dict[str, float]:
    return {name: round(value, 3) for name, value in structs.asdict(band).items()}
