"""What Home Assistant is told: one device for the farm and one for each pond, and the summaries that they read."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo
from typing import Any
from zlib import crc32

import msgspec

from gateway import __version__
from gateway.config.schema import Config, Pond
from gateway.core.alarms import Alarm, AlarmKind
from gateway.core.commands import Acknowledge, Command, Override
from gateway.core.events import FarmTraits
from gateway.core.message import Message, Translate, say
from gateway.core.status import Low, PondStatus
from gateway.outputs.mqtt import FEED_LEASE_SECONDS, prefix

Json = dict[str, Any]

MISSED_POLLS = 4
SEEN_SECONDS = 5  # an alarm that is newer than this was not on the screen when the button was pressed
WATCHED_KINDS = (AlarmKind.LOW_DO, AlarmKind.FORECAST_LOW_DO, AlarmKind.PROBE_LOST)
# Home Assistant has no device class for what is dissolved in water, and allows pH no unit.
MEASUREMENTS = {
    "do": (say("Dissolved oxygen"), None, "mg/L", 1),
    "temp": (say("Water temperature"), "temperature", "°C", 1),
    "ph": (say("pH"), "ph", None, 1),
    "ammonia": (say("Total ammonia"), None, "mg/L", 2),
    "salinity": (say("Salinity"), None, "g/kg", 1),
    "turbidity": (say("Turbidity"), None, "NTU", 0),
}
FROM_SUMMARY: dict[str, tuple[Message, Json]] = {
    "low": (say("Lowest oxygen ahead"), {"unit_of_measurement": "mg/L"}),
    "low_at": (say("Time of the low"), {"device_class": "timestamp"}),
    "night_low": (say("Tonight's low"), {"unit_of_measurement": "mg/L"}),
    "night_low_at": (say("Time of tonight's low"), {"device_class": "timestamp"}),
    "more_kw": (say("More aeration needed"), {"unit_of_measurement": "kW", "device_class": "power"}),
    "feed_at": (say("Hold the feed until"), {"device_class": "timestamp"}),
}


def identifier(*names: str) -> str:
    """Only letters, digits and _ are allowed; the checksum keeps apart names that have none of them."""
    readable = re.sub(r"[^a-z0-9]+", "_", " ".join(names).lower()).strip("_")
    return f"{readable}_{crc32('/'.join(names).encode()):08x}".lstrip("_")


def summary_topic(config: Config, pond: str | None) -> str:
    return f"{prefix(config)}/{pond}/summary" if pond else f"{prefix(config)}/summary"


def devices(config: Config, traits: FarmTraits) -> Iterator[tuple[str, Json]]:
    """Each device's summary topic and discovery message."""
    yield summary_topic(config, None), _farm_device(config)
    for pond in config.ponds:
        probes = sorted((traits[pond.name, probe.label] for probe in pond.probes), key=lambda each: each.interval)
        # How often each quantity comes, from the slowest probe that has it.
        sensed = {
            quantity.replace("ammonium", "ammonia"): each.interval for each in probes for quantity in each.quantities
        }
        yield summary_topic(config, pond.name), _pond_device(config, pond, sensed)


def _farm_device(config: Config) -> Json:
    translate = config.farm.translator()
    components = {
        **_state_components(config, None),
        "acknowledge": _button(config, translate("Acknowledge"), Acknowledge(older_than=SEEN_SECONDS, source="mqtt")),
    }
    return _device(config, (config.farm.name,), {"name": config.farm.name, "model": "gateway"}, components)


def _pond_device(config: Config, pond: Pond, quantities: dict[str, float]) -> Json:
    translate, summary = config.farm.translator(), summary_topic(config, pond.name)
    components = _state_components(config, pond.name)
    for key, (name, device_class, unit, decimals) in MEASUREMENTS.items():
        if key in quantities:
            components[key] = _sensor(name.render(translate), f"{prefix(config)}/{pond.name}/reading", key) | {
                "device_class": device_class,
                "unit_of_measurement": unit,
                "state_class": "measurement",
                "suggested_display_precision": decimals,
                "expire_after": round(max(60, MISSED_POLLS * quantities[key])),
            }
    for key, (name, settings) in FROM_SUMMARY.items():
        components[key] = _sensor(name.render(translate), summary, key) | settings
    # It is on only while feeding is allowed, so an automation that waits for "on" holds when it is unavailable.
    components["feed"] = _flag(translate("Feeding allowed"), f"{prefix(config)}/{pond.name}/feed", "hold", None) | {
        "payload_on": "False",
        "payload_off": "True",
        "expire_after": FEED_LEASE_SECONDS,
    }
    for kind in WATCHED_KINDS:
        components[kind.value] = _flag(kind.rule.label.render(translate), summary, kind, "problem")
    for aerator in pond.aerators:
        components[aerator_key(aerator.name)] = _flag(aerator.name, summary, aerator_key(aerator.name), "running")
    components["acknowledge"] = _button(
        config, translate("Acknowledge"), Acknowledge(older_than=SEEN_SECONDS, source="mqtt", pond=pond.name)
    )
    if pond.aerators:
        run = Override(source="mqtt", pond=pond.name, state="on")
        components["run"] = _button(config, translate("Aerate for 1 hour"), run)
    device = {"name": pond.name, "model": pond.species, "via_device": device_id(config.farm.name)}
    return _device(config, (config.farm.name, pond.name), device, components)


def aerator_key(name: str) -> str:
    return f"aerator_{identifier(name)}"


def device_id(*names: str) -> str:
    return f"pondcast_{identifier(*names)}"


def alarm_summary(alarms: Sequence[Alarm], translate: Translate) -> Json:
    serious = [alarm for alarm in alarms if alarm.serious]
    return {
        "alarm": bool(serious),
        "critical": any(alarm.severity == "critical" for alarm in serious),
        "messages": [alarm.message.render(translate) for alarm in serious],
    }


def pond_summary(pond: PondStatus, zone: tzinfo, translate: Translate) -> Json:
    active = {alarm.kind for alarm in pond.alarms if alarm.serious}
    flags: Json = {kind.value: kind in active for kind in WATCHED_KINDS}
    if pond.mode != "empty" and any(probe.condition == "lost" for probe in pond.probes):
        flags[AlarmKind.PROBE_LOST.value] = True  # a dead bus has one alarm for the whole farm
    if "do" not in pond.values and AlarmKind.LOW_DO not in active:
        flags[AlarmKind.LOW_DO.value] = None
    return {
        "level": pond.level,
        "headline": pond.headline.render(translate),
        **_low("low", pond.twelve_hour_low, zone),
        **_low("night_low", pond.low if pond.sees_the_night else None, zone),
        "held": pond.is_held,
        "more_kw": pond.shortfall.kw if pond.shortfall else 0 if pond.is_held else None,
        "advice": pond.shortfall and pond.shortfall.advice.render(translate),
        "feed_at": _moment(pond.feed.until and round(pond.feed.until / 300) * 300, zone),
        **alarm_summary(pond.alarms, translate),
        **flags,
        **{aerator_key(aerator.name): aerator.runs for aerator in pond.aerators},
    }


def _low(key: str, low: Low | None, zone: tzinfo) -> Json:
    return {key: low and round(low.do, 1), f"{key}_at": _moment(low.time, zone) if low else None}


def _moment(wall: float | None, zone: tzinfo) -> datetime | None:
    return None if wall is None else datetime.fromtimestamp(round(wall), zone)


def _device(config: Config, names: tuple[str, ...], device: Json, components: Json) -> Json:
    identity = device_id(*names)
    return {
        "device": {"identifiers": [identity], "manufacturer": "pondcast", **device},
        "origin": {"name": "pondcast", "sw_version": __version__},
        "availability_topic": f"{prefix(config)}/status",
        "components": {
            key: {"unique_id": f"{identity}_{key}", **{name: v for name, v in component.items() if v is not None}}
            for key, component in components.items()
        },
    }


def _state_components(config: Config, pond: str | None) -> Json:
    translate, summary = config.farm.translator(), summary_topic(config, pond)
    attributes = {"json_attributes_topic": summary}
    return {
        "status": _sensor(translate("Status"), summary, "headline")
        | attributes
        | {"json_attributes_template": "{{ {'level': value_json.level} | tojson }}"},
        "alarm": _flag(translate("Alarm"), summary, "alarm", "problem")
        | attributes
        | {"json_attributes_template": "{{ {'messages': value_json.messages} | tojson }}"},
        "critical": _flag(translate("Critical alarm"), summary, "critical", "safety"),
    }


def _sensor(name: str, topic: str, key: str) -> Json:
    """A key that is absent or null renders as None, which Home Assistant shows as unknown."""
    template = f"{{{{ value_json.get('{key}') }}}}"
    return {"platform": "sensor", "name": name, "state_topic": topic, "value_template": template}


def _flag(name: str, topic: str, key: str, device_class: str | None) -> Json:
    flag = {"platform": "binary_sensor", "device_class": device_class, "payload_on": "True", "payload_off": "False"}
    return _sensor(name, topic, key) | flag


def _button(config: Config, name: str, command: Command) -> Json:
    payload = msgspec.json.encode(msgspec.structs.replace(command, by="Home Assistant")).decode()
    return {"platform": "button", "name": name, "command_topic": f"{prefix(config)}/command", "payload_press": payload}
